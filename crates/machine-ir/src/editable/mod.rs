//! The editable form: AArch64 instructions on virtual registers, in functions that passes can change.
//!
//! A [`Module`] holds functions and data. A [`Builder`] writes a function's [`Body`], whose blocks
//! and instructions keep their ids through any edit. [`Body::freeze`] gives the flat
//! [`Function`](crate::Function) that the allocator reads, and the way back from it.
//!
//! ```
//! use regsplit_machine_ir::aarch64::{Abi, Cond, GPR64, Opcode};
//! use regsplit_machine_ir::editable::Module;
//!
//! let mut module = Module::new(Abi::Aapcs64);
//! let mut b = module.function("factorial");
//! let [n] = b.args([GPR64]);
//! let (head, [count, product]) = b.block_with([GPR64, GPR64]);
//! let (step, done) = (b.block(), b.block());
//! let one = b.i64(1);
//! b.jump(head.with(&[n, one]));
//!
//! b.enter(head);
//! b.effect(Opcode::CMP_X_IMM, &[count], &[1]);
//! b.branch_if(Cond::Le, done, step);
//!
//! b.enter(step);
//! let next_product = b.op(Opcode::MUL_X, &[product, count], &[]);
//! let next_count = b.op(Opcode::SUB_X_IMM, &[count], &[1]);
//! b.jump(head.with(&[next_count, next_product]));
//!
//! b.enter(done);
//! b.ret(&[product]);
//! let factorial = b.finish();
//!
//! let frozen = module.body(factorial).unwrap().clone().freeze()?;
//! assert_eq!(frozen.function().block_count(), 4);
//! # Ok::<(), regsplit_machine_ir::editable::FreezeError>(())
//! ```

mod body;
mod builder;
mod chain;
mod dead_code;
mod effects;
mod error;
mod freeze;
mod ids;
mod inst;
pub(crate) mod machine;
mod module;
mod numbering;
pub(crate) mod passing;
mod reshape;
mod thaw;
mod verify;

pub use body::{BlockData, Body, Position, StackObjectData, Watch};
pub use builder::{Builder, Callee};
pub use effects::{Effects, MemoryRole};
pub use error::{Flaw, FreezeError, Site};
pub use freeze::Frozen;
pub use ids::{BlockId, InstId, StackObject, Symbol};
pub use inst::{
    AliasRegion, Edge, FrameArea, FramePlace, InstData, MemoryMarks, Op, Opaque, RematMark,
    SourceLoc, Span, SymbolRef,
};
pub use machine::Reg;
pub use module::{Data, Definition, Module};
pub(crate) use numbering::{Numbering, replace_words};
pub use reshape::Clones;
