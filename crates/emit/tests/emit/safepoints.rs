//! Guards, polls, state tables and stack maps.

use std::cell::RefCell;
use std::rc::Rc;

use regsplit_emit::{Image, LinkOptions, Obstacle};
use regsplit_greedy::Allocator;
use regsplit_machine_ir::aarch64::x;
use regsplit_machine_ir::sites::{Frame, Memory, Place, SiteKind};
use regsplit_machine_ir::text;
use regsplit_sim::{Arg, Fault, Interpreter, Options, Protection, Simulator};

use crate::common::{ADD_ONE, BASE, Built, build, lines, load, load_into, simulator, try_build};
use crate::sites::apply;

/// Too far for a direct call.
const HANDLER: u64 = 0x8_0000_0000;
pub(crate) const STUB: &str =
    "extern @add_one\nextern @handler\nfunction @stub {\nexit_stub @handler\n}";

/// Each side exit's tag and state.
type Log = Rc<RefCell<Vec<(u64, Vec<u64>)>>>;

fn with_stub(source: &str) -> Built {
    build(&format!("{source}\n{STUB}"))
}

fn link(built: &Built) -> Image {
    let resolve = |name: &str| Some(if name == "handler" { HANDLER } else { ADD_ONE });
    built.program.link(BASE, resolve, &LinkOptions::default()).unwrap()
}

/// After a guard, the function returns the guard's tag.
fn handled(image: &Image, mut simulator: Simulator<'static>) -> (Simulator<'static>, Log) {
    let (sites, log) = (image.sites().clone(), Log::default());
    let seen = log.clone();
    let defined = simulator.define_host(HANDLER, move |call| {
        let frame = Frame::of_exit(call.next_address()?, call.memory())?;
        let site = sites.returning_to(frame.return_address()).unwrap();
        seen.borrow_mut().push((site.tag.unwrap(), frame.state(site, call.memory())?));
        if site.kind != SiteKind::Poll {
            frame.set_result(call.memory_mut(), site.tag.unwrap())?;
        }
        Ok(None)
    });
    defined.unwrap();
    (simulator, log)
}

fn start(built: &Built) -> (Simulator<'static>, Log) {
    let image = link(built);
    handled(&image, load(&image))
}

pub(crate) const OVERFLOW: &str = "export function @f {
    %a:gpr64, %b:gpr64 = args
    %k:gpr64 = const -9
    %sum = adds_x %a, %b
    guard b_cond vs !tag(70) !exit(@stub) !state(%b, %k, 5, %a)
    guard tbnz_x %sum, 0 !tag(71) !exit(@stub) !state(%sum)
    return %sum
}";

#[test]
fn failed_guard_gives_its_state_to_the_handler_and_returns_its_result() {
    let built = with_stub(OVERFLOW);
    let (mut simulator, log) = start(&built);
    let mut run = |a, b| simulator.call(BASE, &[Arg::I64(a), Arg::I64(b)]).unwrap().x(0);
    assert_eq!([run(2, 4), run(i64::MAX, 1), run(2, 5)], [6, 70, 71]);
    let state = vec![1, -9_i64 as u64, 5, i64::MAX as u64];
    assert_eq!(*log.borrow(), [(70, state.clone()), (71, vec![7])]);

    let [first, second] = [70, 71].map(|tag| built.code().sites().tagged(tag).unwrap());
    assert_eq!(second.exit.unwrap() - first.exit.unwrap(), 8);
    assert_eq!(first.state[0].place, Place::Register(x(1)));
    assert_eq!(first.state[1].place, Place::Constant(state[1]));
    assert!(built.insts().iter().all(|inst| !inst.starts_with("movn")));

    let mut reference =
        Interpreter::new(&built.module, self::simulator(), |_| Some(HANDLER)).unwrap();
    let error = reference.call(built.f(), &[Arg::I64(i64::MAX), Arg::I64(1)]).unwrap_err();
    assert_eq!(error.fault, Fault::SideExit { tag: Some(70), state });
}

