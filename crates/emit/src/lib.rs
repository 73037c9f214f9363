//! From allocated functions to AArch64 code.
//!
//! [`Code`] is one function: its bytes and their relocations. A [`Program`] puts the functions of a
//! module together with its data, and writes them as [assembly](Program::assembly), as an
//! [object file](Program::object), or as an [`Image`] that is [linked](Program::link) for an
//! address, ready to be copied to executable memory.
//!
//! ```
//! use regsplit_emit::{Code, LinkOptions, Program, SegmentKind};
//! use regsplit_machine_ir::text;
//!
//! let document = text::parse(
//!     "rir 1
//!      export function @double allocated {
//!        %n:gpr64[x0] = args
//!        %sum@x0 = add_x %n@x0, %n@x0
//!        return %sum[x0]
//!      }",
//! )?;
//! let module = &document.module;
//! let double = module.symbol_named("double").unwrap();
//! let frozen = document.freeze(double)?;
//! let allocation = document.allocation(double, &frozen).unwrap();
//!
//! let code = Code::new(module, &frozen, &allocation)?;
//! let program = Program::new(module, [(double, code)])?;
//! assert!(program.assembly()?.contains("add x0, x0, x0"));
//! assert!(program.object()?.starts_with(b"\x7fELF"));
//!
//! let image = program.link(0x10_0000, |_name| None, &LinkOptions::default())?;
//! assert_eq!(image.address(double), Some(0x10_0000));
//! assert_eq!(image.segments()[0].kind, SegmentKind::Code);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod assembly;
mod block_layout;
mod code;
mod dead_constants;
mod elf;
mod error;
mod flags;
mod frame;
mod item;
mod limits;
mod link;
mod linker_hints;
mod lower;
mod macho;
mod object_file;
mod program;
mod relax;
mod shrink_wrap;
mod site_table;
mod unwind;
mod usage;

pub use code::{Code, Relocation};
pub use error::{EmitError, Obstacle, OutputError};
pub use link::{Image, LinkOptions, Segment, SegmentKind};
pub use program::Program;
