//! Finds the definitions that reach some blocks, and the fewest phis that make each one unique.
//!
//! The search goes backwards from the blocks asked about until every path ends at a definition.
//! What it has seen becomes a small graph under one root:
//!
//! ```text
//!         root
//!        /    \
//!      d1      d2        definitions
//!      |       |
//!      A       |         blocks
//!       \     /
//!          B             dominated by the root alone: needs a phi
//!          |
//!          C             dominated by B: sees that phi
//! ```
//!
//! So the cost is that of the blocks seen, no phi is redundant even in irreducible flow, and the
//! function's own dominator tree is not needed: this works in the middle of an edit.

use cranelift_entity::{EntityRef, SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::Block;
use regsplit_machine_ir::analysis::{Cfg, DepthFirst, Dominators};
use regsplit_machine_ir::editable::BlockId;
use smallvec::SmallVec;

/// Where an edge comes from: a block, or `None` for the function's caller.
pub type Pred = Option<BlockId>;

/// What is current at the top of a block.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reach<D> {
    Def(D),
    /// A phi that this block needs.
    Phi(BlockId),
}

#[derive(Clone, Debug)]
struct Node<D> {
    stands_for: Reach<D>,
    /// What reaches it.
    found: Option<Reach<D>>,
    succs: SmallVec<[Block; 4]>,
}

/// The answer of the latest [search](Reaching::search), and buffers for the next.
#[derive(Clone, Debug)]
pub(crate) struct Reaching<D: EntityRef> {
    /// All but the root, which has the number 0.
    nodes: Vec<Node<D>>,
    block_numbers: SecondaryMap<BlockId, PackedOption<Block>>,
    def_numbers: SecondaryMap<D, PackedOption<Block>>,
    /// The successors of the root.
    defs: Vec<Block>,
    phis: Vec<BlockId>,
    cfg: Cfg,
    order: DepthFirst,
    dominators: Dominators,
}

impl<D: EntityRef> Default for Reaching<D> {
    fn default() -> Self {
        let (nodes, block_numbers, def_numbers, defs, phis, order, dominators) = Default::default();
        Self {
            nodes,
            block_numbers,
            def_numbers,
            defs,
            phis,
            cfg: Cfg::default(),
            order,
            dominators,
        }
    }
}

impl<D: EntityRef> Reaching<D> {
    /// Searches from the tops of `starts`. `leaving` gives the definition that is current on an
    /// edge, if the edge's own block tells; for the caller it must.
    pub(crate) fn search<P: Iterator<Item = Pred>>(
        &mut self,
        starts: impl IntoIterator<Item = BlockId>,
        preds: impl Fn(BlockId) -> P,
        leaving: impl Fn(Pred) -> Option<D>,
    ) {
        while let Some(node) = self.nodes.pop() {
            *self.number(node.stands_for) = None.into();
        }
        self.defs.clear();
        self.phis.clear();
        starts.into_iter().for_each(|block| _ = self.node(Reach::Phi(block)));
        let mut done = 0;
        while let Some(node) = self.nodes.get(done) {
            done += 1;
            match node.stands_for {
                Reach::Def(_) => self.defs.push(Block::new(done)),
                Reach::Phi(block) => preds(block).for_each(|pred| {
                    let through = || Reach::Phi(pred.expect("the caller leaves a definition"));
                    let source = self.node(leaving(pred).map_or_else(through, Reach::Def));
                    source.succs.push(Block::new(done));
                }),
            }
        }
        match self.defs[..] {
            [] => {}
            [only] => self.spread(only),
            _ => self.solve(),
        }
    }

    /// What reaches the top of `block`; `None` if the search did not come by, or nothing does.
    pub(crate) fn at(&self, block: BlockId) -> Option<Reach<D>> {
        self.nodes[self.block_numbers[block].expand()?.index() - 1].found
    }

    /// The blocks that the search came by and that something reaches.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.nodes.iter().filter_map(|node| match node.stands_for {
            Reach::Phi(block) => node.found.map(|_| block),
            Reach::Def(_) => None,
        })
    }

    /// The blocks that need a phi.
    pub(crate) fn phis(&self) -> &[BlockId] {
        &self.phis
    }

    /// Whether a path of the search ended at `def`.
    pub(crate) fn has_met(&self, def: D) -> bool {
        self.def_numbers[def].is_some()
    }

    fn number(&mut self, what: Reach<D>) -> &mut PackedOption<Block> {
        match what {
            Reach::Def(def) => &mut self.def_numbers[def],
            Reach::Phi(block) => &mut self.block_numbers[block],
        }
    }

    fn node(&mut self, stands_for: Reach<D>) -> &mut Node<D> {
        let number = self.number(stands_for).expand().unwrap_or_else(|| {
            self.nodes.push(Node { stands_for, found: None, succs: SmallVec::new() });
            let new = Block::new(self.nodes.len());
            *self.number(stands_for) = new.into();
            new
        });
        &mut self.nodes[number.index() - 1]
    }

    /// One definition needs no phi, wherever it reaches.
    fn spread(&mut self, def: Block) {
        let found = Some(self.nodes[def.index() - 1].stands_for);
        while let Some(number) = self.defs.pop() {
            let node = &mut self.nodes[number.index() - 1];
            if std::mem::replace(&mut node.found, found).is_none() {
                node.succs.iter().for_each(|&succ| self.defs.push(succ));
            }
        }
    }

    fn solve(&mut self) {
        let succs =
            std::iter::once(&self.defs[..]).chain(self.nodes.iter().map(|it| &it.succs[..]));
        self.cfg.refill(succs.map(|list| list.iter().copied())).expect("every node has a list");
        self.order.compute(&self.cfg);
        self.dominators.compute(&self.cfg, &self.order);
        for &node in self.order.rpo() {
            let Some(idom) = self.dominators.idom(node) else { continue };
            let own = self.nodes[node.index() - 1].stands_for;
            self.nodes[node.index() - 1].found =
                if idom == Block::ENTRY { Some(own) } else { self.nodes[idom.index() - 1].found };
            if let (Block::ENTRY, Reach::Phi(block)) = (idom, own) {
                self.phis.push(block);
            }
        }
    }
}
