//! SVE: scalable vectors that overlap fixed ones, and predicates in a bank of their own.

use regsplit_machine_ir::{EditKind, Inst, text};

use crate::outcome::{Outcome, allocate_function};

fn allocate(registers: &str, body: &str) -> Outcome {
    let source = format!(
        "rir 1
         function @f {{
             class zpr float bytes 256 scalable = v0-v31
             class ppr vector bytes 32 scalable = z0-z15
             class governing vector bytes 32 scalable = z0-z1
             allocatable {registers}
             {body}
         }}"
    );
    allocate_function(text::parse_function(&source).unwrap().0)
}

/// The size of each store, with that of its slot.
fn spills(outcome: &Outcome) -> Vec<(u16, u16)> {
    let sizes = outcome.allocation.edits.iter().filter_map(|edit| match edit.kind {
        EditKind::Move { to, bytes, .. } => {
            Some((bytes, outcome.allocation.slots[to.slot()?].bytes))
        }
        _ => None,
    });
    sizes.collect()
}

#[test]
fn call_keeps_a_double_but_no_scalable_vector() {
    let outcome = allocate(
        "v0-v31",
        r#"%z:zpr, %d:fpr64 = "start"
           "call" !clobbers(v0-v7, v16-v31) !clobbers_upper(v8-v15)
           "stop" %z, %d"#,
    );
    assert_eq!(spills(&outcome), [(256, 256)]);
}

#[test]
fn slot_of_a_dead_scalable_value_is_not_reused_for_a_fixed_one() {
    let outcome = allocate(
        "v0, z0",
        r#"%z:zpr, %p:ppr = "start"
           "call" !clobbers(v0, z0)
           %q:fpr128 = "narrow" %z, %p
           "call" !clobbers(v0, z0)
           "stop" %q"#,
    );
    let mut sizes = spills(&outcome);
    sizes.sort_unstable();
    assert_eq!(sizes, [(16, 16), (32, 32), (256, 256)]);
}

#[test]
fn cycle_of_doubles_goes_through_a_fixed_slot() {
    let outcome = allocate(
        "v0-v1",
        r#"%a:fpr64[v0], %b:fpr64[v1] = "start"
           "stop" %a[v1], %b[v0]"#,
    );
    let sizes = spills(&outcome);
    assert!(!sizes.is_empty() && sizes.iter().all(|&(_, slot)| slot <= 16), "{sizes:?}");
}

#[test]
fn predicates_take_turns_in_their_narrow_class() {
    let outcome = allocate(
        "z0-z15",
        r#"%a:ppr, %b:ppr, %c:ppr, %d:ppr = "start"
           "masked" %a[class governing], %b[class governing]
           "masked" %c[class governing], %d[class governing]
           "stop" %a, %b, %c, %d"#,
    );
    let numbers = |inst| outcome.numbers(Inst::from_u32(inst));
    assert!([1, 2].into_iter().flat_map(numbers).all(|number| number < 2));
    assert!(numbers(3).into_iter().any(|number| number >= 2));
}
