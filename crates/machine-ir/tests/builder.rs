//! What the typed builder selects, and what its errors say.

use regsplit_machine_ir::aarch64::{Abi, Cond, Convention, FPR64, GPR32, GPR64, Opcode, x};
use regsplit_machine_ir::editable::{
    Builder, Callee, D, I128, Module, Q, Struct, Tuple, Type, Variadic, W, X,
};
use regsplit_machine_ir::{Value, text};

fn build(abi: Abi, write: impl FnOnce(&mut Builder)) -> Module {
    let mut module = Module::new(abi);
    let mut f = module.function("f");
    write(&mut f);
    f.finish();
    module
}

/// The instructions of the function, which must freeze and read back.
fn lines(abi: Abi, write: impl FnOnce(&mut Builder)) -> Vec<String> {
    let module = build(abi, write);
    let printed = text::print(&module);
    assert_eq!(text::print(&text::parse(&printed).unwrap().module), printed);
    let body = module.functions().next().unwrap().1;
    body.clone().freeze().unwrap();
    text::print_parts(&module, body).insts
}

fn cause(write: impl FnOnce(&mut Builder)) -> String {
    let module = build(Abi::Aapcs64, |f| {
        write(f);
        if !f.is_terminated() {
            f.ret(());
        }
    });
    module.functions().next().unwrap().1.clone().freeze().unwrap_err().cause
}

#[test]
fn helpers_use_an_immediate_wherever_one_fits() {
    let found = lines(Abi::Aapcs64, |f| {
        let a = f.args(X);
        let _ = (f.add(a, -4096), f.and(a.w(), -8), f.mul(a, 8), f.xor(a, 5));
        let _ = (f.load(D, a, 8), f.load(D, a, -8), f.load_u16(a, 1 << 20));
        f.compare(a, -1);
        let done = f.block();
        f.branch_cmp(Cond::Lt, a, 0, done, done);
        f.enter(done);
        f.ret(());
    });
    let expected = [
        "%1 = sub_x_imm %0, 4096",
        "%2 = and_w_imm %0, 0xfffffff8",
        "%3 = lsl_x_imm %0, 3",
        "%4 = const 5",
        "%5 = eor_x %0, %4",
        "%6 = ldr_d %0, 8",
        "%7 = ldur_d %0, -8",
        "%8 = const 1048576",
        "%9 = ldrh_reg %0, %8, 0",
        "cmn_x_imm %0, 1",
        "tbnz_x %0, 63 -> block1, block1",
    ];
    assert_eq!(found[1..12], expected);
}

#[test]
fn typed_methods_give_several_results_and_read_lanes_in_place() {
    let found = lines(Abi::Aapcs64, |f| {
        let base = f.args(X);
        let (pair, next) = f.ld2_4s_post(base, 32);
        let sum = f.fadd_4s(pair.lane(0), pair.lane(1));
        f.ret((sum, next));
    });
    assert_eq!(found[1..3], ["%1, %2 = ld2_4s_post %0, 32", "%3 = fadd_4s %1[lane 0], %1[lane 1]"]);
}

#[test]
fn a_block_that_ends_in_a_trap_is_cold() {
    let module = build(Abi::Aapcs64, |f| {
        let a = f.args(X);
        f.compare(a, 10);
        f.trap_if(Cond::Hs, 1);
        f.ret(a);
    });
    let function = module.functions().next().unwrap().1.clone().freeze().unwrap().into_function();
    let cold = Vec::from_iter(function.blocks().map(|block| function.is_cold(block)));
    assert_eq!(cold, [false, false, true]);
}