/// A loop with three guards, through which 30 values live that `setup` and the lack of registers
/// put in memory. Gives the instructions of one iteration.
fn loop_cost(allocatable: &str, setup: &str, in_loop: &str, has_state: bool) -> u64 {
    let state =
        if has_state { lines(30, |n| format!(", %v{n}")).replace('\n', "") } else { String::new() };
    let guard = |test: &str| format!("guard {test} !tag(1) !exit(@stub) !state(%i, %sum{state})");
    let built = with_stub(&format!(
        "function @f {{
            allocatable {allocatable}
            %i:gpr64, %sum:gpr64 = args
            {}
            {setup}
            jump -> head
        head:
            %next = adds_x %sum, %i
            {}
            {in_loop}
            %sum = add_x_imm %next, 3
            {}
            %i = subs_x_imm %i, 1
            {}
            cbnz_x %i -> head, done
        done:
            {}
            return %sum
        }}",
        lines(30, |n| format!("%v{n} = add_x_imm %sum, {n}")),
        guard("b_cond vs"),
        guard("tbnz_x %sum, 62"),
        guard("b_cond mi"),
        lines(30, |n| format!("%sum = eor_x %sum, %v{n}")),
    ));
    let places = built.code().sites().iter().flat_map(|site| site.state.iter().skip(2));
    let in_frame = places.filter(|value| matches!(value.place, Place::Frame(_))).count();
    assert!(!has_state || in_frame >= 3 * 20, "{in_frame} state values are in the frame");
    let [short, long] = [1, 101].map(|count| {
        let (mut simulator, log) = start(&built);
        simulator.call(BASE, &[Arg::I64(count), Arg::I64(0)]).unwrap();
        assert!(log.borrow().is_empty());
        simulator.counts().instructions
    });
    (long - short) / 100
}

#[test]
fn thirty_state_values_in_memory_add_no_instruction_to_a_loop() {
    let call = "call @add_one(%i)";
    for (allocatable, setup, in_loop) in
        [("x0-x3", "", ""), ("x0-x7", "", ""), ("x0-x17", call, ""), ("x0-x17, x19-x28", "", call)]
    {
        let [without, with] = [false, true].map(|it| loop_cost(allocatable, setup, in_loop, it));
        assert_eq!(with, without, "{allocatable}");
        // Three operations, three guards and the branch back.
        assert!(with == 7 || !in_loop.is_empty(), "{allocatable}: {with}");
    }
}

#[test]
fn guard_that_is_patched_in_or_always_taken_leaves() {
    let built = with_stub(
        "function @f {
            %a:gpr64 = args
            guard patched !tag(1) !exit(@stub) !state(%a)
            poll always !tag(2) !exit(@stub)
            guard always !tag(3) !exit(@stub) !state(%a, %a)
        }",
    );
    let (mut simulator, log) = start(&built);
    assert_eq!(simulator.call(BASE, &[Arg::I64(8)]).unwrap().x(0), 3);
    let mut text = simulator.unmap(BASE).unwrap();
    apply(&mut text, built.code().sites().tagged(1).unwrap().patch_branch(BASE, true).unwrap());
    simulator.map(BASE, text, Protection::Execute).unwrap();
    assert_eq!(simulator.call(BASE, &[Arg::I64(9)]).unwrap().x(0), 1);
    assert_eq!(*log.borrow(), [(2, vec![]), (3, vec![8, 8]), (1, vec![9])]);
}

#[test]
fn fault_goes_on_as_a_failed_guard() {
    let built = with_stub(
        "function @f {
            %p:gpr64, %n:gpr64 = args
            %a, %b = ldp_x %p, 8 !tag(6) !exit(@stub) !state(%p, %n)
            %sum = add_x %a, %b
            return %sum
        }",
    );
    let image = link(&built);
    let (mut simulator, log) =
        handled(&image, load_into(Simulator::new(Options::default()), &image));
    let error = simulator.call(BASE, &[Arg::I64(0), Arg::I64(4)]).unwrap_err();
    let site = built.code().sites().at((error.pc - BASE) as u32).unwrap();
    assert_eq!(site.kind, SiteKind::Fault);
    assert_eq!(simulator.run(BASE + u64::from(site.exit.unwrap())).unwrap().x(0), 6);
    assert_eq!(*log.borrow(), [(6, vec![0, 4])]);
}

