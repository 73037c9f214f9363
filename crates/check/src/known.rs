//! What one pass through the blocks can tell, which settles most reads without a search.
//!
//! This is value numbering. A definition gives its value and its location a new number, and moves
//! and copies pass numbers on. A read is right if the location has the number of the value.
//!
//! A number counts in the block where it was noted, and in those that this
//! [leads to](Gates::leads_to): all that may have run since then has been passed already. Any other
//! read is left to the [proof](crate::proof), and may be assumed right from then on.

use alloc::{vec, vec::Vec};

use cranelift_entity::EntityRef;
use regsplit_contract::{Allocation, Function, Location, PReg, RegSet, Value};

use crate::gates::Gates;
use crate::order::Rank;

/// The low `bytes` are what the definition with this `number` gave when it last ran. With 0 bytes,
/// nothing is known.
#[derive(Clone, Copy)]
struct Fact {
    number: u32,
    noted_in: Rank,
    bytes: u16,
}

const UNKNOWN: Fact = Fact { number: 0, noted_in: Rank::ENTRY, bytes: 0 };

/// A register and a slot. Either may be [`Location::NONE`].
pub(crate) type Places = [Location; 2];

pub(crate) struct Known<'a> {
    gates: &'a Gates,
    /// How long these may hold a value is for the proof to judge.
    scratch: RegSet,
    /// The block that the pass is in.
    pub(crate) block: Rank,
    /// Each value with its size; 0 for those with rules of their own, which only the proof knows.
    values: Vec<(Fact, u16)>,
    locations: Vec<Fact>,
    /// All registers of which something is known, and some more.
    filled: RegSet,
    /// By number, where it was put last.
    latest: Vec<Places>,
}

impl<'a> Known<'a> {
    pub(crate) fn new(function: &Function, allocation: &Allocation, gates: &'a Gates) -> Self {
        let infos = (0..function.value_count()).map(|index| function.class_info(Value::new(index)));
        let is_plain = |lanes| lanes == 1 && !function.returns_twice();
        let sizes = infos.map(|it| it.lane_bytes * u16::from(is_plain(it.lanes)));
        let mut values = Vec::from_iter(sizes.map(|size| (UNKNOWN, size)));
        function.references().iter().for_each(|(value, _)| values[value.index()].1 = 0);
        let mut latest = Vec::with_capacity(2 * values.len() + 1);
        latest.push([Location::NONE; 2]);
        Self {
            gates,
            scratch: function.reg_file().scratch,
            block: Rank::ENTRY,
            values,
            locations: vec![UNKNOWN; PReg::COUNT + allocation.slots.len()],
            filled: RegSet::EMPTY,
            latest,
        }
    }

    /// Whether anything can be known of `value`. If so, it is no tuple.
    #[inline]
    pub(crate) fn tracks(&self, value: Value) -> bool {
        self.values[value.index()].1 > 0
    }

    #[inline(always)]
    fn counts(&self, fact: Fact) -> bool {
        fact.bytes > 0 && self.gates.leads_to(fact.noted_in, self.block)
    }

    /// Whether `location` is sure to hold `value`.
    #[inline(always)]
    pub(crate) fn holds(&self, location: Location, value: Value) -> bool {
        let wanted = self.values[value.index()].0;
        self.locations.get(location.index()).is_some_and(|&held| {
            held.number == wanted.number
                && held.bytes >= wanted.bytes
                && self.counts(wanted)
                && (held.noted_in == wanted.noted_in || self.counts(held))
        })
    }

    /// Where `value` is most likely to be.
    pub(crate) fn guess(&self, value: Value) -> Places {
        self.latest[self.values[value.index()].0.number as usize]
    }

    /// What is known of `value` here, which gets a new number if that is nothing.
    #[inline]
    fn of(&mut self, value: Value) -> Fact {
        match self.values[value.index()].0 {
            fact if self.counts(fact) => Fact { noted_in: self.block, ..fact },
            _ => self.renumber(value),
        }
    }

    #[inline(always)]
    fn renumber(&mut self, value: Value) -> Fact {
        let (fact, size) = &mut self.values[value.index()];
        *fact = Fact { number: self.latest.len() as u32, noted_in: self.block, bytes: *size };
        self.latest.push([Location::NONE; 2]);
        *fact
    }

    #[inline(always)]
    fn note(&mut self, location: Location, fact: Fact) {
        self.locations[location.index()] = fact;
        location.reg().inspect(|&reg| self.filled.insert(reg));
        self.latest[fact.number as usize][usize::from(location.reg().is_none())] = location;
    }

    /// Gives `value` new contents, which are at `location` unless that is none.
    #[inline(always)]
    pub(crate) fn define(&mut self, value: Value, location: Location) {
        let fact = self.renumber(value);
        if location != Location::NONE {
            self.note(location, fact);
        }
    }

    /// Notes that `location` holds `value`, or else something unknown.
    pub(crate) fn put(&mut self, location: Location, value: Option<Value>) {
        let fact = value.map_or(UNKNOWN, |value| self.of(value));
        self.note(location, fact);
    }

    /// The source is a value, or else a physical register.
    pub(crate) fn copy(&mut self, to: Value, from: Option<Value>) {
        let source = from.map_or(UNKNOWN, |from| self.of(from));
        let (fact, size) = &mut self.values[to.index()];
        *fact = Fact { bytes: source.bytes.min(*size), ..source };
    }

    #[inline]
    pub(crate) fn move_bytes(&mut self, from: Location, to: Location, bytes: u16) {
        let fact = self.locations[from.index()];
        let is_scratch = from.reg().is_some_and(|reg| self.scratch.contains(reg));
        let bytes = if self.counts(fact) && !is_scratch { fact.bytes.min(bytes) } else { 0 };
        self.note(to, Fact { noted_in: self.block, bytes, ..fact });
    }

    /// Forgets all but the low `kept` bytes of `regs`.
    pub(crate) fn clobber(&mut self, regs: RegSet, kept: u16) {
        (regs & self.filled).iter().for_each(|reg| {
            let fact = &mut self.locations[reg.index()];
            fact.bytes = fact.bytes.min(kept);
        });
        if kept == 0 {
            self.filled -= regs;
        }
    }
}
