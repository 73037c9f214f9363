//! Moves, and registers that are not the allocator's.

use regsplit_check::{Cause, Content, Fault};
use regsplit_machine_ir::aarch64::{self, FPR128, GPR32, SP};
use regsplit_machine_ir::{Access, InstKind, Operand};

use crate::case::{cause, fault, inst, v, x};

#[test]
fn move_carries_the_whole_value() {
    let cause = cause(|case, damaged| {
        let (vector, slot) = (case.builder.new_value(FPR128), case.slot(16));
        case.def(vector, v(0));
        case.move_bytes(v(0), slot, if damaged { 8 } else { 16 });
        case.move_bytes(slot, v(1), 16);
        case.read(vector, v(1));
    });
    assert_eq!(cause, Cause::Truncated(inst(1), 8));
}

#[test]
fn move_fits_its_slot_and_its_register() {
    let too_big = fault(|case, damaged| {
        let slot = case.slot(8);
        case.move_bytes(v(0), slot, if damaged { 16 } else { 8 });
    });
    assert!(matches!(too_big, Fault::SlotTooSmall(_)));
    for bytes in [0, 3, 16] {
        let fault =
            fault(|case, damaged| case.move_bytes(x(0), x(1), if damaged { bytes } else { 4 }));
        assert_eq!(fault, Fault::BadMoveSize(bytes));
    }
}

#[test]
fn move_stays_in_its_bank() {
    let fault = fault(|case, damaged| case.mov(x(0), if damaged { v(0) } else { x(1) }));
    assert_eq!(fault, Fault::CrossBankMove);
}

#[test]
fn move_never_joins_memory_to_memory() {
    for is_fixed_place in [false, true] {
        let fault = fault(|case, damaged| {
            case.file.memory.insert(aarch64::LR);
            let from = if is_fixed_place { x(30) } else { case.slot(8) };
            let slot = case.slot(8);
            case.mov(from, if damaged { slot } else { x(0) });
        });
        assert_eq!(fault, Fault::MemoryToMemory);
    }
}

#[test]
fn live_register_may_be_borrowed_if_it_is_restored() {
    let cause = cause(|case, damaged| {
        let (word, slot) = (case.builder.new_value(GPR32), case.slot(8));
        case.def(word, x(0));
        case.mov(x(0), slot);
        case.mov(x(5), x(0));
        if !damaged {
            case.mov(slot, x(0));
        }
        case.read(word, x(0));
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(0), x(0), x(5)));
}

#[test]
fn reserved_register_is_written_only_for_an_operand_fixed_there() {
    let fault = fault(|case, damaged| {
        let [a] = case.ints();
        case.def(a, x(0));
        case.mov(x(0), x(29));
        if damaged {
            case.inst(&[]);
        }
        case.inst(&[(Operand::read(a).fixed(aarch64::FP), x(29))]);
    });
    assert_eq!(fault, Fault::ReservedWrite(aarch64::FP));
}

#[test]
fn copy_to_the_stack_pointer_is_never_dead() {
    let cause = cause(|case, damaged| {
        let [a] = case.ints();
        case.def(a, x(0));
        if !damaged {
            case.mov(x(0), SP.into());
        }
        case.deleted(InstKind::Copy, &[Operand::physical(SP, Access::Def), Operand::read(a)]);
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(0), x(0), SP.into()));
}

#[test]
fn scratch_register_holds_nothing_across_an_instruction() {
    let cause = cause(|case, damaged| {
        let [a] = case.ints();
        case.file.scratch.insert(aarch64::LR);
        case.def(a, x(0));
        case.mov(x(0), x(30));
        if damaged {
            case.inst(&[]);
        }
        case.mov(x(30), x(1));
        case.read(a, x(1));
    });
    assert_eq!(cause, Cause::LeftInScratch(aarch64::LR));
}

#[test]
fn physical_register_is_left_alone_from_the_entry_to_its_read() {
    let cause = cause(|case, damaged| {
        let [a] = case.ints();
        case.def(a, x(if damaged { 0 } else { 1 }));
        case.inst(&[(Operand::physical(aarch64::x(0), Access::Read), x(0))]);
    });
    assert!(matches!(cause, Cause::Overwritten(_, _, Content::Value(_))));
}

#[test]
fn argument_is_copied_out_of_its_register() {
    let cause = cause(|case, damaged| {
        let [a] = case.ints();
        case.mov(x(damaged.into()), x(19));
        let argument = Operand::physical(aarch64::x(0), Access::Read);
        case.deleted(InstKind::Copy, &[Operand::def(a), argument]);
        case.call(&[]);
        case.read(a, x(19));
    });
    assert_eq!(cause, Cause::NeverWritten(x(1)));
}

#[test]
fn clobber_gives_a_physical_register_new_contents() {
    let cause = cause(|case, damaged| {
        let [a] = case.ints();
        case.mov(x(0), x(19));
        case.call(&[]);
        let result = Operand::physical(aarch64::x(0), Access::Read);
        case.deleted(InstKind::Copy, &[Operand::def(a), result]);
        case.read(a, x(if damaged { 19 } else { 0 }));
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(0), x(0), x(19)));
}

#[test]
fn low_half_of_a_physical_register_lives_through_a_call() {
    let cause = cause(|case, damaged| {
        let vector = case.builder.new_value(FPR128);
        case.def(vector, v(if damaged { 8 } else { 9 }));
        case.call(&[]);
        case.inst(&[(Operand::physical(aarch64::v(8), Access::Read), v(8))]);
    });
    assert!(matches!(cause, Cause::Overwritten(..)));
}
