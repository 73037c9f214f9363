//! How many registers each instruction would need for nothing to spill.

use std::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_liveness::SlotIndex;
use regsplit_machine_ir::{Bank, ClassInfo, Clobbers, Function, Inst, PReg};
use serde::Serialize;

use crate::subject::Subject;

/// The pressure on one bank at one instruction.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Demand {
    live: usize,
    available: usize,
    /// Whether these are the variables that live across a clobber, and the registers that it spares.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_across: bool,
}

/// The pressure on one bank.
struct Profile {
    bank: Bank,
    /// One for each instruction.
    demands: Vec<Demand>,
}

/// The pressure on each bank that the function uses.
pub(crate) struct Pressure(Vec<Profile>);

impl Pressure {
    pub(crate) fn new(Subject { function, variables, .. }: Subject) -> Self {
        let mut tallies: [Option<Tally>; Bank::COUNT] = Default::default();
        for whole in variables.iter().map(|id| variables[id].whole) {
            let Some(class) = whole.values.first().map(|&v| function.class_info(v)) else {
                continue;
            };
            let tally = tallies[class.bank.index()].get_or_insert_with(|| Tally::new(function));
            (0..class.lanes).for_each(|lane| tally.add(class, whole.lane_segments(lane)));
        }
        let used = Bank::ALL.into_iter().zip(tallies);
        Self(used.filter_map(|(bank, tally)| Some(tally?.finish(function, bank))).collect())
    }

    pub(crate) fn bank_names(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|profile| PReg::new(profile.bank, 0).to_string().replace('0', ""))
            .collect()
    }

    pub(crate) fn at(&self, inst: Inst) -> Vec<Demand> {
        self.0.iter().map(|profile| profile.demands[inst.index()]).collect()
    }
}

/// For each slot index, how many more registers are needed than in the one before.
struct Tally {
    live: Vec<i32>,
    /// Only for what was live at the index before too: narrow variables, and wide ones, which do not
    /// survive in the low half of a register.
    carried: [Vec<i32>; 2],
}

impl Tally {
    fn new(function: &Function) -> Self {
        let zeros = vec![0; function.inst_count() * SlotIndex::PER_INST as usize + 1];
        Self { live: zeros.clone(), carried: [zeros.clone(), zeros] }
    }

    fn add(&mut self, class: &ClassInfo, segments: &[Range<SlotIndex>]) {
        let carried = &mut self.carried[usize::from(class.lane_bytes > Clobbers::KEPT_BYTES)];
        for segment in segments {
            for (table, start) in
                [(&mut self.live, segment.start), (&mut *carried, segment.start.next())]
            {
                table[start.as_u32() as usize] += 1;
                table[segment.end.as_u32() as usize] -= 1;
            }
        }
    }

    fn finish(self, function: &Function, bank: Bank) -> Profile {
        let summed = |mut table: Vec<i32>| {
            (1..table.len()).for_each(|at| table[at] += table[at - 1]);
            move |at: SlotIndex| table[at.as_u32() as usize] as usize
        };
        let (live, [narrow, wide]) = (summed(self.live), self.carried.map(summed));
        let regs = function.reg_file().allocatable[bank];
        let demand = |inst: Inst| {
            let (early, late) = (SlotIndex::early(inst), SlotIndex::late(inst));
            let Some(clobbers) = function.clobbers(inst) else {
                // A result in a fixed register joins its interval only after the instruction.
                let is_last = function.terminator(function.block_of(inst)) == inst;
                let points =
                    [SlotIndex::gap(inst), early, late, if is_last { late } else { late.next() }];
                let live = points.map(&live).into_iter().fold(0, usize::max);
                return Demand { live, available: regs.len(), is_across: false };
            };
            let spared = regs - clobbers.whole[bank];
            let halves = if wide(late) > 0 { (spared & clobbers.upper[bank]).len() } else { 0 };
            let available = spared.len() - halves.saturating_sub(narrow(late));
            Demand { live: narrow(late) + wide(late), available, is_across: true }
        };
        Profile { bank, demands: (0..function.inst_count()).map(Inst::new).map(demand).collect() }
    }
}
