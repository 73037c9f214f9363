//! Stack maps and state tables.

use regsplit_check::{Cause, Fault};
use regsplit_machine_ir::{Access, Constraint, Location, Operand, Reference, Value};

use crate::case::{Case, cause, fault, inst, x};

fn state(value: Value) -> Operand {
    Operand::new(value, Access::LateRead, Constraint::State)
}

fn references<const N: usize>(case: &mut Case) -> [Value; N] {
    case.builder.set_lists_roots();
    let values = case.ints();
    values.iter().for_each(|&value| case.builder.add_reference(value, Reference::Object));
    values
}

fn poll(case: &mut Case, roots: &[(Value, Location)]) {
    case.inst(&Vec::from_iter(roots.iter().map(|&(value, place)| (state(value), place))));
    case.builder.set_safepoint();
}

#[test]
fn live_reference_is_in_the_stack_map_of_every_safepoint_on_its_way() {
    let cause = cause(|case, damaged| {
        let [a] = references(case);
        case.def(a, x(0));
        case.branch(&[(1, &[]), (2, &[])]);
        poll(case, &[(a, x(0))][..usize::from(!damaged)]);
        case.branch(&[(2, &[])]);
        case.read(a, x(0));
    });
    assert_eq!(cause, Cause::NotARoot(inst(2)));
}

#[test]
fn copy_of_a_reference_is_one_too() {
    let cause = cause(|case, damaged| {
        let ([a], [b]) = (references(case), case.ints());
        case.def(a, x(0));
        case.copy(b, a);
        poll(case, &[(if damaged { a } else { b }, x(0))]);
        case.read(b, x(0));
    });
    assert_eq!(cause, Cause::NotARoot(inst(2)));
}

#[test]
fn stale_copy_in_a_slot_or_a_register_is_not_read() {
    for is_slot in [false, true] {
        let cause = cause(|case, damaged| {
            let [a] = references(case);
            let other = if is_slot { case.slot(8) } else { x(5) };
            case.def(a, x(0));
            case.mov(x(0), other);
            poll(case, &[(a, x(0))]);
            case.mov(if damaged { other } else { x(0) }, x(1));
            case.read(a, x(1));
        });
        assert!(matches!(cause, Cause::DefinedElsewhere(..)));
    }
}

#[test]
fn reference_is_not_rematerialised_after_a_safepoint() {
    let cause = cause(|case, damaged| {
        let [a] = references(case);
        let constant = case.def(a, x(0));
        case.allow_remat(constant);
        poll(case, &[(a, x(0))]);
        if damaged {
            case.remat(constant, x(0), None);
        }
        case.read(a, x(0));
    });
    assert_eq!(cause, Cause::OtherDefinition(inst(0), inst(1)));
}

#[test]
fn root_holds_its_reference() {
    let cause = cause(|case, damaged| {
        let ([a], slot) = (references(case), case.slot(8));
        case.def(a, x(0));
        poll(case, &[(a, if damaged { slot } else { x(0) })]);
    });
    assert!(matches!(cause, Cause::DefinedElsewhere(..)));
}

#[test]
fn two_roots_do_not_share_a_place_and_so_move_twice() {
    let fault = fault(|case, damaged| {
        let [a, b] = references(case);
        case.def(a, x(0));
        case.copy(b, a);
        case.mov(x(0), x(1));
        poll(case, &[(a, x(0)), (b, x(u8::from(!damaged)))]);
    });
    assert_eq!(fault, Fault::Overlap(x(0), 0));
}

#[test]
fn root_of_a_call_is_in_the_frame() {
    let fault = fault(|case, damaged| {
        let ([a], slot) = (references(case), case.slot(8));
        case.def(a, x(19));
        case.mov(x(19), slot);
        case.call(&[(state(a), if damaged { x(19) } else { slot })]);
        case.builder.set_safepoint();
    });
    assert_eq!(fault, Fault::Constraint(x(19)));
}

#[test]
fn derived_pointer_comes_with_its_base() {
    let fault = fault(|case, damaged| {
        let ([base], [derived]) = (references(case), case.ints());
        case.builder.add_reference(derived, Reference::Derived(base));
        case.def(base, x(0));
        case.def(derived, x(1));
        poll(case, &[(derived, x(1)), (base, x(0))][..if damaged { 1 } else { 2 }]);
        case.read(derived, x(1));
    });
    assert!(matches!(fault, Fault::MissingBase(..)));
}

#[test]
fn state_value_is_where_its_table_says_on_every_path() {
    let cause = cause(|case, damaged| {
        let ([a, b], slot) = (case.ints(), case.slot(8));
        case.def(a, x(0));
        case.def(b, x(1));
        case.mov(x(0), slot);
        case.branch(&[(1, &[]), (2, &[])]);
        case.mov(x(damaged.into()), slot);
        case.branch(&[(2, &[])]);
        case.inst(&[(state(a), slot)]);
    });
    assert!(matches!(cause, Cause::Overwritten(..)));
}
