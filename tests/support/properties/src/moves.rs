//! Any set of moves that must happen at once is put in a correct order.
//!
//! The moves are asked for the way a client would: one instruction leaves values in fixed places,
//! and the next wants them in others, directly or as the parameters of a block.

use regsplit_greedy::{Allocator, Effort, Options};
use regsplit_machine_ir::{
    Access, Bank, Block, ClassInfo, Constraint, FunctionBuilder, Operand, PReg, RegClass, RegFile,
    RegMask, Value,
};
use regsplit_testgen::Dice;

use crate::allocation::expect_outcome;

const BANKS: [Bank; 2] = [Bank::INT, Bank::FLOAT];

/// Permutes, duplicates and drops values among registers, fixed places on the stack and slots.
pub fn parallel_moves(allocator: &mut Allocator, dice: &mut Dice) {
    let file = reg_file(dice);
    let mut builder = FunctionBuilder::new();
    let (mut values, mut sources) = (Vec::new(), Places::new(&file, dice));
    for _ in 0..dice.within(1..=24) {
        let class = RegClass::new(dice.below(file.classes.len()) as u8);
        if let Some(constraint) = sources.take(dice, file.class(class)) {
            values.push((builder.new_value(class), class, constraint));
        }
    }
    builder
        .push_inst(values.iter().map(|&(value, _, place)| Operand::new(value, Access::Def, place)));

    let mut wanted: Vec<_> = values.iter().map(|&(value, class, _)| (value, class)).collect();
    for index in 0..wanted.len() {
        if dice.chance(15) {
            wanted[index] = wanted[dice.below(wanted.len())];
        }
    }
    dice.shuffle(&mut wanted);
    let has_edge = dice.chance(60);
    if has_edge {
        builder.push_inst([]);
        builder.add_edge(Block::from_u32(1), wanted.iter().map(|pair| pair.0));
        builder.end_block();
        wanted.iter_mut().for_each(|(value, class)| *value = builder.new_value(*class));
        builder.add_params(wanted.iter().map(|pair| pair.0));
    }
    let mut targets = Places::new(&file, dice);
    let reads = wanted.iter().filter_map(|&(value, class)| {
        Some(Operand::new(value, Access::Read, targets.take(dice, file.class(class))?))
    });
    builder.push_inst(reads.collect::<Vec<_>>());
    if has_edge {
        builder.add_edge(Block::from_u32(1), permuted(dice, &wanted));
    }
    builder.end_block();

    let function = builder.finish(file.into()).expect("the function is valid");
    let mut options = Options::default();
    options.effort = dice.one_of([Effort::Full, Effort::Low]);
    expect_outcome(allocator, &function, &options, None);
}

/// Shuffles the values of each class among themselves.
fn permuted(dice: &mut Dice, values: &[(Value, RegClass)]) -> Vec<Value> {
    let mut rest = values.to_vec();
    dice.shuffle(&mut rest);
    let mut take = |class| rest.iter().position(|pair| pair.1 == class).map(|n| rest.remove(n).0);
    values.iter().filter_map(|&(_, class)| take(class)).collect()
}

/// Each bank has a few allocatable registers, two fixed stack places, and perhaps a scratch one.
fn reg_file(dice: &mut Dice) -> RegFile {
    let mut file = RegFile::default();
    for &bank in &BANKS[..dice.within(1..=2)] {
        let regs = RegMask::range(0, dice.within(1..=7) as u8);
        (file.allocatable[bank], file.memory[bank]) = (regs, RegMask::range(8, 9));
        if dice.chance(25) {
            file.scratch[bank] = RegMask::single(10);
        }
        for (bytes, lanes) in [(16, 1), (4, 1), (8, 2)].into_iter().take(dice.within(1..=3)) {
            let name = format!("c{}", file.classes.len());
            file.add_class(
                ClassInfo::new(name, bank, bytes, regs.tuple_starts(lanes)).with_lanes(lanes),
            );
        }
    }
    file
}

/// The places that one instruction has not used yet.
struct Places<'a> {
    file: &'a RegFile,
    free: Vec<PReg>,
    stack_percent: usize,
}

impl<'a> Places<'a> {
    fn new(file: &'a RegFile, dice: &mut Dice) -> Self {
        let regs = if dice.chance(30) { file.allocatable | file.memory } else { file.allocatable };
        let mut free: Vec<_> = regs.iter().collect();
        dice.shuffle(&mut free);
        Self { file, free, stack_percent: dice.one_of([0, 20, 80]) }
    }

    fn take(&mut self, dice: &mut Dice, info: &ClassInfo) -> Option<Constraint> {
        let units = |first: PReg| (0..info.lanes).map(move |lane| first.lane(lane));
        let fits = |&first: &PReg| {
            let is_usable = |reg| {
                self.free.contains(&reg) && (info.lanes == 1 || self.file.allocatable.contains(reg))
            };
            first.bank() == info.bank && units(first).all(is_usable)
        };
        match self.free.iter().copied().find(fits) {
            Some(first) if info.lanes > 1 || !dice.chance(self.stack_percent) => {
                self.free.retain(|&reg| units(first).all(|unit| unit != reg));
                Some(Constraint::Fixed(first))
            }
            _ => (info.lanes == 1).then_some(Constraint::Stack),
        }
    }
}
