//! What a client describes: its function, and its machine.

use alloc::vec::Vec;

use super::{Block, Inst, InstRange, Operand, PReg, PRegSet, RegClass, VReg};

/// The client's function: SSA form with block parameters, and no critical edge.
///
/// Blocks, instructions and virtual registers are numbered from 0.
pub trait Function {
    /// The number of instructions.
    fn num_insts(&self) -> usize;

    /// The number of blocks.
    fn num_blocks(&self) -> usize;

    /// The block where execution starts. It has no parameters.
    fn entry_block(&self) -> Block;

    /// The instructions of `block`. The last is a branch or a return, and no other is.
    fn block_insns(&self, block: Block) -> InstRange;

    /// The targets of the branch that ends `block`.
    fn block_succs(&self, block: Block) -> &[Block];

    /// The blocks that branch to `block`.
    fn block_preds(&self, block: Block) -> &[Block];

    /// The virtual registers that `block` defines on entry.
    fn block_params(&self, block: Block) -> &[VReg];

    /// Whether `insn` leaves the function.
    fn is_ret(&self, insn: Inst) -> bool;

    /// Whether `insn` ends its block and goes to another.
    fn is_branch(&self, insn: Inst) -> bool;

    /// The arguments that `insn`, which ends `block`, passes to successor `succ_idx`.
    fn branch_blockparams(&self, block: Block, insn: Inst, succ_idx: usize) -> &[VReg];

    /// The operands of `insn`.
    fn inst_operands(&self, insn: Inst) -> &[Operand];

    /// The registers that `insn` destroys in its late half. None may be fixed for one of its
    /// definitions or late uses.
    fn inst_clobbers(&self, insn: Inst) -> PRegSet;

    /// One more than the largest number of a virtual register.
    fn num_vregs(&self) -> usize;

    /// Requests for [`Output::debug_locations`](crate::Output::debug_locations): a virtual
    /// register, the first instruction, the one after the last, and a label. They keep nothing
    /// alive.
    fn debug_value_labels(&self) -> &[(VReg, Inst, Inst, u32)] {
        &[]
    }

    /// How many units of the spill area a value of `regclass` takes: a power of two, to which its
    /// slots are aligned. It is asked only about classes that the function uses.
    fn spillslot_size(&self, regclass: RegClass) -> usize;

    /// Whether a slot of several units goes by its last unit, rather than its first.
    fn multi_spillslot_named_by_last_slot(&self) -> bool {
        false
    }

    /// Whether one instruction may define a virtual register several times. Those operands then
    /// count as one, and get one place.
    fn allow_multiple_vreg_defs(&self) -> bool {
        false
    }

    /// Whether the block rarely runs, which makes it a good place for inserted code.
    fn is_block_cold(&self, _block: Block) -> bool {
        false
    }
}

/// The registers of the client's machine. Each array is indexed by [`RegClass`].
#[derive(Clone, Debug)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct MachineEnv {
    /// Allocatable registers that cost nothing to use.
    pub preferred_regs_by_class: [PRegSet; 3],
    /// Allocatable registers whose first use costs a save and a restore.
    pub non_preferred_regs_by_class: [PRegSet; 3],
    /// A register that is not allocatable, and that edits may overwrite. None is needed.
    pub scratch_by_class: [Option<PReg>; 3],
    /// Registers that stand for places on the stack, such as those of arguments. Fixed operands
    /// can name them.
    pub fixed_stack_slots: Vec<PReg>,
}
