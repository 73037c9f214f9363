//! Rules for instructions, their operands and their remats.

use cranelift_entity::EntityRef;

use super::{Place, Problem, Subject, ValidationError};
use crate::limits::{MAX_INST_OPERANDS, MAX_REMAT_INPUTS};
use crate::{Access, Constraint, Inst, InstKind, MemoryEffect, Operand, RegMask, Remat, Shape};

/// Runs through all operands as one list, and looks at an instruction as a whole only where one of
/// them could be at fault. Most cannot, and a loop over each instruction's few would predict badly.
pub(super) fn check_insts(subject: Subject, last_write: &mut [u32]) -> Result<(), ValidationError> {
    let (lists, kinds) = (&subject.tables.operands, &subject.tables.kinds);
    if lists.lengths().max().is_some_and(|longest| longest as usize > MAX_INST_OPERANDS) {
        let inst = lists.lengths().take_while(|&len| len as usize <= MAX_INST_OPERANDS).count();
        let problem = Problem::TooMany { what: "operands", limit: MAX_INST_OPERANDS };
        return Err(problem.at(Place::Inst(Inst::new(inst))));
    }
    let (mut next, mut inst) = (0, 0);
    while let Some(suspect) = next_suspect(subject, next, last_write) {
        inst = lists.holding(suspect, inst);
        check_inst(subject, Inst::new(inst), last_write)?;
        next = lists.range(inst).end;
    }
    if kinds.iter().fold(true, |all, &kind| all & (kind == InstKind::Plain)) {
        return Ok(());
    }
    for (inst, &kind) in kinds.iter().enumerate().filter(|it| *it.1 != InstKind::Plain) {
        let suits_kind = match kind {
            InstKind::Copy => is_copy(subject, lists.get(inst)),
            InstKind::LaneCopy => is_lane_copy(subject, lists.get(inst)),
            _ => lists.get(inst).len() >= 2,
        };
        if !suits_kind {
            return Err(Problem::BadKind.at(Place::Inst(Inst::new(inst))));
        } else if kind != InstKind::Hinted
            && let Some(block) = subject.ended_by(Inst::new(inst))
        {
            return Err(Problem::BadKind.at(Place::Block(block)));
        }
    }
    Ok(())
}

/// The first operand from `first` on that may be wrong, alone or beside another. Records the writes
/// before it.
#[inline(never)]
fn next_suspect(subject: Subject, first: usize, last_write: &mut [u32]) -> Option<usize> {
    for (operand, index) in subject.tables.operands.items()[first..].iter().zip(first..) {
        let Some(earlier) = last_write.get_mut(operand.value_index()) else { return Some(index) };
        // Only a read and a first definition cannot clash with another access.
        let (is_unusual, mark) = ACCESS_MASKS[operand.access() as usize];
        if (is_unusual | *earlier & mark) != 0
            || operand.lanes().is_some()
            || operand.constraint() != Constraint::Reg && !is_well_fixed(subject, operand)
        {
            return Some(index);
        }
        *earlier |= (index as u32 + 1) & mark;
    }
    None
}

/// By access, all bits for one that is neither a read nor a definition, and all for a definition.
/// A table takes no branch.
const ACCESS_MASKS: [(u32, u32); Access::ALL.len()] = {
    let mut masks = [(!0, 0); _];
    (masks[Access::Read as usize], masks[Access::Def as usize]) = ((0, 0), (0, !0));
    masks
};

/// Whether `operand` fixes a single register's worth in a register that can hold it.
#[inline]
fn is_well_fixed(subject: Subject, operand: &Operand) -> bool {
    let (Some(value), Constraint::Fixed(reg)) = (operand.value(), operand.constraint()) else {
        return false;
    };
    subject.class_info(value).is_ok_and(|info| (info.lanes, info.bank) == (1, reg.bank()))
        && !subject.reg_file.scratch.contains(reg)
}

#[inline(never)]
fn check_inst(subject: Subject, inst: Inst, last_write: &mut [u32]) -> Result<(), ValidationError> {
    let tables = subject.tables;
    let range = tables.operands.range(inst.index());
    let operands = &tables.operands.items()[range.clone()];
    let at = |position: usize| Place::Operand(inst, position as u16);

    let mut may_overlap = false;
    for (position, &operand) in operands.iter().enumerate() {
        let is_plain = operand.constraint() == Constraint::Reg
            && operand.lanes().is_none()
            && operand.value().is_some_and(|value| value.index() < last_write.len());
        if !is_plain {
            check_operand(subject, operands, position).map_err(|p| p.at(at(position)))?;
            if operand.constraint() == Constraint::StackState
                && let Some(block) = subject.ended_by(inst)
            {
                return Err(Problem::BadConstraint.at(Place::Block(block)));
            }
        }
        may_overlap |= matches!(operand.access(), Access::LateRead | Access::EarlyDef);
        if let (Some(value), true) = (operand.value(), operand.access().writes()) {
            let mark = (range.start + position + 1) as u32;
            let earlier = core::mem::replace(&mut last_write[value.index()], mark) as usize;
            if earlier > range.start && !same_write(operands[earlier - 1 - range.start], operand) {
                return Err(Problem::ConflictingAccess(value).at(at(position)));
            }
        }
    }
    if may_overlap {
        for (position, operand) in operands.iter().enumerate() {
            let Some(value) = operand.value().filter(|_| operand.access().reads()) else {
                continue;
            };
            let Some(write) = (last_write[value.index()] as usize).checked_sub(range.start + 1)
            else {
                continue;
            };
            if operand.access() == Access::LateRead || operands[write].access() == Access::EarlyDef
            {
                return Err(Problem::ConflictingAccess(value).at(at(position)));
            }
        }
    }
    Ok(())
}

