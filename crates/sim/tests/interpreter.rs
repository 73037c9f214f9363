//! Unallocated modules in the interpreter: control flow, calls, frames, data and errors.

use regsplit_machine_ir::aarch64::{
    Abi, ArgType, Cond, FPR64, GPR32, GPR64, MachineInst, Opcode, x,
};
use regsplit_machine_ir::editable::{
    Builder, Data, InstData, Module, Op, Opaque, SourceLoc, Symbol, SymbolRef,
};
use regsplit_machine_ir::{Access, Operand, Value};
use regsplit_sim::{Arg, Fault, Interpreter, LoadError, Options, Protection, Simulator};

const HOST: u64 = 0x1000;

fn load(module: &Module) -> Result<Interpreter<'static>, LoadError> {
    let mut options = Options::strict();
    options.step_limit = 10_000_000;
    Interpreter::new(module, Simulator::new(options), |name| (name == "host").then_some(HOST))
}

fn run(module: &Module, function: Symbol, arg: i64) -> Result<i64, Fault> {
    let mut interpreter = load(module).unwrap();
    let cpu = interpreter.call(function, &[Arg::I64(arg)]).map_err(|error| error.fault)?;
    Ok(cpu.x(0) as i64)
}

/// Defines a function of one integer, which `body` must end.
fn define(module: &mut Module, name: &str, body: impl FnOnce(&mut Builder<'_>, Value)) -> Symbol {
    let mut b = module.function(name);
    let [n] = b.args([GPR64]);
    body(&mut b, n);
    b.finish()
}

/// Returns `n` if it is zero, and else goes on.
fn return_if_zero(b: &mut Builder<'_>, n: Value) {
    let (done, more) = (b.block(), b.block());
    b.branch(Opcode::CBZ_X, &[n], &[], done, more);
    b.enter(done);
    b.ret(&[n]);
    b.enter(more);
}

#[test]
fn block_arguments_are_passed_all_at_once() {
    let mut module = Module::new(Abi::Aapcs64);
    let swaps = define(&mut module, "swaps", |b, n| {
        let (head, [left, first, second]) = b.block_with([GPR64; 3]);
        let (done, ten, twenty) = (b.block(), b.i64(10), b.i64(20));
        b.jump(head.with(&[n, ten, twenty]));
        b.enter(head);
        let fewer = b.op(Opcode::SUBS_X_IMM, &[left], &[1]);
        b.branch_if(Cond::Ge, head.with(&[fewer, second, first]), done);
        b.enter(done);
        b.ret(&[first]);
    });
    assert_eq!([0, 1, 2, 3].map(|n| run(&module, swaps, n)), [10, 20, 10, 20].map(Ok));
}

#[test]
fn recursion_goes_as_deep_as_the_simulated_stack_and_tail_calls_deeper() {
    let mut module = Module::new(Abi::Aapcs64);
    let sum = define(&mut module, "sum", |b, n| {
        return_if_zero(b, n);
        let less = b.op(Opcode::SUB_X_IMM, &[n], &[1]);
        let [rest] = b.call(b.symbol(), &[less], [GPR64]);
        let total = b.op(Opcode::ADD_X, &[rest, n], &[]);
        b.ret(&[total]);
    });
    let spin = define(&mut module, "spin", |b, n| {
        return_if_zero(b, n);
        let (less, again) = (b.op(Opcode::SUB_X_IMM, &[n], &[1]), b.address(b.symbol()));
        b.tail_call(again, &[less]);
    });
    assert_eq!(run(&module, sum, 100_000), Ok(5_000_050_000));
    assert_eq!(run(&module, sum, -1), Err(Fault::StackOverflow));
    assert_eq!(run(&module, spin, 600_000), Ok(0));
    assert_eq!(run(&module, spin, -1), Err(Fault::StepLimit));
}

#[test]
fn thirty_mixed_arguments_pass_from_the_host_through_two_functions_and_back() {
    let classes = [[GPR32, FPR64, GPR64]; 10].concat();
    let types: Vec<_> = classes.iter().map(|&class| ArgType::of(class).unwrap()).collect();
    let args: Vec<_> = (0..10)
        .flat_map(|n| [Arg::I32(-n), Arg::F64(n.into()), Arg::I64(i64::from(n) << 40)])
        .collect();
    for abi in [Abi::Aapcs64, Abi::Apple] {
        let mut module = Module::new(abi);
        let host = module.declare("host");
        let mut b = module.function("inner");
        let values = b.args_of(&types);
        let results = b.call_typed(host, &types[..3], &values, &[FPR64]);
        b.ret(&results);
        let inner = b.finish();
        let mut b = module.function("outer");
        let values = b.args_of(&types);
        b.tail_call(inner, &values);
        let outer = b.finish();

        let mut seen = Vec::new();
        let mut simulator = Simulator::new(Options::strict());
        let defined = simulator.define_host(HOST, |call| {
            for _ in 0..10 {
                seen.extend([
                    Arg::I32(call.next_i32()?),
                    Arg::F64(call.next_f64()?),
                    Arg::I64(call.next_i64()?),
                ]);
                call.start_variadic();
            }
            Ok(Some(Arg::F64(2.5)))
        });
        defined.unwrap();
        let mut interpreter = Interpreter::new(&module, simulator, |_| Some(HOST)).unwrap();
        assert_eq!(interpreter.call(outer, &args).unwrap().d(0), 2.5);
        drop(interpreter);
        assert_eq!(seen, args, "{abi:?}");
    }
}

#[test]
fn a_module_calls_machine_code() {
    let mut module = Module::new(Abi::Aapcs64);
    let host = module.declare("host");
    let function = define(&mut module, "f", |b, n| {
        let [negated] = b.call(host, &[n], [GPR64]);
        let product = b.op(Opcode::MUL_X, &[negated, n], &[]);
        b.ret(&[product]);
    });
    let code = [(Opcode::NEG_X, &[x(0), x(0)][..]), (Opcode::RET, &[])].map(|(opcode, regs)| {
        MachineInst::new(opcode, regs, &[]).unwrap().encode().unwrap().to_le_bytes()
    });
    let mut interpreter = load(&module).unwrap();
    interpreter.simulator_mut().map(HOST, code.as_flattened(), Protection::Execute).unwrap();
    assert_eq!(interpreter.call(function, &[Arg::I64(3)]).unwrap().x(0) as i64, -9);
    assert_eq!(interpreter.simulator().counts().instructions, 6);
}

#[test]
fn each_call_has_stack_objects_of_its_own() {
    let mut module = Module::new(Abi::Aapcs64);
    let digits = define(&mut module, "digits", |b, n| {
        return_if_zero(b, n);
        let (_padding, object) = (b.stack_object(3, 1), b.stack_object(8, 8));
        b.frame_store(n, object);
        let less = b.op(Opcode::SUB_X_IMM, &[n], &[1]);
        let [rest] = b.call(b.symbol(), &[less], [GPR64]);
        let (address, ten) = (b.frame_address(object), b.i64(10));
        let kept = b.op(Opcode::LDAR_X, &[address], &[]);
        let number = b.op(Opcode::MADD_X, &[rest, ten, kept], &[]);
        b.ret(&[number]);
    });
    assert_eq!(run(&module, digits, 5), Ok(12345));
}

#[test]
fn every_way_to_name_a_symbol_reaches_it() {
    use Opcode as O;
    let chains: [&[Opcode]; 5] = [
        &[O::ADRP, O::ADD_LO12, O::LDR_X],
        &[O::ADRP, O::LDR_X_LO12],
        &[O::ADRP_GOT, O::LDR_GOT, O::LDR_X],
        &[O::ADR, O::LDR_X],
        &[O::LDR_X_LIT],
    ];
    for chain in chains {
        let mut module = Module::new(Abi::Aapcs64);
        let symbol = module.define("data", Data::constant([[1; 8], [2; 8]].concat(), 8));
        let addend = if chain[0] == O::ADRP_GOT { 0 } else { 8 };
        let function = define(&mut module, "f", |b, _| {
            let mut last = Vec::new();
            for &opcode in chain {
                last = vec![b.op(opcode, &last, &[0][..opcode.desc().imms().len()])];
                b.last().symbol = opcode.desc().target().map(|_| SymbolRef { symbol, addend });
            }
            b.ret(&last);
        });
        let expected = i64::from_le_bytes([1 + addend as u8 / 8; 8]);
        assert_eq!(run(&module, function, 0), Ok(expected), "{chain:?}");
    }
}

#[test]
fn data_has_exact_bounds_and_faults_name_the_source() {
    let mut module = Module::new(Abi::Aapcs64);
    let array = module.define("array", Data::zeroed(16, 8));
    module.define("neighbour", Data::zeroed(16, 8));
    let set = define(&mut module, "set", |b, index| {
        let base = b.address(array);
        b.set_loc(Some(SourceLoc { line: 3, column: 5 }));
        b.effect(Opcode::STR_X_REG, &[index, base, index], &[3]);
        b.ret(&[]);
    });
    let mut interpreter = load(&module).unwrap();
    let start = interpreter.address(array).unwrap();
    interpreter.call(set, &[Arg::I64(1)]).unwrap();
    assert_eq!(interpreter.simulator().memory().read_array(start + 8), Ok(1_u64.to_le_bytes()));
    let message = interpreter.call(set, &[Arg::I64(2)]).unwrap_err().to_string();
    let end = start + 16;
    assert_eq!(
        message,
        format!("bad address: cannot write 8 byte(s) at {end:#x} (in `set`, at 3:5)")
    );
    let error = interpreter.call(array, &[]).unwrap_err();
    assert_eq!((error.fault, error.place), (Fault::BadJump { address: start }, None));
}

#[test]
fn a_jump_table_takes_its_case_and_refuses_an_index_past_its_end() {
    let build = |is_guarded: bool| {
        let mut module = Module::new(Abi::Aapcs64);
        let function = define(&mut module, "f", |b, n| {
            let (done, [result]) = b.block_with([GPR64]);
            let [five, six, other] = [5, 6, -1].map(|number| done.with(&[b.i64(number)]));
            let guard = b.current_block();
            b.switch(n, [five, six], other);
            if !is_guarded {
                let branch = b.body().terminator(guard).unwrap();
                b.body()[branch].edges[0] = b.current_block().into();
            }
            b.enter(done);
            b.ret(&[result]);
        });
        [0, 1, 2].map(|n| run(&module, function, n))
    };
    assert_eq!(build(true), [Ok(5), Ok(6), Ok(-1)]);
    assert_eq!(build(false), [Ok(5), Ok(6), Err(Fault::NoSuchCase { index: 2 })]);
}

#[test]
fn a_callee_saved_register_that_is_named_directly_is_restored() {
    let set = |b: &mut Builder<'_>, value| {
        b.push(InstData::new(
            Op::Copy,
            [Operand::physical(x(19), Access::Def), Operand::read(value)],
        ));
    };
    let mut module = Module::new(Abi::Aapcs64);
    let inner = define(&mut module, "inner", |b, _| {
        let zero = b.i64(0);
        set(b, zero);
        b.ret(&[]);
    });
    let outer = define(&mut module, "outer", |b, n| {
        set(b, n);
        let [] = b.call(inner, &[n], []);
        let kept = b.variable(GPR64);
        b.push(InstData::machine(Opcode::MOV_X, &[kept], &[x(19)], &[]));
        b.ret(&[kept]);
    });
    assert_eq!(run(&module, outer, 7), Ok(7));
}