#[test]
fn an_error_names_the_operand_its_class_and_a_form_that_fits() {
    let with = |opcode, inputs: &[usize], imms: &[i64]| {
        cause(|f| {
            let args = f.args([GPR64, GPR32, FPR64]);
            f.body().set_value_name(args[1], "count");
            let inputs: Vec<Value> = inputs.iter().map(|&index| args[index]).collect();
            f.op(opcode, &inputs, imms);
        })
    };
    assert_eq!(
        with(Opcode::ADD_X, &[0, 1], &[]),
        "input 1 of `add_x` needs a value of class gpr64, but %count is of class gpr32; \
         `add_w` would fit"
    );
    let endings = [
        (with(Opcode::ADD_X, &[2, 2], &[]), "class fpr64; `fadd_d` or `add_8b` would fit"),
        (with(Opcode::ADD_X, &[0], &[1]), "2 register input(s); `add_x_imm` would fit"),
        (with(Opcode::LDR_X, &[0], &[-8]), "from 0 to 32760; `ldur_x` would fit"),
        (with(Opcode::LDR_D_REG, &[0, 1], &[3]), "`ldr_d_uxtw` or `ldr_d_sxtw` would fit"),
        (with(Opcode::ADD_X_IMM, &[0], &[4097]), "; `add_x` takes it in a register"),
        (with(Opcode::LDR_W, &[0], &[1 << 20]), "; `ldr_w_reg` takes it in a register"),
    ];
    for (found, ending) in endings {
        assert!(found.ends_with(ending), "{found}");
    }
}

#[test]
fn an_aggregate_gets_all_of_its_registers_or_none() {
    let found = lines(Abi::Aapcs64, |f| {
        let (a, g) = (f.args(X), f.module().declare("g"));
        f.call(g, ([a; 7], Struct((a, a)), a), ());
        f.ret(());
    });
    let stores =
        ["outgoing", "outgoing+8", "outgoing+16"].map(|at| format!("frame_store.8 %0, {at}"));
    assert_eq!(found[1..4], stores);
    assert!(found[4].ends_with("%0[x6])"), "{}", found[4]);
}

#[test]
fn only_apple_starts_a_128_bit_integer_in_an_odd_register() {
    let write = |f: &mut Builder| {
        f.args((W, I128((X, X))));
        f.ret(());
    };
    assert_eq!(lines(Abi::Aapcs64, write)[0], "%0[x0], %1[x2], %2[x3] = args");
    assert_eq!(lines(Abi::Apple, write)[0], "%0[x0], %1[x1], %2[x2] = args");
}

#[test]
fn a_large_result_goes_to_the_address_in_x8() {
    let found = lines(Abi::Aapcs64, |f| {
        let a = f.const_x(1);
        f.ret(Struct([a; 3]));
    });
    assert_eq!([&found[0], &found[4], &found[5]], ["%1[x8] = args", "str_x %0, %1, 16", "return"]);
}

#[test]
fn a_call_says_what_its_callee_preserves() {
    let found = lines(Abi::Apple, |f| {
        let (a, g) = (f.args(D), Callee::from(f.module().declare("g")));
        f.module().pin(x(28)).unwrap();
        f.set_convention(Convention::PreserveAll);
        f.call(g.convention(Convention::PreserveMost), Variadic(a), ());
        f.call(g.clobbering(Default::default()), (), ());
        let call = f.last_call();
        assert_eq!(f.body()[call].clobbers().unwrap().whole.to_string(), "x16-x17, x30");
        f.ret(());
    });
    let expected =
        ["frame_store.8 %0, outgoing", "call @g() !preserve_most", "call @g() !clobbers()"];
    assert_eq!(found[1..4], expected);
}

#[test]
fn what_cannot_be_passed_is_refused_with_its_reason() {
    type Mistake = fn(&mut Builder, X);
    let refusals: [(Mistake, &str); 5] = [
        (|f, a| f.tail_call(a, Struct([a; 3])), "a tail call cannot pass a struct"),
        (|f, a| f.ret((Struct([a; 3]), Struct([a; 3]))), "at most one result travels in memory"),
        (|f, a| f.ret([a; 9]), "results take at most 8 registers"),
        (|f, a| f.ret(Struct([a; 513])), "at most 4096 bytes"),
        (|f, a| _ = f.call(a, (), Type::<Tuple<Q, 2>>::NAME), "no tuple"),
    ];
    for (write, reason) in refusals {
        let found = cause(|f| {
            let a = f.args(X);
            write(f, a);
        });
        assert!(found.contains(reason), "{found}");
    }
}

#[test]
fn only_a_register_that_c_preserves_can_be_pinned() {
    let mut module = build(Abi::Aapcs64, |f| f.ret(()));
    assert!([9, 18, 29, 30].into_iter().all(|number| module.pin(x(number)).is_err()));
    module.pin(x(19)).unwrap();
    let file = &module.functions().next().unwrap().1.reg_file;
    assert!(!(file.allocatable | file.callee_saved).contains(x(19)));
}

