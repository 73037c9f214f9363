//! The largest input that is accepted: the limits of the allocator, and those of frames and text.

pub use regsplit_contract::limits::*;

/// Bytes of stack objects and incoming arguments in one function; and those of outgoing arguments.
pub const MAX_FRAME_BYTES: u32 = 1 << 28;
/// Bytes of text in one file.
pub const MAX_TEXT_BYTES: usize = 1 << 30;
/// Bytes of one piece of data in text.
pub const MAX_DATA_BYTES: u32 = 1 << 30;
/// Bytes of a struct that is passed by its members, each of which an immediate offset then reaches.
pub const MAX_AGGREGATE_BYTES: u32 = 4096;
