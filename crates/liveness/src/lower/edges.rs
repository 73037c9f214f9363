//! Lowers block arguments to copies.

use cranelift_entity::EntityRef;
use regsplit_contract::Block;

use super::Lowering;
use crate::{CopyInfo, CopyKind, Interval, SlotIndex, UseKind};

/// How arguments reach the parameters of a block that has several predecessors.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BlockArgs {
    /// The first of the temporaries that carry the arguments over the edges, if the parameters
    /// cannot.
    edge_temps: Option<Interval>,
    /// The latest block that passed arguments; `None` until `edge_temps` is decided.
    latest_pred: Option<Block>,
}

impl Lowering<'_> {
    /// The temporaries that carry arguments to `target`, a block with several predecessors, unless
    /// its parameters can be written directly before each branch.
    ///
    /// They cannot if a branch has another target or an operand: either may need the old value,
    /// which is the lost-copy problem.
    fn edge_temps(&mut self, target: Block) -> Option<Interval> {
        let function = self.function;
        if self.out.blocks[target.index()].latest_pred.is_none() {
            let is_plain_jump = |&pred: &Block| {
                function.cfg().succs(pred).len() == 1
                    && function.operands(function.terminator(pred)).is_empty()
            };
            let is_direct = function.cfg().preds(target).iter().all(is_plain_jump);
            let edge_temps = (!is_direct).then(|| self.intervals.intervals.next_key());
            for &param in function.params(target).iter().filter(|_| !is_direct) {
                self.new_interval(function.class(param));
            }
            let no_block = Block::new(function.block_count());
            self.out.blocks[target.index()] = BlockArgs { edge_temps, latest_pred: Some(no_block) };
        }
        self.out.blocks[target.index()].edge_temps
    }

    /// Defines the parameters at the top of `block`, which has several predecessors.
    pub(super) fn receive_args(&mut self, block: Block) {
        let (function, top) = (self.function, self.function.insts(block).start());
        let Some(first) = self.edge_temps(block) else {
            for &param in function.params(block) {
                let param = self.interval(param);
                self.add_use(param, SlotIndex::entry(top), UseKind::Param);
            }
            return;
        };
        let at = SlotIndex::gap(top);
        for (edge_temp, &param) in (first.index()..).map(Interval::new).zip(function.params(block))
        {
            let param = self.interval(param);
            self.copy_at(edge_temp, param, at, CopyKind::Coalescable);
        }
    }

    /// Passes the arguments of each edge from `block`: by copies at the top of a target that has no
    /// other predecessor, and else at the terminator.
    #[inline(never)]
    pub(super) fn pass_args(&mut self, block: Block) {
        let function = self.function;
        for (target, args) in function.edges(block).filter(|(_, args)| !args.is_empty()) {
            let sole_pred = function.cfg().sole_pred(target);
            let (edge_temps, at) = match sole_pred {
                Some(_) => (None, SlotIndex::gap(function.insts(target).start())),
                None => (self.edge_temps(target), SlotIndex::early(function.terminator(block))),
            };
            if self.out.blocks[target.index()].latest_pred.replace(block) == Some(block) {
                continue;
            }
            if sole_pred.is_none() && edge_temps.is_none() {
                for (&arg, &param) in args.iter().zip(function.params(target)) {
                    let (source, dest) = (self.interval(arg), self.interval(param));
                    let kind = CopyKind::Argument { is_read: true };
                    let copy = self.intervals.copies.push(CopyInfo { source, dest, at, kind });
                    self.add_use(source, at.next(), UseKind::Source(copy));
                }
                continue;
            }
            for (position, (&arg, &param)) in args.iter().zip(function.params(target)).enumerate() {
                let source = self.interval(arg);
                let dest = match edge_temps {
                    Some(first) => Interval::new(first.index() + position),
                    None => self.interval(param),
                };
                self.copy_at(source, dest, at, CopyKind::Coalescable);
            }
        }
    }
}