#[test]
fn a_function_cannot_hand_a_pinned_register_to_the_allocator() {
    let source =
        "rir 1\npinned x27, x28\nfunction @f {\nallocatable x0, x27\nscratch x28\nreturn\n}";
    let (function, _) = text::parse_function(source).unwrap();
    let file = function.reg_file();
    assert_eq!(Vec::from_iter((file.allocatable | file.scratch).iter()), [x(0)]);
}

fn refusal_of(lines: &str) -> String {
    let source = format!("rir 1\nextern @g\nfunction @f {{\n%a:gpr64 = args\n{lines}\nreturn\n}}");
    text::parse_function(&source).unwrap_err().to_string()
}

#[test]
fn mistakes_in_raw_words_structs_and_block_addresses_name_their_place() {
    let deep = format!("call @g({}%a)", "{".repeat(100_000));
    let cases = [
        ("raw 0, %a", "5:1: a raw instruction has a field, or `none`, for each operand"),
        ("raw 0, %a !fields(none)", "5:1: an operand of a raw instruction is in a register"),
        ("raw 0, %a[any] !fields(0)", "5:1: an operand of a raw instruction is in a register"),
        ("raw 0x20, %a !fields(5)", "5:1: each field of a raw instruction is five zero bits"),
        ("raw 0, %a !fields(28)", "5:1: each field of a raw instruction is five zero bits"),
        ("raw 0, %a, %a !fields(0, 4)", "5:1: each field of a raw instruction is five zero bits"),
        ("raw 0x100000000", "5:5: expected a number from 0 to 4294967295"),
        ("%p = block_address next\njump -> next\nnext:", "5:1: a block has an address only if"),
        ("{%b, %c} = ldp_x %a, 0", "5:1: structs and types belong to `args`, a call or `return`"),
        ("call @g({%a[x0]})", "5:9: structs and types belong to"),
        ("call @g(%a as i128)", "5:15: expected `i8`"),
        ("call @g(%a as f128)", "5:1: an argument or a result is no tuple"),
        ("call @g({%a as sret})", "5:1: an argument or a result is no tuple"),
        ("call @g(%a as sret, %a as sret)", "5:1: a call has one address for its result"),
        ("raw 0 !clobbers(call)", "5:1: a raw instruction leaves sp, x29 and x30 as they are"),
        ("call @g() !clobbers(x0-x30)", "5:1: every callee preserves sp and x29"),
        (
            "cbz_x %a -> l, r\nl:\ntail_call @g()\nr:\nreturn {%a, %a, %a}\nrest:",
            "7:1: the function's result travels in memory",
        ),
        (&deep, "5:73: structs nest at most 64 deep"),
    ];
    for (lines, start) in cases {
        let found = refusal_of(lines);
        assert!(found.starts_with(start), "{lines:.40} gives {found}");
    }
}

#[test]
fn pins_raw_words_and_block_addresses_read_back_as_they_print() {
    let source = "rir 1
target aarch64-linux
pinned x27-x28

function @f {
entry:
    %a:gpr64[tied 2], %b:gpr64[x1] = raw 0xd4000001, x28, %c:gpr64 !fields(none, none, 5, 10) !clobbers(x2)
    %p:gpr64 = block_address next
    %t = mrs tpidr_el0
    br %p -> next
next:
    return
}
";
    assert_eq!(text::print(&text::parse(source).unwrap().module), source);
    let error = text::parse("rir 1\npinned x9").unwrap_err().to_string();
    assert!(error.starts_with("2:8: x9 cannot be pinned"), "{error}");
}

#[test]
fn stack_arguments_are_rematerialised_behind_a_large_struct_but_not_beside_a_volatile_read() {
    let remats = |is_volatile| {
        let module = build(Abi::Aapcs64, |f| {
            f.args((Struct((X, X, X)), [GPR64; 9]));
            let ids = Vec::from_iter(f.body().all_insts());
            assert!(ids[1..3].iter().all(|&id| f.body()[id].opcode().is_none()));
            f.body()[ids[2]].memory.volatile = is_volatile;
            f.ret(());
        });
        module.functions().next().unwrap().1.clone().freeze().unwrap().function().remats().len()
    };
    assert_eq!([false, true].map(remats), [2, 0]);
}
