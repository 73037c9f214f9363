//! A function preserves what its `callee_saved` says, and nothing else.

use regsplit_emit::{LinkOptions, Obstacle, SegmentKind};
use regsplit_machine_ir::aarch64::x;
use regsplit_sim::{Cpu, Options, Protection, Simulator};

use crate::common::{BASE, Built, build, lines, load_into, try_build};

const MEMORY: u64 = 0x5000;

/// Runs `name` on distinct registers, and gives them before and after.
fn run(built: &Built, name: &str) -> (Cpu, Cpu) {
    let image = built.program.link(BASE, |_| None, &LinkOptions::default()).unwrap();
    let mut simulator = Simulator::new(Options::default());
    assert_eq!(image.segments()[0].kind, SegmentKind::Code);
    simulator.map(BASE, &image.segments()[0].bytes[..], Protection::Execute).unwrap();
    simulator.map(MEMORY, [0; 32], Protection::ReadWrite).unwrap();
    let cpu = simulator.cpu_mut();
    (0..28).for_each(|n| cpu.set_x(n, 0x100 + u64::from(n)));
    (0..32).for_each(|n| cpu.set_v(n, u128::from(n + 1) << 64 | u128::from(n + 50)));
    cpu.set_x(28, MEMORY);
    let before = cpu.clone();
    let entry = image.address(built.module.symbol_named(name).unwrap()).unwrap();
    (before, simulator.run(entry).unwrap().clone())
}

/// A function `@g` that changes all that the standard convention lets it.
fn destructive_callee() -> String {
    let gprs = lines(19, |n| format!("x{n} = movz_x 7, 0"));
    format!("function @g {{\n{gprs}{}return\n}}", lines(32, |n| format!("v{n} = movi_d 0")))
}

fn pinned() -> Built {
    let source = include_str!("cases/pinned.rir").replace("rir 1", "");
    build(&source.replace("extern @g", &destructive_callee()))
}

#[test]
fn write_to_a_pinned_register_stays() {
    let (before, after) = run(&pinned(), "bump");
    assert_eq!((after.x(0), after.x(27)), (before.x(27), before.x(27) + 16));
}

#[test]
fn function_preserves_more_than_its_callees_do() {
    let (before, after) = run(&pinned(), "preserve_most");
    (0..16).chain(19..30).for_each(|n| assert_eq!(after.x(n), before.x(n), "x{n}"));
    (0..32).for_each(|n| assert_eq!(after.v(n), before.v(n), "v{n}"));
    assert_eq!((after.x(16), after.sp()), (7, before.sp()));
}

/// Keeps a stack object of `size` and a stack argument, and calls under a convention of its own.
pub(crate) fn preserving(set: &str, size: u32) -> String {
    format!(
        "{}
        export function @f {{
            callee_saved {set}
            stack0 size {size} align 16
            %a:gpr64 = args
            frame_store.8 %a, stack0+{}
            {}
            call @g()
            %b:gpr64 = frame_load.8 stack0+{1}
            %c = add_x_imm %b, 1
            return %c
        }}",
        destructive_callee(),
        size - 8,
        lines(9, |n| format!("x{} = movz_x 1, 0", 19 + n)) + "v8 = movi_d 0",
    )
}

#[test]
fn any_set_is_preserved_but_for_the_result() {
    let sets = [("x0-x30, v0-v31", 0..32), ("x0-x30, v17-v19", 17..20), ("x0-x30, v8", 0..0)];
    for ((set, whole), size) in sets.into_iter().flat_map(|set| [(set.clone(), 16), (set, 9008)]) {
        let (before, after) = run(&build(&preserving(set, size)), "f");
        assert_eq!((after.x(0), after.sp()), (before.x(0) + 1, before.sp()));
        (1..30).for_each(|n| assert_eq!(after.x(n), before.x(n), "{set}: x{n}"));
        whole.for_each(|n| assert_eq!(after.v(n), before.v(n), "{set}: v{n}"));
        assert_eq!(after.d(8) == before.d(8), !set.contains("v17"));
    }
}

#[test]
fn tail_call_that_would_break_the_convention_is_refused() {
    let source = "extern @g\nfunction @f {\ncallee_saved x9-x15, x19-x30\ntail_call @g()\n}";
    assert_eq!(try_build(source).err().unwrap().obstacle, Obstacle::TailCallClobbers(x(9)));
}

#[test]
fn linker_hints_keep_an_address_that_a_callee_finds_in_a_pinned_register() {
    let built = build(
        "pinned x27
        data @cell = i64 5
        function @f {
            x27 = adrp @cell
            x27 = add_lo12 x27, @cell
            %own = ldr_x x27, 0
            %other:gpr64 = call @g()
            x27 = movz_x 0, 0
            %sum = add_x %own, %other
            return %sum
        }
        function @g {\n%v = ldr_x x27, 0\nreturn %v\n}",
    );
    let image = built.image();
    let mut simulator = load_into(Simulator::new(Options::default()), &image);
    assert_eq!(simulator.call(BASE, &[]).unwrap().x(0), 10);
}
