//! Edits between an exclusive load and its store.

use regsplit_check::Fault;
use regsplit_machine_ir::Exclusive;

use crate::case::{fault, inst, x};

#[test]
fn a_reload_goes_before_the_exclusive_load_and_only_a_move_after_it() {
    let fault = fault(|case, is_damaged| {
        let ([value], slot) = (case.ints(), case.slot(8));
        case.def(value, x(0));
        case.mov(x(0), slot);
        case.mov(slot, x(1));
        case.inst(&[]);
        case.builder.set_exclusive(Exclusive::Load);
        case.branch(&[(1, &[])]);
        case.mov(if is_damaged { slot } else { x(1) }, x(2));
        case.branch(&[(2, &[])]);
        case.read(value, x(2));
        case.builder.set_exclusive(Exclusive::Store);
    });
    assert_eq!(fault, Fault::BeforeExclusiveStore(inst(4)));
}

#[test]
fn a_spill_may_go_on_the_path_that_skips_the_store() {
    let fault = fault(|case, is_damaged| {
        let ([value], slot) = (case.ints(), case.slot(8));
        case.def(value, x(0));
        case.builder.set_exclusive(Exclusive::Load);
        case.branch(&[(1, &[]), (2, &[])]);
        case.mov(x(0), slot);
        if is_damaged {
            case.branch(&[(2, &[])])
        } else {
            case.branch(&[])
        }
        case.inst(&[]);
        case.builder.set_exclusive(Exclusive::Store);
    });
    assert_eq!(fault, Fault::BeforeExclusiveStore(inst(3)));
}
