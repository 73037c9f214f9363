//! Rules for the locations of one instruction's operands.

use alloc::{vec, vec::Vec};

use cranelift_entity::EntityRef;
use regsplit_contract::{
    Access, Allocation, Clobbers, Constraint, Function, Inst, InstKind, Location, Operand, PReg,
    RegSet,
};

use crate::tables::{check_location, insts};
use crate::variables::lane_location;
use crate::{CheckError, Fault, Site};

pub(crate) fn check_operands(
    function: &Function,
    allocation: &Allocation,
) -> Result<(), CheckError> {
    let (hazards, mut sharing) = (hazards(function, allocation), None);
    for (inst, is_deleted) in insts(function, allocation) {
        let operands = function.operand_range(inst);
        if is_deleted {
            Placed::new(function, allocation, inst).check_deleted()?;
        } else if function.kind(inst) == InstKind::Copy {
            return Err(Fault::CopyKept.at(Site::Inst(inst)));
        } else if hazards[operands.end] - hazards[operands.start] > 1 {
            let sharing = sharing.get_or_insert_with(|| Sharing::new(function, allocation));
            Placed::new(function, allocation, inst).check_kept(allocation, sharing)?;
        }
    }
    for (inst, clobbers) in function.all_clobbers() {
        let placed = Placed::new(function, allocation, inst);
        placed.for_each(|position| placed.check_clobbers(clobbers, position))?;
    }
    Ok(())
}

/// A running count over all operands, to spare most instructions a closer look. In a register that
/// suits it, an early read counts 0 and a late write 1. Anything else counts 2. An instruction that
/// counts less is right, since reads may share with each other and with one such write.
fn hazards(function: &Function, allocation: &Allocation) -> Vec<u32> {
    let file = function.reg_file();
    let suitable = Vec::from_iter(file.classes.iter().map(|info| {
        let mut regs = RegSet::EMPTY;
        if info.lanes == 1 {
            regs[info.bank] = info.starts & file.allocatable[info.bank];
        }
        regs
    }));
    let (mut counts, mut count) = (Vec::with_capacity(allocation.locations.len() + 1), 0);
    counts.push(count);
    counts.extend(function.all_operands().iter().zip(&allocation.locations).map(
        |(operand, at)| {
            let suits = match (operand.constraint(), operand.value(), at.reg()) {
                (Constraint::Reg, Some(value), Some(reg)) => {
                    suitable[function.class(value).index()].contains(reg)
                }
                (constraint, ..) => {
                    matches!(constraint, Constraint::Fixed(reg) if *at == reg.into())
                }
            };
            let weight = match operand.access() {
                Access::Read => 0,
                Access::Def | Access::Modify => 1,
                Access::LateRead | Access::EarlyDef | Access::Undef => 2,
            };
            count += if suits { weight } else { 2 };
            count
        },
    ));
    counts
}

/// An instruction with the locations of its operands.
#[derive(Clone, Copy)]
struct Placed<'a> {
    function: &'a Function,
    inst: Inst,
    operands: &'a [Operand],
    locations: &'a [Location],
}

impl<'a> Placed<'a> {
    fn new(function: &'a Function, allocation: &'a Allocation, inst: Inst) -> Self {
        let locations = allocation.locations_of(function, inst);
        Self { function, inst, operands: function.operands(inst), locations }
    }

    fn for_each(self, mut rule: impl FnMut(usize) -> Result<(), Fault>) -> Result<(), CheckError> {
        (0..self.operands.len()).try_for_each(|position| {
            rule(position).map_err(|fault| fault.at(Site::Operand(self.inst, position as u16)))
        })
    }

    /// The registers or the slot that an operand touches, once its constraint is known to hold.
    fn units(self, position: usize) -> impl Iterator<Item = Location> {
        let (operand, location) = (self.operands[position], self.locations[position]);
        let lanes = self.function.touched_lanes(operand);
        lanes.map(move |lane| lane_location(self.function, operand, location, lane))
    }

    #[inline(never)]
    fn check_kept(self, allocation: &Allocation, sharing: &mut Sharing) -> Result<(), CheckError> {
        self.for_each(|position| self.check_constraint(allocation, position))?;
        self.for_each(|position| sharing.occupy(self, position))?;
        self.for_each(|position| sharing.check_use(self, position))
    }

    #[inline(never)]
    fn check_deleted(self) -> Result<(), CheckError> {
        let Self { function, inst, .. } = self;
        let is_copy = matches!(function.kind(inst), InstKind::Copy | InstKind::LaneCopy);
        if !is_copy && function.remat(inst).is_none() {
            return Err(Fault::WronglyDeleted.at(Site::Inst(inst)));
        }
        if function.may_fault(inst) {
            return Err(Fault::FaultDeleted.at(Site::Inst(inst)));
        }
        self.for_each(|position| match self.locations[position] {
            Location::NONE => Ok(()),
            _ => Err(Fault::DeletedOperandPlaced),
        })
    }

