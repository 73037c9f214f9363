//! Deleted and rematerialised instructions.

use regsplit_check::{Cause, Fault};
use regsplit_machine_ir::aarch64::FPR128_LO;
use regsplit_machine_ir::{InstKind, InstRange, Operand, Remat, RematCost};

use crate::case::{cause, fault, inst, v, x};

#[test]
fn only_copies_and_remats_are_deleted() {
    let fault = fault(|case, damaged| {
        let [a] = case.ints();
        let constant = case.deleted(InstKind::Plain, &[Operand::def(a)]);
        if !damaged {
            case.allow_remat(constant);
        }
    });
    assert_eq!(fault, Fault::WronglyDeleted);
}

#[test]
fn copies_are_deleted_and_have_no_locations() {
    for is_kept in [false, true] {
        let fault = fault(|case, damaged| {
            let [a, b] = case.ints();
            case.def(a, x(0));
            case.copy(b, a);
            if damaged {
                case.allocation.locations.fill(x(0));
                case.allocation.deleted.retain(|_| !is_kept);
            }
        });
        assert_eq!(fault, if is_kept { Fault::CopyKept } else { Fault::DeletedOperandPlaced });
    }
}

#[test]
fn deleted_definition_is_rematerialised_for_each_reader_even_of_a_copy() {
    let cause = cause(|case, damaged| {
        let [a, b] = case.ints();
        let constant = case.deleted(InstKind::Plain, &[Operand::def(a)]);
        case.allow_remat(constant);
        case.copy(b, a);
        if !damaged {
            case.remat(constant, x(0), None);
        }
        case.read(b, x(0));
    });
    assert_eq!(cause, Cause::DefinitionDeleted(inst(0)));
}

#[test]
fn remat_yields_its_value_only_where_it_is_the_reaching_definition() {
    let cause = cause(|case, damaged| {
        let [a, b] = case.ints();
        let constant = case.def(a, x(0));
        case.allow_remat(constant);
        case.branch(&[(1, &[]), (2, &[])]);
        case.def(if damaged { a } else { b }, x(0));
        case.branch(&[(2, &[])]);
        case.remat(constant, x(1), None);
        case.read(a, x(1));
    });
    assert_eq!(cause, Cause::OtherDefinition(inst(0), inst(2)));
}

#[test]
fn remat_needs_a_permission_that_is_valid_there() {
    let fault = fault(|case, damaged| {
        let [a] = case.ints();
        let mut remat = Remat::new(case.def(a, x(0)), RematCost::Load);
        remat.valid = Some(vec![InstRange::new(inst(1), inst(2))]);
        case.builder.add_remat(remat);
        if damaged {
            case.inst(&[]);
        }
        case.remat(inst(0), x(1), None);
    });
    assert_eq!(fault, Fault::NoRemat(inst(0)));
}

#[test]
fn remat_takes_registers_of_its_operands_classes() {
    for (to, input) in [(v(16), Some(x(0))), (v(0), None), (v(0), Some(v(0)))] {
        let fault = fault(|case, damaged| {
            let ([address], vector) = (case.ints(), case.builder.new_value(FPR128_LO));
            case.def(address, x(0));
            let load = case.inst(&[(Operand::def(vector), v(0)), (Operand::read(address), x(0))]);
            case.allow_remat(load);
            let (to, input) = if damaged { (to, input) } else { (v(15), Some(x(0))) };
            case.remat(load, to, input);
        });
        assert_eq!(fault, Fault::BadRematRegisters);
    }
}

#[test]
fn remat_reads_its_inputs_which_may_be_rematerialised_too() {
    let cause = cause(|case, damaged| {
        let [page, address] = case.ints();
        let adrp = case.deleted(InstKind::Plain, &[Operand::def(page)]);
        let add = case.deleted(InstKind::Plain, &[Operand::def(address), Operand::read(page)]);
        case.allow_remat(adrp);
        case.allow_remat(add);
        case.remat(adrp, x(0), None);
        case.remat(add, x(0), Some(x(damaged.into())));
        case.read(address, x(0));
    });
    assert_eq!(cause, Cause::DefinitionDeleted(inst(0)));
}

#[test]
fn remat_is_wrong_once_an_input_has_changed() {
    let cause = cause(|case, damaged| {
        let [address, loaded, other] = case.ints();
        case.def(address, x(0));
        let load = case.inst(&[(Operand::def(loaded), x(1)), (Operand::read(address), x(0))]);
        case.allow_remat(load);
        case.def(if damaged { address } else { other }, x(if damaged { 0 } else { 1 }));
        case.branch(&[(1, &[])]);
        case.remat(load, x(1), Some(x(0)));
        case.read(loaded, x(1));
    });
    assert!(matches!(cause, Cause::InputChanged(..)));
}

#[test]
fn instruction_that_overwrites_its_input_cannot_be_rematerialised() {
    let cause = cause(|case, damaged| {
        let [address, other] = case.ints();
        let (result, reg) = if damaged { (address, x(0)) } else { (other, x(1)) };
        case.def(address, x(0));
        let load = case.inst(&[(Operand::def(result), reg), (Operand::read(address), x(0))]);
        case.allow_remat(load);
        case.remat(load, x(2), Some(x(0)));
        case.read(result, x(2));
    });
    assert!(matches!(cause, Cause::InputChanged(..)));
}
