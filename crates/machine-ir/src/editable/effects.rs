//! Reads what an instruction does to memory off the instruction and the definition of its base.

use alloc::collections::BTreeSet;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Body, FrameArea, FramePlace, InstData, InstId, Op, Symbol};
use crate::aarch64::{AddrMode, MemEffect, MemKind, Opcode, Reloc};
use crate::{Extent, Footprint, MemoryEffect, Storage, Value};

/// How many definitions a base is followed through. Too few lose the object of an address that is
/// built in steps; the limit itself keeps a long chain of additions from taking quadratic time.
const MAX_STEPS: usize = 8;

/// The part that an instruction plays in the order of memory accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryRole {
    /// A plain load.
    Load,
    /// A plain store.
    Store,
    /// A call, a barrier, a raw or opaque instruction, or an atomic, ordered or volatile access. It counts
    /// as reading and writing all that a pointer can reach.
    Fence,
}

impl InstData {
    /// What it does to memory. Reading the global offset table does not count.
    #[inline]
    pub fn memory_role(&self) -> Option<MemoryRole> {
        let role = match self.op {
            _ if self.site.is_some() => MemoryRole::Fence,
            Op::FrameLoad { .. } => MemoryRole::Load,
            Op::FrameStore { .. } => MemoryRole::Store,
            Op::Call | Op::TailCall | Op::Raw(_) | Op::Opaque(_) => MemoryRole::Fence,
            Op::Machine(opcode) if opcode != Opcode::LDR_GOT => match opcode.desc().memory()? {
                MemEffect { exclusive: true, .. } => MemoryRole::Fence,
                MemEffect { kind: MemKind::Load, ordered: false, .. } => MemoryRole::Load,
                MemEffect { kind: MemKind::Store, ordered: false, .. } => MemoryRole::Store,
                _ => MemoryRole::Fence,
            },
            _ => return None,
        };
        Some(if self.memory.volatile { MemoryRole::Fence } else { role })
    }
}

#[derive(Clone, Copy, Debug, Default)]
enum Definitions {
    #[default]
    None,
    One(InstId),
    Several,
}

/// The object that an address points into, and how far if that is known.
type Origin = (Storage, Option<i32>);

/// Gives the instructions of a valid body the [`MemoryEffect`]s that they freeze with.
#[derive(Clone, Debug)]
pub struct Effects {
    definitions: SecondaryMap<Value, Definitions>,
    /// The parts of the frame that a pointer or a fence may reach.
    exposed: BTreeSet<FrameArea>,
}

impl Effects {
    /// Looks through `body` once.
    pub fn new(body: &Body) -> Self {
        let mut definitions = SecondaryMap::new();
        definitions.resize(body.values().len());
        let mut exposed = BTreeSet::from([FrameArea::Outgoing]);
        for &param in body.blocks().flat_map(|block| &body[block].params) {
            definitions[param] = Definitions::Several;
        }
        for (inst, data) in body.all_insts().map(|inst| (inst, &body[inst])) {
            for value in data.written_values() {
                definitions[value] = match definitions[value] {
                    Definitions::None => Definitions::One(inst),
                    _ => Definitions::Several,
                };
            }
            match data.op {
                Op::FrameAddress(place) => _ = exposed.insert(place.area),
                Op::FrameLoad { place, .. } | Op::FrameStore { place, .. } => {
                    exposed.extend(data.memory.volatile.then_some(place.area));
                }
                _ => {}
            }
        }
        Self { definitions, exposed }
    }

    /// Whether only plain frame loads and stores reach `area`.
    pub fn is_private(&self, area: FrameArea) -> bool {
        !self.exposed.contains(&area)
    }

    /// What `inst` does to memory. An opaque instruction may write all that a pointer can reach.
    pub fn of(&self, body: &Body, inst: InstId) -> Option<MemoryEffect> {
        let data = &body[inst];
        Some(match data.memory_role()? {
            MemoryRole::Fence => MemoryEffect::Write(Footprint::default()),
            MemoryRole::Store => MemoryEffect::Write(self.footprint(body, data)),
            MemoryRole::Load => {
                let mut footprint = self.footprint(body, data);
                if data.memory.read_only {
                    footprint = Footprint { storage: Storage::Constant, ..Footprint::default() };
                }
                let may_fault = data.opcode().is_some() && !data.memory.cannot_fault;
                MemoryEffect::Read { footprint, may_fault }
            }
        })
    }

    fn footprint(&self, body: &Body, data: &InstData) -> Footprint {
        let (storage, extent) = match data.op {
            Op::FrameLoad { place, bytes } | Op::FrameStore { place, bytes } => {
                let (storage, offset) = self.in_frame(place);
                (storage, offset.map(|offset| Extent { base: None, offset, bytes }))
            }
            _ => self.locate(body, data).unwrap_or_default(),
        };
        Footprint { storage, region: data.memory.region.map(|region| region.0), extent }
    }

    fn locate(&self, body: &Body, data: &InstData) -> Option<(Storage, Option<Extent>)> {
        let MemEffect { mode, base, bytes, .. } = data.opcode()?.desc().memory()?;
        let extent = |base, offset| Extent { base, offset, bytes };
        if let Some(target) = data.symbol {
            return Some((symbol_storage(target.symbol), Some(extent(None, target.addend))));
        }
        let (storage, start) = self.origin(body, data.operands[usize::from(base?)].value()?);
        let offset = match mode {
            AddrMode::Base => 0,
            AddrMode::Offset | AddrMode::Unscaled => data.imms[0] as i32,
            _ => return Some((storage, None)),
        };
        let within = start.and_then(|start| start.checked_add(offset));
        Some((storage, Some(within.map_or(extent(base, offset), |within| extent(None, within)))))
    }

    fn origin(&self, body: &Body, mut address: Value) -> Origin {
        let mut added = Some(0_i32);
        for _ in 0..MAX_STEPS {
            let Definitions::One(inst) = self.definitions[address] else { break };
            let data = &body[inst];
            let target = data.opcode().and_then(|opcode| opcode.desc().target());
            let found = match (&data.op, data.symbol) {
                (Op::FrameAddress(place), _) => Some(self.in_frame(*place)),
                (op, Some(at))
                    if *op == Op::Address
                        || matches!(target, Some(Reloc::AddLo12 | Reloc::GotLo12)) =>
                {
                    Some((symbol_storage(at.symbol), Some(at.addend)))
                }
                _ => None,
            };
            if let Some((storage, offset)) = found {
                return (storage, added.zip(offset).and_then(|(a, b)| a.checked_add(b)));
            }
            added = match data.op {
                Op::Copy => added,
                Op::Machine(Opcode::ADD_X_IMM) => {
                    added.and_then(|added| added.checked_add(data.imms[0] as i32))
                }
                Op::Machine(Opcode::ADD_X | Opcode::ADD_X_SHIFT | Opcode::ADD_X_EXT) => None,
                _ => break,
            };
            let Some(input) = data.operands[1].value() else { break };
            address = input;
        }
        (Storage::Unknown, None)
    }

    /// The parts of the frame have the odd numbers.
    fn in_frame(&self, place: FramePlace) -> Origin {
        let number = match place.area {
            FrameArea::Incoming => 1,
            FrameArea::Outgoing => 3,
            FrameArea::Object(object) => 2 * object.index() as u32 + 5,
        };
        let storage = if self.is_private(place.area) { Storage::Private } else { Storage::Shared };
        (storage(number), i32::try_from(place.offset).ok())
    }
}

/// Symbols have the even numbers.
fn symbol_storage(symbol: Symbol) -> Storage {
    Storage::Shared(2 * symbol.index() as u32)
}
