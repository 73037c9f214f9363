//! The result of an allocation.

use alloc::vec::Vec;

use super::{Allocation, Block, Function, Inst, InstRange, ProgPoint};

/// An instruction to insert.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Edit {
    /// A register move, a spill or a reload; never from memory to memory.
    Move {
        /// The source.
        from: Allocation,
        /// The destination.
        to: Allocation,
    },
}

/// Where every operand goes, and the moves to insert.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Output {
    /// The size of the spill area, in the units of [`Function::spillslot_size`].
    pub num_spillslots: usize,
    /// The moves, sorted by point. Those at one point run in this order.
    pub edits: Vec<(ProgPoint, Edit)>,
    /// The places of all operands, instruction by instruction.
    pub allocs: Vec<Allocation>,
    /// Where each instruction's operands start in `allocs`.
    pub inst_alloc_offsets: Vec<u32>,
    /// The answers to [`Function::debug_value_labels`]: a label, its first point, the point after
    /// its last, and its place. They are sorted, and those of one label do not overlap.
    pub debug_locations: Vec<(u32, ProgPoint, ProgPoint, Allocation)>,
    /// Counters, of which only `edits_count` is filled.
    pub stats: Stats,
}

impl Output {
    /// The places of the operands of `inst`.
    #[inline]
    pub fn inst_allocs(&self, inst: Inst) -> &[Allocation] {
        let offsets = &self.inst_alloc_offsets[inst.index()..];
        let end = offsets.get(1).map_or(self.allocs.len(), |&end| end as usize);
        &self.allocs[offsets[0] as usize..end]
    }

    /// The instructions of `block` and the edits among them, in the order in which they run.
    pub fn block_insts_and_edits(&self, func: &impl Function, block: Block) -> OutputIter<'_> {
        self.insts_and_edits(func.block_insns(block))
    }

    pub(crate) fn insts_and_edits(&self, insts: InstRange) -> OutputIter<'_> {
        let position = |inst| self.edits.partition_point(|edit| edit.0 < ProgPoint::before(inst));
        let edits = self.edits.get(position(insts.0)..position(insts.1)).unwrap_or_default();
        OutputIter { edits, insts }
    }

    /// Empties the output and keeps its memory.
    pub(crate) fn clear(&mut self) {
        self.num_spillslots = 0;
        self.edits.clear();
        self.allocs.clear();
        self.inst_alloc_offsets.clear();
        self.debug_locations.clear();
        self.stats = Stats::default();
    }
}

/// One step of the allocated code.
#[derive(Clone, Debug)]
pub enum InstOrEdit<'a> {
    /// One of the function's own instructions.
    Inst(Inst),
    /// An inserted one.
    Edit(&'a Edit),
}

/// The iterator of [`Output::block_insts_and_edits`].
#[derive(Clone, Debug)]
pub struct OutputIter<'a> {
    edits: &'a [(ProgPoint, Edit)],
    insts: InstRange,
}

impl<'a> Iterator for OutputIter<'a> {
    type Item = InstOrEdit<'a>;

    #[inline]
    fn next(&mut self) -> Option<InstOrEdit<'a>> {
        let next_inst = self.insts.first();
        match self.edits {
            [(point, edit), rest @ ..] if *point <= ProgPoint::before(next_inst) => {
                self.edits = rest;
                Some(InstOrEdit::Edit(edit))
            }
            _ if self.insts.len() == 0 => None,
            _ => {
                self.insts = self.insts.rest();
                Some(InstOrEdit::Inst(next_inst))
            }
        }
    }
}

/// The published crate's counters. All but the last count steps of its own algorithm, and stay 0.
/// [`regsplit::stats`](crate::regsplit::stats) has ours.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Stats {
    pub livein_blocks: usize,
    pub livein_iterations: usize,
    pub initial_liverange_count: usize,
    pub merged_bundle_count: usize,
    pub process_bundle_count: usize,
    pub process_bundle_reg_probes_fixed: usize,
    pub process_bundle_reg_success_fixed: usize,
    pub process_bundle_bounding_range_probe_start_any: usize,
    pub process_bundle_bounding_range_probes_any: usize,
    pub process_bundle_bounding_range_success_any: usize,
    pub process_bundle_reg_probe_start_any: usize,
    pub process_bundle_reg_probes_any: usize,
    pub process_bundle_reg_success_any: usize,
    pub evict_bundle_event: usize,
    pub evict_bundle_count: usize,
    pub splits: usize,
    pub splits_clobbers: usize,
    pub splits_hot: usize,
    pub splits_conflicts: usize,
    pub splits_defs: usize,
    pub splits_all: usize,
    pub splits_cold: usize,
    pub final_liverange_count: usize,
    pub final_bundle_count: usize,
    pub spill_bundle_count: usize,
    pub spill_bundle_reg_probes: usize,
    pub spill_bundle_reg_success: usize,
    pub blockparam_ins_count: usize,
    pub blockparam_outs_count: usize,
    pub halfmoves_count: usize,
    /// The number of edits.
    pub edits_count: usize,
}
