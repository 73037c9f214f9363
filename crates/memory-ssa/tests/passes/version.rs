//! Loops that are checked and copied.

use regsplit_memory_ssa::optimize_module;

use crate::case::{ARENA, Case, module, repeat};

/// `q[i] = p[0] + i`
const FILL: &str = "%a = ldr_x %p, 0; %b = add_x %a, %i; str_x_reg %b, %q, %i, 3";

#[test]
fn both_versions_of_a_checked_loop_run_and_the_check_is_exact() {
    let case = Case::new(&repeat(FILL));
    assert_eq!((case.stats.loops_versioned, case.stats.range_checks), (1, 1));
    let q = ARENA + 1024;
    let loads = |p| case.run([p, q, 100, 0]).loads;
    assert_eq!([q - 8, q + 800].map(loads), [1; 2]);
    assert_eq!([q - 7, q, q + 400, q + 799].map(loads), [100; 4]);
}

#[test]
fn short_and_empty_runs_take_the_original() {
    let case = Case::new(&repeat(FILL));
    assert_eq!([3, 0, -5].map(|n| case.run([ARENA, ARENA + 8, n, 0]).loads), [3, 0, 0]);
    case.run([0, 0, 0, 0]);
}

#[test]
fn a_count_whose_range_would_overflow_takes_the_original() {
    // Eight times this count wraps round to 400 bytes, which would seem to end before `%p`.
    let case = Case::new(&repeat(&format!("{FILL}; tbnz_x %i, 6 -> done, on; on:")));
    assert_eq!(case.stats.loops_versioned, 1);
    assert_eq!(case.run([ARENA + 480, ARENA, (1 << 61) + 50, 0]).loads, 65);
}

#[test]
fn a_counter_that_could_wrap_past_its_bound_takes_the_original() {
    // The counter runs from `%c` to `%n` inclusive, and so for ever if that is the largest number.
    let case = Case::new(&format!(
        "%j:gpr64 = copy %c; jump -> body; body:; %i = sub_x %j, %c; {FILL}; tbnz_x %i, 6 -> done, on; \
         on:; %j = add_x_imm %j, 1; cmp_x %j, %n; b_cond le -> body, done; done:"
    ));
    let loads = |last: i64| case.run([ARENA + 480, ARENA, last, last - 40]).loads;
    assert_eq!([i64::MAX - 1, i64::MAX].map(loads), [1, 65]);
}

#[test]
fn a_column_is_checked_by_its_stride() {
    let case = Case::new(&repeat(
        "%t = mul_x %i, %c; %x = ldr_x_reg %q, %t, 3; %a = ldr_x %p, 0; %b = add_x %a, %x; str_x %b, %p, 0",
    ));
    let stores = |p, stride| case.run([p, ARENA + 2048, 50, stride]).stores;
    assert_eq!([stores(ARENA, 3), stores(ARENA + 3200, 3), stores(ARENA + 1024, -4)], [1, 50, 50]);
}

#[test]
fn checks_and_copies_are_limited() {
    let stores = |count: usize| {
        let store = |n| {
            format!(
                "%t{n} = lsl_x_imm %c, {n}; %u{n} = add_x %q, %t{n}; str_x_reg %a, %u{n}, %i, 3"
            )
        };
        let stores = Vec::from_iter((1..=count).map(store)).join("; ");
        Case::new(&repeat(&format!("%a = ldr_x %p, 0; {stores}"))).stats
    };
    assert_eq!([8, 9].map(|count| stores(count).range_checks), [8, 0]);

    let renamed = |n| {
        let names = ["head", "body", "done"];
        names.iter().fold(repeat(FILL), |text, name| text.replace(name, &format!("{name}{n}")))
    };
    let many = Case::new(&Vec::from_iter((0..200).map(renamed)).join("; "));
    assert!((40..200).contains(&many.stats.loops_versioned), "{:?}", many.stats);
}

#[test]
fn no_loop_is_copied_for_a_value_that_would_get_no_register() {
    let versioned = |regs| {
        let mut module = module(&repeat(FILL));
        module.limit_regs(regs);
        optimize_module(&mut module).loops_versioned
    };
    assert_eq!([4, 8].map(versioned), [0, 1]);
}

#[test]
fn flags_that_are_live_into_the_loop_are_not_overwritten() {
    let case = Case::new(&format!(
        "%i:gpr64 = copy %n; cmp_x_imm %c, 0; jump -> body; body:; {FILL}; %r = csel_x %r, %b, eq; \
         %i = sub_x_imm %i, 1; cbnz_x %i -> body, done; done:"
    ));
    assert_eq!((case.stats.loops_versioned, case.loads()), (0, 100));
}
