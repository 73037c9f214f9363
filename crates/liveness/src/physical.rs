//! The liveness of registers that operands name directly, and conflicts over fixed registers.

use alloc::vec::Vec;

use regsplit_contract::analysis::LiveRegs;
use regsplit_contract::{Access, Constraint, Function, Inst, PReg, RegSet};

use crate::lower::{constraint_of, occupied};
use crate::{CfgInfo, FixedRange, LivenessError, SlotIndex};

/// Reserves each named register from its writes to the reads that they reach.
#[derive(Clone, Debug, Default)]
pub(crate) struct PhysicalLiveness {
    live: LiveRegs<RegSet>,
    /// By register, where its fixed range ends; holds while the backward scan has it live.
    ends: Vec<SlotIndex>,
}

impl PhysicalLiveness {
    /// Adds the fixed ranges of the `physical` registers to `out`, which has those of fixed
    /// operands.
    pub(crate) fn add_fixed_ranges(
        &mut self,
        cfg: CfgInfo,
        physical: RegSet,
        out: &mut Vec<FixedRange>,
    ) -> Result<(), LivenessError> {
        if physical.is_empty() {
            return Ok(());
        }
        let fixed: RegSet = out.iter().map(|fixed_range| fixed_range.reg).collect();
        let tracked = physical & (cfg.function.reg_file().allocatable | fixed);
        if tracked.is_empty() {
            return Ok(());
        }
        let fixed_count = out.len();
        self.live.reset(cfg.function.block_count());
        self.ends.resize(PReg::COUNT, SlotIndex::MAX);
        self.scan(cfg, tracked, out);
        // Named registers seldom cross an edge, and then one scan is enough.
        if self.live.solve(cfg.function.cfg()) {
            out.truncate(fixed_count);
            self.scan(cfg, tracked, out);
        }
        if (tracked & fixed).is_empty() { Ok(()) } else { check_against_fixed(out, fixed_count) }
    }

    fn scan(&mut self, cfg: CfgInfo, tracked: RegSet, out: &mut Vec<FixedRange>) {
        let function = cfg.function;
        let mut calls = function.all_clobbers().rev().peekable();
        for block in function.blocks().rev() {
            let (mut live, mut written) = (self.live.live_out(block), RegSet::EMPTY);
            live.iter().for_each(|reg| self.ends[reg.index()] = cfg.end(block));
            for inst in function.insts(block).iter().rev() {
                let physical =
                    function.operands(inst).iter().filter_map(|op| match op.constraint() {
                        Constraint::Fixed(reg) if op.value().is_none() && tracked.contains(reg) => {
                            Some((reg, op.access()))
                        }
                        _ => None,
                    });
                for (reg, access) in physical.clone().filter(|(_, access)| *access != Access::Read)
                {
                    let (start, mut end) = occupied(inst, access);
                    if access.writes() {
                        end = if live.contains(reg) { self.ends[reg.index()] } else { end };
                        live.remove(reg);
                        written.insert(reg);
                    }
                    out.push(FixedRange { reg, start, end });
                }
                if let Some((_, clobbers)) = calls.next_if(|call| call.0 == inst) {
                    out.extend(self.fixed_ranges(live & clobbers.whole, SlotIndex::after(inst)));
                    live -= clobbers.whole;
                    written |= clobbers.whole;
                }
                for (reg, _) in physical.filter(|(_, access)| access.reads()) {
                    if !live.contains(reg) {
                        live.insert(reg);
                        self.ends[reg.index()] = SlotIndex::late(inst);
                    }
                }
            }
            out.extend(self.fixed_ranges(live, cfg.start(block)));
            self.live.set_block(block, live, written);
        }
    }

    fn fixed_ranges(&self, regs: RegSet, start: SlotIndex) -> impl Iterator<Item = FixedRange> {
        let all =
            regs.iter().map(move |reg| FixedRange { reg, start, end: self.ends[reg.index()] });
        all.filter(|fixed_range| fixed_range.start < fixed_range.end)
    }
}

/// Checks that none of the first `fixed_count` fixed ranges meets one of the others.
fn check_against_fixed(all: &mut [FixedRange], fixed_count: usize) -> Result<(), LivenessError> {
    let (fixed, physical) = all.split_at_mut(fixed_count);
    // Reservations of one named register may overlap, so make the ends ascend with the starts.
    physical.sort_unstable_by_key(|r| (r.reg, r.start, r.end));
    for index in 1..physical.len() {
        if physical[index - 1].reg == physical[index].reg {
            physical[index].end = physical[index].end.max(physical[index - 1].end);
        }
    }
    for &mut FixedRange { reg, start, end } in fixed {
        let before = physical.partition_point(|r| (r.reg, r.start) < (reg, end));
        if physical[..before].last().is_some_and(|r| r.reg == reg && r.end > start) {
            return Err(LivenessError::FixedConflict { reg, inst: start.inst() });
        }
    }
    Ok(())
}

/// Checks that the fixed operands of `inst` that share a register agree on what it holds.
pub(crate) fn check_fixed_operands(
    function: &Function,
    precolours: &[Option<PReg>],
    inst: Inst,
) -> Result<(), LivenessError> {
    // By half and register: the value, its first register, and whether this is its new contents.
    let mut holders = [[None; PReg::COUNT]; 2];
    for (position, operand) in function.operands(inst).iter().enumerate() {
        let constraint = constraint_of(function, precolours, inst, position);
        let (Some(value), Constraint::Fixed(first)) = (operand.value(), constraint) else {
            continue;
        };
        let (access, info) = (operand.access(), function.class_info(value));
        let clobbered =
            function.clobbers(inst).map(|clobbers| clobbers.destroying(info.lane_bytes));
        for reg in function.shape(value).regs(first) {
            let mut conflicts =
                access == Access::LateRead && clobbered.is_some_and(|c| c.contains(reg));
            let early = access.is_early().then_some((value, first, !access.reads()));
            let late = access.is_late().then_some((value, first, access.writes()));
            for (holders, holder) in holders.iter_mut().zip([early, late]) {
                if let Some(holder) = holder {
                    conflicts |= *holders[reg.index()].get_or_insert(holder) != holder;
                }
            }
            if conflicts {
                return Err(LivenessError::FixedConflict { reg, inst });
            }
        }
    }
    Ok(())
}
