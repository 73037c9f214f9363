//! Block placement: puts the blocks in order, and joins them with as few branches as that allows.
//!
//! The order is the body's, with cold blocks last. A block that does nothing but jump, as a split
//! edge does when the allocator put no move on it, is left out, and branches go straight through.
//! One that a branch leads to and that jumps back to the top of a loop goes in front of that:
//!
//! ```text
//!   head: ...                      b head
//!         b.eq done          edge: mov x0, x1
//!   edge: mov x0, x1   =>    head: ...
//!         b head                   b.ne edge
//!   done:                    done:
//! ```

use cranelift_entity::{EntityRef, packed_option::PackedOption};
use regsplit_machine_ir::Block;
use regsplit_machine_ir::aarch64::Opcode;

use crate::frame::Parts;
use crate::item::{AsmInst, Item, Label, Labels};
use crate::lower::{Lowered, Terminator};

/// With `has_landing_pads`, each target of a jump table or a `br` starts with one.
pub(crate) fn lay_out(lowered: &Lowered, labels: &mut Labels, has_landing_pads: bool) -> Vec<Item> {
    let layout = Layout::new(lowered);
    let mut needs_pad = Vec::new();
    if has_landing_pads {
        needs_pad.resize(lowered.blocks.len(), false);
        for block in lowered.blocks.values() {
            if let Terminator::Table(cases) | Terminator::Indirect(cases) = &block.terminator {
                cases.iter().for_each(|&case| needs_pad[layout.destination(case).index()] = true);
            }
        }
    }

    let mut items = Vec::with_capacity(lowered.items.len() + 2 * lowered.blocks.len());
    items.extend_from_slice(&lowered.items[..lowered.blocks[Block::ENTRY].items.start]);
    layout.jump(&mut items, layout.destination(Block::ENTRY), 0);
    // The unwinder reads the code from top to bottom, whichever way it runs.
    let mut described: Parts = lowered.blocks[Block::ENTRY].parts_at_top;
    let blocks = layout.order.iter().map(|&block| (Some(block), &lowered.blocks[block]));
    let side_exits = lowered.side_exits.iter().map(|exit| (None, exit));
    for (position, (id, block)) in blocks.chain(side_exits).enumerate() {
        if described != block.parts_at_top {
            items.extend(lowered.frame.describe(described, block.parts_at_top).map(Item::Cfi));
        }
        described = block.parts_at_end;
        items.push(Item::Label(block.label));
        if id.is_some_and(|id| needs_pad.get(id.index()) == Some(&true)) {
            items.push(Item::Inst(AsmInst::bare(Opcode::BTI_J)));
        }
        items.extend_from_slice(&lowered.items[block.items.clone()]);
        layout.terminate(&mut items, labels, &block.terminator, position + 1);
    }
    items
}

struct Layout<'a> {
    lowered: &'a Lowered,
    /// For each block, the first from there on that does something.
    destinations: Vec<Block>,
    /// The blocks that stay.
    order: Vec<Block>,
    /// Where each of those is in the order.
    positions: Vec<u32>,
}

impl<'a> Layout<'a> {
    fn new(lowered: &'a Lowered) -> Self {
        let destinations = destinations(lowered);
        let entry = destinations[Block::ENTRY.index()];
        let mut order = Vec::with_capacity(destinations.len());
        order.extend(lowered.blocks.keys().filter(|&it| destinations[it.index()] == it));
        order.sort_by_key(|&block| (block != entry, lowered.blocks[block].rank));
        let positions = vec![0; destinations.len()];
        let mut layout = Self { lowered, destinations, order: Vec::new(), positions };
        layout.set_order(order);
        layout.rotate_loops();
        layout
    }

    fn set_order(&mut self, order: Vec<Block>) {
        order.iter().zip(0..).for_each(|(block, at)| self.positions[block.index()] = at);
        self.order = order;
    }

    fn destination(&self, block: Block) -> Block {
        self.destinations[block.index()]
    }

    /// The position of the destination of `block`.
    fn position(&self, block: Block) -> usize {
        self.positions[self.destination(block).index()] as usize
    }

    fn label(&self, block: Block) -> Label {
        self.lowered.blocks[self.destination(block)].label
    }