/// Two writes of one value are one write, to different lanes perhaps, if they agree in all else.
fn same_write(a: Operand, b: Operand) -> bool {
    (a.access(), a.constraint()) == (b.access(), b.constraint())
}

fn check_operand(subject: Subject, operands: &[Operand], position: usize) -> Result<(), Problem> {
    let operand = operands[position];
    let file = subject.reg_file;
    let info = operand.value().map(|value| subject.class_info(value)).transpose()?;
    let lanes = info.map_or(1, |info| info.lanes);
    if operand.lanes().is_some_and(|touched| touched.first + touched.count > lanes) {
        return Err(Problem::BadLanes);
    }
    let suits = match (operand.constraint(), info) {
        (Constraint::Fixed(reg), _) => {
            let class = operand.value().map(|value| subject.tables.classes[value]);
            let shape = class.map_or(Shape::single(1), |class| file.shape(class));
            let fits = shape.starts(RegMask::ALL).contains(reg.number());
            if fits && let Some(unit) = shape.regs(reg).find(|&unit| file.scratch.contains(unit)) {
                return Err(Problem::ScratchOperand(unit));
            }
            fits && info.is_none_or(|info| info.bank == reg.bank())
        }
        (_, None) => false,
        (Constraint::Reg, _) => true,
        (Constraint::Class(class), Some(info)) => {
            file.classes.get(class.index()).ok_or(Problem::UnknownClass(class))?.same_shape(info)
        }
        (Constraint::Any | Constraint::Stack, _) => lanes == 1,
        (Constraint::State | Constraint::StackState, _) => lanes == 1 && operand.access().reads(),
        (Constraint::Tied(input), Some(info)) => {
            let input = operands.get(usize::from(input)).ok_or(Problem::BadTie)?;
            let input_info = subject.class_info(input.value().ok_or(Problem::BadTie)?)?;
            let is_valid = (operand.access(), input.access()) == (Access::Def, Access::Read)
                && input_info.same_shape(info)
                && !matches!(input.constraint(), Constraint::Any | Constraint::Stack)
                && !input.constraint().is_state()
                && operands[..position].iter().all(|op| op.constraint() != operand.constraint());
            return if is_valid { Ok(()) } else { Err(Problem::BadTie) };
        }
    };
    if suits { Ok(()) } else { Err(Problem::BadConstraint) }
}

fn is_copy(subject: Subject, operands: &[Operand]) -> bool {
    let &[to, from] = operands else { return false };
    let is_whole = |op: Operand| {
        op.lanes().is_none() && (op.value().is_none() || op.constraint() == Constraint::Reg)
    };
    let info = |op: Operand| subject.class_info(op.value()?).ok();
    let same_shape = match ((info(to), to.constraint()), (info(from), from.constraint())) {
        ((Some(a), _), (Some(b), _)) => a.same_shape(b),
        ((Some(info), _), (None, Constraint::Fixed(reg)))
        | ((None, Constraint::Fixed(reg)), (Some(info), _)) => {
            info.lanes == 1 && info.bank == reg.bank()
        }
        _ => false,
    };
    same_shape
        && (to.access(), from.access()) == (Access::Def, Access::Read)
        && is_whole(to)
        && is_whole(from)
}

fn is_lane_copy(subject: Subject, operands: &[Operand]) -> bool {
    let &[to, from] = operands else { return false };
    let side = |operand: Operand| {
        let value = operand.value().filter(|_| operand.constraint() == Constraint::Reg)?;
        let info = subject.class_info(value).ok()?;
        Some(((info.bank, operand.lanes().map_or(info.lanes, |it| it.count)), info.lane_bytes))
    };
    matches!((to.access(), from.access()), (Access::Def | Access::Modify, Access::Read))
        && side(to).zip(side(from)).is_some_and(|(to, from)| to.0 == from.0 && to.1 <= from.1)
}

pub(super) fn check_remats(subject: Subject) -> Result<(), ValidationError> {
    let mut previous = None;
    for remat in &subject.tables.remats {
        if previous.replace(remat.inst) == Some(remat.inst) || !is_rematerialisable(subject, remat)
        {
            return Err(Problem::BadRemat.at(Place::Inst(remat.inst)));
        }
    }
    Ok(())
}

fn is_rematerialisable(subject: Subject, remat: &Remat) -> bool {
    let (tables, inst) = (subject.tables, remat.inst);
    let Some(&block) = tables.inst_blocks.get(inst.index()) else { return false };
    let Some((&result, inputs)) = tables.operands.get(inst.index()).split_first() else {
        return false;
    };
    let is_simple = |operand: Operand, access| {
        operand.access() == access
            && matches!(operand.constraint(), Constraint::Reg | Constraint::Class(_))
            && operand.value().is_some_and(|v| subject.class_info(v).is_ok_and(|c| c.lanes == 1))
    };
    let ranges = remat.valid.as_deref().unwrap_or_default();
    let effects = &tables.memory_effects;
    let effect = effects.binary_search_by_key(&inst, |entry| entry.0);
    tables.kinds[inst.index()] == InstKind::Plain
        && inst.index() + 1 < tables.blocks[block].insts.end().index()
        && tables.clobber_sites.binary_search_by_key(&inst, |site| site.0).is_err()
        && !effect.is_ok_and(|index| matches!(effects[index].1, MemoryEffect::Write(_)))
        && is_simple(result, Access::Def)
        && inputs.len() <= MAX_REMAT_INPUTS
        && inputs.iter().all(|&input| is_simple(input, Access::Read))
        && ranges.iter().flat_map(|range| [range.start(), range.end()]).is_sorted()
}
