//! What a client can choose.

/// How hard the allocator works for good code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// The best code.
    #[default]
    Full,
    /// Quicker, with more moves and spills: nothing is coalesced, and a value that is split keeps
    /// no register from block to block.
    Low,
}

/// The settings of one allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// How hard to work.
    pub effort: Effort,
    /// Whether the pieces of a split value may span blocks. Turn it off to see what it gains.
    pub region_splitting: bool,
    /// Whether to keep a [`History`](crate::History) of the decisions.
    pub record: bool,
    /// Whether liveness acts as in a function that has spent its budget. For tests only: it may
    /// change.
    #[doc(hidden)]
    pub rough_liveness: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { effort: Effort::Full, region_splitting: true, record: false, rough_liveness: false }
    }
}
