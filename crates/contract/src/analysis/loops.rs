//! The forest of loops.

use alloc::vec::Vec;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl, packed_option::PackedOption};

use super::{Cfg, DepthFirst, refill};
use crate::Block;

/// How many levels of loops a side entry is followed outwards. Too low, and an outer loop lacks
/// blocks that reach it only that way; too high, and deep irreducible nests take quadratic time.
const MAX_ENTRY_LEVELS: u32 = 32;

/// A loop. Inner loops have lower numbers than those around them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: PackedOption<Loop>,
    /// A loop around this one, or itself: a shortcut towards the outermost found so far.
    enclosing: Loop,
    depth: u32,
    /// The position in a preorder of the forest, and the size of the subtree.
    position: u32,
    size: u32,
    natural: bool,
    /// Where its stretch of [`Loops::side_entries`] starts and ends.
    side_entries: (usize, usize),
}

/// The cycles of a function, nested. A cycle with several entries counts as a loop whose header
/// is the entry that depth-first search met first.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
    /// Blocks that enter a loop past its header, each with the number of levels that it enters.
    side_entries: Vec<(Block, u32)>,
    stack: Vec<Block>,
    next_free: Vec<u32>,
}

impl Loops {
    /// Finds the loops of `cfg`, which `order` has numbered.
    pub fn compute(&mut self, cfg: &Cfg, order: &DepthFirst) {
        self.loops.clear();
        self.side_entries.clear();
        refill(&mut self.innermost, cfg.block_count(), None.into());
        for edges in order.back_edges.chunk_by(|a, b| a.0 == b.0).rev() {
            self.stack.extend(edges.iter().map(|edge| edge.1));
            self.gather(order.preorder[edges[0].0 as usize], cfg, order);
        }
        self.number();
    }

    /// Makes a loop of all that lies between `header` and the latches on the stack.
    fn gather(&mut self, header: Block, cfg: &Cfg, order: &DepthFirst) {
        let new = self.loops.next_key();
        let parent = None.into();
        let data = LoopData {
            header,
            parent,
            enclosing: new,
            depth: 1,
            position: 0,
            size: 1,
            natural: true,
            side_entries: (self.side_entries.len(), 0),
        };
        self.loops.push(data);
        self.innermost[header.index()] = new.into();
        while let Some(mut block) = self.stack.pop() {
            if let Some(inner) = self.innermost(block) {
                let inner = self.outermost(inner);
                if inner == new {
                    continue;
                }
                self.loops[inner].parent = new.into();
                self.loops[inner].enclosing = new;
                self.loops[new].size += self.loops[inner].size;
                self.loops[new].natural &= self.loops[inner].natural;
                let (start, end) = self.loops[inner].side_entries;
                for entry in start..end {
                    let (pred, levels) = self.side_entries[entry];
                    self.follow(pred, levels, new, order);
                }
                block = self.loops[inner].header;
            } else {
                self.innermost[block.index()] = new.into();
            }
            for &pred in cfg.preds(block) {
                self.follow(pred, 0, new, order);
            }
        }
        self.loops[new].side_entries.1 = self.side_entries.len();
    }

    /// Follows an edge backwards from the loop `new`, to a block that either belongs to the loop or
    /// enters it from the side.
    #[inline]
    fn follow(&mut self, pred: Block, levels: u32, new: Loop, order: &DepthFirst) {
        if order.is_ancestor(self.loops[new].header, pred) {
            self.stack.push(pred);
        } else if order.is_reachable(pred) {
            self.loops[new].natural = false;
            self.side_entries.extend((levels < MAX_ENTRY_LEVELS).then_some((pred, levels + 1)));
        }
    }

    fn outermost(&mut self, mut inner: Loop) -> Loop {
        while self.loops[inner].enclosing != inner {
            let further = self.loops[self.loops[inner].enclosing].enclosing;
            self.loops[inner].enclosing = further;
            inner = further;
        }
        inner
    }

    /// Gives every loop its depth and its position.
    fn number(&mut self) {
        refill(&mut self.next_free, self.loops.len(), 0);
        let mut next_root = 0;
        for id in self.loops.keys().rev() {
            let parent = self.parent(id);
            let next = parent.map_or(&mut next_root, |parent| &mut self.next_free[parent.index()]);
            let position = *next;
            *next += self.loops[id].size;
            self.next_free[id.index()] = position + 1;
            self.loops[id].position = position;
            self.loops[id].depth = parent.map_or(1, |parent| self.loops[parent].depth + 1);
        }
    }

    /// Every loop, inner ones first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// The smallest loop that holds `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()].expand()
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id].depth)
    }

    /// The block that the back edges of `id` lead to.
    #[inline]
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    /// The loop directly around `id`.
    #[inline]
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent.expand()
    }

    /// Whether `id`, and every loop in it, is entered only through its header.
    #[inline]
    pub fn is_natural(&self, id: Loop) -> bool {
        self.loops[id].natural
    }

    /// Whether `block` is in `id`, or in a loop within it.
    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        let outer = &self.loops[id];
        self.innermost(block).is_some_and(|inner| {
            self.loops[inner].position.wrapping_sub(outer.position) < outer.size
        })
    }
}
