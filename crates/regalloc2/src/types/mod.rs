//! The vocabulary of regalloc2's interface. Nothing here knows about the allocator.
//!
//! Bit encodings and serialised forms equal the published crate's, because clients can see both.

mod allocation;
mod function;
mod index;
mod operand;
mod options;
mod output;
mod reg;
mod reg_set;

pub use allocation::{Allocation, AllocationKind, SpillSlot};
pub use function::{Function, MachineEnv};
pub use index::{Block, Inst, InstPosition, InstRange, ProgPoint};
pub use operand::{Operand, OperandConstraint, OperandKind, OperandPos};
pub use options::{Algorithm, RegAllocError, RegallocOptions};
pub use output::{Edit, InstOrEdit, Output, OutputIter};
pub use reg::{PReg, RegClass, VReg};
pub use reg_set::{PRegSet, PRegSetIter};
