//! The interface of regalloc2 0.15, on the regsplit allocator.
//!
//! A project that uses regalloc2, or Cranelift, switches to it with a `[patch.crates-io]` entry and
//! no change to its code. The module [`regsplit`] holds all that the published crate lacks.
//!
//! ```
//! use regalloc2::{Block, Function, Inst, InstRange, MachineEnv, Operand};
//! use regalloc2::{PReg, PRegSet, RegClass, RegallocOptions, VReg};
//!
//! /// One block of instructions, of which the last returns.
//! struct Straight(Vec<Vec<Operand>>);
//!
//! impl Function for Straight {
//!     fn num_insts(&self) -> usize { self.0.len() }
//!     fn inst_operands(&self, inst: Inst) -> &[Operand] { &self.0[inst.index()] }
//!     fn is_ret(&self, inst: Inst) -> bool { inst.index() + 1 == self.0.len() }
//!     // ...
//! #   fn num_blocks(&self) -> usize { 1 }
//! #   fn entry_block(&self) -> Block { Block(0) }
//! #   fn block_insns(&self, _: Block) -> InstRange { InstRange::new(Inst(0), Inst::new(self.0.len())) }
//! #   fn block_succs(&self, _: Block) -> &[Block] { &[] }
//! #   fn block_preds(&self, _: Block) -> &[Block] { &[] }
//! #   fn block_params(&self, _: Block) -> &[VReg] { &[] }
//! #   fn is_branch(&self, _: Inst) -> bool { false }
//! #   fn branch_blockparams(&self, _: Block, _: Inst, _: usize) -> &[VReg] { &[] }
//! #   fn inst_clobbers(&self, _: Inst) -> PRegSet { PRegSet::empty() }
//! #   fn num_vregs(&self) -> usize { 1 }
//! #   fn spillslot_size(&self, _: RegClass) -> usize { 1 }
//! }
//!
//! let [r0, r1] = [0, 1].map(|number| PReg::new(number, RegClass::Int));
//! let none = PRegSet::empty();
//! let env = MachineEnv {
//!     preferred_regs_by_class: [none.with(r0).with(r1), none, none],
//!     non_preferred_regs_by_class: [none; 3],
//!     scratch_by_class: [None; 3],
//!     fixed_stack_slots: Vec::new(),
//! };
//! let value = VReg::new(0, RegClass::Int);
//! let function = Straight(vec![
//!     vec![Operand::reg_fixed_def(value, r0)],
//!     vec![Operand::reg_fixed_use(value, r1)],
//! ]);
//!
//! let output = regalloc2::run(&function, &env, &RegallocOptions::default())?;
//! assert_eq!(output.edits.len(), 1);
//! # Ok::<(), regalloc2::RegAllocError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod bridge;
pub mod checker;
#[cfg(any(feature = "std", feature = "trace-log"))]
mod dump;
pub mod indexset;
mod listing;
pub mod regsplit;
mod run;
#[cfg(feature = "enable-serde")]
pub mod serialize;
pub mod ssa;
mod types;

pub use run::{Ctx, run, run_with_ctx};
pub use types::{
    Algorithm, Allocation, AllocationKind, Block, Edit, Function, Inst, InstOrEdit, InstPosition,
    InstRange, MachineEnv, Operand, OperandConstraint, OperandKind, OperandPos, Output, OutputIter,
    PReg, PRegSet, PRegSetIter, ProgPoint, RegAllocError, RegClass, RegallocOptions, SpillSlot,
    VReg,
};
