//! Tagged values, and a copying collector that moves every object each time it runs.
//!
//! ```text
//!   nil       0                       so that reading a field of nil faults
//!   integer   n << 1 | 1
//!   object    its address ──> | shape | field | field | ...
//!   float     its address ──> | FLOAT | bits  |
//! ```

use crate::bytecode::{Program, ShapeId};

pub(crate) type Value = u64;

pub(crate) const NIL: Value = 0;
/// The header of a float. The other headers are shapes.
const FLOAT: u64 = u32::MAX as u64 - 1;
/// Marks a header that has been replaced by the object's new address.
const FORWARDED: u64 = 1 << 63;
/// What the collector leaves behind, so that a stale pointer is noticed.
const POISON: u64 = 0xdead_dead_dead_dead;
/// The least room for new objects after a collection.
const MIN_FREE_WORDS: usize = 256;

/// `None` if it needs more than 63 bits.
pub(crate) fn integer(number: i64) -> Option<Value> {
    number.checked_mul(2).map(|doubled| doubled as u64 | 1)
}

pub(crate) fn as_integer(value: Value) -> Option<i64> {
    (value & 1 == 1).then_some(value as i64 >> 1)
}

fn is_pointer(value: Value) -> bool {
    value != NIL && value & 1 == 0
}

/// A semispace. It never grows past its capacity, so its objects stay where they are.
#[derive(Default)]
struct Space(Vec<u64>);

impl Space {
    fn index(&self, address: Value) -> usize {
        (address.wrapping_sub(self.0.as_ptr() as u64) / 8) as usize
    }

    fn push(&mut self, words: &[u64]) -> Value {
        assert!(self.0.len() + words.len() <= self.0.capacity(), "the heap has room");
        let address = self.0.as_mut_ptr().wrapping_add(self.0.len()) as Value;
        self.0.extend_from_slice(words);
        address
    }
}

#[derive(Default)]
pub(crate) struct Heap {
    live: Space,
    old: Space,
    /// By shape, the number of fields.
    field_counts: Vec<usize>,
}

impl Heap {
    pub(crate) fn new(program: &Program) -> Self {
        Self { field_counts: program.shapes.iter().map(Vec::len).collect(), ..Self::default() }
    }

    /// How many words can be allocated before the next collection.
    pub(crate) fn room(&self) -> usize {
        self.live.0.capacity() - self.live.0.len()
    }

    /// An object whose fields are `nil`.
    pub(crate) fn new_object(&mut self, shape: ShapeId) -> Value {
        self.live.push(&[&[shape as u64], &vec![NIL; self.field_counts[shape]][..]].concat())
    }

    pub(crate) fn new_float(&mut self, number: f64) -> Value {
        self.live.push(&[FLOAT, number.to_bits()])
    }

    /// Word `index` of what `object` points to. The header is word 0.
    pub(crate) fn word(&mut self, object: Value, index: usize) -> &mut u64 {
        let start = self.live.index(object);
        &mut self.live.0[start + index]
    }

    pub(crate) fn shape(&mut self, value: Value) -> Option<ShapeId> {
        let header = is_pointer(value).then(|| *self.word(value, 0))?;
        (header != FLOAT).then_some(header as ShapeId)
    }

    pub(crate) fn as_number(&mut self, value: Value) -> Option<f64> {
        let is_float = is_pointer(value) && *self.word(value, 0) == FLOAT;
        let float = is_float.then(|| f64::from_bits(*self.word(value, 1)));
        float.or(as_integer(value).map(|number| number as f64))
    }

    /// Cheney's algorithm. `visit_roots` replaces each root by what [`Heap::forward`] makes of it.
    pub(crate) fn collect(&mut self, wanted_words: usize, visit_roots: impl FnOnce(&mut Self)) {
        std::mem::swap(&mut self.live, &mut self.old);
        self.live = Space(Vec::with_capacity(self.old.0.len() + wanted_words + MIN_FREE_WORDS));
        visit_roots(self);
        let mut scanned = 0;
        while let Some(&header) = self.live.0.get(scanned) {
            let end = scanned + self.size(header);
            for field in (scanned + 1..end).filter(|_| header != FLOAT) {
                self.live.0[field] = self.forward(self.live.0[field]);
            }
            scanned = end;
        }
        self.old.0.fill(POISON);
    }

    /// During a collection, what `value` becomes.
    pub(crate) fn forward(&mut self, value: Value) -> Value {
        if !is_pointer(value) {
            return value;
        }
        let start = self.old.index(value);
        let header = self.old.0[start];
        if header & FORWARDED == 0 {
            let end = start + self.size(header);
            self.old.0[start] = self.live.push(&self.old.0[start..end]) | FORWARDED;
        }
        self.old.0[start] & !FORWARDED
    }

    fn size(&self, header: u64) -> usize {
        1 + if header == FLOAT { 1 } else { self.field_counts[header as usize] }
    }
}
