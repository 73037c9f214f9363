//! Transitions: blocks that change the frame on the way to another block, or take it down and return.
//!
//! All edges that make the same change on the way to the same place share one, and so do all returns
//! with the same epilogue. It follows the hottest block that leads to it, and the others jump.

use std::collections::HashMap;

use cranelift_entity::{EntityRef, PrimaryMap, packed_option::PackedOption};
use regsplit_machine_ir::Block;
use regsplit_machine_ir::aarch64::Opcode;
use regsplit_machine_ir::editable::InstId;

use super::{LoweredBlock, Lowering, Rank, Side, Terminator};
use crate::frame::Parts;
use crate::item::{AsmInst, Label};

/// The longest epilogue that each return has to itself, in instructions. Higher, and code grows;
/// lower, and a jump runs to save a single instruction.
const MAX_COPIED_EPILOGUE: usize = 1;

#[derive(Debug)]
struct Transition {
    label: Label,
    from: Parts,
    /// `None` for a return.
    to: Option<Block>,
    /// The block that falls through to it, and that block's last instruction.
    host: Option<(Block, PackedOption<InstId>)>,
    /// The registers in which any of its returns passes something.
    implicit_uses: u32,
}

#[derive(Debug, Default)]
pub(super) struct Transitions {
    /// They are numbered on from the function's blocks.
    all: Vec<Transition>,
    by_ends: HashMap<(Parts, Option<Block>), usize>,
}

impl Lowering<'_> {
    /// Where the edge at `index` among those of the current block leads.
    #[inline]
    pub(super) fn edge(&mut self, index: usize) -> Block {
        let to = self.frozen.function().cfg().succs(self.block)[index];
        if self.placement[to] == self.parts { to } else { self.enter_transition(Some(to), 0) }
    }

    /// Ends the current block with a return.
    pub(super) fn return_passing(&mut self, implicit_uses: u32) -> Terminator {
        if self.epilogue_length() > MAX_COPIED_EPILOGUE {
            return Terminator::Jump(self.enter_transition(None, implicit_uses));
        }
        self.leave(AsmInst { implicit_uses, ..AsmInst::bare(Opcode::RET) });
        Terminator::None
    }

    /// Code that returns from here, for a side exit to jump to.
    pub(super) fn shared_return(&mut self) -> Label {
        let index = self.transition(None);
        self.transitions.all[index].label
    }

    /// The label of `block`, which may be a transition.
    pub(super) fn label_of(&self, block: Block) -> Label {
        let index = block.index().checked_sub(self.frozen.function().block_count());
        index.map_or(block.into(), |index| self.transitions.all[index].label)
    }

    fn enter_transition(&mut self, to: Option<Block>, implicit_uses: u32) -> Block {
        let (function, index) = (self.frozen.function(), self.transition(to));
        let transition = &mut self.transitions.all[index];
        transition.implicit_uses |= implicit_uses;
        let heat = |block| (!function.is_cold(block), function.frequency(block));
        if transition.host.is_none_or(|(host, _)| heat(host) <= heat(self.block)) {
            transition.host = Some((self.block, self.origin));
        }
        Block::new(function.block_count() + index)
    }

    fn transition(&mut self, to: Option<Block>) -> usize {
        let (Transitions { all, by_ends }, from) = (&mut self.transitions, self.parts);
        *by_ends.entry((from, to)).or_insert_with(|| {
            all.push(Transition {
                label: self.labels.fresh(),
                from,
                to,
                host: None,
                implicit_uses: 0,
            });
            all.len() - 1
        })
    }

    /// Writes the transitions, and appends them to `blocks`.
    pub(super) fn transitions(&mut self, blocks: &mut PrimaryMap<Block, LoweredBlock>) {
        let cfg = self.frozen.function().cfg();
        for transition in std::mem::take(&mut self.transitions.all) {
            let Transition { label, from, to, host, implicit_uses } = transition;
            let rank = match (to, host) {
                (Some(to), _) if cfg.sole_pred(to).is_some() => self.rank(to, Side::Before),
                (_, Some((host, _))) => self.rank(host, Side::After),
                _ => Rank::last(),
            };
            self.start_block(from);
            self.origin = host.filter(|_| to.is_none()).map_or(None.into(), |(_, origin)| origin);
            match to {
                Some(to) => self.change_frame(self.placement[to]),
                None => self.leave(AsmInst { implicit_uses, ..AsmInst::bare(Opcode::RET) }),
            }
            let terminator = to.map_or(Terminator::None, Terminator::Jump);
            blocks.push(self.end_block(label, rank, from, terminator));
        }
    }
}