#[test]
fn poll_keeps_every_register() {
    let built = with_stub(&format!(
        "function @f {{
            %a:gpr64 = args
            {}
            {}
            poll always !tag(1) !exit(@stub)
            {}
            {}
            return %a
        }}",
        lines(32, |n| format!("%t = add_x_imm %a, {n}\n%v{n} = dup_2d %t")),
        lines(28, |n| format!("%i{n} = add_x_imm %a, {n}")),
        lines(28, |n| format!("%a = add_x %a, %i{n}")),
        lines(32, |n| format!("%t = umov_d %v{n}, 1\n%a = add_x %a, %t")),
    ));
    let (mut simulator, log) = start(&built);
    assert_eq!(simulator.call(BASE, &[Arg::I64(1)]).unwrap().x(0), 1 + 28 * 29 / 2 + 32 * 33 / 2);
    assert_eq!((log.borrow().len(), built.code().frame_bytes()), (1, 160));
}

/// Loads through `%p` and `%inside` after `safepoint`, on a heap that moves.
fn after_safepoint(declarations: &str, safepoint: &str) -> Result<u64, Fault> {
    let built = with_stub(&format!(
        "function @f {{
            {declarations}
            %p:gpr64, %other:gpr64 = args
            %inside = add_x_imm %p, 8
            %same = copy %p
            {safepoint}
            %a = ldr_x %same, 0
            %b = ldr_x %inside, 0
            %sum = add_x %a, %b
            return %sum
        }}"
    ));
    let (mut simulator, _) = start(&built);
    let heap = simulator.map_heap(16).unwrap();
    simulator.memory_mut().store(heap, 40).unwrap();
    simulator.memory_mut().store(heap + 8, 2).unwrap();
    let result = simulator.call(BASE, &[Arg::I64(heap as i64), Arg::I64(0)]);
    result.map(|cpu| cpu.x(0)).map_err(|error| error.fault)
}

#[test]
fn strict_mode_moves_the_heap_and_only_declared_pointers_follow() {
    for safepoint in ["call @add_one(%other)", "poll cbz_x %other !tag(1) !exit(@stub)"] {
        assert_eq!(after_safepoint("derived %inside from %p", safepoint), Ok(42));
        for declarations in ["reference %p", "reference %other"] {
            let fault = after_safepoint(declarations, safepoint).unwrap_err();
            assert!(matches!(fault, Fault::BadAddress { .. }), "{declarations}: {fault}");
        }
    }
    assert_eq!(after_safepoint("reference %p", "call @add_one(%other) !gc_leaf"), Ok(42));
}

#[test]
fn reference_stays_in_its_register_through_the_polls_of_a_loop() {
    let built = with_stub(
        "function @f {
            reference %p
            %p:gpr64, %flag:gpr64 = args
            jump -> head
        head:
            %p = ldr_x %p, 0
            poll cbnz_x %flag !tag(1) !exit(@stub)
            cbnz_x %p -> head, done
        done:
            return
        }",
    );
    let roots = built.code().sites().tagged(1).unwrap().roots.as_deref().unwrap();
    assert_eq!((roots.len(), roots[0].place), (1, Place::Register(x(0))));
    assert_eq!(built.code().frame_bytes(), 16);
}

#[test]
fn target_of_a_call_may_be_its_state_value() {
    let source = "rir 1\nfunction @f {\n%a:gpr64 = args\n%to = ldr_x %a, 0\ncall %to() !state(%to)\nreturn\n}";
    let (function, _) = text::parse_function(source).unwrap();
    let mut allocator = Allocator::new();
    let allocation = allocator.allocate(&function, &Default::default()).unwrap();
    regsplit_check::check(&function, allocation).unwrap();
    assert_eq!((allocation.edits.len(), allocator.stats().precoloured), (1, 0));
}

#[test]
fn strict_mode_follows_pinned_registers_and_the_convention_of_each_call() {
    let run = |caller: &str, mark: &str, callee: &str| {
        let source = format!(
            "function @f {{\n{caller}\ncall @g() {mark}\nreturn\n}}\nfunction @g {{\n{callee}\nreturn\n}}"
        );
        load(&build(&source).image()).call(BASE, &[]).map(drop).map_err(|error| match error.fault {
            Fault::NotPreserved { reg, .. } => reg,
            other => panic!("{other}"),
        })
    };
    let write = "x9 = movz_x 1, 0";
    assert_eq!(run("", "!preserve_most", write), Err(x(9)));
    assert_eq!(run("", "!preserve_most", &format!("convention preserve_most\n{write}")), Ok(()));
    let bump =
        "allocatable x0-x7\ncallee_saved x29, x30\nx27 = add_x_imm x27, 0\nx27 = add_x_imm x27, 1";
    let undo = "allocatable x0-x7\ncallee_saved x29, x30\nx27 = sub_x_imm x27, 1";
    assert_eq!(run("", "", bump), Err(x(27)));
    assert_eq!(run(undo, "", bump), Ok(()));
}

