//! Finds the variable that each inserted instruction moves, which an allocation does not say.
//!
//! The moves in front of one instruction form a run. A move's variable is the one that its source
//! held before the run, or else the one that its destination holds after it.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use regsplit_greedy::Assignment;
use regsplit_liveness::SlotIndex;
use regsplit_machine_ir::{Constraint, Edit, EditKind, Function, Inst, InstKind, Location, PReg};

use crate::subject::Subject;
use crate::variables::Variable;

/// The variable of each edit, if it has one: a copy between physical registers has none.
pub(crate) fn owners(subject: Subject) -> Vec<Option<Variable>> {
    let finder = Finder::new(subject);
    let runs = subject.allocation.edits.chunk_by(|a, b| a.before == b.before);
    runs.flat_map(|run| finder.owners_of(run)).collect()
}

fn is_copy(function: &Function, inst: Inst) -> bool {
    matches!(function.kind(inst), InstKind::Copy | InstKind::LaneCopy)
}

struct Finder<'a> {
    subject: Subject<'a>,
    /// By register and start: the end of each segment in a register, and whose it is.
    occupants: BTreeMap<(PReg, SlotIndex), (SlotIndex, Variable)>,
    spilled: SecondaryMap<Variable, bool>,
}

impl<'a> Finder<'a> {
    fn new(subject: Subject<'a>) -> Self {
        let (mut occupants, mut spilled) = (BTreeMap::new(), SecondaryMap::new());
        for variable in subject.variables.iter() {
            let info = &subject.variables[variable];

            for piece in &info.pieces {
                spilled[variable] |= piece.assignment == Assignment::SpillSlot;
                let Assignment::Register(reg) = piece.assignment else { continue };
                for (reg, lane) in subject.shape(piece).regs(reg).zip(0..) {
                    let segments = piece.lane_segments(lane).iter();
                    occupants.extend(segments.map(|it| ((reg, it.start), (it.end, variable))));
                }
            }
        }
        Self { subject, occupants, spilled }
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

    /// Whom to charge for a spill or a reload of `owner`. If it stands for a copy next to `inst`,
    /// that is the side which is on the stack.
    fn on_stack(&self, inst: Inst, owner: Variable) -> Variable {
        if self.spilled[owner] {
            return owner;
        }
        let mut copies = self.copies(inst).filter(|sides| sides.contains(&owner)).flatten();
        copies.find(|&side| self.spilled[side]).unwrap_or(owner)
    }

    /// The two sides of what is copied in front of `inst`: by itself, for its ties, or for the
    /// arguments of an edge.
    fn copies(&self, inst: Inst) -> impl Iterator<Item = [Variable; 2]> {
        let Subject { function, variables, .. } = self.subject;
        let (block, operands) = (function.block_of(inst), function.operands(inst));
        let is_copy = is_copy(function, inst);
        let own = operands.iter().enumerate().filter_map(move |(position, operand)| {
            let input = match operand.constraint() {
                Constraint::Tied(input) => input.into(),
                _ if is_copy && position == 0 => 1,
                _ => return None,
            };
            Some((operand.value()?, operands[input].value()?))
        });
        let leaving = (function.terminator(block) == inst).then_some(block);
        let entering = match function.cfg().preds(block) {
            &[pred] if function.insts(block).start() == inst => Some(pred),
            _ => None,
        };
        let edges = leaving.into_iter().chain(entering).flat_map(|from| function.edges(from));
        let passed = edges
            .flat_map(|(to, args)| function.params(to).iter().copied().zip(args.iter().copied()));
        own.chain(passed)
            .filter_map(|(a, b)| Some([variables.of_value(a)?, variables.of_value(b)?]))
    }

    /// The variables of `inst`, if it is a copy.
    fn copied(&self, inst: Inst) -> impl Iterator<Item = Variable> {
        let count = if is_copy(self.subject.function, inst) { 2 } else { 0 };
        (0..count).filter_map(move |position| self.operand_variable(inst, position))
    }

    /// Who is in `place` before the run in front of `inst`.
    fn before(&self, inst: Inst, place: Location) -> Option<Variable> {
        let function = self.subject.function;
        let block = function.block_of(inst);
        let previous = match function.cfg().preds(block) {
            _ if function.insts(block).start() != inst => Inst::from_u32(inst.as_u32() - 1),
            &[pred] => function.terminator(pred),
            _ => return self.occupant(place, SlotIndex::entry(inst)),
        };
        self.operand_in(previous, place, true)
            .or_else(|| self.occupant(place, SlotIndex::late(previous)))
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
                .find_map(|at| self.occupant(place, at))
        };
        (self.operand_in(inst, place, false))
            .or_else(in_successor)
            .or_else(|| self.occupant(place, SlotIndex::late(inst)))
            .or_else(|| self.copied(inst).next())
    }

    fn occupant(&self, place: Location, at: SlotIndex) -> Option<Variable> {
        let reg = place.reg()?;
        let (_, &(end, variable)) =
            self.occupants.range((reg, SlotIndex::default())..=(reg, at)).next_back()?;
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
