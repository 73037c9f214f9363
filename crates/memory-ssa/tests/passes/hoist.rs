//! Invariant loads.

use regsplit_memory_ssa::Listing;

use crate::case::{ARENA, Case, module, repeat};

const SUM: &str = "%a = ldr_x %p, 0; %r = add_x %r, %a";

fn if_flag(arm: &str) -> String {
    format!("cbnz_x %c -> arm, join; arm:; {arm}; jump -> join; join:")
}

#[test]
fn a_load_that_may_fault_moves_under_the_guard_of_its_loop() {
    let case = Case::new(&repeat(SUM));
    assert_eq!((case.stats.loops_rotated, case.loads()), (1, 1));
    assert_eq!(case.run([0, 0, 0, 0]).loads, 0);
}

#[test]
fn a_conditional_load_moves_only_if_it_cannot_fault() {
    let case = Case::new(&repeat(&if_flag(SUM)));
    assert_eq!(case.loads(), 100);
    case.run([0, 0, 5, 0]);
    let promised = SUM.replace("%p, 0", "%p, 0 !cannot_fault");
    assert_eq!(Case::new(&repeat(&if_flag(&promised))).loads(), 1);
    let global = |offset| format!("%g = address @g; %a = ldr_x %g, {offset}; %r = add_x %r, %a");
    assert_eq!(Case::new(&repeat(&if_flag(&global(56)))).loads(), 1);
    assert_eq!(Case::new(&repeat(&if_flag(&global(64)))).stats.loads_hoisted, 0);
}

#[test]
fn a_promise_not_to_fault_holds_only_where_the_operands_were_defined() {
    for pointer in ["copy %p", "add_x_imm %p, 8", "ldr_x %q, 0 !cannot_fault"] {
        let arm =
            format!("%t:gpr64 = {pointer}; %a = ldr_x %t, 0 !cannot_fault; %r = add_x %r, %a");
        let case = Case::new(&repeat(&if_flag(&arm)));
        assert!(case.loads() >= 100, "{pointer}");
        case.run([0, ARENA + 4088, 5, 0]);
    }
}

#[test]
fn a_load_that_may_fault_stays_behind_a_call() {
    let load = "%a = ldr_x %p, 0 !read_only; %r = add_x %r, %a";
    assert_eq!(Case::new(&repeat(&format!("call @host(); {load}"))).loads(), 100);
    assert_eq!(Case::new(&repeat(&format!("{load}; call @host()"))).loads(), 1);
}

#[test]
fn a_load_moves_only_if_the_load_of_its_base_does() {
    let chain = |region| {
        Case::new(&repeat(&format!(
            "%t = ldr_x %p, 0 !region(1); %a = ldr_x %t, 0 !region(2); %r = add_x %r, %a; \
             %u = and_x_imm %r, 8; str_x_reg %q, %q, %u, 0 !region({region})"
        )))
    };
    assert_eq!([3, 2, 1].map(|region| chain(region).loads()), [2, 101, 200]);
    assert_eq!(chain(3).stats.loads_chained, 1);
}

#[test]
fn loads_of_one_class_are_loaded_once() {
    let arms = "%g = address @g; cbnz_x %c -> yes, no; yes:; %a = ldr_x %g, 8; %r = add_x %r, %a; jump -> join; \
                no:; %t = add_x_imm %g, 16; %b = ldur_x %t, -8; %r = sub_x %r, %b; jump -> join; join:";
    let case = Case::new(&repeat(arms));
    assert_eq!((case.stats.loads_merged, case.loads()), (1, 1));
}

#[test]
fn a_store_from_the_iteration_before_is_not_taken_for_one_beside() {
    let body =
        "%t = add_x_shift %p, %i, lsl, 3; %a = ldr_x %t, 0; str_x %i, %t, 8; %r = add_x %r, %a";
    let module = module(&repeat(body));
    let listing = Listing::new(&module, module.symbol_named("f").unwrap(), true).unwrap();
    assert!(listing.to_string().contains("; use(1), clobber 1\n"), "{listing}");
    assert_eq!(Case::new(&repeat(body)).loads(), 100);
}

#[test]
fn a_group_splits_where_its_accesses_exclude_each_other() {
    let arms = |condition| {
        Case::new(&repeat(&format!(
            "tbnz_x {condition}, 0 -> yes, no; yes:; %a = ldr_x %p, 0 !cannot_fault; %r = add_x %r, %a; \
             jump -> join; no:; str_x %i, %q, 0; jump -> join; join:"
        )))
    };
    assert!(arms("%c").stats.groups_split > 0);
    assert_eq!([arms("%c").loads(), arms("%i").loads()], [1, 50]);
    arms("%c").run([ARENA, ARENA, 9, 0]);
}

#[test]
fn a_site_is_neither_moved_nor_copied_nor_removed() {
    let tagged = format!("%dead = ldr_x %q, 0 !tag(1); {}", SUM.replace("%p, 0", "%p, 0 !tag(2)"));
    assert_eq!(Case::new(&repeat(&tagged)).loads(), 200);
    let in_header = repeat(SUM).replace("cmp_x %i, %n", "cmp_x %i, %n !tag(1)");
    assert_eq!(Case::new(&in_header).stats.loops_rotated, 0);
}
