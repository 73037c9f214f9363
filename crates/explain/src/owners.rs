//! Finds the variable that each inserted instruction moves, which an allocation does not say.
//!
//! The moves in front of one instruction form a run. A move's variable is the one that its source
//! held before the run, or else the one that its destination holds after it.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use regsplit_greedy::Assignment;
use regsplit_liveness::SlotIndex;
use regsplit_machine_ir::{Edit, EditKind, Inst, InstKind, Location, PReg};

use crate::subject::Subject;
use crate::variables::Variable;

/// The variable of each edit, if it has one: a copy between physical registers has none.
pub(crate) fn owners(subject: Subject) -> Vec<Option<Variable>> {
    let finder = Finder::new(subject);
    let runs = subject.allocation.edits.chunk_by(|a, b| a.before == b.before);
    runs.flat_map(|run| finder.owners_of(run)).collect()
}

struct Finder<'a> {
    subject: Subject<'a>,
    /// By register and start: the end of each segment in a register, and whose it is.
    tenants: BTreeMap<(PReg, SlotIndex), (SlotIndex, Variable)>,
    spilled: SecondaryMap<Variable, bool>,
}

impl<'a> Finder<'a> {
    fn new(subject: Subject<'a>) -> Self {
        let (mut tenants, mut spilled) = (BTreeMap::new(), SecondaryMap::new());
        for variable in subject.variables.iter() {
            let info = &subject.variables[variable];
            let lanes =
                info.whole.values.first().map_or(1, |&v| subject.function.class_info(v).lanes);
            for piece in &info.pieces {
                spilled[variable] |= piece.assignment == Assignment::SpillSlot;
                let Assignment::Register(reg) = piece.assignment else { continue };
                for segment in &piece.segments {
                    let tenant = |lane| ((reg.lane(lane), segment.start), (segment.end, variable));
                    tenants.extend((0..lanes).map(tenant));
                }
            }
        }
        Self { subject, tenants, spilled }
    }

    fn owners_of(&self, run: &[Edit]) -> Vec<Option<Variable>> {
        let inst = run[0].before;
        let mut written = BTreeMap::new();
        let mut forwards = |edit: &Edit| {
            let (to, owner) = match edit.kind {
                EditKind::Move { from, to, .. } => {
                    (to, written.get(&from).copied().unwrap_or_else(|| self.before(inst, from)))
                }
                EditKind::Remat { inst, to, .. } => (to.into(), self.operand_variable(inst, 0)),
            };
            written.insert(to, owner);
            owner
        };
        let mut owners = Vec::from_iter(run.iter().map(&mut forwards));

        let mut needed = BTreeMap::new();
        for (edit, owner) in run.iter().zip(&mut owners).rev() {
            let EditKind::Move { from, to, .. } = edit.kind else { continue };
            let wanted = needed.insert(to, None).unwrap_or_else(|| self.after(inst, to));
            *owner = owner.or(wanted);
            needed.insert(from, *owner);
            if from.slot().or(to.slot()).is_some() {
                *owner = owner.map(|owner| self.on_stack(inst, owner));
            }
        }
        owners
    }

    /// Whom to charge for a spill or a reload of `owner`. If it stands for the copy `inst`, that is
    /// the side which is on the stack.
    fn on_stack(&self, inst: Inst, owner: Variable) -> Variable {
        let has_slot = |&side: &Variable| self.spilled[side];
        let sides = self.copied(inst);
        sides.filter(|_| !has_slot(&owner)).find(has_slot).unwrap_or(owner)
    }

    /// The variables of `inst`, if it is a copy.
    fn copied(&self, inst: Inst) -> impl Iterator<Item = Variable> {
        let count = if self.subject.function.kind(inst) == InstKind::Copy { 2 } else { 0 };
        (0..count).filter_map(move |position| self.operand_variable(inst, position))
    }

    /// Who is in `place` before the run in front of `inst`.
    fn before(&self, inst: Inst, place: Location) -> Option<Variable> {
        let function = self.subject.function;
        let block = function.block_of(inst);
        let previous = match function.cfg().preds(block) {
            _ if function.insts(block).start() != inst => Inst::from_u32(inst.as_u32() - 1),
            &[pred] => function.terminator(pred),
            _ => return self.tenant(place, SlotIndex::entry(inst)),
        };
        self.operand_in(previous, place, true)
            .or_else(|| self.tenant(place, SlotIndex::late(previous)))
    }

    /// Who is in `place` after the run in front of `inst`.
    fn after(&self, inst: Inst, place: Location) -> Option<Variable> {
        let function = self.subject.function;
        let block = function.block_of(inst);
        let in_successor = || {
            let succs =
                function.cfg().succs(block).iter().filter(|_| function.terminator(block) == inst);
            succs
                .map(|&succ| SlotIndex::entry(function.insts(succ).start()))
                .find_map(|at| self.tenant(place, at))
        };
        (self.operand_in(inst, place, false))
            .or_else(in_successor)
            .or_else(|| self.tenant(place, SlotIndex::late(inst)))
            .or_else(|| self.copied(inst).next())
    }

    fn tenant(&self, place: Location, at: SlotIndex) -> Option<Variable> {
        let reg = place.reg()?;
        let (_, &(end, variable)) =
            self.tenants.range((reg, SlotIndex::default())..=(reg, at)).next_back()?;
        (at < end).then_some(variable)
    }

    /// The variable that `inst` writes to `place`, or else reads from it.
    fn operand_in(&self, inst: Inst, place: Location, is_write: bool) -> Option<Variable> {
        let Subject { function, allocation, .. } = self.subject;
        let mut placed =
            function.operands(inst).iter().zip(allocation.locations_of(function, inst));
        let position = placed.position(|(operand, &location)| {
            location == place
                && if is_write { operand.access().writes() } else { operand.access().reads() }
        })?;
        self.operand_variable(inst, position)
    }

    fn operand_variable(&self, inst: Inst, position: usize) -> Option<Variable> {
        self.subject
            .variables
            .of_value(self.subject.function.operands(inst).get(position)?.value()?)
    }
}
