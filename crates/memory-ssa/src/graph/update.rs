//! Edits a body and its graph together.

use std::iter::successors;

use regsplit_machine_ir::editable::{BlockId, Body, Clones, InstData, InstId, Position};

use super::resolve::Trust;
use super::{AccessId, MemorySsa, kind_of, targets};

/// Keeps a [`MemorySsa`] true through edits, at a cost that depends on what each one changes.
///
/// Instructions that touch no memory, and the arguments of edges, may be changed directly. Values
/// are left to the caller: a copy of a block defines the same values as the original.
#[derive(Debug)]
pub struct Updater<'a> {
    /// The body.
    pub body: &'a mut Body,
    ssa: &'a mut MemorySsa,
}

/// Instructions.
impl<'a> Updater<'a> {
    /// Starts editing `body`, of which `ssa` is the graph.
    pub fn new(body: &'a mut Body, ssa: &'a mut MemorySsa) -> Self {
        Self { body, ssa }
    }

    /// The graph, as of the latest edit.
    pub fn ssa(&self) -> &MemorySsa {
        self.ssa
    }

    /// Adds an instruction that has no edges.
    pub fn insert(&mut self, position: Position, data: InstData) -> InstId {
        let inst = self.body.insert(position, data);
        self.attach(inst);
        inst
    }

    /// Removes an instruction that has no edges.
    pub fn remove(&mut self, inst: InstId) {
        self.detach(inst);
        self.body.remove(inst);
    }

    /// Moves an instruction that has no edges.
    pub fn move_inst(&mut self, inst: InstId, position: Position) {
        self.detach(inst);
        self.body.move_inst(inst, position);
        self.attach(inst);
    }

    /// Makes `inst` do something else. If it ends its block, the edges may change too, but only to
    /// reachable blocks; call [`Updater::remove_unreachable_blocks`] if that cuts any off.
    pub fn replace(&mut self, inst: InstId, mut data: InstData) {
        self.detach(inst);
        data.loc = data.loc.or(self.body[inst].loc);
        self.body[inst] = data;
        self.attach(inst);
        if let Some(block) =
            self.body.block_of(inst).filter(|_| self.body.next_inst(inst).is_none())
        {
            self.follow_edges(block);
        }
    }

    fn attach(&mut self, inst: InstId) {
        let Self { body, ssa } = self;
        let Some((block, kind)) = body.block_of(inst).zip(kind_of(body, inst)) else { return };
        let mut earlier = successors(body.prev_inst(inst), |&inst| body.prev_inst(inst));
        let prev = earlier.find_map(|inst| ssa.access(inst));
        let old = ssa.version_after(block, prev);
        let access = ssa.add_access(kind, inst, block, prev);
        ssa.set_defining(access, old);
        if !ssa.is_def(access) {
            return;
        }
        let mut last = access;
        while let Some(next) = ssa.nodes[last].next.expand() {
            ssa.set_defining(next, access);
            if ssa.is_def(next) {
                return;
            }
            last = next;
        }
        ssa.rewire(old);
    }

    fn detach(&mut self, inst: InstId) {
        match self.ssa.access(inst) {
            Some(def) if self.ssa.is_def(def) => self.ssa.replace(def, self.ssa.defining(def)),
            Some(access) => self.ssa.discard(access),
            None => {}
        }
    }
}

