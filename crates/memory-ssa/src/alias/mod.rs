//! Which accesses may touch the same bytes.

mod sums;

use std::cell::LazyCell;
use std::hash::{Hash, Hasher};

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::aarch64::{AddrMode, Opcode};
use regsplit_machine_ir::editable::{
    AliasRegion, BlockId, Body, Definition, Effects, FrameArea, InstData, InstId, MemoryRole,
    Module, Op, Symbol,
};

pub(crate) use self::sums::{Atom, Base, Sum, Sums};
use crate::Flow;
use crate::flow::LoopView;
use crate::tables::refill;
use crate::values::{Origins, ValueGraph};

/// The bits of an address that select memory. The processor ignores the top byte, which may be a tag.
pub(crate) const ADDRESS_MASK: i64 = (1 << 56) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Object {
    Symbol(Symbol),
    Frame(FrameArea),
}

/// The bytes that a plain load or store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    /// The first byte, unless it depends on a value that is not stable.
    pub(crate) address: Option<Sum>,
    pub(crate) bytes: u8,
    /// What the address was derived from, and so stays in.
    object: Option<Object>,
    region: Option<AliasRegion>,
    /// Whether no pointer reaches the object.
    pub(crate) is_private: bool,
    pub(crate) is_read_only: bool,
    /// Whether it is known to lie in its object, so that reading it cannot fault.
    pub(crate) is_in_bounds: bool,
}

/// The other fields mostly follow from these.
impl Hash for Location {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.address {
            Some(address) => address.hash(state),
            None => self.object.hash(state),
        }
        self.region.inspect(|region| region.hash(state));
    }
}

impl Location {
    pub(crate) fn anywhere_in_object(self) -> Self {
        Self { address: None, bytes: 0, ..self }
    }

    /// Whether the two may share a byte, given that a base is the same address in both.
    #[inline]
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        if let (Some(a), Some(b)) = (self.address, other.address)
            && a.base == b.base
        {
            let is_within = |a: Sum, bytes: u8, b: Sum| {
                b.offset.wrapping_sub(a.offset) & ADDRESS_MASK < bytes.into()
            };
            if !is_within(a, self.bytes, b) && !is_within(b, other.bytes, a) {
                return false;
            }
        }
        let are_apart = self.is_read_only
            || other.is_read_only
            || self.region.zip(other.region).is_some_and(|(a, b)| a != b)
            || self.object != other.object
                && (self.object.and(other.object).is_some() || self.is_private || other.is_private);
        !are_apart
    }
}

/// Where each load and store of a body points.
///
/// Two accesses are apart if their addresses differ by a constant that clears their sizes, top byte
/// aside, if they derive from different symbols or stack objects, if one is to a stack object whose
/// address is never taken, if their regions differ, or if one reads constant memory. An address that
/// is computed by adding to that of a symbol or a stack object must stay within it.
#[derive(Clone, Debug)]
pub struct Aliases {
    pub(crate) sums: Sums,
    locations: Vec<Location>,
    /// The position among those plus 1, or 0 for none.
    numbers: SecondaryMap<InstId, u32>,
}

impl Aliases {
    /// Analyses a valid body that refers to the symbols of `module`.
    /// Values that are not in SSA form count as unknown addresses.
    pub fn new(body: &Body, flow: &Flow, module: &Module) -> Self {
        let (mut origins, mut aliases) = (Origins::default(), Self::empty());
        origins.compute(body, flow);
        aliases.compute(ValueGraph { body, flow, origins: &origins }, module, body.all_insts());
        aliases
    }

    /// Buffers for [`Aliases::compute`].
    pub(crate) fn empty() -> Self {
        let (sums, locations, numbers) = Default::default();
        Self { sums, locations, numbers }
    }

