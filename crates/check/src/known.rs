//! What one pass through the layout can tell, which settles most reads without a search.
//!
//! This is value numbering. A definition gives its value and its location a new number, and moves
//! and copies pass numbers on. A read is right if the location has the number of the value.
//!
//! A number counts in the block where it was noted, and in those of which that is a
//! [gate](crate::gates): all that may have run since then has been passed already. Any other read is
//! left to the [proof](crate::proof), and may be assumed right from then on.

use alloc::{vec, vec::Vec};

use cranelift_entity::EntityRef;
use regsplit_contract::{Allocation, Block, Function, Location, PReg, RegSet, Value};

use crate::gates::Gates;

/// The low `bytes` are what the definition with this `number` gave when it last ran. With 0 bytes,
/// nothing is known.
#[derive(Clone, Copy)]
struct Fact {
    number: u32,
    noted_in: Block,
    bytes: u16,
}

const UNKNOWN: Fact = Fact { number: 0, noted_in: Block::ENTRY, bytes: 0 };

pub(crate) struct Known<'a> {
    gates: &'a Gates,
    /// How long these may hold a value is for the proof to judge.
    scratch: RegSet,
    /// The block that the pass is in.
    pub(crate) block: Block,
    /// By value, its size; 0 for those with rules of their own, which only the proof knows.
    sizes: Vec<u16>,
    values: Vec<Fact>,
    locations: Vec<Fact>,
    numbers: u32,
}

impl<'a> Known<'a> {
    pub(crate) fn new(function: &Function, allocation: &Allocation, gates: &'a Gates) -> Self {
        let infos = (0..function.value_count()).map(|index| function.class_info(Value::new(index)));
        let is_plain = |lanes| lanes == 1 && !function.returns_twice();
        let mut sizes =
            Vec::from_iter(infos.map(|it| it.lane_bytes * u16::from(is_plain(it.lanes))));
        function.references().iter().for_each(|(value, _)| sizes[value.index()] = 0);
        Self {
            gates,
            scratch: function.reg_file().scratch,
            block: Block::ENTRY,
            values: vec![UNKNOWN; sizes.len()],
            sizes,
            locations: vec![UNKNOWN; PReg::COUNT + allocation.slots.len()],
            numbers: 0,
        }
    }

    #[inline]
    fn counts(&self, fact: Fact) -> bool {
        fact.bytes > 0 && self.gates.leads_to(fact.noted_in, self.block)
    }

    /// Whether `location` is sure to hold `value`.
    #[inline]
    pub(crate) fn holds(&self, location: Location, value: Value) -> bool {
        let (held, wanted) = (self.locations[location.index()], self.values[value.index()]);
        held.number == wanted.number
            && held.bytes >= wanted.bytes
            && self.counts(held)
            && self.counts(wanted)
    }

    /// What is known of `value` here, which gets a new number if that is nothing.
    #[inline]
    fn of(&mut self, value: Value) -> Fact {
        if !self.counts(self.values[value.index()]) {
            self.define(value);
        }
        Fact { noted_in: self.block, ..self.values[value.index()] }
    }

    /// Gives `value` new contents, which are nowhere yet.
    #[inline]
    pub(crate) fn define(&mut self, value: Value) {
        self.numbers += 1;
        let fact =
            Fact { number: self.numbers, noted_in: self.block, bytes: self.sizes[value.index()] };
        self.values[value.index()] = fact;
    }

    /// Notes that `location` holds `value`, or else something unknown.
    #[inline]
    pub(crate) fn put(&mut self, location: Location, value: Option<Value>) {
        self.locations[location.index()] = value.map_or(UNKNOWN, |value| self.of(value));
    }

    /// The source is a value, or else a physical register.
    pub(crate) fn copy(&mut self, to: Value, from: Option<Value>) {
        let fact = from.map_or(UNKNOWN, |from| self.of(from));
        self.values[to.index()] = Fact { bytes: fact.bytes.min(self.sizes[to.index()]), ..fact };
    }

    pub(crate) fn move_bytes(&mut self, from: Location, to: Location, bytes: u16) {
        let fact = self.locations[from.index()];
        let is_scratch = from.reg().is_some_and(|reg| self.scratch.contains(reg));
        let bytes = if self.counts(fact) && !is_scratch { fact.bytes.min(bytes) } else { 0 };
        self.locations[to.index()] = Fact { noted_in: self.block, bytes, ..fact };
    }

    /// Forgets all but the low `kept` bytes of `regs`.
    pub(crate) fn clobber(&mut self, regs: RegSet, kept: u16) {
        regs.iter().for_each(|reg| {
            let fact = &mut self.locations[reg.index()];
            fact.bytes = fact.bytes.min(kept);
        });
    }
}
