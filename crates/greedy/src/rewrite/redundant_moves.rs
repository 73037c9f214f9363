//! Redundant-move elimination: drops a move into a fixed register that still holds the value.
//!
//! ```text
//!   x19 = x0       an argument arrives, and must outlive a call
//!   ...            nothing uses x0
//!   x0 = x19       not needed
//!   call
//! ```

use alloc::vec::Vec;

use regsplit_contract::{PReg, RegMask};
use regsplit_liveness::{CfgInfo, Interval, SlotIndex, UseKind};

use crate::interference::RegMatrix;
use crate::state::AllocState;

/// Blocks and uses that one search looks back over. Too low, and an argument is moved back into its
/// register after a few early exits; too high, and every call's arguments take long to rule out.
const MAX_STEPS: usize = 24;

/// The search, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct RedundantMoves {
    /// The points through which values must stay in registers.
    paths: Vec<(SlotIndex, SlotIndex, RegMask)>,
}

impl RedundantMoves {
    /// Whether `reg` holds the value of `origin` at boundary `at` without a move.
    pub(super) fn claim(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        origin: Interval,
        reg: PReg,
        at: SlotIndex,
    ) -> bool {
        let (shape, first) = (state.shape(cfg, origin), self.paths.len());
        let mut extend = |start, end| {
            let is_free = state.matrix.free(start, end, shape).contains(reg.number());
            if is_free {
                self.paths.push((start, end, shape.units(RegMask::single(reg.number()))));
            }
            is_free
        };
        let all = state.intervals.uses(origin);
        let before = |end| &all[..all.partition_point(|use_pos| use_pos.point < end)];
        let (mut block, mut end, mut uses) = (cfg.block_at(at), at, before(at));
        for _ in 0..MAX_STEPS {
            let start = cfg.start(block);
            match uses.split_off_last().filter(|use_pos| use_pos.point >= start) {
                Some(it) if it.kind == UseKind::FromReg(reg) && extend(it.point, end) => {
                    return true;
                }
                Some(it) if it.writes() => break,
                Some(_) => {}
                None => {
                    let pred = cfg.function.cfg().sole_pred(block);
                    let Some(pred) = pred.filter(|_| extend(start, end)) else { break };
                    (block, end, uses) = (pred, cfg.end(pred), before(cfg.end(pred)));
                }
            }
        }
        self.paths.truncate(first);
        false
    }

    /// Keeps temporaries out of the registers that were claimed. Claims cannot conflict with each
    /// other, since each leads back to the last use of its register.
    pub(super) fn reserve(&mut self, matrix: &mut RegMatrix) {
        for (start, end, units) in self.paths.drain(..).filter(|(start, end, _)| start < end) {
            matrix.reserve(start, end, units);
        }
    }
}
