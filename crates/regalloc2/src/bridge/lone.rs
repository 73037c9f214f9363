//! An instruction that can never run, as a function of its own.

use alloc::vec::Vec;

use crate::{Block, Function, Inst, InstRange, Operand, OperandKind, PRegSet, RegClass, VReg};

/// The client still encodes an unreachable instruction, so its operands need places that meet
/// their constraints. This function finds some: it defines the inputs, and then runs it.
pub(crate) struct Lone<'a> {
    func: &'a dyn Function,
    inputs: Vec<Operand>,
    operands: Vec<Operand>,
    clobbers: PRegSet,
    vreg_count: usize,
}

impl<'a> Lone<'a> {
    /// Where the instruction stands in its own function.
    pub(crate) const INST: Inst = Inst(1);

    pub(crate) fn new(func: &'a dyn Function, inst: Inst) -> Self {
        let originals = func.inst_operands(inst);
        let is_virtual = |operand: &Operand| operand.as_fixed_nonallocatable().is_none();
        // Dead code need not be in SSA form, so a use and a definition never share a number.
        let key = |operand: Operand| (operand.vreg(), operand.kind() == OperandKind::Use);
        let mut keys: Vec<_> = originals.iter().copied().filter(is_virtual).map(key).collect();
        keys.sort_unstable();
        keys.dedup();

        let renumber = |&operand: &Operand| match keys.binary_search(&key(operand)) {
            Ok(number) => {
                let vreg = VReg::new(number, operand.class());
                Operand::new(vreg, operand.constraint(), operand.kind(), operand.pos())
            }
            Err(_) => operand,
        };
        let read = keys.iter().enumerate().filter(|(_, key)| key.1);
        Self {
            func,
            inputs: read.map(|(n, key)| Operand::any_def(VReg::new(n, key.0.class()))).collect(),
            operands: originals.iter().map(renumber).collect(),
            clobbers: func.inst_clobbers(inst),
            vreg_count: keys.len(),
        }
    }
}

impl Function for Lone<'_> {
    fn num_insts(&self) -> usize {
        2
    }
    fn num_blocks(&self) -> usize {
        1
    }
    fn entry_block(&self) -> Block {
        Block(0)
    }
    fn block_insns(&self, _: Block) -> InstRange {
        InstRange::new(Inst(0), Self::INST.next())
    }
    fn block_succs(&self, _: Block) -> &[Block] {
        &[]
    }
    fn block_preds(&self, _: Block) -> &[Block] {
        &[]
    }
    fn block_params(&self, _: Block) -> &[VReg] {
        &[]
    }
    fn is_ret(&self, inst: Inst) -> bool {
        inst == Self::INST
    }
    fn is_branch(&self, _: Inst) -> bool {
        false
    }
    fn branch_blockparams(&self, _: Block, _: Inst, _: usize) -> &[VReg] {
        &[]
    }
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        if inst == Self::INST { &self.operands } else { &self.inputs }
    }
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        if inst == Self::INST { self.clobbers } else { PRegSet::empty() }
    }
    fn num_vregs(&self) -> usize {
        self.vreg_count
    }
    fn spillslot_size(&self, class: RegClass) -> usize {
        self.func.spillslot_size(class)
    }
    fn multi_spillslot_named_by_last_slot(&self) -> bool {
        self.func.multi_spillslot_named_by_last_slot()
    }
    fn allow_multiple_vreg_defs(&self) -> bool {
        true
    }
}
