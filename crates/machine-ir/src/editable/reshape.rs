//! Edits that change the control-flow graph.

use alloc::{collections::BTreeMap, vec, vec::Vec};

use cranelift_entity::EntityRef;

use super::{BlockId, Body, Edge, InstData, InstId, Op, Position};
use crate::Value;
use crate::aarch64::Control;

/// What [`Body::clone_blocks`] made of each original.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Clones {
    /// The copy of each block.
    pub blocks: BTreeMap<BlockId, BlockId>,
    /// The copy of each instruction.
    pub insts: BTreeMap<InstId, InstId>,
}

impl Body {
    /// Puts a new block, which only jumps, on the edge at `index` among those that leave `from`.
    /// It follows `from` in the layout, and takes over the edge's arguments.
    pub fn split_edge(&mut self, from: BlockId, index: usize) -> BlockId {
        let branch = self.terminator(from).expect("a block with an edge has a terminator");
        let middle = self.new_block();
        let edge = core::mem::replace(&mut self[branch].edges[index], middle.into());
        let (source, target) = (&self[from], &self[edge.target]);
        let frequency = source.frequency.zip(target.frequency).map(|(a, b)| a.min(b));
        (self[middle].cold, self[middle].frequency) = (source.cold || target.cold, frequency);
        let jump = InstData { loc: self[branch].loc, ..InstData::jump(edge) };
        self.insert(Position::End(middle), jump);
        self.place_block(middle, self.next_block(from));
        middle
    }

    /// Copies `blocks` in front of `next`, or else to the end of the layout.
    ///
    /// Edges between the originals lead between the copies. Values go through `rename`, which may
    /// return its argument, since a value may have many definitions. Permissions to rematerialise
    /// an instruction that hold only over some spans are not copied.
    pub fn clone_blocks(
        &mut self,
        blocks: &[BlockId],
        next: Option<BlockId>,
        mut rename: impl FnMut(Value) -> Value,
    ) -> Clones {
        let mut clones = Clones::default();
        clones.blocks.extend(blocks.iter().map(|&block| (block, self.new_block())));
        for &block in blocks {
            let copy = clones.blocks[&block];
            self[copy] = self[block].clone();
            self[copy].params.iter_mut().for_each(|param| *param = rename(*param));
            self.place_block(copy, next);
            for inst in self.insts(block).collect::<Vec<_>>() {
                let mut data = self[inst].clone();
                data.map_values(&mut rename);
                data.remat.take_if(|remat| remat.valid.is_some());
                for edge in &mut data.edges {
                    edge.target = *clones.blocks.get(&edge.target).unwrap_or(&edge.target);
                }
                clones.insts.insert(inst, self.insert(Position::End(copy), data));
            }
        }
        clones
    }

    /// Removes the blocks that the entry does not reach.
    pub fn remove_unreachable_blocks(&mut self) {
        let mut reached = vec![false; self.block_id_count()];
        let mut stack = Vec::with_capacity(self.block_id_count());
        stack.extend(self.entry());
        while let Some(block) = stack.pop() {
            if !core::mem::replace(&mut reached[block.index()], true) {
                self.edges(block).iter().for_each(|edge| stack.push(edge.target));
            }
        }
        stack.extend(self.blocks().filter(|block| !reached[block.index()]));
        stack.into_iter().for_each(|block| self.remove_block(block));
    }

    /// Marks the blocks that end in a trap or a guard as cold, but for the entry, which always runs.
    pub(super) fn mark_traps_cold(&mut self) {
        let mut next = self.entry().and_then(|entry| self.next_block(entry));
        while let Some(block) = next {
            let is_rare = self.terminator(block).is_some_and(|inst| match self[inst].op {
                Op::Machine(opcode) => opcode.desc().control() == Control::Trap,
                ref op => matches!(op, Op::Guard(_)),
            });
            if is_rare {
                self[block].cold = true;
            }
            next = self.next_block(block);
        }
    }

    /// Splits each edge that has no place for code of its own, where its terminator
    /// [allows that](InstData::can_split_edges). Equal edges of one terminator share their block.
    pub fn split_critical_edges(&mut self) {
        let mut edges_into = vec![0; self.block_id_count()];
        let targets = self.blocks().flat_map(|block| self.edges(block)).map(|edge| edge.target);
        targets.chain(self.entry()).for_each(|target| edges_into[target.index()] += 1);

        let mut next = self.entry();
        while let Some(block) = next {
            next = self.next_block(block);
            let Some(branch) = self.terminator(block) else { continue };
            match &self[branch].edges[..] {
                [_] if self[branch].operands.is_empty() => {}
                _ if !self[branch].can_split_edges() => {}
                // The last edge is the one that a branch falls through to, so its block comes first.
                [taken, other] if taken.target != other.target => {
                    for (index, target) in [taken.target, other.target].into_iter().enumerate() {
                        if edges_into[target.index()] > 1 {
                            self.split_edge(block, index);
                        }
                    }
                }
                _ => self.split_groups_of_edges(block, branch, &edges_into),
            }
        }
    }

    fn split_groups_of_edges(&mut self, block: BlockId, branch: InstId, edges_into: &[usize]) {
        let mut groups = BTreeMap::<Edge, Vec<usize>>::new();
        for (index, edge) in self[branch].edges.iter().enumerate() {
            groups.entry(edge.clone()).or_default().push(index);
        }
        if groups.len() == 1 && self[branch].operands.is_empty() {
            return;
        }
        let mut groups = Vec::from_iter(groups);
        groups.retain(|(edge, group)| edges_into[edge.target.index()] > group.len());
        groups.sort_unstable_by_key(|(_, group)| group[0]);
        for (_, group) in groups {
            let middle = self.split_edge(block, group[0]);
            group.into_iter().for_each(|index| self[branch].edges[index] = middle.into());
        }
    }
}
