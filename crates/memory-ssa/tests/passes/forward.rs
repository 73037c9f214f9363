//! Redundant loads, stores that forward, and what the alias analysis lets them pass.

use regsplit_machine_ir::text;
use regsplit_memory_ssa::{Stats, optimize_module};

use crate::case::{ARENA, Case, module};

/// Whether the second of two equal loads goes, with `between` in between.
fn passes(load: &str, between: &str) -> bool {
    let case = Case::new(&format!(
        "%g = address @g; %h = address @h; %k = address @k; frame_store.8 %n, stack0; dmb ish; \
         %a:gpr64 = {load}; {between}; %b:gpr64 = {load}; %r = add_x %a, %b"
    ));
    case.run([ARENA, ARENA, 1, 1]);
    case.stats.redundant_loads + case.stats.stores_forwarded > 0
}

#[test]
fn a_load_passes_only_what_cannot_overlap_it() {
    assert!(passes("ldr_x %p, 8", "str_x %n, %p, 16; %t = add_x_imm %p, 7; strb %n, %t, 0"));
    assert!(!passes("ldr_x %p, 8", "%t = add_x_imm %p, 15; strb %n, %t, 0"));
    assert!(!passes("ldr_x %p, 8", "str_x %n, %q, 16"));
    assert!(passes("ldr_x %g, 0", "str_x_reg %n, %h, %n, 3"));
    assert!(!passes("ldr_x %g, 0", "str_x_reg %n, %g, %n, 3"));
    assert!(!passes("ldr_x %g, 0", "str_x %n, %p, 0"));
    assert!(passes("ldr_x %p, 0 !region(1)", "str_x %n, %q, 8 !region(2)"));
    assert!(!passes("ldr_x %p, 0 !region(1)", "str_x %n, %q, 8"));
}

#[test]
fn fences_stop_all_but_constant_and_private_memory() {
    let fences = ["call @host()", "dmb ishld", "%t = ldar_x %q", "%t = ldr_x %q, 0 !volatile"];
    for fence in fences.into_iter().chain(["%t = cas_x %n, %n, %q"]) {
        assert!(!passes("ldr_x %p, 8", fence), "{fence}");
        assert!(passes("ldr_x %k, 0", fence) && passes("ldr_x %p, 8 !read_only", fence));
        assert!(passes("frame_load.8 stack0", fence));
        let exposed = format!("%s = frame_address stack0; {fence}; call @host(%s)");
        assert!(!passes("frame_load.8 stack0", &exposed));
    }
    assert!(!passes("ldr_x %p, 8 !volatile", "nop"));
}

#[test]
fn a_load_passes_a_diamond_unless_one_arm_overlaps_it() {
    let diamond = |offset| format!("cbz_x %c -> a, b; a:; str_x %n, %p, {offset}; jump -> b; b:");
    assert!(passes("ldr_x %p, 8", &diamond(0)));
    assert!(!passes("ldr_x %p, 8", &diamond(8)));
}

#[test]
fn a_narrow_store_forwards_with_the_extension_of_the_load() {
    for (store, load) in
        [("strb", "ldrb"), ("strb", "ldrsb_w"), ("strh", "ldrsh_x"), ("str_w", "ldr_w")]
    {
        let case = Case::new(&format!("{store} %n, %p, 0; %r = {load} %p, 0"));
        assert_eq!(case.run([ARENA, 0, -2, 0]).loads, 0, "{load}");
    }
    assert_eq!(Case::new("strb %n, %p, 0; %r = ldr_x %p, 0").loads(), 1);
}

#[test]
fn a_chain_of_pointers_is_followed_once() {
    let chain = |n| format!("%a{n} = ldr_x %p, 0; %b{n} = ldr_x %a{n}, 0; %c{n} = ldr_x %b{n}, 0");
    assert_eq!(Case::new(&format!("{}; {}; %r = add_x %c1, %c2", chain(1), chain(2))).loads(), 3);
}

#[test]
fn an_invalid_function_is_left_for_freezing_to_refuse() {
    let mut module = module("%a = ldr_x %p, 0; %r = ldr_x %p, 0; jump -> next(%a); next:");
    let before = text::print(&module);
    assert_eq!(optimize_module(&mut module), Stats::default());
    assert_eq!(text::print(&module), before);
}
