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
    while let Some(&operand) = lists.items().get(next) {
        next += 1;
        if !is_harmless(subject, operand, next as u32, last_write) {
            inst = lists.holding(next - 1, inst);
            check_inst(subject, Inst::new(inst), last_write)?;
            next = lists.range(inst).end;
        }
    }
    for (inst, kind) in kinds.iter().enumerate() {
        let suits_kind = match kind {
            InstKind::Plain => true,
            InstKind::Copy => is_copy(subject, lists.get(inst)),
            InstKind::Hinted => lists.get(inst).len() >= 2,
            InstKind::LaneCopy => is_lane_copy(subject, lists.get(inst)),
        };
        if !suits_kind {
            return Err(Problem::BadKind.at(Place::Inst(Inst::new(inst))));
        }
    }
    Ok(())
}

/// Whether `operand` is right whatever the others are. If so, a write is recorded as `mark`.
#[inline]
fn is_harmless(subject: Subject, operand: Operand, mark: u32, last_write: &mut [u32]) -> bool {
    let Some(value) = operand.value() else { return false };
    let Some(earlier) = last_write.get_mut(value.index()) else { return false };
    let is_first_def = (operand.access() == Access::Def) & (*earlier == 0);
    let is_harmless = (is_first_def | (operand.access() == Access::Read))
        && operand.lanes().is_none()
        && match operand.constraint() {
            Constraint::Reg => true,
            Constraint::Fixed(reg) => subject.class_info(value).is_ok_and(|info| {
                (info.lanes, info.bank) == (1, reg.bank())
                    && !subject.reg_file.scratch.contains(reg)
            }),
            _ => false,
        };
    *earlier |= mark * u32::from(is_harmless & is_first_def);
    is_harmless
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
