//! Constraints, operands that share a place, and clobbers.

use regsplit_check::{Cause, Content, Fault, check};
use regsplit_machine_ir::aarch64::{self, FPR64, FPR128, FPR128_LO, QQ, XPAIR};
use regsplit_machine_ir::{Access, Constraint, InstKind, Lanes, Location, Operand};

use crate::case::{Case, cause, fault, inst, v, x};

#[test]
fn error_names_the_instruction_the_operand_and_what_the_place_held() {
    let mut case = Case::new();
    let [a, b] = case.ints();
    case.def(a, x(0));
    case.def(b, x(0));
    case.inst(&[(Operand::read(b), x(0)), (Operand::read(a), x(0))]);
    let (function, allocation) = case.finish();
    assert_eq!(
        check(&function, &allocation).unwrap_err().to_string(),
        "inst2, operand 1: x0 does not hold %0: it holds %1, which inst1 wrote to x0"
    );
}

#[test]
fn each_constraint_refuses_a_location_outside_it() {
    let slot = Case::new().slot(16);
    for (class, constraint, good, bad) in [
        (FPR128, Constraint::Reg, v(31), x(0)),
        (FPR128, Constraint::Reg, v(0), slot),
        (aarch64::GPR64, Constraint::Reg, x(28), x(29)),
        (FPR128_LO, Constraint::Reg, v(15), v(16)),
        (FPR128, Constraint::Class(FPR128_LO), v(15), v(16)),
        (FPR128, Constraint::Fixed(aarch64::v(3)), v(3), v(4)),
        (FPR128_LO, Constraint::Any, slot, v(16)),
        (FPR128, Constraint::Stack, slot, v(0)),
        (XPAIR, Constraint::Reg, x(2), x(3)),
        (XPAIR, Constraint::Reg, x(26), x(28)),
        (QQ, Constraint::Reg, v(31), x(0)),
    ] {
        let fault = fault(|case, damaged| {
            case.slot(16);
            let operand = Operand::new(case.builder.new_value(class), Access::Def, constraint);
            case.inst(&[(operand, if damaged { bad } else { good })]);
        });
        assert_eq!(fault, Fault::Constraint(bad));
    }
}

#[test]
fn operand_needs_a_location_that_exists() {
    let fault = fault(|case, damaged| {
        let [a] = case.ints();
        case.def(a, if damaged { Location::NONE } else { x(0) });
    });
    assert_eq!(fault, Fault::NoSuchLocation(Location::NONE));
}

#[test]
fn tied_result_takes_the_register_of_its_input() {
    let fault = fault(|case, damaged| {
        let [a, b] = case.ints();
        case.def(a, x(0));
        let tied = Operand::def(b).with_constraint(Constraint::Tied(1));
        case.inst(&[(tied, x(damaged.into())), (Operand::read(a), x(0))]);
    });
    assert_eq!(fault, Fault::Constraint(x(1)));
}

#[test]
fn tied_result_stays_in_its_own_class() {
    let fault = fault(|case, damaged| {
        let [a, b] = [FPR128, FPR128_LO].map(|class| case.builder.new_value(class));
        let reg = v(if damaged { 16 } else { 15 });
        case.def(a, reg);
        case.inst(&[
            (Operand::def(b).with_constraint(Constraint::Tied(1)), reg),
            (Operand::read(a), reg),
        ]);
    });
    assert_eq!(fault, Fault::Constraint(v(16)));
}

#[test]
fn operands_share_a_register_only_across_halves() {
    use Access::{Def, EarlyDef, LateRead, Modify, Read, Undef};
    for (first, second, may_share) in [
        (Read, Def, true),
        (Undef, Def, true),
        (Read, EarlyDef, false),
        (LateRead, Def, false),
        (LateRead, EarlyDef, false),
        (Def, Def, false),
        (Modify, Def, false),
        (EarlyDef, Def, false),
        (Undef, EarlyDef, false),
        (Read, Undef, false),
    ] {
        for is_swapped in [false, true] {
            let mut case = Case::new();
            let [a, b] = case.ints();
            case.def(a, x(0));
            let mut operands = [(a, first), (b, second)]
                .map(|(value, access)| (Operand::new(value, access, Constraint::Reg), x(0)));
            operands.rotate_left(is_swapped.into());
            case.inst(&operands);
            let (function, allocation) = case.finish();
            match check(&function, &allocation).map_err(|error| error.fault) {
                Ok(()) if may_share => {}
                Err(Fault::Overlap(..)) if !may_share => {}
                verdict => panic!("{first:?} and {second:?}: {verdict:?}"),
            }
        }
    }
}

#[test]
fn tuple_results_must_not_overlap_in_any_lane() {
    let fault = fault(|case, damaged| {
        let [a, b] = [QQ, QQ].map(|class| Operand::def(case.builder.new_value(class)));
        case.inst(&[(a, v(0)), (b, v(if damaged { 1 } else { 2 }))]);
    });
    assert_eq!(fault, Fault::Overlap(v(1), 0));
}

