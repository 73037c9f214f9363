//! What a client can choose.

/// How hard the allocator works for good code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// The best code.
    #[default]
    Full,
    /// Quicker, with more moves and spills: a value that is split keeps no register from block to
    /// block, and missed hints stay missed.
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
    /// Scales the budgets that bound the allocator's searches, in percent. Below 100, the default,
    /// very large functions take less time and get worse code.
    pub budget_percent: u16,
}

impl Default for Options {
    fn default() -> Self {
        Self { effort: Effort::Full, region_splitting: true, record: false, budget_percent: 100 }
    }
}
