//! The builder's helpers compute what Rust does, with any constant and at any offset.

use regsplit_machine_ir::aarch64::{Abi, Cond, x};
use regsplit_machine_ir::editable::{BlockId, Builder, D, Data, Module, W, WZR, X, XZR};
use regsplit_sim::{Arg, Fault, Interpreter, Options, Simulator};

/// Numbers at which an encoding starts or stops to fit, and their negations.
fn edges() -> impl Iterator<Item = i64> + Clone {
    let near = [0, 1, 5, 4095, 4096, 4097, 0xff_f000, 0x100_0000, 0x00ff_00ff, 0x1234_5678];
    let far = [(1 << 31) - 1, 1 << 31, (1 << 32) - 1, 0x1234_5678_9abc, i64::MAX, i64::MIN];
    near.into_iter().chain(far).flat_map(|number| [number, number.wrapping_neg()])
}

/// A function, ready to be called on one argument for x0 and x1.
fn function(write: impl FnOnce(&mut Builder)) -> impl FnMut(Arg) -> Result<[u64; 2], Fault> {
    let mut module = Module::new(Abi::Aapcs64);
    let mut f = module.function("f");
    write(&mut f);
    let symbol = f.finish();
    let mut options = Options::default();
    options.stack_bytes = 4096;
    let mut interpreter = Interpreter::new(&module, Simulator::new(options), |_| None).unwrap();
    move |arg| match interpreter.call(symbol, &[arg]) {
        Ok(cpu) => Ok([cpu.x(0), cpu.x(1)]),
        Err(error) => Err(error.fault),
    }
}

/// Checks helpers against Rust's operations, for both widths.
macro_rules! check_operations {
    ($($helper:ident => $native:expr),*) => {$(
        for b in edges() {
            let mut run = function(|f| {
                let a = f.args(X);
                let results = (f.$helper(a, b), f.$helper(a.w(), b as i32));
                f.ret(results);
            });
            for a in edges() {
                let expected = $native(a, b) as u64;
                let wanted = Ok([expected, expected & 0xffff_ffff]);
                assert_eq!(run(Arg::I64(a)), wanted, "{} of {a} and {b}", stringify!($helper));
            }
        }
    )*};
}

#[test]
fn arithmetic_takes_any_constant() {
    check_operations!(
        add => i64::wrapping_add, adds => i64::wrapping_add, sub => i64::wrapping_sub,
        subs => i64::wrapping_sub, mul => i64::wrapping_mul,
        and => |a, b| a & b, or => |a, b| a | b, xor => |a, b| a ^ b
    );
}

#[test]
fn a_negated_immediate_leaves_overflow_and_carry_as_they_are() {
    for b in edges() {
        let mut run = function(|f| {
            let a = f.args(X);
            f.adds(a, b);
            let flags = (f.cset_x(Cond::Vs), f.cset_x(Cond::Hs));
            f.ret(flags);
        });
        for a in edges() {
            let flags = [a.overflowing_add(b).1, (a as u64).overflowing_add(b as u64).1];
            assert_eq!(run(Arg::I64(a)), Ok(flags.map(u64::from)), "{a} + {b}");
        }
    }
}

fn one_if_taken(f: &mut Builder, branch: impl FnOnce(&mut Builder, [BlockId; 2])) {
    let blocks = [f.block(), f.block()];
    branch(f, blocks);
    for (block, result) in blocks.into_iter().zip([1, 0]) {
        f.enter(block);
        let result = f.const_x(result);
        f.ret(result);
    }
}

#[test]
fn a_branch_on_a_constant_goes_where_a_comparison_of_registers_would() {
    for (&cond, b) in Cond::ALL.iter().flat_map(|cond| edges().map(move |b| (cond, b))) {
        let mut reference = function(|f| {
            let (a, b) = (f.args(X), f.const_x(b));
            f.cmp_x(a, b);
            let wide = f.cset_x(cond);
            f.cmp_w(a.w(), b.w());
            let narrow = f.cset_x(cond);
            f.ret((wide, narrow));
        });
        let mut wide = function(|f| {
            let a = f.args(X);
            one_if_taken(f, |f, [yes, no]| f.branch_cmp(cond, a, b, yes, no));
        });
        let mut narrow = function(|f| {
            let a = f.args(W);
            one_if_taken(f, |f, [yes, no]| f.branch_cmp(cond, a, b as i32, yes, no));
        });
        for a in edges() {
            let found = [wide(Arg::I64(a)), narrow(Arg::I32(a as i32))].map(|it| it.unwrap()[0]);
            assert_eq!(Ok(found), reference(Arg::I64(a)), "{a} {cond} {b}");
        }
    }
}

#[test]
fn floats_compare_with_zero_and_with_other_constants() {
    for b in [0.0, -0.0, 1.5, 1e300] {
        let mut run = function(|f| {
            let a = f.args(D);
            one_if_taken(f, |f, [yes, no]| f.branch_cmp(Cond::Mi, a, b, yes, no));
        });
        for a in [-1.0, 0.0, 1.5, f64::INFINITY, f64::NAN] {
            assert_eq!(run(Arg::F64(a)).unwrap()[0], u64::from(a < b), "{a} < {b}");
        }
    }
}

#[test]
fn loads_and_stores_reach_any_offset() {
    for offset in edges().chain([3, 255, 256, 257, -256, -257, 32760, 32768]) {
        let mut run = function(|f| {
            let value = f.args(X);
            let cell = f.module().define("cell", Data::zeroed(8, 8));
            let cell = f.address_of(cell);
            let base = f.sub(cell, offset);
            f.store(value, base, offset);
            let whole = f.ldr_x(cell, 0);
            f.store_8(WZR, base, offset);
            let low = f.load_i32(base, offset);
            f.ret((whole, low));
        });
        let value = 0x1122_3344_8566_7788;
        assert_eq!(run(Arg::I64(value)), Ok([value as u64, 0xffff_ffff_8566_7700]), "{offset}");
    }
}

#[test]
fn the_zero_register_is_never_taken_for_the_stack_pointer() {
    let mut run = function(|f| {
        let results = (f.add(XZR, 5), f.or(XZR, 0xff));
        f.ret(results);
    });
    assert_eq!(run(Arg::I64(0)), Ok([5, 0xff]));
}

#[test]
fn a_conditional_trap_goes_on_unless_its_condition_holds() {
    let mut run = function(|f| {
        let a = f.args(X);
        let sum = f.adds(a, 1);
        f.trap_if(Cond::Vs, 7);
        f.ret((sum, a));
    });
    assert_eq!(run(Arg::I64(1)), Ok([2, 1]));
    assert_eq!(run(Arg::I64(i64::MAX)), Err(Fault::Trap { code: 7 }));
}

#[test]
fn a_pinned_register_is_an_operand_like_any_other() {
    let mut run = function(|f| {
        let a = f.args(X);
        let pinned = f.module().pin(x(27)).unwrap();
        f.write_pinned(pinned, a);
        let (old, more) = (f.read_pinned(pinned), f.add(pinned, 1));
        f.write_pinned(pinned, more);
        let sum = f.add_x(pinned, pinned);
        f.ret((old, sum));
    });
    assert_eq!(run(Arg::I64(4)), Ok([4, 10]));
}
