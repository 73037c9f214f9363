//! Which registers hold something that will be read.

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::{Block, RegMask};

use crate::Listing;
use crate::flow::{Flow, Worklist};
use crate::listing::Id;

pub(crate) struct Liveness {
    pub(crate) on_entry: SecondaryMap<Block, RegMask>,
    pub(crate) after: SecondaryMap<Id, RegMask>,
}

impl Liveness {
    /// A block's set only grows, by at most 31 registers, which bounds the visits to each.
    pub(crate) fn new(listing: &Listing, flow: &Flow) -> Self {
        let mut liveness = Self { on_entry: SecondaryMap::new(), after: SecondaryMap::new() };
        let mut worklist = Worklist::new(flow, flow.order.rpo().iter().rev().copied());
        while let Some(block) = worklist.pop() {
            let succs = flow.cfg.succs(block).iter();
            let mut live = succs.fold(RegMask::EMPTY, |live, &succ| live | liveness.on_entry[succ]);
            for id in listing.ids(block).rev() {
                liveness.after[id] = live;
                live = (live - listing.insts[id].writes) | listing.insts[id].reads;
            }
            if core::mem::replace(&mut liveness.on_entry[block], live) != live {
                flow.cfg.preds(block).iter().for_each(|&pred| worklist.push(pred));
            }
        }
        liveness
    }
}
