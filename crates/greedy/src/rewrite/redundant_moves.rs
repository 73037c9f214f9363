//! Redundant-move elimination: a forward analysis of available copies, on the finished edits.
//!
//! ```text
//!   x19 = x0       an argument arrives, and must outlive a call
//!   ...            nothing writes x0, on any path
//!   x0 = x19       not needed
//!   call
//! ```
//!
//! No copy is available at the top of a loop. But a move there that the back edge makes redundant
//! is hoisted to the other edge.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::{
    Allocation, Block, Edit, EditKind, Function, Inst, InstRange, PReg, RegSet,
};

/// The most copies that are remembered. Too few, and arguments are moved back into their registers;
/// too many, and each write takes long to look up.
const MAX_AVAILABLE: usize = 12;

/// The most blocks in the layout from a loop's preheader to its header, for a move to be hoisted.
/// Too few, and a cold block between them keeps the move in the loop; too many, and that takes
/// quadratic time.
const MAX_HOIST_DISTANCE: usize = 16;

/// Two registers, the lower first, whose low bytes are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pair([PReg; 2], u16);

impl Pair {
    /// What a move between the allocator's own registers leaves behind.
    #[inline]
    fn of(function: &Function, edit: &Edit) -> Option<Self> {
        let EditKind::Move { from, to, bytes } = edit.kind else { return None };
        let (from, to, own) = (from.reg()?, to.reg()?, &function.reg_file().allocatable);
        (own.contains(from) && own.contains(to)).then(|| Self([from.min(to), from.max(to)], bytes))
    }
}

/// The pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct RedundantMoves {
    available: Vec<Pair>,
    /// By block, its part of `leaving`.
    blocks: Vec<Range<u32>>,
    /// The copies that are available at the ends of the blocks so far.
    leaving: Vec<Pair>,
    /// The moves to hoist: the position of each, and the instruction that it goes in front of.
    hoisted: Vec<(usize, Inst)>,
}

impl RedundantMoves {
    pub(super) fn remove(&mut self, function: &Function, out: &mut Allocation) {
        self.blocks.clear();
        self.blocks.resize(function.block_count(), 0..0);
        self.leaving.clear();
        let (mut next, mut kept) = (0, 0);
        let mut calls = function.all_clobbers().peekable();
        // Blocks from this one on get no copy from their predecessors so far.
        let mut unreached = 0;
        for block in function.blocks() {
            if block.index() >= unreached
                && out.edits.get(next).is_none_or(|edit| edit.before >= function.insts(block).end())
            {
                continue;
            }
            self.enter(function, block);
            let (mut inst, end) = (function.insts(block).start(), function.insts(block).end());
            loop {
                let edit = out.edits.get(next).copied().filter(|edit| edit.before < end);
                let until = edit.map_or(end, |edit| edit.before);
                while let Some((call, clobbers)) = calls.next_if(|call| call.0 < until) {
                    if call >= inst {
                        let lost = clobbers.whole | clobbers.upper;
                        self.forget(|reg| lost.contains(reg));
                    }
                }
                if !self.available.is_empty() && inst < until {
                    let written = operand_regs(function, out, inst..until, true);
                    self.forget(|reg| written.contains(reg));
                }
                let Some(edit) = edit else { break };
                (inst, next) = (until, next + 1);
                if self.pass(function, &edit) {
                    out.edits[kept] = edit;
                    kept += 1;
                }
            }
            if self.available.is_empty() {
                continue;
            }
            let succs = function.cfg().succs(block).iter();
            unreached = succs.fold(unreached, |unreached, succ| unreached.max(succ.index() + 1));
            let start = self.leaving.len() as u32;
            self.leaving.extend_from_slice(&self.available);
            self.blocks[block.index()] = start..self.leaving.len() as u32;
            if let &[header] = function.cfg().succs(block)
                && header <= block
            {
                self.find_hoistable(function, out, kept, header);
            }
        }
        out.edits.truncate(kept);
        self.hoist(&mut out.edits);
    }

