//! Puts the blocks in their final order, and joins them with as few branches as that allows.
//!
//! The order is the body's, with cold blocks last. A block that does nothing but jump, as a split
//! edge does when the allocator put no move on it, is left out, and branches go straight through.

use cranelift_entity::{EntityRef, SecondaryMap};
use regsplit_machine_ir::{Block, Function};

use crate::item::{Item, Line};
use crate::lower::{Exit, Lowered};

pub(crate) fn arrange(function: &Function, lowered: &Lowered) -> Vec<Item> {
    let destinations = destinations(function, lowered);
    let destination = |block: &Block| destinations[block.index()];
    let entry = destination(&Block::ENTRY);
    let mut order = Vec::from_iter(function.blocks().filter(|block| destination(block) == *block));
    order.sort_by_key(|&block| (block != entry, function.is_cold(block)));

    let mut items = Vec::with_capacity(lowered.items.len() + 2 * order.len());
    items.extend_from_slice(&lowered.items[..lowered.blocks[Block::ENTRY].items.start]);
    for (position, &block) in order.iter().enumerate() {
        items.push(Item::Label(block.into()));
        items.extend_from_slice(&lowered.items[lowered.blocks[block].items.clone()]);
        let (succs, next) = (function.cfg().succs(block), order.get(position + 1).copied());
        let last = match lowered.blocks[block].exit {
            Exit::None => continue,
            Exit::Table => {
                items.push(Item::Table(succs.iter().map(|to| destination(to).into()).collect()));
                continue;
            }
            Exit::Jump => destination(&succs[0]),
            Exit::Branch(branch) => match [&succs[0], &succs[1]].map(destination) {
                [taken, other] if taken == other => other,
                [taken, other] if Some(taken) == next => {
                    items.push(Item::Line(branch.inverted().to(other)));
                    taken
                }
                [taken, other] => {
                    items.push(Item::Line(branch.to(taken)));
                    other
                }
            },
        };
        if Some(last) != next {
            items.push(Item::Line(Line::jump(last)));
        }
    }
    items
}

/// For each block, the first from there on that does something. Of an endless circle of jumps, one
/// block stays.
fn destinations(function: &Function, lowered: &Lowered) -> Vec<Block> {
    let mut destinations = Vec::from_iter(function.blocks());
    let (mut seen, mut path) = (SecondaryMap::<Block, bool>::new(), Vec::new());
    for mut block in function.blocks() {
        while !std::mem::replace(&mut seen[block], true)
            && lowered.blocks[block].items.is_empty()
            && matches!(lowered.blocks[block].exit, Exit::Jump)
        {
            path.push(block);
            block = function.cfg().succs(block)[0];
        }
        let end = destinations[block.index()];
        path.drain(..).for_each(|passed: Block| destinations[passed.index()] = end);
    }
    destinations
}
