//! The split editor's operations.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;
use regsplit_contract::{Block, Inst};
use regsplit_liveness::{CfgInfo, Interval, Intervals, Segment, SlotIndex, UsePosition};

use crate::components::{Components, FinishedPiece};
use crate::hoist::hoist_back_copies;
use crate::script::{PieceRange, Script, SplitCopy};
use crate::transfer::Transfer;
use crate::verify::verify;
use crate::{Piece, SplitError};

/// What becomes of the piece that holds the value wherever no other does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Complement {
    /// It is live only where the script leaves it the value.
    Exact,
    /// It will probably be spilled. Copies back to it that another dominates are dropped, and the
    /// rest are hoisted to colder dominators, so it overlaps the other pieces.
    Hoisted,
    /// It will certainly be spilled, and never split again. It stays one interval with all of the
    /// parent's segments, which saves visiting the blocks that it passes through.
    Spilled,
}

/// An interval that a split made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Child {
    /// The new interval.
    pub interval: Interval,
    /// The piece that it is, or is a part of.
    pub piece: Piece,
}

/// Counts of the editor's costlier work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SplitStats {
    /// Pieces whose segments were recomputed instead of copied.
    pub complex_mappings: u64,
    /// Phi values made on the way.
    pub phis: u64,
}

/// Splits one interval, the parent, into children.
///
/// The operations only record a script: which piece holds the value at which points, and where it
/// is copied. [`SplitEditor::finish`] carries that out. A script is valid if a copy is recorded
/// wherever a live value changes pieces, and the two ends of every edge agree on the piece;
/// [`SplitEditor::verify`] checks that.
///
/// A copy names only its destination, and reads whichever piece holds the value at the point before
/// its boundary. So leaving one piece and entering another at one boundary is a single copy between
/// the two, and a child can be split again at the boundary where it was entered. A copy where the
/// parent is dead is ignored.
///
/// In the timelines, `r` is a read, `=` the open piece and `-` the complement.
#[derive(Clone, Debug)]
pub struct SplitEditor {
    parent: Interval,
    open: Piece,
    piece_count: usize,
    remat: Option<Inst>,
    script: Script,
    split_copies: Vec<SplitCopy>,
    transfer: Transfer,
    components: Components,
    segments: Vec<Segment>,
    children: Vec<Child>,
    complex_mappings: u64,
}

impl Default for SplitEditor {
    fn default() -> Self {
        Self {
            parent: Interval::reserved_value(),
            open: Piece::COMPLEMENT,
            piece_count: 1,
            remat: None,
            script: Script::default(),
            split_copies: Vec::new(),
            transfer: Transfer::default(),
            components: Components::default(),
            segments: Vec::new(),
            children: Vec::new(),
            complex_mappings: 0,
        }
    }
}

impl SplitEditor {
    /// Starts a script for `parent`, in which the complement holds the value everywhere.
    pub fn reset(&mut self, parent: Interval) {
        (self.parent, self.open, self.piece_count, self.remat) =
            (parent, Piece::COMPLEMENT, 1, None);
        self.script.clear();
    }

    /// Has pieces rematerialise `inst` instead of copying from the complement. It must be the only
    /// definition of the parent's origin, and be valid everywhere.
    pub fn allow_remat(&mut self, inst: Inst) {
        self.remat = Some(inst);
    }

    /// Starts a new piece, to which the following operations apply.
    pub fn open_intv(&mut self) -> Piece {
        self.open = Piece::new(self.piece_count);
        self.piece_count += 1;
        self.open
    }

    /// Returns to a piece that was opened earlier.
    ///
    /// # Panics
    /// If this script did not open it.
    #[inline]
    pub fn select_intv(&mut self, piece: Piece) {
        assert!(piece.index() < self.piece_count, "{piece} was not opened");
        self.open = piece;
    }

    /// Copies the value to the open piece at a boundary, which is neither a block's start nor
    /// within an instruction. Returns that boundary.
    #[inline]
    pub fn enter_intv_at(&mut self, at: SlotIndex) -> SlotIndex {
        self.script.copies.push((at, self.open));
        at
    }

    /// Copies the value to the open piece just before `inst`, and returns that boundary.
    ///
    /// ```text
    ///   ---------r---r--
    ///   ---------
    ///            =======
    /// ```
    pub fn enter_intv_before(&mut self, inst: Inst) -> SlotIndex {
        self.enter_intv_at(SlotIndex::early(inst))
    }

    /// Copies the value to the open piece just after `inst`, which is no terminator, and returns
    /// that boundary.
    pub fn enter_intv_after(&mut self, inst: Inst) -> SlotIndex {
        self.enter_intv_at(SlotIndex::after(inst))
    }

    /// Has the value leave `block` in the open piece. Returns the boundary of the copy, which is
    /// before the terminator.
    ///
    /// ```text
    ///   |-----------t|
    ///   |-----------
    ///               =|
    /// ```
    pub fn enter_intv_at_end(&mut self, cfg: CfgInfo, block: Block) -> SlotIndex {
        let at = self.enter_intv_at(cfg.last_split_point(block));
        self.use_intv(at, cfg.end(block));
        at
    }

    /// Has the open piece hold the value from `start` to `end`, wherever the parent is live.
    #[inline]
    pub fn use_intv(&mut self, start: SlotIndex, end: SlotIndex) {
        self.script.owners.add(PieceRange { start, end, piece: self.open });
    }

