//! Reductions.

use crate::case::{ARENA, Case, repeat};

const ADD: &str = "%a = ldr_x %p, 0; %b = add_x %a, %i; str_x %b, %p, 0";

#[test]
fn a_reduction_is_loaded_and_stored_once_and_only_if_the_loop_runs() {
    let case = Case::new(&repeat(ADD));
    let counts = case.run([ARENA, 0, 100, 0]);
    assert_eq!((case.stats.reductions, counts.loads, counts.stores), (1, 1, 1));
    assert_eq!(case.run([0, 0, 0, 0]).stores, 0);
}

#[test]
fn every_exit_stores_the_reduction() {
    let case = Case::new(&repeat(&format!("{ADD}; cmp_x %i, %c; b_cond eq -> done, on; on:")));
    assert_eq!([7, 200].map(|stop| case.run([ARENA, 0, 100, stop]).stores), [1, 1]);
}

#[test]
fn an_overlapping_access_or_a_call_keeps_the_reduction_in_memory() {
    for other in ["%t:gpr64 = ldrb %p, 7; %r = add_x %r, %t", "call @host()", "str_w %i, %p, 0"] {
        let case = Case::new(&repeat(&format!("{ADD}; {other}")));
        assert_eq!(case.stats.reductions, 0, "{other}");
        case.loads();
    }
}

#[test]
fn a_store_that_might_not_happen_is_invented_only_in_the_frame() {
    let sometimes = |load, store| {
        let arm = format!("%a:gpr64 = {load}; %b = add_x %a, %i; {store}");
        let body = repeat(&format!("tbz_x %i, 0 -> arm, join; arm:; {arm}; jump -> join; join:"));
        Case::new(&format!("%g = address @g; frame_store.8 %c, stack0; {body}; %r = {load}"))
    };
    assert_eq!(sometimes("ldr_x %g, 0", "str_x %b, %g, 0").stats.reductions, 0);
    // What is left is the load after the loop.
    assert_eq!(sometimes("frame_load.8 stack0", "frame_store.8 %b, stack0").loads(), 1);
}
