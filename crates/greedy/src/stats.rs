//! Counts of what the allocator did.

use core::ops::AddAssign;

use regsplit_contract::{Allocation, EditKind};

use crate::history::SplitKind;

macro_rules! counters {
    ($($(#[$doc:meta])* $field:ident $name:literal,)*) => {
        /// Counts of what the allocator did. Add them up over the functions of a module.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Stats {
            $($(#[$doc])* pub $field: u64,)*
        }

        impl Stats {
            /// Each count with its name, in a fixed order.
            pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                [$(($name, self.$field)),*].into_iter()
            }
        }

        impl AddAssign<&Self> for Stats {
            fn add_assign(&mut self, other: &Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

counters! {
    /// Instructions in the input.
    instructions "instructions",
    /// Copies, ties and block arguments that coalescing removed.
    coalesced "coalesced",
    /// Intervals that lost their register to another.
    evictions "evictions",
    /// Splits of kind [`SplitKind::Region`].
    region_splits "region-splits",
    /// Splits of kind [`SplitKind::Block`] or [`SplitKind::Exclusive`].
    block_splits "block-splits",
    /// Splits of kind [`SplitKind::Local`].
    local_splits "local-splits",
    /// Splits of kind [`SplitKind::AroundCalls`] or [`SplitKind::Frame`].
    call_splits "call-splits",
    /// Pieces whose segments the split editor recomputed instead of copying.
    complex_mappings "complex-mappings",
    /// Phi values that `update_ssa` made for such pieces.
    phis "phis",
    /// Instructions that were precoloured, since only the exact search could place their operands.
    precoloured "pinned-instructions",
    /// Inserted moves between registers.
    moves "moves",
    /// Inserted stores.
    spills "spills",
    /// Inserted loads.
    reloads "reloads",
    /// Rematerialised instructions.
    remats "rematerialisations",
    /// Spill slots.
    slots "slots",
    /// Functions in which liveness spent its budget.
    exhausted_liveness "exhausted-liveness",
    /// Functions in which coalescing spent its budget.
    exhausted_coalescing "exhausted-coalescing",
    /// Register banks in which the search for victims spent its budget.
    exhausted_eviction "exhausted-eviction",
    /// Register banks in which evicting long intervals spent its budget.
    exhausted_long_eviction "exhausted-long-eviction",
    /// Register banks in which region splitting spent its budget.
    exhausted_region_splitting "exhausted-region-splitting",
    /// Minimum cuts that spent their budget.
    exhausted_min_cut "exhausted-min-cut",
    /// Register banks in which recolouring spent its budget.
    exhausted_recolouring "exhausted-recolouring",
    /// Register banks in which so many operands found no register that all were precoloured.
    exhausted_precolouring "exhausted-precolouring",
    /// Functions in which the search for debug ranges in spill slots spent its budget.
    exhausted_debug_ranges "exhausted-debug-ranges",
}

impl Stats {
    pub(crate) fn count_split(&mut self, kind: SplitKind) {
        *match kind {
            SplitKind::Region => &mut self.region_splits,
            SplitKind::Block | SplitKind::Exclusive => &mut self.block_splits,
            SplitKind::Local => &mut self.local_splits,
            SplitKind::AroundCalls | SplitKind::Frame => &mut self.call_splits,
        } += 1;
    }

    pub(crate) fn count_inserted(&mut self, allocation: &Allocation) {
        self.slots = allocation.slots.len() as u64;
        for edit in &allocation.edits {
            *match edit.kind {
                EditKind::Move { to, .. } if to.slot().is_some() => &mut self.spills,
                EditKind::Move { from, .. } if from.slot().is_some() => &mut self.reloads,
                EditKind::Move { .. } => &mut self.moves,
                _ => &mut self.remats,
            } += 1;
        }
    }
}