    fn check_constraint(self, allocation: &Allocation, position: usize) -> Result<(), Fault> {
        let (operand, location) = (self.operands[position], self.locations[position]);
        let file = self.function.reg_file();
        let class = operand.value().map(|value| self.function.class(value));
        check_location(file, allocation, location, class.map_or(0, |c| file.class(c).lane_bytes))?;
        let is_in = |class| {
            location.reg().is_some_and(|reg| {
                reg.bank() == file.class(class).bank
                    && file.allocatable_starts(class).contains(reg.number())
            })
        };
        let is_met = match operand.constraint() {
            Constraint::Reg => class.is_some_and(is_in),
            Constraint::Class(class) => is_in(class),
            Constraint::Fixed(reg) => location == reg.into(),
            Constraint::Tied(input) => {
                let input = usize::from(input);
                let is_fixed = matches!(self.operands[input].constraint(), Constraint::Fixed(_));
                location == self.locations[input] && (is_fixed || class.is_some_and(is_in))
            }
            Constraint::Any | Constraint::State => {
                location.slot().is_some() || class.is_some_and(is_in)
            }
            Constraint::Stack | Constraint::StackState => location.slot().is_some(),
        };
        if is_met { Ok(()) } else { Err(Fault::Constraint(location)) }
    }

    fn check_clobbers(self, clobbers: &Clobbers, position: usize) -> Result<(), Fault> {
        let operand = self.operands[position];
        let Some(value) = operand.value().filter(|_| operand.access().is_late()) else {
            return Ok(());
        };
        let constraint = match operand.constraint() {
            Constraint::Tied(input) => self.operands[usize::from(input)].constraint(),
            own => own,
        };
        if operand.access().writes() && matches!(constraint, Constraint::Fixed(_)) {
            return Ok(());
        }
        let lost = clobbers.destroying(self.function.class_info(value).lane_bytes);
        let mut regs = self.units(position).filter_map(Location::reg);
        regs.find(|&reg| lost.contains(reg)).map_or(Ok(()), |reg| Err(Fault::InClobbered(reg)))
    }
}

/// The latest operand of some kind. It counts only while its instruction is being checked.
#[derive(Clone, Copy, Default)]
struct Latest(Option<(Inst, u16)>);

impl Latest {
    fn get(self, inst: Inst) -> Option<usize> {
        self.0.filter(|latest| latest.0 == inst).map(|latest| latest.1.into())
    }

    fn replace(&mut self, inst: Inst, position: usize) -> Option<usize> {
        core::mem::replace(self, Self(Some((inst, position as u16)))).get(inst)
    }
}

/// Finds operands that share a place and must not.
///
/// Two reads are never such a pair: whether one place can serve both is for the proof to say.
struct Sharing {
    /// By location.
    writers: Vec<Latest>,
    /// By location, the [`Access::Undef`] operands.
    undefs: Vec<Latest>,
    /// By value.
    definitions: Vec<Latest>,
}

impl Sharing {
    fn new(function: &Function, allocation: &Allocation) -> Self {
        let writers = vec![Latest::default(); PReg::COUNT + allocation.slots.len()];
        let definitions = vec![Latest::default(); function.value_count()];
        Self { undefs: writers.clone(), writers, definitions }
    }

    fn occupy(&mut self, placed: Placed, position: usize) -> Result<(), Fault> {
        let Placed { inst, operands, locations, .. } = placed;
        let operand = operands[position];
        let table = match operand.access() {
            Access::Undef => &mut self.undefs,
            access if access.writes() => &mut self.writers,
            _ => return Ok(()),
        };
        if let Some(value) = operand.value().filter(|_| operand.access().writes())
            && let Some(other) = self.definitions[value.index()].replace(inst, position)
            && locations[other] != locations[position]
        {
            return Err(Fault::SplitWrite(other as u16));
        }
        for unit in placed.units(position) {
            if let Some(other) = table[unit.index()].replace(inst, position)
                && operands[other].value() != operand.value()
            {
                return Err(Fault::Overlap(unit, other as u16));
            }
        }
        Ok(())
    }

    fn check_use(&self, placed: Placed, position: usize) -> Result<(), Fault> {
        let Placed { inst, operands, .. } = placed;
        let (value, access) = (operands[position].value(), operands[position].access());
        for unit in placed.units(position) {
            let writer = self.writers[unit.index()].get(inst).filter(|&writer| {
                let at_once =
                    access == Access::LateRead || operands[writer].access() == Access::EarlyDef;
                // How two physical operands lie is the client's choice.
                !access.writes() && at_once && value.or(operands[writer].value()).is_some()
            });
            let undef = self.undefs[unit.index()].get(inst);
            let undef =
                undef.filter(|&undef| access.is_early() && operands[undef].value() != value);
            if let Some(other) = writer.or(undef) {
                return Err(Fault::Overlap(unit, other as u16));
            }
        }
        Ok(())
    }
}
