//! The last resort when an operand finds no register: precolour its instruction, and start over.
//!
//! An exact search places that instruction's operands as if all else were spilled, and they become
//! fixed operands.

mod search;

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{Access, Bank, Constraint, Function, Inst, InstKind, PReg, RegMask, Shape};
use regsplit_liveness::{CfgInfo, SlotIndex};

use self::search::{Content, Demand, Failure, Search};
use crate::error::AllocError;
use crate::interference::RegMatrix;
use crate::state::AllocState;
use crate::stats::Stats;

/// Attempts that precolour only the failed instructions; the next precolours all of the bank. Too
/// few, and one failure spoils a whole function; too many, and allocation is repeated that often.
const SELECTIVE_ATTEMPTS: u32 = 4;

/// Placements after which the search for one instruction gives up. Too few, and solvable
/// instructions are refused; too many, and one instruction can take minutes.
const MAX_PLACEMENTS: usize = 1 << 22;
/// One failed operand in this many instructions, beyond the first few, ends the selective attempts.
/// Too high, and a few spoil a whole function; too low, and it is allocated many times over.
const INSTS_PER_FAILURE: usize = 256;
/// Those first few, in operands. Too few, and small functions are precoloured throughout for one
/// awkward instruction; too many, and they are allocated many times over.
const BASE_FAILURES: usize = 64;

/// Whether so many operands have `failed` that all instructions are going to be precoloured.
#[inline]
pub(crate) fn must_precolour_all(function: &Function, failed: &[Inst]) -> bool {
    failed.len() > BASE_FAILURES + function.inst_count() / INSTS_PER_FAILURE
}

/// The registers to which operands are precoloured, and the search for them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Precolouring {
    /// Empty, or an entry for each operand of the function.
    regs: Vec<Option<PReg>>,
    attempts: [u32; Bank::COUNT],
    inst_count: u64,
    /// The banks in which every instruction is precoloured.
    exhaustions: u64,
    /// The instruction's operands that need a register, by position.
    operands: Vec<(usize, Demand)>,
    /// Its distinct demands, in the order of the search.
    demands: Vec<Demand>,
    search: Search,
}

impl Precolouring {
    pub(crate) fn reset(&mut self) {
        self.regs.clear();
        (self.attempts, self.inst_count, self.exhaustions) = ([0; Bank::COUNT], 0, 0);
    }

    pub(crate) fn as_slice(&self) -> &[Option<PReg>] {
        &self.regs
    }

    pub(crate) fn count(&self, stats: &mut Stats) {
        (stats.precoloured, stats.exhausted_precolouring) = (self.inst_count, self.exhaustions);
    }

    /// Precolours the operands in the selected bank of the `failed` instructions.
    pub(crate) fn add(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        failed: &[Inst],
    ) -> Result<(), AllocError> {
        let (function, matrix, bank) = (cfg.function, &state.matrix, state.matrix.bank);
        self.regs.resize(function.all_operands().len(), None);
        self.attempts[bank.index()] += 1;
        let allowed = SELECTIVE_ATTEMPTS * u32::from(cfg.budget_percent()) / 100;
        let is_selective =
            self.attempts[bank.index()] <= allowed && !must_precolour_all(function, failed);
        self.exhaustions += u64::from(!is_selective);
        // In an exclusive region the operands have their registers already, and no more are to
        // spare.
        let is_outside = |&inst: &Inst| {
            state.exclusive.within(SlotIndex::early(inst), SlotIndex::after(inst)).is_none()
        };
        let all = (0..if is_selective { 0 } else { function.inst_count() }).map(Inst::new);
        let mut insts = failed.iter().copied().chain(all.filter(is_outside));
        insts.try_for_each(|inst| self.precolour(function, bank, matrix, inst))
    }