#[test]
fn what_cannot_run_is_refused_with_its_place() {
    let refusal = |body: &dyn Fn(&mut Builder<'_>, Value)| {
        let mut module = Module::new(Abi::Aapcs64);
        module.declare("unused");
        define(&mut module, "f", |b, n| {
            body(b, n);
            b.ret(&[]);
        });
        load(&module).unwrap_err().to_string()
    };
    let missing = refusal(&|b, _| {
        let missing = b.module().declare("missing");
        b.address(missing);
    });
    assert_eq!(missing, "in `f`: `missing` is not defined");
    let opaque = refusal(&|b, _| _ = b.push(InstData::new(Opaque::new("mystery").into(), [])));
    assert_eq!(opaque, "in `f`: i1 is opaque, or raw and not in the table, and cannot be run");
    let invalid = refusal(&|b, n| _ = b.op(Opcode::ADD_X_IMM, &[n], &[5000]));
    assert!(invalid.starts_with("in `f`: instruction i1") && invalid.contains("5000"), "{invalid}");
    let misaligned = refusal(&|b, n| {
        let symbol = b.module().define("data", Data::zeroed(16, 8));
        b.op(Opcode::LDR_X_LO12, &[n], &[]);
        b.last().symbol = Some(SymbolRef { symbol, addend: 1 });
    });
    assert_eq!(misaligned, "in `f`: the symbol of i1 is not aligned for its access");
}
