//! A copy of a function and its machine that serde can store.

use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

use crate::listing::Listing;
use crate::{Block, Function, Inst, InstRange, MachineEnv, Operand, PRegSet, RegClass, VReg};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Role {
    Op,
    Ret,
    Branch,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredInst {
    op: Role,
    operands: Vec<Operand>,
    clobbers: PRegSet,
}

/// A [`Function`] with its [`MachineEnv`]. The stored form is that of the published regalloc2
/// 0.15.4, so each crate reads what the other wrote.
#[derive(Clone, Serialize, Deserialize)]
pub struct SerializableFunction {
    machine_env: MachineEnv,
    entry_block: Block,
    insts: Vec<StoredInst>,
    blocks: Vec<InstRange>,
    block_preds: Vec<Vec<Block>>,
    block_succs: Vec<Vec<Block>>,
    block_params_in: Vec<Vec<VReg>>,
    block_params_out: Vec<Vec<Vec<VReg>>>,
    num_vregs: usize,
    debug_value_labels: Vec<(VReg, Inst, Inst, u32)>,
    spillslot_size: Vec<usize>,
    multi_spillslot_named_by_last_slot: bool,
    allow_multiple_vreg_defs: bool,
    #[serde(default)]
    cold_blocks: Vec<bool>,
}

impl SerializableFunction {
    /// Copies `func`. A class that it does not use gets a slot size of 1, without asking.
    pub fn new(func: &(impl Function + ?Sized), machine_env: MachineEnv) -> Self {
        let mut copy = Self {
            machine_env,
            entry_block: func.entry_block(),
            insts: (0..func.num_insts()).map(|inst| store(func, Inst::new(inst))).collect(),
            blocks: Vec::new(),
            block_preds: Vec::new(),
            block_succs: Vec::new(),
            block_params_in: Vec::new(),
            block_params_out: Vec::new(),
            num_vregs: func.num_vregs(),
            debug_value_labels: func.debug_value_labels().into(),
            spillslot_size: Vec::new(),
            multi_spillslot_named_by_last_slot: func.multi_spillslot_named_by_last_slot(),
            allow_multiple_vreg_defs: func.allow_multiple_vreg_defs(),
            cold_blocks: Vec::new(),
        };
        for block in (0..func.num_blocks()).map(Block::new) {
            let (insts, succs) = (func.block_insns(block), func.block_succs(block));
            let args = |succ| func.branch_blockparams(block, insts.last(), succ).into();
            copy.blocks.push(insts);
            copy.block_preds.push(func.block_preds(block).into());
            copy.block_succs.push(succs.into());
            copy.block_params_in.push(func.block_params(block).into());
            copy.block_params_out.push((0..succs.len()).map(args).collect());
            copy.cold_blocks.push(func.is_block_cold(block));
        }
        let size = |class| if copy.uses(class) { func.spillslot_size(class) } else { 1 };
        copy.spillslot_size = RegClass::ALL.map(size).into();
        copy
    }

    /// The machine that came with the function.
    pub fn machine_env(&self) -> &MachineEnv {
        &self.machine_env
    }

    fn uses(&self, class: RegClass) -> bool {
        let operands = self.insts.iter().flat_map(|inst| &inst.operands).map(|op| op.vreg());
        let mut vregs = operands.chain(self.block_params_in.iter().flatten().copied());
        vregs.any(|vreg| vreg.class() == class && vreg.vreg() != VReg::MAX)
    }
}

fn store(func: &(impl Function + ?Sized), inst: Inst) -> StoredInst {
    let op = match (func.is_ret(inst), func.is_branch(inst)) {
        (true, _) => Role::Ret,
        (_, true) => Role::Branch,
        _ => Role::Op,
    };
    StoredInst { op, operands: func.inst_operands(inst).into(), clobbers: func.inst_clobbers(inst) }
}

impl Function for SerializableFunction {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
    fn entry_block(&self) -> Block {
        self.entry_block
    }
    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()]
    }
    fn block_succs(&self, block: Block) -> &[Block] {
        &self.block_succs[block.index()]
    }
    fn block_preds(&self, block: Block) -> &[Block] {
        &self.block_preds[block.index()]
    }
    fn block_params(&self, block: Block) -> &[VReg] {
        &self.block_params_in[block.index()]
    }
    fn is_ret(&self, inst: Inst) -> bool {
        self.insts[inst.index()].op == Role::Ret
    }
    fn is_branch(&self, inst: Inst) -> bool {
        self.insts[inst.index()].op == Role::Branch
    }
    fn branch_blockparams(&self, block: Block, _: Inst, succ: usize) -> &[VReg] {
        &self.block_params_out[block.index()][succ]
    }
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.insts[inst.index()].operands
    }
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].clobbers
    }
    fn num_vregs(&self) -> usize {
        self.num_vregs
    }
    fn debug_value_labels(&self) -> &[(VReg, Inst, Inst, u32)] {
        &self.debug_value_labels
    }
    fn spillslot_size(&self, class: RegClass) -> usize {
        self.spillslot_size[class as usize]
    }
    fn multi_spillslot_named_by_last_slot(&self) -> bool {
        self.multi_spillslot_named_by_last_slot
    }
    fn allow_multiple_vreg_defs(&self) -> bool {
        self.allow_multiple_vreg_defs
    }
    fn is_block_cold(&self, block: Block) -> bool {
        self.cold_blocks.get(block.index()) == Some(&true)
    }
}

impl fmt::Debug for SerializableFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}", self.machine_env)?;
        writeln!(f, "entry block{}, slot sizes {:?}", self.entry_block.0, self.spillslot_size)?;
        write!(f, "{}", Listing { func: self, output: None })
    }
}
