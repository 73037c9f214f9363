//! Which registers hold something that will be read.

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::RegMask;
use regsplit_machine_ir::analysis::LiveRegs;

use crate::Listing;
use crate::flow::Flow;
use crate::listing::Id;

pub(crate) struct Liveness {
    pub(crate) blocks: LiveRegs<RegMask>,
    pub(crate) after: SecondaryMap<Id, RegMask>,
}

impl Liveness {
    pub(crate) fn new(listing: &Listing, flow: &Flow) -> Self {
        let before = |live, id: Id| (live - listing.insts[id].writes) | listing.insts[id].reads;
        let (mut blocks, mut after) = (LiveRegs::default(), SecondaryMap::new());
        blocks.reset(flow.cfg.block_count());
        for block in listing.blocks() {
            let written =
                listing.ids(block).fold(RegMask::EMPTY, |all, id| all | listing.insts[id].writes);
            blocks.set_block(block, listing.ids(block).rev().fold(RegMask::EMPTY, before), written);
        }
        blocks.solve(&flow.cfg);
        for block in listing.blocks() {
            let mut live = blocks.live_out(block);
            for id in listing.ids(block).rev() {
                after[id] = live;
                live = before(live, id);
            }
        }
        Self { blocks, after }
    }
}
