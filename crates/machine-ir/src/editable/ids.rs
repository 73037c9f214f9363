//! Indices that survive edits.

use cranelift_entity::entity_impl;

/// A block of a [`Body`](super::Body). Its number says nothing about its position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);
entity_impl!(BlockId, "b");

/// An instruction of a [`Body`](super::Body). Its number says nothing about its position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(u32);
entity_impl!(InstId, "i");

/// A function, a piece of data or an external name of a [`Module`](super::Module).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

/// Memory in a function's frame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackObject(u32);
entity_impl!(StackObject, "stack");
