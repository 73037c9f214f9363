//! Block placement: puts the blocks in order, and joins them with as few branches as that allows.
//!
//! The order is the body's, with cold blocks last. A block that does nothing but jump, as a split
//! edge does when the allocator put no move on it, is left out, and branches go straight through.

use bitvec::bitvec;
use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::Opcode;
use regsplit_machine_ir::{Block, Function};

use crate::item::{AsmInst, Item};
use crate::lower::{Lowered, Terminator};

/// With `has_landing_pads`, each target of a jump table or a `br` starts with one.
pub(crate) fn lay_out(function: &Function, lowered: &Lowered, has_landing_pads: bool) -> Vec<Item> {
    let destinations = destinations(function, lowered);
    let destination = |block: &Block| destinations[block.index()];
    let entry = destination(&Block::ENTRY);
    let mut order = Vec::from_iter(function.blocks().filter(|block| destination(block) == *block));
    order.sort_by_key(|&block| (block != entry, function.is_cold(block)));

    let mut needs_pad = bitvec![0; function.block_count()];
    for (block, lowered) in lowered.blocks.iter().filter(|_| has_landing_pads) {
        if matches!(lowered.terminator, Terminator::Table | Terminator::Indirect) {
            let cases = function.cfg().succs(block).iter().map(destination);
            cases.for_each(|case| needs_pad.set(case.index(), true));
        }
    }

    let mut items = Vec::with_capacity(lowered.items.len() + 2 * order.len());
    items.extend_from_slice(&lowered.items[..lowered.blocks[Block::ENTRY].items.start]);
    for (position, &block) in order.iter().enumerate() {
        items.push(Item::Label(block.into()));
        if needs_pad[block.index()] {
            items.push(Item::Inst(AsmInst::new(Opcode::BTI_J, &[], &[])));
        }
        items.extend_from_slice(&lowered.items[lowered.blocks[block].items.clone()]);
        let (succs, next) = (function.cfg().succs(block), order.get(position + 1).copied());
        let last = match lowered.blocks[block].terminator {
            Terminator::None => continue,
            Terminator::Table => {
                items.push(Item::Table(succs.iter().map(|to| destination(to).into()).collect()));
                continue;
            }
            Terminator::Indirect => {
                items.push(Item::Successors(succs.iter().map(|&to| to.into()).collect()));
                continue;
            }
            Terminator::Jump => destination(&succs[0]),
            Terminator::Patchable => destination(&succs[1]),
            Terminator::Branch(branch) => match [&succs[0], &succs[1]].map(destination) {
                [taken, other] if taken == other => other,
                [taken, other] if Some(taken) == next => {
                    items.push(Item::Inst(branch.inverted().to(other)));
                    taken
                }
                [taken, other] => {
                    items.push(Item::Inst(branch.to(taken)));
                    other
                }
            },
        };
        if Some(last) != next {
            items.push(Item::Inst(AsmInst::jump(last)));
        }
    }
    items.extend_from_slice(&lowered.items[lowered.side_exits.clone()]);
    items
}

/// For each block, the first from there on that does something. Of an endless circle of jumps, one
/// block stays, and so does each target of a `br`, which has an address.
fn destinations(function: &Function, lowered: &Lowered) -> Vec<Block> {
    let mut destinations = Vec::from_iter(function.blocks());
    let (mut seen, mut path) = (bitvec![0; function.block_count()], Vec::new());
    for (block, _) in
        lowered.blocks.iter().filter(|it| matches!(it.1.terminator, Terminator::Indirect))
    {
        function.cfg().succs(block).iter().for_each(|target| seen.set(target.index(), true));
    }
    for mut block in function.blocks() {
        while !seen.replace(block.index(), true)
            && lowered.blocks[block].items.is_empty()
            && matches!(lowered.blocks[block].terminator, Terminator::Jump)
        {
            path.push(block);
            block = function.cfg().succs(block)[0];
        }
        let end = destinations[block.index()];
        path.drain(..).for_each(|passed: Block| destinations[passed.index()] = end);
    }
    destinations
}
