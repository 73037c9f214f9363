//! Says whether a body would freeze, mostly without freezing it.
//!
//! Beyond what `verify` checks, a body can break only the rules of a flat function. The usual body
//! keeps stricter ones that are quick to test, and only the others are frozen on trial.

use bitvec::bitvec;
use cranelift_entity::EntityRef;

use super::{BlockId, Body, InstData, Op, Survey, verify};
use crate::limits::{MAX_INSTS, MAX_OPERANDS, MAX_VALUES};
use crate::{Access, Constraint, Operand, RegClass, Value, aarch64};

/// The most operands of a usual instruction. Higher, and comparing each with all gets slow; lower, and
/// a call with its arguments in all registers does not count.
const MAX_USUAL_OPERANDS: usize = 32;

impl Body {
    /// Whether [`Body::freeze`] would succeed. For most bodies it takes a fraction of that time.
    pub fn is_valid(&self) -> bool {
        let freezes = || self.clone().freeze().is_ok();
        let is_usual = verify::check(self).is_ok_and(|survey| is_usual(self, &survey));
        debug_assert!(!is_usual || freezes(), "a usual body breaks a rule of flat functions");
        is_usual || freezes()
    }
}

fn is_usual(body: &Body, survey: &Survey) -> bool {
    let has_extras = survey.has_block_addresses
        || survey.has_opaque
        || survey.has_remat_marks
        || survey.has_sites
        || !body.references.is_empty()
        || !body.watches.is_empty();
    let is_usual_inst = |inst| survey.template(inst).is_some() || is_usual_inst(body, &body[inst]);
    !has_extras
        && aarch64::is_usual_file(&body.reg_file)
        && is_far_from_limits(body)
        && has_usual_params(body)
        && body.blocks().all(|block| has_usual_edges(body, block))
        && body.all_insts().all(is_usual_inst)
}

/// Splitting an edge adds an instruction and an edge.
fn is_far_from_limits(body: &Body) -> bool {
    let edges = body.blocks().flat_map(|block| body.edges(block));
    let size = body.inst_id_count() + edges.map(|edge| 1 + edge.args.len()).sum::<usize>();
    size <= MAX_INSTS.min(MAX_OPERANDS / MAX_USUAL_OPERANDS) && body.values().len() <= MAX_VALUES
}

fn class_of(body: &Body, value: Value) -> Option<RegClass> {
    body.classes().get(value.index()).copied()
}

/// The entry has no parameter, and no value is one twice.
fn has_usual_params(body: &Body) -> bool {
    let mut is_param = bitvec![0; body.values().len()];
    let mut params = body.blocks().flat_map(|block| &body[block].params);
    body.entry().is_some_and(|entry| body[entry].params.is_empty())
        && params.all(|&it| class_of(body, it).is_some() && !is_param.replace(it.index(), true))
}

/// Each edge passes values of its parameters' own classes, and both its ends have a frequency or
/// neither. Only a terminator that writes nothing, and whose edges can be split, passes anything.
fn has_usual_edges(body: &Body, block: BlockId) -> bool {
    let Some(last) = body.terminator(block).map(|inst| &body[inst]) else { return false };
    let may_pass = || last.can_split_edges() && last.written_values().next().is_none();
    let frequency = body[block].frequency;
    frequency.is_none_or(|it| (0.0..=f32::MAX).contains(&it))
        && last.edges.iter().all(|edge| {
            let target = &body[edge.target];
            let mut passed = edge.args.iter().zip(&target.params);
            frequency.is_some() == target.frequency.is_some()
                && edge.args.len() == target.params.len()
                && (edge.args.is_empty() || may_pass())
                && passed.all(|(&arg, &param)| class_of(body, arg) == class_of(body, param))
        })
}

fn is_usual_inst(body: &Body, data: &InstData) -> bool {
    let operands = &data.operands[..];
    match (&data.op, operands) {
        (Op::Copy, &[to, from]) => {
            let is_whole = |operand: Operand, access| match operand.value() {
                Some(value) => operand == Operand::new(value, access, Constraint::Reg),
                None => operand.access() == access && operand.lanes().is_none(),
            };
            is_whole(to, Access::Def) && is_whole(from, Access::Read) && can_copy(body, to, from)
        }
        (Op::Copy | Op::Raw(_), _) => false,
        _ => {
            let is_usual = |position| is_usual_operand(body, operands, position);
            operands.len() <= MAX_USUAL_OPERANDS && (0..operands.len()).all(is_usual)
        }
    }
}

/// Whether the two are values of one class, or a value and a register that can hold it.
fn can_copy(body: &Body, a: Operand, b: Operand) -> bool {
    match [a, b].map(|it| (it.value(), it.constraint())) {
        [(Some(a), _), (Some(b), _)] => body.class(a) == body.class(b),
        [(Some(value), _), (None, Constraint::Fixed(reg))]
        | [(None, Constraint::Fixed(reg)), (Some(value), _)] => {
            let info = body.reg_file.class(body.class(value));
            (info.bank, info.lanes) == (reg.bank(), 1)
        }
        _ => false,
    }
}

/// The operand is whole and suits its constraint. If it writes a value, the others at most read
/// that earlier.
fn is_usual_operand(body: &Body, operands: &[Operand], position: usize) -> bool {
    let operand = operands[position];
    let suits = match operand.constraint() {
        Constraint::Reg => operand.value().is_some(),
        Constraint::Fixed(reg) => {
            operand.value().is_none()
                || can_copy(body, operand, Operand::physical(reg, Access::Read))
        }
        Constraint::Tied(input) => operands.get(usize::from(input)).is_some_and(|&input| {
            operand.value().and(input.value()).is_some() && can_copy(body, operand, input)
        }),
        _ => false,
    };
    let clashes = |(at, other): (usize, &Operand)| {
        let is_earlier = other.access() == Access::Read && operand.access() != Access::EarlyDef;
        at != position && other.value() == operand.value() && !is_earlier
    };
    let writes_value = operand.access().writes() && operand.value().is_some();
    suits
        && operand.lanes().is_none()
        && !(writes_value && operands.iter().enumerate().any(clashes))
}
