//! The order in which the checker sees the blocks.
//!
//! Any order that starts with the entry gives the same verdict. A [good one](crate::schedule) gives
//! it sooner.

use alloc::{vec, vec::Vec};

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use regsplit_contract::{Block, Function, Inst, Value};

use crate::groups::Groups;
use crate::point::Point;

/// The place of a block in the order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rank(u32);
entity_impl!(Rank, "rank");

impl Rank {
    pub(crate) const ENTRY: Self = Self(0);
    /// After all others.
    pub(crate) const NEVER: Self = Self(u32::MAX);
}

/// An edge into a block.
#[derive(Clone, Copy)]
pub(crate) struct Edge<'a> {
    pub(crate) source: Rank,
    pub(crate) args: &'a [Value],
}

/// Translates between the function's blocks and instructions, and their ranks and positions.
pub(crate) struct Order<'a> {
    function: &'a Function,
    /// Each block, with the position of its first instruction.
    blocks: PrimaryMap<Rank, (Block, u32)>,
    /// By block.
    ranks: Vec<Rank>,
    /// By position.
    insts: Vec<(Inst, Rank)>,
    /// By the rank of their target.
    edges: Groups<Edge<'a>>,
}

impl<'a> Order<'a> {
    /// # Panics
    /// Unless `sequence` has each block once, and the entry first.
    pub(crate) fn new(function: &'a Function, sequence: Vec<Block>) -> Self {
        let mut blocks = PrimaryMap::with_capacity(sequence.len());
        let mut ranks = vec![Rank::NEVER; function.block_count()];
        let mut insts = Vec::with_capacity(function.inst_count());
        for &block in &sequence {
            let rank = blocks.push((block, insts.len() as u32));
            ranks[block.index()] = rank;
            insts.extend(function.insts(block).iter().map(|inst| (inst, rank)));
        }
        let is_complete = blocks.len() == ranks.len() && !ranks.contains(&Rank::NEVER);
        assert!(is_complete && sequence[0] == Block::ENTRY, "the order is one of the function");

        let mut edges = Vec::with_capacity(function.cfg().edge_count());
        for (source, &(block, _)) in &blocks {
            for (target, args) in function.edges(block) {
                edges.push((ranks[target.index()].index(), Edge { source, args }));
            }
        }
        let edges = Groups::new(blocks.len(), &edges);
        Self { function, blocks, ranks, insts, edges }
    }

    pub(crate) fn ranks(&self) -> impl DoubleEndedIterator<Item = Rank> + ExactSizeIterator {
        self.blocks.keys()
    }

    pub(crate) fn block(&self, rank: Rank) -> Block {
        self.blocks[rank].0
    }

    /// The edges into a block, by ascending source.
    #[inline]
    pub(crate) fn edges_into(&self, rank: Rank) -> &[Edge<'a>] {
        self.edges.get(rank.index())
    }

    /// The point before all of a block.
    pub(crate) fn top(&self, rank: Rank) -> Point {
        Point::start_of(self.blocks[rank].1 as usize)
    }

    /// The point after all of a block.
    pub(crate) fn end(&self, rank: Rank) -> Point {
        let next = self.blocks.get(Rank::new(rank.index() + 1));
        Point::start_of(next.map_or(self.insts.len(), |next| next.1 as usize))
    }

    pub(crate) fn position(&self, inst: Inst) -> usize {
        let block = self.function.block_of(inst);
        let offset = inst.index() - self.function.insts(block).start().index();
        self.top(self.ranks[block.index()]).position() + offset
    }

    pub(crate) fn inst_at(&self, point: Point) -> Inst {
        self.insts[point.position()].0
    }

    /// The block of an event, or [`Rank::NEVER`] for [`Point::NEVER`].
    pub(crate) fn rank_at(&self, point: Point) -> Rank {
        self.insts.get(point.position()).map_or(Rank::NEVER, |inst| inst.1)
    }
}
