//! Malformed lists, slots and debug ranges.

use regsplit_check::{Cause, Fault, check};
use regsplit_machine_ir::{
    Allocation, Bank, ClassInfo, DebugRange, DebugValue, InstRange, RegMask, SlotInfo, Value,
};

use crate::case::{Case, cause, fault, inst, x};

#[test]
fn malformed_lists_are_refused() {
    let mut case = Case::new();
    let [a, b] = case.ints();
    case.def(a, x(0));
    case.mov(x(0), x(1));
    case.copy(b, a);
    case.mov(x(1), x(2));
    let (function, sound) = case.finish();
    assert_eq!(check(&function, &sound), Ok(()));
    let fault_after = |damage: fn(&mut Allocation)| {
        let mut allocation = sound.clone();
        damage(&mut allocation);
        check(&function, &allocation).unwrap_err().fault
    };
    assert_eq!(fault_after(|a| a.locations.truncate(1)), Fault::LocationCount);
    assert_eq!(fault_after(|a| a.edits.reverse()), Fault::BadList("edits"));
    assert_eq!(fault_after(|a| a.edits[1].before = inst(3)), Fault::BadList("edits"));
    assert_eq!(fault_after(|a| a.deleted.push(inst(1))), Fault::BadList("deleted instructions"));
    assert_eq!(fault_after(|a| a.deleted.push(inst(9))), Fault::BadList("deleted instructions"));
}

#[test]
fn slots_are_aligned_and_apart() {
    let fault_of = |offset, bytes| {
        fault(|case, damaged| {
            case.slot(16);
            let (offset, bytes) = if damaged { (offset, bytes) } else { (16, 8) };
            case.allocation.slots.push(SlotInfo { offset, bytes });
        })
    };
    assert!(matches!(fault_of(8, 8), Fault::OverlappingSlots(_)));
    assert!(matches!(fault_of(0, 32), Fault::OverlappingSlots(_)));
    assert_eq!(fault_of(20, 8), Fault::MisalignedSlot);
    assert_eq!(fault_of(24, 12), Fault::MisalignedSlot);
    assert_eq!(fault_of(16, 0), Fault::MisalignedSlot);
}

#[test]
fn slot_is_not_reused_in_a_function_that_returns_twice() {
    let fault = fault(|case, damaged| {
        let slot = case.slot(8);
        for value in case.ints::<2>() {
            case.def(value, x(0));
            case.mov(x(0), slot);
            case.call(&[]);
            case.mov(slot, x(0));
            case.read(value, x(0));
        }
        if damaged {
            case.builder.set_returns_twice();
        }
    });
    assert!(matches!(fault, Fault::SharedSlot(..)));
}

fn request(case: &mut Case, value: Value, start: u32, end: u32) {
    let insts = InstRange::new(inst(start), inst(end));
    case.builder.add_debug_value(DebugValue { value, insts, label: 7 });
}

fn answer(case: &mut Case, reg: u8, start: u32, end: u32) {
    let insts = InstRange::new(inst(start), inst(end));
    case.allocation.debug_ranges.push(DebugRange { label: 7, insts, location: x(reg) });
}

#[test]
fn debug_range_is_true_at_every_instruction_and_not_just_its_ends() {
    let cause = cause(|case, damaged| {
        let [a, b] = case.ints();
        case.def(a, x(0));
        case.mov(x(0), x(1));
        case.def(b, x(0));
        case.mov(x(1), x(0));
        case.inst(&[]);
        request(case, a, 0, 4);
        answer(case, 0, 1, if damaged { 4 } else { 2 });
        answer(case, 0, 3, 4);
    });
    assert!(matches!(cause, Cause::Overwritten(..)));
}

#[test]
fn debug_range_answers_one_of_the_requests_with_its_label() {
    let build = |case: &mut Case, reg, end| {
        let [a, b] = case.ints();
        case.def(a, x(0));
        case.def(b, x(1));
        case.branch(&[(1, &[])]);
        case.inst(&[]);
        request(case, a, 0, 4);
        request(case, b, 2, 4);
        answer(case, 0, 3, 4);
        answer(case, reg, 3, end);
    };
    let too_long = fault(|case, damaged| build(case, 1, 4 + u32::from(damaged)));
    assert_eq!(too_long, Fault::UnrequestedRange);
    let neither = cause(|case, damaged| build(case, 1 + u8::from(damaged), 4));
    assert!(matches!(neither, Cause::DefinedElsewhere(..)));
}

#[test]
fn scalable_slot_holds_no_fixed_value() {
    let found = fault(|case, damaged| {
        let class = ClassInfo::new("zpr", Bank::FLOAT, 256, RegMask::ALL);
        case.file.add_class(class.with_scalable(damaged));
        let ([a], slot) = (case.ints(), case.slot(256));
        case.def(a, x(0));
        case.mov(x(0), slot);
    });
    assert!(matches!(found, Fault::ScalableSlot(_)), "{found}");
}
