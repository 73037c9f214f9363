//! Tables that are used again and again. Allocating one, or growing it key by key, costs more than
//! most passes do.

use std::hash::Hash;

use cranelift_entity::{EntityRef, SecondaryMap};
use hashbrown::HashMap;

/// How many entries an emptied hash table keeps room for. Too few, and it grows again for each
/// function; too many, and emptying it takes longer than filling it.
pub(crate) const KEPT_ENTRIES: usize = 1024;

/// Gives `table` the default for each of `count` keys.
pub(crate) fn refill<K: EntityRef, V: Clone>(table: &mut SecondaryMap<K, V>, count: usize) {
    table.clear();
    table.resize(count);
}

/// Empties `map`, for at most `count` new entries.
pub(crate) fn empty<K: Hash + Eq, V>(map: &mut HashMap<K, V>, count: usize) {
    map.clear();
    map.shrink_to(count.max(KEPT_ENTRIES));
}
