//! Estimates how many registers an innermost loop leaves free.

use hashbrown::HashMap;
use regsplit_machine_ir::editable::{Body, InstId};
use regsplit_machine_ir::{Bank, Value};

use super::version::MAX_LOOP_INSTS;
use crate::flow::LoopView;

/// The index of the bank that `load` fills.
pub(super) fn bank_of(body: &Body, load: InstId) -> Option<usize> {
    let result = body[load].written_values().next()?;
    Some(body.reg_file.class(body.class(result)).bank.index())
}

/// By bank, the registers that are left at the loop's fullest point. Its blocks count as one
/// straight line, and values that only pass through as spilled outside it.
pub(super) fn spare_registers(body: &Body, cycle: LoopView) -> [usize; Bank::COUNT] {
    let mut lives = HashMap::<Value, (usize, usize)>::with_capacity(MAX_LOOP_INSTS);
    let mut position = 0;
    for block in cycle.own_blocks() {
        lives.extend(body[block].params.iter().map(|&param| (param, (position, position))));
        for data in body.insts(block).map(|inst| &body[inst]) {
            position += 1;
            for value in data.read_values() {
                // What is read before it is defined comes from outside, and stays throughout.
                let (_, end) = lives.entry(value).or_insert((0, usize::MAX));
                *end = position.max(*end);
            }
            data.written_values()
                .for_each(|it| _ = lives.entry(it).or_insert((position, position + 1)));
        }
    }
    // At each point, how many more registers are taken than at the one before.
    let mut steps = vec![[0_isize; Bank::COUNT]; position + 2];
    for (value, (start, end)) in lives {
        let info = body.reg_file.class(body.class(value));
        steps[start][info.bank.index()] += isize::from(info.lanes);
        steps[end.min(position + 1)][info.bank.index()] -= isize::from(info.lanes);
    }
    Bank::ALL.map(|bank| {
        let (mut taken, mut peak) = (0, 0);
        for step in &steps {
            taken += step[bank.index()];
            peak = peak.max(taken);
        }
        body.reg_file.allocatable[bank].len().saturating_sub(peak.unsigned_abs())
    })
}
