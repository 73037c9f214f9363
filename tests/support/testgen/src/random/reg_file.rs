//! Register files: AArch64's with some registers withheld, or an invented one.

use regsplit_machine_ir::aarch64::{self, Abi};
use regsplit_machine_ir::{Bank, ClassInfo, RegFile, RegMask};

use super::Style;
use crate::Dice;

pub(super) fn draw(dice: &mut Dice, style: &Style) -> RegFile {
    if dice.chance(25) {
        let mut file = aarch64::reg_file(dice.one_of([Abi::Aapcs64, Abi::Apple]));
        file.limit_regs(dice.one_of([2, 3, 4, 6, 8, 12, 20, 32]));
        return file;
    }
    let mut file = RegFile::default();
    for &bank in &Bank::ALL[..dice.one_of([1, 1, 1, 2, 2, 3])] {
        let regs = add_registers(dice, &mut file, bank);
        add_classes(dice, style, &mut file, bank, regs);
    }
    file
}

/// Gives each register of a run its role, and returns the run.
fn add_registers(dice: &mut Dice, file: &mut RegFile, bank: Bank) -> RegMask {
    let allocatable = dice.one_of([2, 2, 3, 3, 4, 4, 5, 6, 8, 12]);
    let count = allocatable + dice.one_of([0, 0, 1, 3]);
    let first = dice.one_of([0, 0, 0, 64 - count]);
    let all = RegMask::range(first, first + count - 1);
    file.allocatable[bank] = all;
    for _ in allocatable..count {
        let Some(number) = dice.pick_reg(file.allocatable[bank]) else { break };
        file.allocatable[bank] -= RegMask::single(number);
        match dice.below(3) {
            0 => file.scratch[bank] |= RegMask::single(number),
            1 => file.memory[bank] |= RegMask::single(number),
            _ => {}
        }
    }
    if first == 0 && count >= 8 && dice.chance(50) {
        file.wraps_after[bank] = RegMask::single(count - 1);
    }
    let saved = dice.one_of([0, 30, 60]);
    file.callee_saved[bank] = dice.subset(file.allocatable[bank], saved);
    all
}

fn add_classes(dice: &mut Dice, style: &Style, file: &mut RegFile, bank: Bank, regs: RegMask) {
    for shape in 0..dice.within(1..=3) {
        // As in SVE, scalable vectors overlap fixed ones, and predicates have a bank of their own.
        let (bytes, scalable) = match (dice.one_of([8, 4, 16, 1]), bank) {
            (1, Bank::FLOAT) => (256, true),
            (1 | 4, Bank::VECTOR) => (32, true),
            (bytes, _) => (bytes, false),
        };
        let lanes = if shape > 0 && style.has_tuples { dice.one_of([2, 2, 3, 4, 8]) } else { 1 };
        let wraps = !file.wraps_after[bank].is_empty();
        let mut starts = if wraps { regs } else { regs.tuple_starts(lanes) };
        if lanes == 2 && dice.chance(50) {
            starts &= RegMask(0x5555_5555_5555_5555);
        }
        for variant in 0..dice.within(1..=3) {
            let starts = if variant == 0 { starts } else { dice.subset(starts, 50) };
            let name = format!("c{}", file.classes.len());
            let info = ClassInfo::new(name, bank, bytes, starts).with_lanes(lanes);
            file.add_class(info.with_scalable(scalable));
        }
    }
}