    fn precolour(
        &mut self,
        function: &Function,
        bank: Bank,
        matrix: &RegMatrix,
        inst: Inst,
    ) -> Result<(), AllocError> {
        let first = function.operand_range(inst).start;
        self.gather(function, bank, matrix, inst);
        if self.operands.iter().all(|&(position, _)| self.regs[first + position].is_some()) {
            return Ok(());
        }
        let chosen =
            self.search.run(&self.demands, MAX_PLACEMENTS).map_err(|failure| match failure {
                Failure::Impossible => AllocError::Unsolvable { inst },
                Failure::GaveUp => AllocError::TooIntricate { inst },
            })?;
        for &(position, demand) in &self.operands {
            let index = self.demands.iter().position(|&other| other == demand);
            self.regs[first + position] = index.map(|index| PReg::new(bank, chosen[index]));
        }
        self.inst_count += 1;
        Ok(())
    }

    /// Lists the demands of `inst`. A fixed operand is a demand with one start.
    fn gather(&mut self, function: &Function, bank: Bank, matrix: &RegMatrix, inst: Inst) {
        self.operands.clear();
        let (file, operands) = (function.reg_file(), function.operands(inst));
        let mut own = [RegMask::EMPTY; 2];
        for (position, operand) in operands.iter().enumerate() {
            let Some(value) = operand.value() else { continue };
            let (info, access) = (function.class_info(value), operand.access());
            let starts = match operand.constraint() {
                _ if info.bank != bank || function.kind(inst) == InstKind::Copy => continue,
                Constraint::Fixed(reg) => RegMask::single(reg.number()),
                Constraint::Class(class) => file.allocatable_starts(class),
                Constraint::Reg | Constraint::Tied(_) => {
                    file.allocatable_starts(function.class(value))
                }
                _ => continue,
            };
            let early = match access {
                Access::Undef => Content::Undef(position),
                Access::EarlyDef => Content::New(value),
                _ => Content::Old(value),
            };
            let late = if access.writes() { Content::New(value) } else { early };
            let contents = [access.is_early().then_some(early), access.is_late().then_some(late)];
            self.operands
                .push((position, Demand { contents, starts, shape: function.shape(value) }));
        }
        let is_fixed = |position: usize| match operands[position].constraint() {
            Constraint::Tied(input) => {
                matches!(operands[usize::from(input)].constraint(), Constraint::Fixed(_))
            }
            constraint => matches!(constraint, Constraint::Fixed(_)),
        };
        for index in 0..self.operands.len() {
            let (position, result) = self.operands[index];
            let Constraint::Tied(input) = operands[position].constraint() else { continue };
            let other = self.operands.partition_point(|operand| operand.0 < input.into());
            let mut both = self.operands[other].1;
            both.contents[1] = result.contents[1];
            both.starts &= if is_fixed(position) { RegMask::ALL } else { result.starts };
            (self.operands[index].1, self.operands[other].1) = (both, both);
        }

        // The matrix counts this instruction's fixed operands as interference, but reads may share
        // them.
        for (_, demand) in self.operands.iter().filter(|operand| is_fixed(operand.0)) {
            for (own, _) in own.iter_mut().zip(demand.contents).filter(|half| half.1.is_some()) {
                *own |= demand.shape.units(demand.starts);
            }
        }
        self.demands.clear();
        for (position, demand) in &mut self.operands {
            let value = operands[*position].value().filter(|_| !is_fixed(*position));
            let halves = [SlotIndex::early(inst), SlotIndex::late(inst)].into_iter().zip(own);
            for ((point, own), _) in halves.zip(demand.contents).filter(|half| half.1.is_some()) {
                if let Some(value) = value {
                    let unit = Shape::single(function.class_info(value).lane_bytes);
                    let units = matrix.free_of_fixed(point, point.next(), unit) | own;
                    demand.starts &= demand.shape.starts(units);
                }
            }
            self.demands.push(*demand);
        }
        self.demands.sort_unstable_by_key(Demand::rank);
        self.demands.dedup();
    }
}
