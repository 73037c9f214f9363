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

use std::hash::Hash;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use regsplit_machine_ir::Block;
use regsplit_machine_ir::analysis::{Cfg, DepthFirst, Dominators};
use regsplit_machine_ir::editable::BlockId;
use smallvec::SmallVec;

/// Where an edge comes from: a block, or `None` for the function's caller.
pub type Pred = Option<BlockId>;

/// What is current at the top of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Reach<D> {
    Def(D),
    /// A phi that this block needs.
    Phi(BlockId),
}

/// The answer of a [`search`].
pub(crate) struct Reaching<D> {
    numbers: HashMap<Reach<D>, Block>,
    /// By node, what reaches it.
    found: Vec<Option<Reach<D>>>,
    /// The blocks that need a phi.
    pub(crate) phis: Vec<BlockId>,
}

impl<D: Copy + Eq + Hash> Reaching<D> {
    /// What reaches the top of `block`; `None` if the search did not come by, or nothing does.
    pub(crate) fn at(&self, block: BlockId) -> Option<Reach<D>> {
        self.found[self.numbers.get(&Reach::Phi(block))?.index()]
    }

    /// The blocks that the search came by and that something reaches, in no particular order.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.numbers.iter().filter_map(|(node, number)| match *node {
            Reach::Phi(block) => self.found[number.index()].map(|_| block),
            Reach::Def(_) => None,
        })
    }

    /// The definitions that the search ended at.
    pub(crate) fn defs(&self) -> impl Iterator<Item = D> {
        self.found.iter().filter_map(|found| match found {
            Some(Reach::Def(def)) => Some(*def),
            _ => None,
        })
    }
}

/// Searches from the tops of `starts`. `leaving` gives the definition that is current on an edge,
/// if the edge's own block tells; for the caller it must.
pub(crate) fn search<D: Copy + Eq + Hash, P: Iterator<Item = Pred>>(
    starts: impl IntoIterator<Item = BlockId>,
    preds: impl Fn(BlockId) -> P,
    leaving: impl Fn(Pred) -> Option<D>,
) -> Reaching<D> {
    let mut graph = Graph { numbers: HashMap::new(), nodes: vec![(None, SmallVec::new())] };
    starts.into_iter().for_each(|block| _ = graph.node(Reach::Phi(block)));
    let mut next = Block::new(1);
    while let Some(&(Some(node), _)) = graph.nodes.get(next.index()) {
        match node {
            Reach::Def(_) => graph.nodes[0].1.push(next),
            Reach::Phi(block) => preds(block).for_each(|pred| {
                let through = || Reach::Phi(pred.expect("the caller leaves a definition"));
                let source = graph.node(leaving(pred).map_or_else(through, Reach::Def));
                graph.nodes[source.index()].1.push(next);
            }),
        }
        next = Block::new(next.index() + 1);
    }
    graph.solve()
}

type Succs = SmallVec<[Block; 2]>;

struct Graph<D> {
    numbers: HashMap<Reach<D>, Block>,
    /// What each node stands for, and its successors. The root comes first.
    nodes: Vec<(Option<Reach<D>>, Succs)>,
}

impl<D: Copy + Eq + Hash> Graph<D> {
    fn node(&mut self, what: Reach<D>) -> Block {
        *self.numbers.entry(what).or_insert_with(|| {
            self.nodes.push((Some(what), SmallVec::new()));
            Block::new(self.nodes.len() - 1)
        })
    }

    fn solve(self) -> Reaching<D> {
        let cfg = Cfg::from_succs(self.nodes.iter().map(|node| node.1.iter().copied()));
        let cfg = cfg.expect("every node has a list");
        let (mut order, mut dominators) = (DepthFirst::default(), Dominators::default());
        order.compute(&cfg);
        dominators.compute(&cfg, &order);
        let (mut found, mut phis) = (vec![None; self.nodes.len()], Vec::new());
        for &node in order.rpo() {
            let Some(idom) = dominators.idom(node) else { continue };
            let own = self.nodes[node.index()].0;
            found[node.index()] = if idom == Block::ENTRY { own } else { found[idom.index()] };
            if let (Block::ENTRY, Some(Reach::Phi(block))) = (idom, own) {
                phis.push(block);
            }
        }
        Reaching { numbers: self.numbers, found, phis }
    }
}
