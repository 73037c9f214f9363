//! A backtracking search for registers that meet all demands of one instruction.

use alloc::vec::Vec;

use regsplit_machine_ir::{RegMask, Value};

/// What a register holds during one half of the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    /// A value that is read, which other reads may share.
    Old(Value),
    /// A value that is written.
    New(Value),
    /// The undefined read at this position.
    Junk(usize),
}

/// Operands that get one register or tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Demand {
    /// What it holds in the early and in the late half.
    pub(super) contents: [Option<Content>; 2],
    pub(super) starts: RegMask,
    pub(super) lanes: u8,
}

impl Demand {
    fn units(self, first: u8) -> RegMask {
        RegMask::range(first, first + self.lanes - 1)
    }

    /// The starts that remain for it once `other` starts at `first`.
    fn starts_beside(self, other: Self, first: u8) -> RegMask {
        let pairs = || self.contents.into_iter().zip(other.contents).filter_map(|(a, b)| a.zip(b));
        let apart = (RegMask::ALL - other.units(first)).tuple_starts(self.lanes);
        if pairs().next().is_none() {
            RegMask::ALL
        } else if pairs().any(|(a, b)| a == b && matches!(a, Content::New(_))) {
            RegMask::single(first)
        } else if pairs().all(|(a, b)| a == b) {
            apart | RegMask::single(first)
        } else {
            apart
        }
    }

    fn shares_with(self, other: Self) -> bool {
        self.contents.into_iter().zip(other.contents).any(|(a, b)| a.is_some() && a == b)
    }
}

/// The search, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Search {
    /// A row for each depth: the starts that each demand has left, or has still to try.
    rows: Vec<RegMask>,
    chosen: Vec<u8>,
    /// By demand: whether it shares its contents with no other.
    is_alone: Vec<bool>,
    counted: Vec<Content>,
}

impl Search {
    /// A start for each of `demands`, of which those that are alike must be neighbours.
    pub(super) fn run(&mut self, demands: &[Demand]) -> Option<&[u8]> {
        let count = demands.len();
        self.chosen.clear();
        self.rows.clear();
        self.rows.extend(demands.iter().map(|demand| demand.starts));
        if !self.has_room(demands, 0, RegMask::ALL) {
            return None;
        }
        let is_alone = |&it: &Demand| demands.iter().filter(|o| o.shares_with(it)).count() == 1;
        self.is_alone.clear();
        self.is_alone.extend(demands.iter().map(is_alone));
        while self.chosen.len() < count {
            let depth = self.chosen.len();
            self.rows.truncate((depth + 1) * count);
            let Some(first) = self.next_start(demands, depth) else {
                self.chosen.pop()?;
                continue;
            };
            self.chosen.push(first);
            self.rows.extend_from_within(depth * count..);
            self.narrow(demands, depth, first);
            if !self.may_succeed(demands, depth + 1) {
                self.chosen.pop();
            }
        }
        Some(&self.chosen)
    }

    /// Takes the next start to try at `depth`, and with it those that would fare the same.
    fn next_start(&mut self, demands: &[Demand], depth: usize) -> Option<u8> {
        let row = &mut self.rows[depth * demands.len()..][depth..];
        let first = row[0].first()?;
        let mut alike = RegMask::single(first);
        if demands[depth..].iter().all(|demand| demand.lanes == 1) {
            let agree = |alike: RegMask, &starts: &RegMask| {
                if starts.contains(first) { alike & starts } else { alike - starts }
            };
            alike = row.iter().fold(RegMask::ALL, agree);
        }
        row[0] -= alike;
        Some(first)
    }

    /// Takes from the later demands what the one at `depth` now uses.
    fn narrow(&mut self, demands: &[Demand], depth: usize, first: u8) {
        let (placed, row) = (demands[depth], &mut self.rows[(depth + 1) * demands.len()..]);
        let form = |it: Demand| (it.starts, it.lanes, it.contents.map(|content| content.is_some()));
        for (index, &demand) in demands.iter().enumerate().skip(depth + 1) {
            row[index] &= demand.starts_beside(placed, first);
            // Tuples that could swap places are tried in ascending order only.
            if demand.lanes > 1
                && form(demand) == form(placed)
                && self.is_alone[depth]
                && self.is_alone[index]
            {
                row[index] &= RegMask::range(first, 63);
            }
        }
    }

    /// Whether no set of registers that a demand is confined to has too many takers.
    fn may_succeed(&mut self, demands: &[Demand], depth: usize) -> bool {
        let mut previous = None;
        (depth..demands.len()).all(|index| {
            let starts = self.rows[depth * demands.len() + index];
            let units = starts.tuple_units(demands[index].lanes);
            let is_known = previous.replace(units) == Some(units);
            !starts.is_empty() && (is_known || self.has_room(demands, depth, units))
        })
    }

    /// Whether, in both halves, the demands from `depth` on that are confined to `limit` need no
    /// more registers than they can reach.
    fn has_room(&mut self, demands: &[Demand], depth: usize, limit: RegMask) -> bool {
        (0..2).all(|half| {
            self.counted.clear();
            let (mut needed, mut reached) = (0, RegMask::EMPTY);
            for (demand, starts) in
                demands.iter().zip(&self.rows[depth * demands.len()..]).skip(depth)
            {
                let units = starts.tuple_units(demand.lanes);
                let Some(content) = demand.contents[half] else { continue };
                if (units - limit).is_empty() && needed <= limit.len() {
                    reached |= units;
                    if !self.counted.contains(&content) {
                        self.counted.push(content);
                        needed += usize::from(demand.lanes);
                    }
                }
            }
            needed <= reached.len()
        })
    }
}
