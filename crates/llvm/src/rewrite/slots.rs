//! Orders the spill slots so that LLVM can join their accesses into `ldp` and `stp`, which need
//! neighbours in memory.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, SecondaryMap};
use regsplit_machine_ir::{Allocation, Function, SpillSlot};

use super::code::{Code, DebugLocation, Kind};
use crate::lower::Lowering;

/// How many lines apart two accesses may be. Too low, and the saves around a call stay single; too
/// high, and pairs that LLVM will not join displace those that it would.
const REACH: usize = 6;

/// Numbers the slots of `code` by their order in the frame.
pub(super) fn order(code: &mut Code, lowering: &Lowering, allocation: &Allocation) {
    if allocation.slots.is_empty() {
        return;
    }
    let mut renamed = SecondaryMap::with_default(SpillSlot::new(0));
    let pairs = lowering.has_peepholes.then(|| pairs_by_frequency(code, lowering.function()));
    for slot in frame_order(pairs.unwrap_or_default(), allocation.slots.len()) {
        renamed[slot] = code.slots.push(allocation.slots[slot].bytes);
    }
    for line in &mut code.lines {
        if let Kind::Spill(slot) | Kind::Reload(slot) = &mut line.kind {
            *slot = renamed[*slot];
        }
    }
    for operand in &mut code.debug_operands {
        if let DebugLocation::Slot(slot) = &mut operand.location {
            *slot = renamed[*slot];
        }
    }
}

fn frame_order(pairs: Vec<[usize; 2]>, count: usize) -> Vec<SpillSlot> {
    // Chains grow by the most frequent pairs first. Each end of one knows the other end.
    let mut neighbours = vec![Vec::new(); count];
    let mut other_end: Vec<_> = (0..count).collect();
    for [a, b] in pairs {
        if neighbours[a].len() < 2 && neighbours[b].len() < 2 && other_end[a] != b {
            let (first, last) = (other_end[a], other_end[b]);
            (other_end[first], other_end[last]) = (last, first);
            neighbours[a].push(b);
            neighbours[b].push(a);
        }
    }
    let mut order = Vec::with_capacity(count);
    for start in (0..count).filter(|&slot| neighbours[slot].len() < 2 && slot <= other_end[slot]) {
        let (mut previous, mut current) = (start, Some(start));
        while let Some(slot) = current {
            order.push(SpillSlot::new(slot));
            current = neighbours[slot].iter().copied().find(|&other| other != previous);
            previous = slot;
        }
    }
    order
}

/// The slots that are stored or loaded close together, with one size and bank.
fn pairs_by_frequency(code: &Code, function: &Function) -> Vec<[usize; 2]> {
    let access = |line: usize| {
        let (Kind::Spill(slot) | Kind::Reload(slot)) = code.lines[line].kind else { return None };
        let operand = code.operands[code.lines[line].operands.start];
        Some((slot.index(), (operand.writes, operand.span.bytes, operand.span.first.bank())))
    };
    let mut frequencies = BTreeMap::<_, f32>::new();
    for (block, lines) in function.blocks().zip(code.blocks.iter().map(|block| &block.lines)) {
        for (line, (a, form)) in lines.clone().filter_map(|line| Some((line, access(line)?))) {
            let later = (line + 1..lines.end).filter(|&line| !code.lines[line].is_debug());
            let near = later.take(REACH).take_while(|&line| code.lines[line].call.is_none());
            for (b, _) in near.filter_map(access).filter(|other| other.0 != a && other.1 == form) {
                *frequencies.entry([a.min(b), a.max(b)]).or_default() +=
                    function.frequency(block).unwrap_or(1.0);
            }
        }
    }
    let mut pairs = Vec::from_iter(frequencies);
    pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
    pairs.into_iter().map(|(pair, _)| pair).collect()
}
