//! How often each transformation fired.

use std::ops::AddAssign;

macro_rules! counters {
    ($($(#[$doc:meta])* $field:ident $name:literal,)*) => {
        /// What the passes did.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Stats { $($(#[$doc])* pub $field: u64,)* }

        impl Stats {
            /// Every counter, by name.
            pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                [$(($name, self.$field)),*].into_iter()
            }
        }

        impl AddAssign<&Stats> for Stats {
            fn add_assign(&mut self, other: &Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

counters! {
    /// Loads replaced by an earlier load.
    redundant_loads "redundant-loads",
    /// Loads replaced by the value stored.
    stores_forwarded "stores-forwarded",
    /// Loops whose test was copied in front of them, as a guard.
    loops_rotated "loops-rotated",
    /// Moves of a load out of a loop.
    loads_hoisted "loads-hoisted",
    /// Those of them where the load might not have run.
    loads_speculated "loads-speculated",
    /// Those of them where the address came from another hoisted load.
    loads_chained "loads-chained",
    /// Loads in a loop replaced by a hoisted one of their class.
    loads_merged "loads-merged",
    /// Locations that are kept in a register through a loop.
    reductions "reductions",
    /// Alias groups that hold a write. Like the next two, they count each time a loop is grouped.
    alias_groups "alias-groups",
    /// Further groups that came from accesses never running under the same conditions.
    groups_split "alias-groups-split",
    /// Groups dropped because they only read.
    groups_dropped "alias-groups-dropped",
    /// Loops that got an optimised copy.
    loops_versioned "loops-versioned",
    /// Pairs of address ranges compared in front of them.
    range_checks "range-checks",
    /// Loads that the allocator may rematerialise.
    load_remats "load-recipes",
}