/// Blocks and edges. An edge is named by its block and its position among [`Body::edges`].
impl Updater<'_> {
    /// Puts a new block on an edge, as [`Body::split_edge`] does.
    pub fn split_edge(&mut self, from: BlockId, index: usize) -> BlockId {
        let target = self.body.edges(from)[index].target;
        let middle = self.body.split_edge(from, index);
        let position = self.position_of(from, target);
        self.ssa.link_blocks(from, middle);
        self.ssa.link_blocks(middle, target);
        if let Some(phi) = self.ssa.phi(target) {
            let version = self.ssa.nodes[phi].incoming[position];
            self.ssa.set_incoming(phi, self.ssa.preds(target).len() - 1, version);
        }
        if self.body.edges(from).iter().all(|edge| edge.target != target) {
            self.remove_edge(from, target);
        }
        middle
    }

    /// Leads an edge to another reachable block, with the same arguments.
    pub fn redirect_edge(&mut self, from: BlockId, index: usize, target: BlockId) {
        self.retarget(from, index, target);
        self.follow_edges(from);
    }

    /// Copies `blocks` in front of `next`, and leads an edge from outside them to the copy of its
    /// target. That target must reach all of `blocks` without leaving them.
    pub fn clone_blocks(
        &mut self,
        blocks: &[BlockId],
        next: Option<BlockId>,
        (from, index): (BlockId, usize),
    ) -> Clones {
        let clones = self.body.clone_blocks(blocks, next, |value| value);
        let entry = clones.blocks[&self.body.edges(from)[index].target];
        self.retarget(from, index, entry);
        self.ssa.link_blocks(from, entry);
        let copies: Vec<_> = blocks.iter().map(|block| clones.blocks[block]).collect();
        for &copy in &copies {
            // Ids ascend, so the copies have the highest.
            let inner = targets(self.body, copy).into_iter().filter(|&succ| succ >= copies[0]);
            inner.for_each(|succ| self.ssa.link_blocks(copy, succ));
        }
        self.ssa.fill_blocks(self.body, copies.iter().copied(), Trust::Before(copies[0]));
        copies.into_iter().chain([from]).for_each(|block| self.follow_edges(block));
        clones
    }

    /// Removes the blocks that the entry does not reach.
    pub fn remove_unreachable_blocks(&mut self) {
        let mut dead: Vec<_> = self.body.blocks().collect();
        self.body.remove_unreachable_blocks();
        dead.retain(|&block| !self.body.is_placed(block));
        for &block in &dead {
            let accesses: Vec<AccessId> =
                self.ssa.accesses(block).chain(self.ssa.phi(block)).collect();
            accesses.into_iter().for_each(|access| self.ssa.discard(access));
        }
        for block in dead {
            self.ssa.blocks[block]
                .succs
                .clone()
                .into_iter()
                .for_each(|to| self.remove_edge(block, to));
        }
    }

    fn retarget(&mut self, from: BlockId, index: usize, target: BlockId) {
        let branch = self.body.terminator(from).expect("a block with an edge has a terminator");
        self.body[branch].edges[index].target = target;
    }

    /// Gives the graph the edges that now leave `from`. New ones come first, so that no block is
    /// unreachable on the way that will not stay so.
    fn follow_edges(&mut self, from: BlockId) {
        let (old, new) = (self.ssa.blocks[from].succs.clone(), targets(self.body, from));
        for &to in new.iter().filter(|to| old.binary_search(to).is_err()) {
            self.add_edge(from, to);
        }
        for &to in old.iter().filter(|to| new.binary_search(to).is_err()) {
            self.remove_edge(from, to);
        }
    }

    fn add_edge(&mut self, from: BlockId, to: BlockId) {
        let (old, new) = (self.ssa.version_after(to, None), self.ssa.version_leaving(from));
        self.ssa.link_blocks(from, to);
        match self.ssa.phi(to) {
            Some(phi) => self.ssa.set_incoming(phi, self.ssa.preds(to).len() - 1, new),
            None if old != new => self.ssa.rewire(old),
            None => {}
        }
    }

    fn remove_edge(&mut self, from: BlockId, to: BlockId) {
        let position = self.position_of(from, to);
        self.ssa.blocks[to].preds.swap_remove(position);
        self.ssa.blocks[from].succs.retain(|succ| *succ != to);
        if let Some(phi) = self.ssa.phi(to) {
            self.ssa.nodes[phi].incoming.swap_remove(position);
            self.ssa.fold(vec![phi]);
        }
    }

    fn position_of(&self, from: BlockId, to: BlockId) -> usize {
        self.ssa.preds(to).iter().position(|&pred| pred == Some(from)).expect("the edge is known")
    }
}
