//! A backtracking search for registers that meet all demands of one instruction.
//!
//! With tuples this is bin packing, so the worst case is exponential. Demands that last through
//! both halves of the instruction go first. Each half is then a problem of its own.

use alloc::vec::Vec;

use bitvec::vec::BitVec;
use regsplit_contract::{PReg, RegMask, Shape, Value};

/// Why the search has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    Impossible,
    GaveUp,
}

/// What a register holds during one half of the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    /// A value that is read, which other reads may share.
    Old(Value),
    /// A value that is written.
    New(Value),
    /// The undefined read at this position.
    Undef(usize),
}

/// Operands that get one register or tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Demand {
    /// What it holds in the early and in the late half.
    pub(super) contents: [Option<Content>; 2],
    pub(super) starts: RegMask,
    pub(super) shape: Shape,
}

impl Demand {
    fn units(self, first: u8) -> RegMask {
        self.shape.units(RegMask::single(first))
    }

    /// The starts that remain for it once `other` starts at `first`.
    fn starts_beside(self, other: Self, first: u8) -> RegMask {
        let pairs = || self.contents.into_iter().zip(other.contents).filter_map(|(a, b)| a.zip(b));
        let apart = self.shape.starts(RegMask::ALL - other.units(first));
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

    /// Whether the two may hold one thing in one place.
    fn shares_with(self, other: Self) -> bool {
        let pairs = || self.contents.into_iter().zip(other.contents).filter_map(|(a, b)| a.zip(b));
        pairs().any(|(a, b)| a == b && matches!(a, Content::New(_)))
            || pairs().next().is_some() && pairs().all(|(a, b)| a == b)
    }

    /// Whether it only reads, and so can always join `other` at no cost to the rest.
    fn follows(self, other: Self) -> bool {
        self.contents == [other.contents[0], None] && (other.starts - self.starts).is_empty()
    }

    /// The order of the search.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let halves = self.contents.map(|content| content.is_none());
        (
            self.starts.len() > 1,
            halves,
            !self.shape.lanes,
            self.starts.len(),
            self.starts.0,
            self.contents,
        )
    }
}

/// The search, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Search {
    /// A row for each depth: the starts that each demand has left, or has still to try.
    rows: Vec<RegMask>,
    chosen: Vec<u8>,
    /// By demand: whether no other can share its place, apart from those that follow it anywhere.
    is_alone: BitVec,
    counted: Vec<Demand>,
}

impl Search {
    /// A start for each of `demands`, which are distinct and [ranked](Demand::rank).
    pub(super) fn run(
        &mut self,
        demands: &[Demand],
        max_placements: usize,
    ) -> Result<&[u8], Failure> {
        let count = demands.len();
        self.chosen.clear();
        self.rows.clear();
        self.rows.extend(demands.iter().map(|demand| demand.starts));
        if !self.has_capacity(demands, 0, RegMask::ALL) {
            return Err(Failure::Impossible);
        }
        let is_alone = |&it: &Demand| {
            demands.iter().all(|&other| other.follows(it) || other == it || !other.shares_with(it))
        };
        self.is_alone.clear();
        self.is_alone.extend(demands.iter().map(is_alone));
        for _ in 0..max_placements {
            let depth = self.chosen.len();
            if depth == count {
                return Ok(&self.chosen);
            }
            self.rows.truncate((depth + 1) * count);
            let Some(first) = self.next_start(demands, depth) else {
                self.backtrack(demands)?;
                continue;
            };
            self.chosen.push(first);
            self.rows.extend_from_within(depth * count..);
            self.narrow(demands, depth, first);
            if !self.may_succeed(demands, depth + 1) {
                self.chosen.pop();
            }
        }
        Err(Failure::GaveUp)
    }

    /// Undoes the latest placement that can be to blame. One in the early half alone is not, if all
    /// that is left lies in the late half.
    fn backtrack(&mut self, demands: &[Demand]) -> Result<(), Failure> {
        let (placed, rest) = demands.split_at(self.chosen.len());
        let is_late = rest.iter().all(|demand| demand.contents[0].is_none());
        let culprit = placed.iter().rposition(|demand| !is_late || demand.contents[1].is_some());
        self.chosen.truncate(culprit.ok_or(Failure::Impossible)?);
        Ok(())
    }