#[test]
fn two_writes_of_one_value_go_to_one_place() {
    let fault = fault(|case, damaged| {
        let pair = case.builder.new_value(QQ);
        let lane = |first| Operand::def(pair).with_lanes(Lanes { first, count: 1 });
        case.inst(&[(lane(0), v(0)), (lane(1), v(if damaged { 4 } else { 0 }))]);
        case.read(pair, v(0));
    });
    assert_eq!(fault, Fault::SplitWrite(0));
}

#[test]
fn modification_leaves_other_copies_stale() {
    let cause = cause(|case, damaged| {
        let [a] = case.ints();
        case.def(a, x(0));
        case.mov(x(0), x(1));
        case.inst(&[(Operand::modify(a), x(0))]);
        case.read(a, x(damaged.into()));
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(1), x(0), x(1)));
}

#[test]
fn modifying_one_lane_keeps_the_others_only_if_they_were_moved_along() {
    let cause = cause(|case, damaged| {
        let pair = case.builder.new_value(QQ);
        case.def(pair, v(0));
        case.move_bytes(v(1), v(5), 16);
        if !damaged {
            case.move_bytes(v(0), v(4), 16);
        }
        case.inst(&[(Operand::modify(pair).with_lanes(Lanes { first: 1, count: 1 }), v(4))]);
        case.read(pair, v(4));
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(0), v(0), v(4)));
}

#[test]
fn lanes_that_a_definition_leaves_out_need_no_move() {
    let cause = cause(|case, damaged| {
        let pair = case.builder.new_value(QQ);
        case.inst(&[(Operand::def(pair).with_lanes(Lanes { first: 1, count: 1 }), v(0))]);
        case.move_bytes(v(1), v(if damaged { 4 } else { 5 }), 16);
        case.read(pair, v(4));
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(0), v(1), v(5)));
}

#[test]
fn lane_after_v31_is_in_v0() {
    let cause = cause(|case, damaged| {
        let pair = case.builder.new_value(QQ);
        case.def(pair, v(31));
        case.move_bytes(v(31), v(4), 16);
        case.move_bytes(v(damaged.into()), v(5), 16);
        case.read(pair, v(4));
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(0), v(0), v(1)));
}

#[test]
fn register_of_an_undefined_lane_may_serve_another_value() {
    let cause = cause(|case, damaged| {
        let [pair, other] = [QQ, FPR128].map(|class| case.builder.new_value(class));
        let defined = Lanes { first: 0, count: 1 + u8::from(damaged) };
        case.inst(&[(Operand::def(pair).with_lanes(defined), v(0))]);
        case.def(other, v(1));
        case.read(pair, v(0));
    });
    assert!(matches!(cause, Cause::Overwritten(..)), "{cause}");
}

#[test]
fn deleted_copy_of_a_lane_is_followed_to_that_lane() {
    let cause = cause(|case, damaged| {
        let [pair, part] = [QQ, FPR128].map(|class| case.builder.new_value(class));
        case.def(pair, v(0));
        let second = Operand::read(pair).with_lanes(Lanes { first: 1, count: 1 });
        case.deleted(InstKind::LaneCopy, &[Operand::def(part), second]);
        case.read(part, v(1 - u8::from(damaged)));
    });
    assert!(matches!(cause, Cause::DefinedElsewhere(..) | Cause::Overwritten(..)), "{cause}");
}

#[test]
fn tuple_is_lost_when_one_lane_is_overwritten() {
    let cause = cause(|case, damaged| {
        let [a, b] = [QQ, QQ].map(|class| case.builder.new_value(class));
        case.def(a, v(1));
        case.def(b, v(if damaged { 0 } else { 3 }));
        case.read(a, v(1));
    });
    assert!(matches!(cause, Cause::Overwritten(_, _, Content::Lane(_, 1))));
}

#[test]
fn call_destroys_caller_saved_registers_and_upper_halves() {
    for (class, bad) in [(FPR64, 7), (FPR128, 8)] {
        let cause = cause(|case, damaged| {
            let value = case.builder.new_value(if damaged { class } else { FPR64 });
            let reg = v(if damaged { bad } else { 8 });
            case.def(value, reg);
            case.call(&[]);
            case.read(value, reg);
        });
        assert_eq!(cause, Cause::Clobbered(inst(1), aarch64::v(bad)));
    }
}

#[test]
fn clobber_is_found_behind_later_ones_that_spare_the_register() {
    let cause = cause(|case, damaged| {
        let [a] = case.ints();
        case.call(&[]);
        case.def(a, x(0));
        if damaged {
            case.call(&[]);
        }
        case.builder.push_clobbering_inst([], Default::default());
        case.read(a, x(0));
        case.call(&[]);
    });
    assert_eq!(cause, Cause::Clobbered(inst(2), aarch64::x(0)));
}

#[test]
fn late_operands_avoid_clobbers_unless_they_are_fixed_results() {
    for access in [Access::LateRead, Access::Def, Access::EarlyDef, Access::Modify] {
        let fault = fault(|case, damaged| {
            let [a, result] = case.ints();
            let reg = x(if damaged { 1 } else { 19 });
            case.def(a, reg);
            let fixed = Operand::def(result).fixed(aarch64::x(0));
            case.call(&[(Operand::new(a, access, Constraint::Reg), reg), (fixed, x(0))]);
            case.read(result, x(0));
        });
        assert_eq!(fault, Fault::InClobbered(aarch64::x(1)));
    }
}
