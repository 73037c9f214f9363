//! Tables that have their full size from the start. Growing one key by key costs more than most
//! passes do.

use cranelift_entity::{EntityRef, SecondaryMap};

/// A table with the default for each of `count` keys.
pub(crate) fn table<K: EntityRef, V: Clone + Default>(count: usize) -> SecondaryMap<K, V> {
    let mut table = SecondaryMap::new();
    table.resize(count);
    table
}