    /// Takes the next start to try at `depth`, and with it those that would fare the same.
    fn next_start(&mut self, demands: &[Demand], depth: usize) -> Option<u8> {
        let row = &mut self.rows[depth * demands.len()..][depth..];
        let can_join = |&(other, &first): &(&Demand, &u8)| {
            demands[depth].contents == [other.contents[0], None] && row[0].contains(first)
        };
        if let Some((_, &first)) = demands.iter().zip(&self.chosen).find(can_join) {
            row[0] = RegMask::EMPTY;
            return Some(first);
        }
        let first = row[0].first()?;
        let mut alike = RegMask::single(first);
        if demands[depth..].iter().all(|demand| demand.shape.lanes == 1) {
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
        let form =
            |it: Demand| (it.starts, it.shape.lanes, it.contents.map(|content| content.is_some()));
        let has_tuples = demands[depth..].iter().any(|demand| demand.shape.lanes > 1);
        for (index, &demand) in demands.iter().enumerate().skip(depth + 1) {
            row[index] &= demand.starts_beside(placed, first);
            // Symmetry breaking: demands that could swap places are tried in ascending order only.
            // Without tuples, `next_start` does that.
            if has_tuples
                && form(demand) == form(placed)
                && self.is_alone[depth]
                && self.is_alone[index]
            {
                row[index] &= RegMask::range(first, PReg::PER_BANK as u8 - 1);
            }
        }
    }

    /// Whether no set of registers that a demand is confined to has too many takers.
    fn may_succeed(&mut self, demands: &[Demand], depth: usize) -> bool {
        let mut previous = None;
        (depth..demands.len()).all(|index| {
            let starts = self.rows[depth * demands.len() + index];
            let units = demands[index].shape.units(starts);
            let is_known = previous.replace(units) == Some(units);
            !starts.is_empty() && (is_known || self.has_capacity(demands, depth, units))
        })
    }

    /// Whether, in both halves, the demands from `depth` on that are confined to `limit` need no
    /// more registers than they can reach.
    fn has_capacity(&mut self, demands: &[Demand], depth: usize, limit: RegMask) -> bool {
        (0..2).all(|half| {
            self.counted.clear();
            let (mut needed, mut reached) = (0, RegMask::EMPTY);
            for (demand, starts) in
                demands.iter().zip(&self.rows[depth * demands.len()..]).skip(depth)
            {
                let units = demand.shape.units(*starts);
                if demand.contents[half].is_some()
                    && (units - limit).is_empty()
                    && needed <= limit.len()
                {
                    reached |= units;
                    if !self.counted.iter().any(|other| other.shares_with(*demand)) {
                        self.counted.push(*demand);
                        needed += usize::from(demand.shape.lanes);
                    }
                }
            }
            let longest = self.counted.iter().map(|demand| demand.shape).max();
            let takes =
                |lanes| self.counted.iter().map(|it| usize::from(it.shape.lanes / lanes)).sum();
            needed <= reached.len()
                && longest.is_none_or(|longest| {
                    // A run that wraps around is turned to lie in one piece.
                    let turned = longest.shift(reached, -(reached.0.trailing_ones() as i8));
                    let reached = if turned.len() == reached.len() { turned } else { reached };
                    (2..=longest.lanes).all(|lanes| holds(reached, lanes, takes(lanes)))
                })
        })
    }
}

/// Whether `count` runs of `lanes` registers fit side by side in `units`.
fn holds(units: RegMask, lanes: u8, count: usize) -> bool {
    let take = |starts: RegMask, _| Some(starts - RegMask::range(0, starts.first()? + lanes - 1));
    (0..count).try_fold(units.tuple_starts(lanes), take).is_some()
}

#[cfg(test)]
mod tests {
    use regsplit_contract::{Bank, ClassInfo, RegFile};

    use super::*;

    /// Pairs in 32 registers. Two fixed results leave the other `results` no room to waste.
    fn tight_pairs(results: usize) -> Vec<Demand> {
        let mut file = RegFile::default();
        let class =
            file.add_class(ClassInfo::new("pair", Bank::INT, 8, RegMask::ALL).with_lanes(2));
        let (shape, mut values) = (file.shape(class.unwrap()), (0..).map(Value::from_u32));
        let mut pair = |starts, reads: bool, writes: bool| {
            let value = values.next().unwrap();
            let contents =
                [reads.then_some(Content::Old(value)), writes.then_some(Content::New(value))];
            Demand { contents, starts, shape }
        };
        let mut demands = Vec::new();
        demands.extend([1, 10].map(|first| pair(RegMask::single(first), true, false)));
        demands.extend([4, 21].map(|first| pair(RegMask::single(first), false, true)));
        for (count, reads, writes) in [(4, true, true), (5, true, false), (results, false, true)] {
            demands.extend((0..count).map(|_| pair(RegMask::range(0, 30), reads, writes)));
        }
        demands.sort_unstable_by_key(Demand::rank);
        demands
    }

    #[test]
    fn a_full_late_half_is_settled_without_permuting_the_early_one() {
        let mut search = Search::default();
        assert_eq!(search.run(&tight_pairs(9), 1000).map(<[u8]>::len), Ok(22));
        assert_eq!(search.run(&tight_pairs(10), 1000), Err(Failure::Impossible));
    }

    #[test]
    fn search_ends_at_its_limit() {
        assert_eq!(Search::default().run(&tight_pairs(9), 10), Err(Failure::GaveUp));
    }
}
