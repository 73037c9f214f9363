//! What the passes tell of their work.

use crate::history::History;
use crate::stats::Stats;

/// The counts and the decisions of one allocation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    pub(crate) stats: Stats,
    pub(crate) history: History,
}
