//! What it costs an interval to cross between a register and memory.

use crate::cost;
use crate::min_cut::lesser;
use crate::state::SpillCosts;

/// The prices of one interval's spills and reloads.
#[derive(Clone, Copy, Debug)]
pub(super) struct CrossingCosts {
    pub(super) spill_costs: SpillCosts,
    /// The summed frequencies of its origin's definitions.
    pub(super) def_frequency: f32,
}

impl CrossingCosts {
    /// The cost of going to memory in a block of this frequency, which has this share of the edges
    /// into a join. If the value is in memory there, a store after each definition serves them all.
    #[inline]
    pub(super) fn store(self, frequency: f32, join_share: f32) -> f32 {
        let share = lesser(cost::STORE_SHARE, join_share);
        self.spill_costs.store * lesser(frequency, share * self.def_frequency)
    }

    /// The cost of coming from memory in a block of this frequency.
    #[inline]
    pub(super) fn load(self, frequency: f32) -> f32 {
        self.spill_costs.load * frequency
    }
}