    /// Starts on `block` with the copies that all of its predecessors have.
    #[inline]
    fn enter(&mut self, function: &Function, block: Block) {
        self.available.clear();
        let of = |pred: &Block| {
            let range = &self.blocks[pred.index()];
            &self.leaving[range.start as usize..range.end as usize]
        };
        if let Some((first, rest)) = function.cfg().preds(block).split_first() {
            let common =
                of(first).iter().filter(|it| rest.iter().all(|pred| of(pred).contains(it)));
            self.available.extend(common);
        }
    }

    #[inline]
    fn forget(&mut self, is_written: impl Fn(PReg) -> bool) {
        self.available.retain(|&Pair([a, b], _)| !is_written(a) && !is_written(b));
    }

    /// Takes account of `edit`, and says whether it is needed.
    #[inline]
    fn pass(&mut self, function: &Function, edit: &Edit) -> bool {
        let pair = Pair::of(function, edit);
        if pair.is_some_and(|pair| self.available.contains(&pair)) {
            return false;
        }
        if let Some(target) = target(edit) {
            self.forget(|reg| reg == target);
        }
        self.available.extend(pair.filter(|_| self.available.len() < MAX_AVAILABLE));
        true
    }

    /// Notes the moves in `header` that are redundant after the latch at hand, and that could as
    /// well end its only other predecessor. They are among the first `kept` edits.
    #[cold]
    fn find_hoistable(
        &mut self,
        function: &Function,
        out: &Allocation,
        kept: usize,
        header: Block,
    ) {
        let &[preheader, _] = function.cfg().preds(header) else { return };
        let (jump, insts) = (function.terminator(preheader), function.insts(header));

        if preheader >= header
            || header.index() - preheader.index() > MAX_HOIST_DISTANCE
            || function.cfg().succs(preheader).len() > 1
            || !function.operands(jump).is_empty()
            || function.clobbers(jump).is_some()
        {
            return;
        }
        let first = out.edits[..kept].partition_point(|edit| edit.before < insts.start());
        let (mut inst, mut written, mut touched) = (insts.start(), RegSet::EMPTY, RegSet::EMPTY);
        for (edit, position) in out.edits[first..kept].iter().zip(first..) {
            let passed = core::mem::replace(&mut inst, edit.before)..edit.before;
            let mut between = (passed.start.index()..passed.end.index()).map(Inst::new);
            let EditKind::Move { from, to, .. } = edit.kind else { return };
            if !insts.contains(inst) || between.any(|it| function.clobbers(it).is_some()) {
                return;
            }
            written |= operand_regs(function, out, passed.clone(), true);
            touched |= operand_regs(function, out, passed, false) | written;
            let (from, to): (RegSet, RegSet) =
                (from.reg().into_iter().collect(), to.reg().into_iter().collect());
            if Pair::of(function, edit).is_some_and(|pair| self.available.contains(&pair))
                && (from & written | to & touched).is_empty()
            {
                self.hoisted.push((position, jump));
            }
            (written, touched) = (written | to, touched | from | to);
        }
    }

    /// Moves the noted edits, each to after those in front of its jump.
    fn hoist(&mut self, edits: &mut [Edit]) {
        self.hoisted.sort_unstable();
        for (position, jump) in self.hoisted.drain(..) {
            let target = edits[..position].partition_point(|edit| edit.before <= jump);
            edits[position].before = jump;
            edits[target..=position].rotate_right(1);
        }
    }
}

/// The register that `edit` writes.
#[inline]
fn target(edit: &Edit) -> Option<PReg> {
    match edit.kind {
        EditKind::Move { to, .. } => to.reg(),
        EditKind::Remat { to, .. } => Some(to),
    }
}

/// The registers of the operands of `insts`; if `is_write`, only of those that may change them.
#[inline]
fn operand_regs(
    function: &Function,
    out: &Allocation,
    insts: Range<Inst>,
    is_write: bool,
) -> RegSet {
    let Some(last) = InstRange::new(insts.start, insts.end).iter().next_back() else {
        return RegSet::EMPTY;
    };
    let range = function.operand_range(insts.start).start..function.operand_range(last).end;
    let mut regs = RegSet::EMPTY;
    for (&operand, location) in
        function.all_operands()[range.clone()].iter().zip(&out.locations[range])
    {
        if let Some(first) = location.reg().filter(|_| !is_write || operand.access().writes()) {
            function.operand_shape(operand).regs(first).for_each(|reg| regs.insert(reg));
        }
    }
    regs
}
