//! Says which operand does not fit an instruction, and which form of it would.

use alloc::{format, string::String, string::ToString, vec::Vec};

use super::{Body, Flaw, InstData, Reg, machine};
use crate::aarch64::{Opcode, RegField, SP, ZR};
use crate::{ClassInfo, Operand};

/// How many forms a message suggests. More would bury the likeliest.
const MAX_SUGGESTIONS: usize = 2;

/// `flaw` of the instruction `data` in words, if there is more to say than the flaw itself knows.
pub(super) fn explain(body: &Body, data: &InstData, flaw: Flaw) -> Option<String> {
    let opcode = data.opcode()?;
    let inputs = Vec::from_iter(data.input_positions().map(|position| data.operands[position]));
    let (problem, position) = match flaw {
        Flaw::OperandMisfit(_, position) => (misfit(body, data, position)?, Some(position)),
        Flaw::OperandCount(_) | Flaw::Immediates(_) => (flaw.to_string(), None),
        _ => return None,
    };
    let relatives = Opcode::all().filter(|&other| other != opcode && are_related(opcode, other));
    let relatives =
        relatives.filter(|other| other.desc().target().is_some() == data.symbol.is_some());
    // A result that does not fit was chosen by the client, so a suggestion must suit it too.
    let result =
        position.and_then(|position| data.operands.get(position)).filter(|it| !it.access().reads());
    let suits_result = |other: Opcode| {
        let mut written = other.desc().regs().iter().filter(|field| field.access().writes());
        result.is_none_or(|&result| {
            written.next().and_then(|&field| waste(body, result, field)).is_some()
        })
    };
    // Unless the result is to blame, a load that reads other bytes would be no help.
    let transfer = |opcode: Opcode| {
        opcode
            .desc()
            .memory()
            .filter(|it| it.reads())
            .map(|_| opcode.desc().regs().first().map(|it| it.view()))
    };
    let relatives =
        relatives.filter(|&other| result.is_some() || transfer(other) == transfer(opcode));
    let mut fitting = Vec::from_iter(
        (relatives.clone())
            .filter(|&other| other.desc().check_imms(&data.imms).is_ok() && suits_result(other))
            .filter_map(|other| Some((total_waste(body, other, &inputs)?, other))),
    );
    fitting.sort();
    let least = fitting.first().map(|fit| fit.0);
    let names = fitting.iter().filter(|fit| Some(fit.0) == least).map(|fit| format!("`{}`", fit.1));
    let names = Vec::from_iter(names.take(MAX_SUGGESTIONS));
    if !names.is_empty() {
        return Some(format!("{problem}; {} would fit", names.join(" or ")));
    }

    let takes_register = |other: &Opcode| {
        let (desc, own) = (other.desc(), opcode.desc());
        desc.regs().len() == own.regs().len() + 1
            && desc.regs().iter().zip(own.regs()).all(|(a, b)| a.view() == b.view())
            && desc
                .regs()
                .last()
                .is_some_and(|last| Some(last.view()) == own.regs().last().map(|it| it.view()))
    };
    let in_register = matches!(flaw, Flaw::Immediates(_)) && !data.imms.is_empty();
    Some(match relatives.filter(|_| in_register).find(takes_register) {
        Some(other) => format!("{problem}; `{other}` takes it in a register"),
        None => problem,
    })
}

fn misfit(body: &Body, data: &InstData, position: usize) -> Option<String> {
    let opcode = data.opcode()?;
    let field = *opcode.desc().regs().get(position)?;
    // A tied result has the class of its input, which is the one to blame.
    let mut inputs = data.input_positions();
    let ordinal = opcode.desc().regs()[..position].iter().filter(|it| it.access().reads()).count();
    let input = inputs.nth(ordinal).filter(|_| field.access().reads());
    let input = input.filter(|&input| waste(body, data.operands[input], field).is_none());
    let role = match input {
        Some(_) => format!("input {ordinal}"),
        None if field.access().writes() => "the result".into(),
        None => return None,
    };
    let found = match Reg::of(*data.operands.get(input.unwrap_or(position))?)? {
        Reg::Value(value) => {
            format!("{value} is of class {}", body.reg_file.class(body.class(value)).name)
        }
        Reg::Physical(SP) => "it is sp".into(),
        Reg::Physical(ZR) => "it is the zero register".into(),
        Reg::Physical(reg) => format!("it is {reg}"),
        Reg::Lanes(..) => return None,
    };
    let wanted = &body.reg_file.class(field.class()).name;
    Some(format!("{role} of `{opcode}` needs a value of class {wanted}, but {found}"))
}

/// Whether the two do the same on other operands, as `ldr` and `ldur`, or `add` and `fadd`, do.
fn are_related(a: Opcode, b: Opcode) -> bool {
    let stem = |opcode: Opcode| {
        let mnemonic = opcode.desc().mnemonic();
        mnemonic.strip_prefix('f').unwrap_or(mnemonic).replacen("ur", "r", 1)
    };
    let moves_base =
        |opcode: Opcode| opcode.desc().memory().is_some_and(|it| it.mode.writes_back());
    stem(a) == stem(b)
        && machine::arity(a).0 == machine::arity(b).0
        && moves_base(a) == moves_base(b)
}

/// The bytes of `inputs` that `opcode` would ignore; `None` if it does not take them.
fn total_waste(body: &Body, opcode: Opcode, inputs: &[Operand]) -> Option<u16> {
    let fields = opcode.desc().regs().iter().filter(|field| field.access().reads());
    (fields.clone().count() == inputs.len()).then_some(())?;
    fields.zip(inputs).map(|(&field, &input)| waste(body, input, field)).sum()
}

fn waste(body: &Body, operand: Operand, field: RegField) -> Option<u16> {
    let wanted = body.reg_file.class(field.class());
    let spare = |info: &ClassInfo, lanes| {
        ((info.bank, lanes) == (wanted.bank, wanted.lanes)).then_some(())?;
        info.lane_bytes.checked_sub(wanted.lane_bytes)
    };
    let info = |value| body.reg_file.class(body.class(value));
    match Reg::of(operand)? {
        Reg::Value(value) => spare(info(value), info(value).lanes),
        Reg::Lanes(value, lanes) => spare(info(value), lanes.count),
        Reg::Physical(reg) => field.accepts(reg).then_some(0),
    }
}