    /// Copies the value back to the complement at a boundary, which is neither a block's start nor
    /// within an instruction. Returns that boundary.
    #[inline]
    pub fn leave_intv_at(&mut self, at: SlotIndex) -> SlotIndex {
        self.script.copies.push((at, Piece::COMPLEMENT));
        at
    }

    /// Copies the value back to the complement just before `inst`, and returns that boundary.
    pub fn leave_intv_before(&mut self, inst: Inst) -> SlotIndex {
        self.leave_intv_at(SlotIndex::early(inst))
    }

    /// Copies the value back to the complement just after `inst`, which is no terminator, and
    /// returns that boundary.
    ///
    /// ```text
    ///   --r---r---------
    ///   =======
    ///          ---------
    /// ```
    pub fn leave_intv_after(&mut self, inst: Inst) -> SlotIndex {
        self.leave_intv_at(SlotIndex::after(inst))
    }

    /// Has the value enter `block` in the open piece, and copies it back to the complement at
    /// once. Returns the boundary of the copy.
    ///
    /// ```text
    ///   |------------|
    ///   |=
    ///     -----------|
    /// ```
    pub fn leave_intv_at_top(&mut self, cfg: CfgInfo, block: Block) -> SlotIndex {
        let start = cfg.start(block);
        self.use_intv(start, start.next());
        self.leave_intv_at(start.next())
    }

    /// Has the open piece serve the reads from `start` to `end`, although the value has already
    /// gone on to another. This is how a terminator reads a value that leaves its block elsewhere.
    /// The points lie within one instruction, which does not write the value.
    ///
    /// ```text
    ///   ----------r|
    ///   ===========
    ///             -|
    /// ```
    #[inline]
    pub fn overlap_intv(&mut self, start: SlotIndex, end: SlotIndex) {
        self.script.overlaps.add(PieceRange { start, end, piece: self.open });
    }

    /// Checks the script, in time proportional to the blocks where the parent is live.
    ///
    /// # Panics
    /// If the parent is not one of `intervals`.
    pub fn verify(&mut self, cfg: CfgInfo, intervals: &Intervals) -> Result<(), SplitError> {
        self.find_split_copies(cfg, intervals)?;
        verify(cfg, intervals, self.parent, &self.script, &self.split_copies)
    }

    fn find_split_copies(&mut self, cfg: CfgInfo, intervals: &Intervals) -> Result<(), SplitError> {
        self.script.normalize()?;
        self.script.split_copies(cfg, intervals.segments(self.parent), &mut self.split_copies);
        Ok(())
    }

    /// Carries the script out, and returns the children that replace the parent, in piece order.
    /// Each is connected, except a [`Complement::Spilled`].
    ///
    /// This trusts the script, and notices only some of the faults that [`SplitEditor::verify`]
    /// does. After an error, `intervals` is of no further use.
    ///
    /// # Panics
    /// If the parent is not one of `intervals`.
    pub fn finish(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        complement: Complement,
    ) -> Result<&[Child], SplitError> {
        self.find_split_copies(cfg, intervals)?;
        let (parent, transfer) = (self.parent, &mut self.transfer);
        transfer.reset(self.piece_count);
        if complement != Complement::Exact {
            transfer.mark_complex_mapped(Piece::COMPLEMENT);
        }
        if complement == Complement::Hoisted {
            let (segments, owners) = (intervals.segments(parent), &self.script.owners);
            let shortened = |piece| transfer.mark_complex_mapped(piece);
            hoist_back_copies(cfg, intervals, segments, owners, &mut self.split_copies, shortened);
        }
        for &split_copy in &self.split_copies {
            transfer.def_from_parent(intervals, parent, split_copy, self.remat);
        }
        transfer.distribute_uses(&self.script, intervals.uses(parent));
        transfer.transfer_values(intervals, parent, &self.script);

        self.children.clear();
        for piece in (0..self.piece_count).map(Piece::new) {
            self.add_children(cfg, intervals, piece, complement)?;
        }
        Ok(&self.children)
    }

    fn add_children(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        piece: Piece,
        complement: Complement,
    ) -> Result<(), SplitError> {
        let uses = self.transfer.uses.get(piece.index());
        if uses.is_empty() {
            return Ok(());
        }
        debug_assert!(uses.is_sorted_by_key(UsePosition::sort_key), "{piece} has unsorted uses");
        if (piece, complement) == (Piece::COMPLEMENT, Complement::Spilled) {
            self.children
                .push(Child { interval: intervals.add_child(self.parent, None, uses), piece });
            return Ok(());
        }
        let first_value = intervals.value_number_count();
        self.transfer.segments(cfg, intervals, piece, &mut self.segments)?;
        self.complex_mappings += u64::from(self.transfer.is_complex(piece));
        let uses = self.transfer.uses.get(piece.index());
        let whole =
            FinishedPiece { parent: self.parent, segments: &self.segments, uses, first_value };
        let added = |interval| self.children.push(Child { interval, piece });
        self.components.add_intervals(cfg, intervals, whole, added);
        Ok(())
    }

    /// What the editor has done since the last call.
    pub fn take_stats(&mut self) -> SplitStats {
        let complex_mappings = core::mem::take(&mut self.complex_mappings);
        SplitStats { complex_mappings, phis: self.transfer.calc.take_phi_count() }
    }
}
