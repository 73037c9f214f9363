//! Finds moves into a fixed register that still holds the value that arrived in it.
//!
//! ```text
//!   x19 = x0       an argument arrives, and must outlive a call
//!   ...            nothing uses x0
//!   x0 = x19       not needed
//!   call
//! ```

use alloc::vec::Vec;

use regsplit_liveness::{Flow, Interval, Mention, Role, SlotIndex};
use regsplit_machine_ir::{PReg, RegMask};

use crate::board::Board;

/// Blocks and mentions that one search looks back over. Too low, and an argument is moved back into
/// its register after a few early exits; too high, and every call's arguments take long to rule out.
const MAX_STEPS: usize = 24;

/// The search, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Lingering {
    /// The slots through which the value must stay in the register.
    path: Vec<(SlotIndex, SlotIndex)>,
}

impl Lingering {
    /// Whether `reg` holds the value of `origin` at boundary `at` without a move. If so, it is
    /// reserved from where it got the value.
    pub(super) fn claim(
        &mut self,
        flow: Flow,
        board: &mut Board,
        origin: Interval,
        reg: PReg,
        at: SlotIndex,
    ) -> bool {
        let shape = board.shape(flow, origin);
        let is_free = |start, end| board.matrix.free(start, end, shape).contains(reg.number());
        let (mut block, mut end) = (flow.block_at(at), at);
        let all = board.intervals.mentions(origin);
        let mut mentions = &all[..all.partition_point(|mention| mention.slot < at)];
        self.path.clear();
        for _ in 0..MAX_STEPS {
            let start = flow.start(block);
            match mentions.split_off_last().filter(|mention| mention.slot >= start) {
                Some(&Mention { slot: since, role }) if role == Role::FromReg(reg) => {
                    self.path.push((since, end));
                    return is_free(since, end) && self.reserve(board, shape.units(reg.number()));
                }
                Some(mention) if mention.writes() => break,
                Some(_) => {}
                None => {
                    let pred = flow.function.cfg().sole_pred(block);
                    let Some(pred) = pred.filter(|_| is_free(start, end)) else { break };
                    self.path.push((start, end));
                    (block, end) = (pred, flow.end(pred));
                    mentions = &all[..all.partition_point(|mention| mention.slot < end)];
                }
            }
        }
        false
    }

    fn reserve(&self, board: &mut Board, units: RegMask) -> bool {
        for &(start, end) in self.path.iter().filter(|(start, end)| start < end) {
            board.matrix.reserve(start, end, units);
        }
        true
    }
}
