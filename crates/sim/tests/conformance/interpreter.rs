//! Each instruction computes on values what it computes on registers.

use regsplit_machine_ir::aarch64::{
    Abi, Control, FPR64, FPR128, GPR32, GPR64, MachineInst, Opcode, RegField, SP, ZR,
};
use regsplit_machine_ir::editable::{Builder, InstData, Module, Op, Reg};
use regsplit_machine_ir::{Access, Bank, Operand, PReg, RegClass, Value};
use regsplit_sim::Interpreter;

use crate::cases::{Batch, State, state_regs};

/// The registers of a field, and the class of a value that holds one of them.
fn parts(field: RegField, first: PReg) -> (Vec<PReg>, RegClass) {
    let view = field.view();
    let class = match (view.regs, view.bank(), view.bytes()) {
        (1, ..) => field.class(),
        (_, Bank::INT, 8) => GPR64,
        (_, Bank::INT, _) => GPR32,
        (.., 8) => FPR64,
        _ => FPR128,
    };
    let regs = (0..view.regs).map(|lane| PReg::new(view.bank(), (first.number() + lane) % 32));
    (regs.collect(), class)
}

fn copy_of(b: &mut Builder<'_>, class: RegClass, reg: PReg) -> Value {
    let value = b.variable(class);
    b.push(InstData::new(Op::Copy, [Operand::def(value), Operand::physical(reg, Access::Read)]));
    value
}

fn copy_in(b: &mut Builder<'_>, field: RegField, first: PReg) -> Value {
    let (regs, class) = parts(field, first);
    match regs.iter().map(|&reg| copy_of(b, class, reg)).collect::<Vec<_>>()[..] {
        [value] => value,
        ref values => b.tuple(field.class(), values),
    }
}

fn copy_out(b: &mut Builder<'_>, field: RegField, first: PReg, value: Value) {
    let (regs, class) = parts(field, first);
    for (lane, &reg) in (0..).zip(&regs) {
        let part = if regs.len() == 1 { value } else { b.lane(class, value, lane) };
        b.push(InstData::new(Op::Copy, [Operand::physical(reg, Access::Def), Operand::read(part)]));
    }
}

/// Does what `inst` does, on copies of its registers, while all the others stay in use.
fn build(mut b: Builder<'_>, inst: MachineInst) {
    let (mut results, mut inputs, mut outputs) = (Vec::<Reg>::new(), Vec::<Reg>::new(), Vec::new());
    for (&field, &reg) in inst.desc().regs().iter().zip(inst.regs()) {
        if field.access().reads() {
            inputs.push(if reg == ZR { reg.into() } else { copy_in(&mut b, field, reg).into() });
        }
        if field.access().writes() && reg == ZR {
            results.push(reg.into());
        } else if field.access().writes() {
            let value = b.variable(field.class());
            results.push(value.into());
            outputs.push((field, reg, value));
        }
    }
    b.push(InstData::machine(inst.opcode(), &results, &inputs, inst.imms()));
    outputs.into_iter().for_each(|(field, reg, value)| copy_out(&mut b, field, reg, value));
    for reg in state_regs() {
        copy_of(&mut b, if reg.bank() == Bank::INT { GPR64 } else { FPR128 }, reg);
    }
    b.ret(&[]);
    b.finish();
}

#[test]
fn every_opcode_computes_on_values_what_it_computes_on_registers() {
    let is_plain =
        |op: &Opcode| op.desc().control() == Control::Next && op.desc().target().is_none();
    let mut batch = Batch::new(&Opcode::all().filter(is_plain).collect::<Vec<_>>(), 3, 1);
    batch
        .cases
        .retain(|case| !case.inst.regs().contains(&SP) && case.prelude.opcode() == Opcode::CLREX);
    let mut module = Module::new(Abi::Aapcs64);
    for (index, case) in batch.cases.iter().enumerate() {
        build(module.function(&format!("{index}: {}", case.inst)), case.inst);
    }

    let mut simulator = batch.simulator();
    let mut interpreter = Interpreter::new(&module, batch.simulator(), |_| None).unwrap();
    for (case, function) in batch.cases.iter().zip(module.symbols()) {
        let expected = case.simulate(&mut simulator, &case.before);
        case.before.load_into(interpreter.simulator_mut());
        interpreter.call(function, &[]).unwrap();
        let State { sp, path, link, .. } = expected;
        let found = State { sp, path, link, ..State::of(interpreter.simulator()) };
        assert_eq!(found, expected, "{:?}", case.inst);
    }
}
