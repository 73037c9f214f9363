//! A view of any function in the layout that the core wants.

use alloc::{vec, vec::Vec};

use bitvec::bitvec;

use crate::{
    Block, Function, Inst, InstRange, Operand, Output, PRegSet, ProgPoint, RegAllocError, RegClass,
    VReg,
};

struct RelaidBlock {
    original: Block,
    insts: InstRange,
    succs: Vec<Block>,
    preds: Vec<Block>,
}

/// The reachable part of a function, with the entry first and the instructions in block order.
pub(crate) struct Relaid<'a> {
    func: &'a dyn Function,
    blocks: Vec<RelaidBlock>,
    /// The client's number for each of our instructions.
    originals: Vec<Inst>,
    /// Our number for each of the client's instructions that can run.
    renumbered: Vec<Option<Inst>>,
    labels: Vec<(VReg, Inst, Inst, u32)>,
}

impl<'a> Relaid<'a> {
    pub(crate) fn new(func: &'a dyn Function) -> Result<Self, RegAllocError> {
        let order = reachable_blocks(func)?;
        let mut new_block = vec![Block::invalid(); func.num_blocks()];
        for (index, block) in order.iter().enumerate() {
            new_block[block.index()] = Block::new(index);
        }
        let renumber = |blocks: &[Block]| {
            let known = blocks.iter().filter_map(|block| new_block.get(block.index()));
            known.copied().filter(|block| block.is_valid()).collect()
        };

        let renumbered = vec![None; func.num_insts()];
        let mut this = Self { func, blocks: vec![], originals: vec![], renumbered, labels: vec![] };
        for original in order {
            let insts =
                this.append(func.block_insns(original)).ok_or(RegAllocError::BB(original))?;
            let succs = renumber(func.block_succs(original));
            let preds = renumber(func.block_preds(original));
            this.blocks.push(RelaidBlock { original, insts, succs, preds });
        }
        let jumps = run_starts(&this.renumbered, |a, b| a.map(Inst::next) == *b);
        for &(vreg, from, to, label) in func.debug_value_labels() {
            for run in cut(from.index()..to.index().min(func.num_insts()), &jumps) {
                let start = this.renumbered[run.start];
                let end = this.renumbered[run.end - 1].map(Inst::next);
                this.labels.extend(start.zip(end).map(|(start, end)| (vreg, start, end, label)));
            }
        }
        Ok(this)
    }

    /// Adds a block's instructions, unless there are none, or one is not the block's to take.
    fn append(&mut self, insts: InstRange) -> Option<InstRange> {
        let start = Inst::new(self.originals.len());
        for inst in insts.iter() {
            let entry = self.renumbered.get_mut(inst.index()).filter(|entry| entry.is_none())?;
            *entry = Some(Inst::new(self.originals.len()));
            self.originals.push(inst);
        }
        (insts.len() > 0).then(|| InstRange::new(start, Inst::new(self.originals.len())))
    }

    /// The client's number for `inst`. A placeholder stays one.
    pub(crate) fn original_inst(&self, inst: Inst) -> Inst {
        self.originals.get(inst.index()).copied().unwrap_or(inst)
    }

    /// The client's number for `block`. A placeholder stays one.
    pub(crate) fn original_block(&self, block: Block) -> Block {
        self.blocks.get(block.index()).map_or(block, |block| block.original)
    }

    /// Our number for the client's `inst`, if it can run.
    pub(crate) fn renumbered(&self, inst: Inst) -> Option<Inst> {
        *self.renumbered.get(inst.index())?
    }

    pub(crate) fn restore_error(&self, error: RegAllocError) -> RegAllocError {
        let (block, inst) = (|block| self.original_block(block), |inst| self.original_inst(inst));
        match error {
            RegAllocError::CritEdge(from, to) => RegAllocError::CritEdge(block(from), block(to)),
            RegAllocError::SSA(vreg, at) => RegAllocError::SSA(vreg, inst(at)),
            RegAllocError::BB(at) => RegAllocError::BB(block(at)),
            RegAllocError::Branch(at) => RegAllocError::Branch(inst(at)),
            RegAllocError::DisallowedBranchArg(at) => RegAllocError::DisallowedBranchArg(inst(at)),
            other => other,
        }
    }

