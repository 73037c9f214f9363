//! The editable form: AArch64 instructions on virtual registers, in functions that passes can
//! change.
//!
//! A [`Module`] holds functions and data. A [`Builder`] writes a function's [`Body`], whose blocks
//! and instructions keep their ids through any edit. [`Body::freeze`] gives the flat
//! [`Function`](crate::Function) that the allocator reads, and the way back from it.
//!
//! ```
//! use regsplit_machine_ir::aarch64::{Abi, Cond};
//! use regsplit_machine_ir::editable::{Module, X};
//!
//! let mut module = Module::new(Abi::Aapcs64);
//! let mut b = module.function("factorial");
//! let n = b.args(X);
//! let (head, (count, product)) = b.block_with((X, X));
//! let (step, done) = (b.block(), b.block());
//! let one = b.const_x(1);
//! b.jump(head.with((n, one)));
//!
//! b.enter(head);
//! b.branch_cmp(Cond::Le, count, 1, done, step);
//!
//! b.enter(step);
//! let next_product = b.mul_x(product, count);
//! let next_count = b.sub(count, 1);
//! b.jump(head.with((next_count, next_product)));
//!
//! b.enter(done);
//! b.ret(product);
//! let factorial = b.finish();
//!
//! let frozen = module.body(factorial).unwrap().clone().freeze()?;
//! assert_eq!(frozen.function().block_count(), 4);
//! # Ok::<(), regsplit_machine_ir::editable::FreezeError>(())
//! ```

mod advice;
mod body;
mod builder;
mod chain;
mod dead_code;
mod effects;
mod error;
mod flatten;
mod freeze;
mod ids;
mod input;
mod inst;
pub(crate) mod machine;
mod module;
mod numbering;
mod packing;
mod passed;
mod passing;
mod raw;
mod reserved;
mod reshape;
mod site_marks;
mod sites;
mod store;
mod survey;
mod thaw;
mod typed;
mod validity;
mod verify;

pub use body::{BlockData, Body, Position, StackObjectData, Watch};
pub use builder::{Builder, Callee, Condition, Integer, Number, RegOrConst, Scalar};
pub use effects::{Effects, MemoryRole};
pub use error::{Flaw, FreezeError, Site};
pub use freeze::Frozen;
pub use ids::{BlockId, InstId, StackObject, Symbol};
pub use input::{Input, Part, WZR, XZR};
pub use inst::{
    AliasRegion, Edge, FrameArea, FramePlace, InstData, MemoryMarks, Op, Opaque, RematMark,
    SourceLoc, Span, SymbolRef,
};
pub use machine::Reg;
pub use module::{Data, Definition, Module, PinError, Pinned};
pub(crate) use numbering::{Numbering, replace_words};
pub use passed::Passed;
pub use raw::{Raw, RawOperand};
pub use reshape::Clones;
pub use site_marks::{SiteMarks, StateItem, Trigger};
use survey::Survey;
pub use typed::{
    B, Class, Classes, D, H, I8, I16, I128, Label, Q, ResultAddress, S, Struct, Tuple, Type, Typed,
    Values, Variadic, W, X,
};
