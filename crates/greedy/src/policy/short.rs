//! The shortcut for most intervals: one segment within a block, and a register free that needs no
//! saving. It decides as the general loop would.

use regsplit_contract::{PReg, Shape};
use regsplit_liveness::CfgInfo;

use super::Assigner;
use super::evict::LONG;
use crate::state::{AllocState, Assignment};

impl Assigner {
    /// Assigns intervals from the queue for as long as they are of that kind. None is a tuple.
    #[inline(never)]
    pub(super) fn assign_short(&mut self, cfg: CfgInfo, state: &mut AllocState) {
        let Some(locals) = self.queue.locals() else { return };
        let (file, hints) = (cfg.function.reg_file(), &mut self.hints);
        while let Some(&interval) = locals.last() {
            let info = &state.intervals[interval];
            let (&[segment], true) = (state.intervals.segments(interval), info.is_short()) else {
                return;
            };
            if segment.end.as_u32() - segment.start.as_u32() >= LONG {
                return;
            }
            let class = file.class(info.class());
            let shape = Shape::single(class.lane_bytes);
            let free = state.matrix.free(segment.start, segment.end, shape);
            let reg = if info.is_unconstrained() && state[interval].remat.is_none() {
                let free = free & class.starts;
                let Some(reg) = hints.choose_volatile(|it| free & it, &state.matrix) else {
                    return;
                };
                reg
            } else {
                hints.gather(cfg, state, interval);
                let chosen = hints.choose(free & hints.allowed, &state.matrix);
                let is_enough =
                    |&reg: &u8| !hints.needs_slot && !state.matrix.callee_saved.contains(reg);
                let Some(reg) = chosen.filter(is_enough) else { return };
                if hints.may_improve_on(reg, &state.matrix) {
                    self.recolourer.candidates.push(interval);
                }
                reg
            };
            hints.note_taken(reg);
            state.matrix.occupy_segment(segment, reg);
            let reg = PReg::new(state.matrix.bank, reg);
            state.unions.add(interval, shape, reg);
            state[interval].assignment = Assignment::Register(reg);
            locals.pop();
        }
    }
}
