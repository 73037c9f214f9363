//! How much of each feature one function has.

use crate::Dice;

/// The `usize` fields that are no counts are percentages.
pub(super) struct Style {
    pub(super) block_count: usize,
    pub(super) max_block_insts: usize,
    pub(super) forward_edges: usize,
    pub(super) back_edges: usize,
    pub(super) is_irreducible: bool,
    pub(super) splits_critical_edges: bool,
    pub(super) max_params: usize,
    /// Reads choose among this many of the latest values: the more, the higher the pressure.
    pub(super) window: usize,
    /// Of writes, those to a value that exists already. 0 gives SSA form.
    pub(super) redefinitions: usize,
    pub(super) has_tuples: bool,
    /// Of instructions, those with about as many operands as there are registers.
    pub(super) crowds: usize,
    pub(super) calls: usize,
    pub(super) copies: usize,
    pub(super) hints: usize,
    pub(super) remats: usize,
    /// Of instructions, those that name physical registers.
    pub(super) physical: usize,
    /// Of terminators, those with operands of any kind instead of a plain read.
    pub(super) busy_terminators: usize,
    /// Of operands, those that are late reads, early definitions, modifications or undefined.
    pub(super) odd_accesses: usize,
    pub(super) fixed: usize,
    pub(super) ties: usize,
    pub(super) narrow_classes: usize,
    /// Of operands, those that may or must be on the stack.
    pub(super) stack: usize,
    /// Of instructions, those that have state values, and those that are safepoints.
    pub(super) safepoints: usize,
    /// Whether one instruction is drawn blindly, and may be unsolvable.
    pub(super) gambles: bool,
}

impl Style {
    pub(super) fn draw(dice: &mut Dice) -> Self {
        let max_blocks = dice.one_of([1, 3, 6, 6, 12, 12, 24, 60]);
        Self {
            block_count: dice.within(1..=max_blocks),
            max_block_insts: dice.one_of([1, 3, 3, 6, 6, 12, 12 + 120 / max_blocks]),
            forward_edges: dice.one_of([10, 30, 60]),
            back_edges: dice.one_of([0, 15, 30, 50]),
            is_irreducible: dice.chance(35),
            splits_critical_edges: dice.chance(40),
            max_params: dice.one_of([0, 1, 3, 3, 10]),
            window: dice.one_of([3, 8, 20, usize::MAX]),
            redefinitions: dice.one_of([0, 0, 10, 50]),
            has_tuples: dice.chance(40),
            crowds: dice.one_of([0, 5, 20, 60]),
            calls: dice.one_of([0, 5, 15, 30]),
            copies: dice.one_of([0, 10, 30]),
            hints: dice.one_of([0, 0, 5, 20]),
            remats: dice.one_of([0, 10, 30]),
            physical: dice.one_of([0, 0, 10, 30]),
            busy_terminators: dice.one_of([0, 20, 70]),
            odd_accesses: dice.one_of([0, 10, 40]),
            fixed: dice.one_of([0, 5, 15, 50]),
            ties: dice.one_of([0, 20, 60]),
            narrow_classes: dice.one_of([0, 10, 50]),
            stack: dice.one_of([0, 0, 10, 30]),
            safepoints: 0,
            gambles: dice.chance(15),
        }
    }

    pub(super) fn is_ssa(&self) -> bool {
        self.redefinitions == 0
    }
}
