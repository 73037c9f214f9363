//! What lowering gives to block placement.

use std::ops::Range;

use cranelift_entity::PrimaryMap;
use regsplit_machine_ir::Block;

use crate::frame::{Frame, Parts};
use crate::item::{AsmInst, Item, Label};
use crate::site_table::LabelledSite;

/// How a block ends. Which jumps that takes depends on the block that comes next.
#[derive(Clone, Debug)]
pub(crate) enum Terminator {
    /// Its last instruction leaves the function, or traps.
    None,
    /// It goes on to this block.
    Jump(Block),
    /// It goes to the first block if this branch is taken, and else to the second.
    Branch(AsmInst, [Block; 2]),
    /// Its last instruction jumps through a table of these blocks, which must follow.
    Table(Box<[Block]>),
    /// Its last instruction jumps to the address of one of these blocks.
    Indirect(Box<[Block]>),
}

/// Where a block belongs in the layout, which has the lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub(crate) is_cold: bool,
    /// The block of the function that it is, or lies beside.
    pub(super) anchor: Block,
    pub(super) side: Side,
}

impl Rank {
    pub(super) fn last() -> Self {
        Self { is_cold: true, anchor: Block::from_u32(u32::MAX - 1), side: Side::After }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Before,
    At,
    After,
}

#[derive(Clone, Debug)]
pub(crate) struct LoweredBlock {
    pub(crate) label: Label,
    pub(crate) rank: Rank,
    pub(crate) items: Range<usize>,
    pub(crate) terminator: Terminator,
    /// What is in place of the frame before its first item, and after its last.
    pub(crate) parts_at_top: Parts,
    pub(crate) parts_at_end: Parts,
}

/// A function's instructions, but for the branches between blocks.
#[derive(Debug)]
pub(crate) struct Lowered {
    /// What runs on entry, and then the items of the blocks.
    pub(crate) items: Vec<Item>,
    /// Those of the function, and then those that change the frame on an edge or before a return.
    pub(crate) blocks: PrimaryMap<Block, LoweredBlock>,
    /// The code that follows all blocks, in order.
    pub(crate) side_exits: Vec<LoweredBlock>,
    /// The blocks whose labels are used other than by a terminator.
    pub(crate) addressed: Vec<Block>,
    pub(crate) sites: Vec<LabelledSite>,
    pub(crate) frame: Frame,
    pub(crate) has_literals: bool,
}