    /// Puts the edits and debug locations of `output` in the client's numbers and order.
    pub(crate) fn restore_points(&self, output: &mut Output) {
        for (point, _) in &mut output.edits {
            *point = ProgPoint::new(self.original_inst(point.inst()), point.pos());
        }
        output.edits.sort_by_key(|edit| edit.0);

        let jumps = run_starts(&self.originals, |a, b| a.next() == *b);
        for (label, from, to, place) in core::mem::take(&mut output.debug_locations) {
            let runs = cut(from.inst().index()..to.inst().index(), &jumps);
            output.debug_locations.extend(runs.map(|run| {
                let (first, last) = (self.originals[run.start], self.originals[run.end - 1]);
                (label, ProgPoint::before(first), ProgPoint::before(last.next()), place)
            }));
        }
        output.debug_locations.sort_unstable();
    }
}

/// The entry, and then the other blocks that it reaches, in the client's order.
fn reachable_blocks(func: &dyn Function) -> Result<Vec<Block>, RegAllocError> {
    let entry = func.entry_block();
    let mut reached = bitvec![0; func.num_blocks()];
    *reached.get_mut(entry.index()).ok_or(RegAllocError::BB(entry))? = true;
    let mut order = vec![entry];
    let mut visited = 0;
    while let Some(&block) = order.get(visited) {
        for &succ in func.block_succs(block) {
            if !reached.get_mut(succ.index()).ok_or(RegAllocError::BB(block))?.replace(true) {
                order.push(succ);
            }
        }
        visited += 1;
    }
    order[1..].sort_unstable();
    Ok(order)
}

/// The positions at which an item does not continue the one before it.
fn run_starts<T>(items: &[T], continues: impl Fn(&T, &T) -> bool) -> Vec<usize> {
    (1..items.len()).filter(|&at| !continues(&items[at - 1], &items[at])).collect()
}

/// The pieces into which the ascending positions `cuts` divide `range`.
fn cut(
    range: core::ops::Range<usize>,
    cuts: &[usize],
) -> impl Iterator<Item = core::ops::Range<usize>> {
    let (mut start, end) = (range.start, range.end);
    let later = cuts[cuts.partition_point(|&at| at <= start)..].iter().copied();
    let ends = later.take_while(move |&at| at < end).chain((start < end).then_some(end));
    ends.map(move |end| core::mem::replace(&mut start, end)..end)
}

impl Function for Relaid<'_> {
    fn num_insts(&self) -> usize {
        self.originals.len()
    }
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
    fn entry_block(&self) -> Block {
        Block(0)
    }
    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()].insts
    }
    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].succs
    }
    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].preds
    }
    fn block_params(&self, block: Block) -> &[VReg] {
        self.func.block_params(self.original_block(block))
    }
    fn is_ret(&self, inst: Inst) -> bool {
        self.func.is_ret(self.original_inst(inst))
    }
    fn is_branch(&self, inst: Inst) -> bool {
        self.func.is_branch(self.original_inst(inst))
    }
    fn branch_blockparams(&self, block: Block, inst: Inst, succ: usize) -> &[VReg] {
        self.func.branch_blockparams(self.original_block(block), self.original_inst(inst), succ)
    }
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        self.func.inst_operands(self.original_inst(inst))
    }
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.func.inst_clobbers(self.original_inst(inst))
    }
    fn num_vregs(&self) -> usize {
        self.func.num_vregs()
    }
    fn debug_value_labels(&self) -> &[(VReg, Inst, Inst, u32)] {
        &self.labels
    }
    fn spillslot_size(&self, class: RegClass) -> usize {
        self.func.spillslot_size(class)
    }
    fn multi_spillslot_named_by_last_slot(&self) -> bool {
        self.func.multi_spillslot_named_by_last_slot()
    }
    fn allow_multiple_vreg_defs(&self) -> bool {
        self.func.allow_multiple_vreg_defs()
    }
    fn is_block_cold(&self, block: Block) -> bool {
        self.func.is_block_cold(self.original_block(block))
    }
}