#[test]
fn guard_keeps_the_flags_and_poll_does_not() {
    let obstacle = |exit: &str| {
        let body = format!(
            "cmp_x_imm x0, 1\n{exit} b_cond eq !exit(@stub)\nguard b_cond lt !exit(@stub)\nreturn"
        );
        try_build(&format!("{STUB}\nfunction @f {{\n{body}\n}}")).err().map(|error| error.obstacle)
    };
    assert_eq!([obstacle("guard"), obstacle("poll")], [None, Some(Obstacle::FlagsDestroyed)]);
}

#[test]
fn stored_allocation_is_proved_with_its_stack_maps() {
    let document = text::parse(
        "rir 1
        extern @gc
        function @f {
            derived %q from %p
            %p:gpr64, %n:gpr64 = args
            %q = add_x_imm %p, 8
            call @gc() !tag(1) !state(%n, 3)
            %v = ldr_x %q, 0
            return %v
        }",
    );
    let (document, mut allocator) = (document.unwrap(), Allocator::new());
    let (module, f) = (&document.module, document.module.symbol_named("f").unwrap());
    let frozen = document.freeze(f).unwrap();
    let allocation = allocator.allocate(frozen.function(), &Default::default()).unwrap();
    let stored =
        text::print_declarations(module) + &text::print_allocated(module, f, &frozen, allocation);
    let verdict = |text: &str| {
        let document = text::parse(text).unwrap();
        let frozen = document.freeze(f).unwrap();
        let allocation = document.allocation(f, &frozen).unwrap();
        regsplit_check::check(frozen.function(), &allocation).map_err(|error| error.to_string())
    };
    assert_eq!(verdict(&stored), Ok(()));
    let roots = stored.lines().find_map(|line| line.split_once(" !roots(")).unwrap().1;
    let (derived, _) = roots.split_once(", ").unwrap();
    assert!(
        verdict(&stored.replace(roots, ")")).unwrap_err().ends_with("whose stack map lacks it")
    );
    assert!(
        verdict(&stored.replace(roots, &format!("{derived})")))
            .unwrap_err()
            .contains("but not its base")
    );
}

#[test]
fn misuse_is_refused_with_its_line() {
    let cases = [
        ("", "guard cbz_x %a", "needs an exit stub"),
        ("", "guard add_x_imm %a, 1 !exit(@stub)", "has 1 result"),
        ("", "guard brk 1 !exit(@stub)", "or a conditional branch"),
        ("", "guard tbz_x %a, 64 !exit(@stub)", "64"),
        ("", "%b = add_x %a, %a !state(%a)", "only a call or a side exit has state"),
        ("", "%b = add_x %a, %a !exit(@stub)", "has an exit stub"),
        ("", "call %a() !patchable", "a direct call"),
        ("", "%k:gpr32 = const 1 !patchable", "has 8 bytes"),
        ("", "%k:gpr64 = const 1 !tag(1) !repeat(move)", "emitted once"),
        ("", "call @add_one() !state(%a[x0])", "no qualifier"),
        ("", "call @add_one() !state(%t:qq)", "no tuple"),
        ("", "%a = call @add_one() !state(%a)", "%a is written"),
        (
            "derived %d:gpr64 from %a",
            "%d = copy %a\n%e = copy %d\ncall @add_one() !state(%e)",
            "%e is a copy of a derived",
        ),
    ];
    for (directive, body, cause) in cases {
        let source = format!(
            "rir 1\nfunction @f {{\n{directive}\n%a:gpr64 = args\n{body}\nreturn\n}}\n{STUB}"
        );
        let frozen =
            text::parse(&source).and_then(|it| it.freeze(it.module.symbol_named("f").unwrap()));
        let error = frozen.unwrap_err();
        assert!(error.cause.contains(cause), "{body}: {error}");
        assert_eq!(error.line as usize, 4 + body.lines().count(), "{body}");
    }
}
