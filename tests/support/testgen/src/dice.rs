//! One source of decisions for seeded tests and for fuzzers.

use std::ops::{Range, RangeInclusive};

use arbitrary::Unstructured;
use regsplit_machine_ir::RegMask;

enum Entropy<'a> {
    /// The state of a SplitMix64 generator, which keeps a seed's meaning the same everywhere.
    Seed(u64),
    Bytes(Unstructured<'a>),
}

/// Makes decisions from a seed, or from a fuzzer's bytes. When those run out, every number is the
/// lowest and every chance fails.
pub struct Dice<'a>(Entropy<'a>);

impl<'a> Dice<'a> {
    /// Endless decisions that depend on `seed` alone.
    pub fn from_seed(seed: u64) -> Self {
        Self(Entropy::Seed(seed))
    }

    /// Decisions that each take the next few of `bytes`.
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(Entropy::Bytes(Unstructured::new(bytes)))
    }

    /// A number less than `bound`, or 0 if that is 0.
    pub fn below(&mut self, bound: usize) -> usize {
        match &mut self.0 {
            _ if bound <= 1 => 0,
            Entropy::Bytes(bytes) => bytes.choose_index(bound).unwrap_or(0),
            Entropy::Seed(state) => {
                *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
                let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
                ((mixed ^ mixed >> 31) % bound as u64) as usize
            }
        }
    }

    /// A number in `range`, which must not be empty.
    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end() - range.start() + 1)
    }

    /// True in `percent` of a hundred cases.
    pub fn chance(&mut self, percent: usize) -> bool {
        percent > 0 && self.below(100) + percent >= 100
    }

    /// One of `items`, unless there are none.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).copied()
    }

    /// One of `items`, which must not be empty.
    pub fn one_of<T: Copy, const N: usize>(&mut self, items: [T; N]) -> T {
        items[self.below(N)]
    }

    /// Puts `items` in any order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for index in 0..items.len() {
            items.swap(index, index + self.below(items.len() - index));
        }
    }

    pub(crate) fn pick_reg(&mut self, regs: RegMask) -> Option<u8> {
        regs.iter().nth(self.below(regs.len()))
    }

    pub(crate) fn subset(&mut self, regs: RegMask, percent: usize) -> RegMask {
        let kept = regs.iter().filter(|_| self.chance(percent));
        kept.fold(RegMask::EMPTY, |mask, number| mask | RegMask::single(number))
    }
}

/// The seeds that a test should try: `REGSPLIT_CASES` of them, or else `count`, starting from
/// `REGSPLIT_SEED`, or else 0.
///
/// # Panics
/// If one of these environment variables is set to something that is no number.
pub fn seeds(count: u64) -> Range<u64> {
    let read = |name: &str| {
        let text = std::env::var(name).ok()?;
        Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a number, not `{text}`")))
    };
    let first: u64 = read("REGSPLIT_SEED").unwrap_or(0);
    first..first.saturating_add(read("REGSPLIT_CASES").unwrap_or(count))
}