    /// Analyses a body, all of whose loads and stores are among `insts`.
    pub(crate) fn compute(
        &mut self,
        graph: ValueGraph,
        module: &Module,
        insts: impl Iterator<Item = InstId>,
    ) {
        let body = graph.body;
        self.sums.reset(body);
        self.locations.clear();
        refill(&mut self.numbers, body.inst_id_count());
        let effects = LazyCell::new(|| Effects::new(body));
        for (inst, data) in insts.map(|inst| (inst, &body[inst])) {
            let Some(role @ (MemoryRole::Load | MemoryRole::Store)) = data.memory_role() else {
                continue;
            };
            let (address, bytes) = self.address(graph, data);
            let object = address.and_then(|address| self.object(address));
            let (size, is_constant) = match object {
                Some(Object::Symbol(symbol)) => match module.definition(symbol) {
                    Definition::Data(data) => (data.size, !data.writable),
                    _ => (0, false),
                },
                Some(Object::Frame(FrameArea::Object(object))) => {
                    (body.stack_objects[object].size, false)
                }
                Some(Object::Frame(FrameArea::Incoming)) => (body.incoming_bytes, false),
                _ => (0, false),
            };
            let fits = |address: Sum| {
                self.sums.terms(address.base).len() == 1
                    && (0..=i64::from(size) - i64::from(bytes)).contains(&address.offset)
            };
            self.locations.push(Location {
                address,
                bytes,
                object,
                region: data.memory.region,
                is_private: matches!(object, Some(Object::Frame(area)) if effects.is_private(area)),
                is_read_only: role == MemoryRole::Load && (is_constant || data.memory.read_only),
                is_in_bounds: address.is_some_and(fits),
            });
            self.numbers[inst] = self.locations.len() as u32;
        }
    }

    /// Whether two instructions that access memory may touch the same byte, if no value that their
    /// addresses depend on is defined again between them.
    pub fn may_overlap(&self, a: InstId, b: InstId) -> bool {
        match (self.location(a), self.location(b)) {
            (Some(location), _) => self.may_write(b, location),
            (None, location) => location.is_none_or(|location| self.may_write(a, location)),
        }
    }

    /// Where a plain load or store points.
    pub(crate) fn location(&self, inst: InstId) -> Option<&Location> {
        self.locations.get((self.numbers[inst] as usize).wrapping_sub(1))
    }

    /// Whether the store or fence `inst` may change `location`.
    #[inline]
    pub(crate) fn may_write(&self, inst: InstId, location: &Location) -> bool {
        match self.location(inst) {
            Some(written) => written.may_overlap(location),
            None => !location.is_private && !location.is_read_only,
        }
    }

    /// Whether the address of `location` is settled before `block` is first entered.
    pub(crate) fn is_fixed_above(&self, flow: &Flow, location: &Location, block: BlockId) -> bool {
        let anchor = location.address.and_then(|address| self.sums.anchor(address.base));
        anchor.is_none_or(|anchor| flow.strictly_dominates(anchor, block))
    }

    /// Whether the address of `location` is known, and the same in every iteration of `cycle`.
    pub(crate) fn is_invariant(&self, location: &Location, cycle: LoopView) -> bool {
        location.address.is_some() && self.is_fixed_above(cycle.flow, location, cycle.header())
    }

    fn address(&mut self, graph: ValueGraph, data: &InstData) -> (Option<Sum>, u8) {
        if let Op::FrameLoad { place, bytes } | Op::FrameStore { place, bytes } = data.op {
            return (Some(self.sums.frame(place)), bytes);
        }
        let effect = data.opcode().and_then(|opcode| opcode.desc().memory());
        let effect = effect.expect("a plain access that is no pseudo-instruction is in the table");
        let mut compute = || {
            if let Some(at) = data.symbol {
                return Some(self.sums.symbol(at));
            }
            let position = usize::from(effect.base?);
            let base = self.sums.of_operand(graph, sums::input(data, position))?;
            let widen = match effect.mode {
                AddrMode::Base | AddrMode::PostIndex => return Some(base),
                AddrMode::Offset | AddrMode::Unscaled | AddrMode::PreIndex => {
                    return Some(base.plus(data.imms[0]));
                }
                AddrMode::Index => None,
                AddrMode::IndexUxtw => Some(Opcode::UXTW),
                AddrMode::IndexSxtw => Some(Opcode::SXTW),
                _ => return None,
            };
            let (flow, index) =
                (graph.flow, self.sums.of_operand(graph, sums::input(data, position + 1))?);
            let index =
                widen.map_or(Some(index), |widen| self.sums.apply(flow, widen, &[index], &[]))?;
            self.sums.add(flow, base, 1 << data.imms[0], index)
        };
        (compute(), effect.bytes)
    }

    /// The one object whose address is a term of `address`.
    fn object(&self, address: Sum) -> Option<Object> {
        let mut objects = self.sums.terms(address.base).filter_map(|(atom, factor)| match *atom {
            Atom::Symbol(symbol) => Some((Object::Symbol(symbol), factor)),
            Atom::Frame(area) => Some((Object::Frame(area), factor)),
            _ => None,
        });
        objects.next().filter(|first| first.1 == 1 && objects.next().is_none()).map(|first| first.0)
    }
}
