//! What a runtime needs to know about emitted code: where tagged instructions ended up, how to patch
//! them, and where state values and references are.
//!
//! The emitter gives each function a [`SiteTable`]. A [`Frame`] reads a running function by it.
//! `docs/safepoints.md` is the manual.

pub mod exit_frame;
mod frame;
mod patch;
mod table;

pub use frame::{Frame, Memory};
pub use patch::Store;
pub use table::{CodeSite, Patch, Place, Root, SiteKind, SiteMap, SiteTable, StateValue};