    /// Moves one latch of each loop in front of its header, where that saves its jump.
    fn rotate_loops(&mut self) {
        let mut latches = Vec::<PackedOption<Block>>::new();
        for (position, &block) in self.order.iter().enumerate() {
            let Terminator::Branch(_, [a, b]) = self.lowered.blocks[block].terminator else {
                continue;
            };
            let found = [(a, b), (b, a)].map(|(latch, other)| {
                Some((self.header_of(latch, position, other)?, self.destination(latch)))
            });
            // Of two loops, the inner one gains more.
            if let Some((header, latch)) = found[0].max(found[1]) {
                latches.resize(self.order.len(), None.into());
                latches[header] = latch.into();
            }
        }
        if latches.is_empty() {
            return;
        }
        let mut is_moved = vec![false; self.destinations.len()];
        latches.iter().filter_map(|it| it.expand()).for_each(|it| is_moved[it.index()] = true);
        let stays = |block: Block| (!is_moved[block.index()]).then_some(block);
        let places = self.order.iter().zip(latches).map(|(&it, latch)| [latch.expand(), stays(it)]);
        self.set_order(places.flatten().flatten().collect());
    }

    /// The position that `latch` jumps back to, if the branch at `branch`, which leads to it or to
    /// `other`, would not need a jump in its stead.
    fn header_of(&self, latch: Block, branch: usize, other: Block) -> Option<usize> {
        let block = &self.lowered.blocks[self.destination(latch)];
        let Terminator::Jump(header) = block.terminator else { return None };
        let body = self.position(header)..=branch;
        let gains = !body.is_empty() && self.position(latch) > branch && !block.rank.is_cold;
        (gains && !body.contains(&self.position(other))).then_some(*body.start())
    }

    /// Ends a block, which that at position `next` follows.
    fn terminate(
        &self,
        items: &mut Vec<Item>,
        labels: &mut Labels,
        terminator: &Terminator,
        next: usize,
    ) {
        let mut list = |blocks: &[Block]| labels.add_list(blocks.iter().map(|&it| self.label(it)));
        match *terminator {
            Terminator::None => {}
            Terminator::Table(ref cases) => items.push(Item::Table(list(cases))),
            Terminator::Indirect(ref targets) => items.push(Item::Successors(list(targets))),
            Terminator::Jump(to) => self.jump(items, to, next),
            Terminator::Branch(_, [a, b]) if self.position(a) == self.position(b) => {
                self.jump(items, a, next);
            }
            Terminator::Branch(branch, [taken, other]) => {
                let (branch, taken, other) =
                    if self.rank_as_target(other, next) > self.rank_as_target(taken, next) {
                        (branch.inverted(), other, taken)
                    } else {
                        (branch, taken, other)
                    };
                items.push(Item::Inst(branch.to(self.label(taken))));
                self.jump(items, other, next);
            }
        }
    }

    /// How much a conditional branch gains by leading to `block` itself, where its other way falls
    /// through or takes a further jump. The top of the innermost loop gains most.
    fn rank_as_target(&self, block: Block, next: usize) -> impl Ord + use<> {
        let (position, rank) =
            (self.position(block), self.lowered.blocks[self.destination(block)].rank);
        (position != next, !rank.is_cold, (position < next).then_some(position))
    }

    fn jump(&self, items: &mut Vec<Item>, to: Block, next: usize) {
        if self.position(to) != next {
            items.push(Item::Inst(AsmInst::jump(self.label(to))));
        }
    }
}

/// For each block, the first from there on that does something. Of an endless circle of jumps, one
/// block stays, and so does each whose address is taken.
fn destinations(lowered: &Lowered) -> Vec<Block> {
    let mut destinations = Vec::from_iter(lowered.blocks.keys());
    let (mut seen, mut path) = (vec![false; destinations.len()], Vec::new());
    lowered.addressed.iter().for_each(|block| seen[block.index()] = true);
    for mut block in lowered.blocks.keys() {
        while !std::mem::replace(&mut seen[block.index()], true)
            && lowered.blocks[block].items.is_empty()
            && let Terminator::Jump(next) = lowered.blocks[block].terminator
        {
            path.push(block);
            block = next;
        }
        let end = destinations[block.index()];
        while let Some(passed) = path.pop() {
            destinations[passed.index()] = end;
        }
    }
    destinations
}
