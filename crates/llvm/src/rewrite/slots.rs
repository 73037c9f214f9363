//! Orders the spill slots so that LLVM can join their accesses into `ldp` and `stp`, which need
//! neighbours in memory.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Allocation, Function, SpillSlot};

use super::code::{Code, DebugLocation, Kind, Line};
use crate::lower::Lowering;

/// How many lines apart two accesses may be. Too low, and the saves around a call stay single; too
/// high, and pairs that LLVM will not join displace those that it would.
const REACH: usize = 6;

#[derive(Default)]
pub(super) struct SlotOrder {
    /// The slots that are stored or loaded close together, with one size and bank, and how often.
    pairs: Vec<([SpillSlot; 2], f32)>,
    /// By slot.
    links: Vec<Link>,
}

/// A slot's place in a chain of neighbours.
#[derive(Clone, Copy)]
struct Link {
    /// The second is `None` at an end of the chain.
    neighbours: [Option<SpillSlot>; 2],
    /// If it is at one end, the slot at the other.
    other_end: SpillSlot,
    renamed: SpillSlot,
}

impl SlotOrder {
    /// Numbers the slots of `code` by their order in the frame.
    pub(super) fn apply(&mut self, code: &mut Code, lowering: &Lowering, allocation: &Allocation) {
        if allocation.slots.is_empty() {
            return;
        }
        let alone = |slot| Link { neighbours: [None; 2], other_end: slot, renamed: slot };
        self.links.clear();
        self.links.extend(allocation.slots.keys().map(alone));
        // Two slots are neighbours in any order.
        if lowering.has_peepholes && allocation.slots.len() > 2 {
            self.find_pairs(code, lowering.function());
            self.join_pairs();
        }
        for start in allocation.slots.keys() {
            let Link { neighbours, other_end, .. } = self.links[start.index()];
            let is_first = neighbours[1].is_none() && start <= other_end;
            let (mut previous, mut current) = (start, is_first.then_some(start));
            while let Some(slot) = current {
                let link = &mut self.links[slot.index()];
                link.renamed = code.slots.push(allocation.slots[slot].bytes);
                current = link.neighbours.into_iter().flatten().find(|&other| other != previous);
                previous = slot;
            }
        }
        for line in &mut code.lines {
            if let Kind::Spill(slot) | Kind::Reload(slot) = &mut line.kind {
                *slot = self.links[slot.index()].renamed;
            }
        }
        for operand in &mut code.debug_operands {
            if let DebugLocation::Slot(slot) = &mut operand.location {
                *slot = self.links[slot.index()].renamed;
            }
        }
    }

    /// Lists each pair once, the most frequent first.
    fn find_pairs(&mut self, code: &Code, function: &Function) {
        let access = |line: &Line| {
            let (Kind::Spill(slot) | Kind::Reload(slot)) = line.kind else { return None };
            let operand = code.operands[line.operands.start()];
            Some((slot, (operand.writes, operand.span.bytes, operand.span.first.bank())))
        };
        self.pairs.clear();
        for (block, placed) in function.blocks().zip(&code.blocks) {
            let mut lines = code.lines[placed.lines].iter();
            while let Some((a, form)) = lines.find_map(access) {
                let later = lines.clone().filter(|line| !line.is_debug());
                let near = later.take(REACH).take_while(|line| line.call.is_none());
                for (b, _) in near.filter_map(access).filter(|it| it.0 != a && it.1 == form) {
                    self.pairs
                        .push(([a.min(b), a.max(b)], function.frequency(block).unwrap_or(1.0)));
                }
            }
        }
        self.pairs.sort_by_key(|&(pair, _)| pair);
        self.pairs.dedup_by(|(pair, frequency), (kept, total)| {
            *total += if pair == kept { *frequency } else { 0.0 };
            pair == kept
        });
        self.pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
    }

    /// Grows chains by each pair in turn that joins the ends of two.
    fn join_pairs(&mut self) {
        let links = &mut self.links;
        for &([a, b], _) in &self.pairs {
            let (first, last) = (links[a.index()].other_end, links[b.index()].other_end);
            if first != b && [a, b].iter().all(|it| links[it.index()].neighbours[1].is_none()) {
                (links[first.index()].other_end, links[last.index()].other_end) = (last, first);
                for (slot, other) in [(a, b), (b, a)] {
                    let neighbours = &mut links[slot.index()].neighbours;
                    neighbours[usize::from(neighbours[0].is_some())] = Some(other);
                }
            }
        }
    }
}
