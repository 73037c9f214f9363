//! The syntax of MIR, before or after allocation.

mod body;
pub(super) mod function;
mod inst;
pub(super) mod ir;
pub(super) mod locations;
pub(super) mod module;
pub(super) mod source;
pub(super) mod text;
pub(super) mod yaml;
