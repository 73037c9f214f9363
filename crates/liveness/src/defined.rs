//! Proves that a variable is defined wherever it is read, without finding where it is live.
//!
//! The search goes backwards from the reads, and fails if it comes to the entry. It leaps up the
//! dominator tree over all that holds no definition, so it visits about as many blocks as the
//! variable would need phis.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::Block;

use crate::{BlockSet, CfgInfo, Effect, UsePosition};

/// A shortcut up the dominator tree. Its length is a skew-binary digit, so any ancestor is a
/// logarithmic number of them away.
#[derive(Clone, Copy, Debug)]
struct Jump {
    target: Block,
    length: u32,
}

/// The search, with its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct DefinitionProof {
    /// By block. Empty until a proof is wanted.
    jumps: Vec<Jump>,
    /// The defining blocks that no other dominates, in the dominator tree's preorder.
    defs: Vec<Block>,
    /// The blocks that the variable must enter defined.
    pending: Vec<Block>,
    visited: BlockSet,
}

impl DefinitionProof {
    /// Starts on a new function.
    pub(crate) fn reset(&mut self) {
        self.jumps.clear();
    }

    /// Whether every path to a read among the sorted `uses` passes a definition.
    pub(crate) fn holds(&mut self, cfg: CfgInfo, uses: &[UsePosition]) -> bool {
        if self.jumps.is_empty() {
            self.find_jumps(cfg);
        }
        self.find_defs_and_reads(cfg, uses);
        self.visited.reset(cfg.function.block_count());
        let dominators = cfg.dominators();
        while let Some(block) = self.pending.pop() {
            let Some(top) = self.climb(cfg, block) else { continue };
            if top == Block::ENTRY {
                return false;
            } else if !self.visited.contains(top) {
                self.visited.insert(top);
                let number = |&it: &Block| dominators.preorder_number(it);
                let defines = |pred| self.defs.binary_search_by_key(&number(pred), number).is_ok();
                let entering = cfg.preds(top).iter().filter(|&&it| !dominators.dominates(top, it));
                self.pending.extend(entering.filter(|pred| !defines(pred)));
            }
        }
        true
    }

    fn find_defs_and_reads(&mut self, cfg: CfgInfo, uses: &[UsePosition]) {
        self.defs.clear();
        self.pending.clear();
        for use_pos in uses {
            let block = cfg.block_at(use_pos.point);
            if self.defs.last() != Some(&block) {
                let is_def = matches!(use_pos.effect(), Effect::Write | Effect::EarlyWrite);
                if is_def { &mut self.defs } else { &mut self.pending }.push(block);
            }
        }
        self.defs.sort_unstable_by_key(|&block| cfg.dominators().preorder_number(block));
        self.defs.dedup_by(|inner, outer| cfg.dominators().dominates(*outer, *inner));
    }

    /// The highest dominator of `block` that dominates no more definitions than that does: the
    /// variable enters both defined, or neither. `None` if a definition strictly dominates `block`.
    fn climb(&self, cfg: CfgInfo, mut block: Block) -> Option<Block> {
        let dominators = cfg.dominators();
        let number = |block| dominators.preorder_number(block);
        let (before, rest) =
            self.defs.split_at(self.defs.partition_point(|&def| number(def) < number(block)));
        if before.last().is_some_and(|&def| dominators.dominates(def, block)) {
            return None;
        }
        let after = rest.get(rest.partition_point(|&def| dominators.dominates(block, def)));
        let is_clear = |&above: &Block| {
            !before.last().into_iter().chain(after).any(|&def| dominators.dominates(above, def))
        };
        while let Some(idom) = dominators.idom(block).filter(is_clear) {
            block = Some(self.jumps[block.index()].target).filter(is_clear).unwrap_or(idom);
        }
        Some(block)
    }

    fn find_jumps(&mut self, cfg: CfgInfo) {
        self.jumps.resize(cfg.function.block_count(), Jump { target: Block::ENTRY, length: 0 });
        for &block in cfg.dominators().preorder() {
            let Some(idom) = cfg.dominators().idom(block) else { continue };
            let first = self.jumps[idom.index()];
            let second = self.jumps[first.target.index()];
            self.jumps[block.index()] = if first.length == second.length {
                Jump { target: second.target, length: 2 * first.length + 1 }
            } else {
                Jump { target: idom, length: 1 }
            };
        }
    }
}
