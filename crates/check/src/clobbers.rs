//! An index of when each register is clobbered.

use alloc::vec::Vec;
use core::ops::Range;

use regsplit_contract::{Clobbers, PReg, RegSet};

use crate::point::{Nearest, Point};

/// The sites that destroy some part of each register.
pub(crate) struct ClobberIndex {
    sites: Vec<Point>,
    /// For the low [`Clobbers::KEPT_BYTES`], and for all bytes.
    parts: [Part; 2],
}

/// Calls mostly clobber alike, so most registers are destroyed at every site or at none.
struct Part {
    always: RegSet,
    /// For the others, the runs of sites that destroy them, ascending.
    runs: Vec<(PReg, Range<usize>)>,
}

impl Part {
    fn new(sets: impl Iterator<Item = RegSet> + Clone) -> Self {
        let always = sets.clone().reduce(|all, set| all & set).unwrap_or_default();
        let (mut borders, mut previous) = (Vec::new(), always);
        for (site, set) in sets.chain([always]).enumerate() {
            if set != previous {
                borders.extend(((set - previous) | (previous - set)).iter().map(|reg| (reg, site)));
                previous = set;
            }
        }
        borders.sort_unstable();
        let runs = borders.chunks(2).map(|pair| (pair[0].0, pair[0].1..pair[1].1));
        Self { always, runs: runs.collect() }
    }
}

impl ClobberIndex {
    /// The sites ascend.
    pub(crate) fn new(sites: &[(Point, &Clobbers)]) -> Self {
        let part = |bytes| Part::new(sites.iter().map(|site| site.1.destroying(bytes)));
        Self {
            sites: sites.iter().map(|site| site.0).collect(),
            parts: [Clobbers::KEPT_BYTES, u16::MAX].map(part),
        }
    }

    /// The sites around `point` at which the low `bytes` of `reg` do not survive.
    #[inline]
    pub(crate) fn around(&self, reg: PReg, bytes: u16, point: Point) -> Nearest {
        let Part { always, runs } = &self.parts[usize::from(bytes > Clobbers::KEPT_BYTES)];
        match runs[..] {
            _ if always.contains(reg) => Nearest::among(&self.sites, point),
            [] => Nearest::NONE,
            _ => self.in_runs(runs, reg, point),
        }
    }

    fn in_runs(&self, runs: &[(PReg, Range<usize>)], reg: PReg, point: Point) -> Nearest {
        let later = runs.partition_point(|run| (run.0, self.sites[run.1.start]) < (reg, point));
        let near = runs[later.saturating_sub(1)..].iter().take(2).filter(|run| run.0 == reg);
        near.map(|run| Nearest::among(&self.sites[run.1.clone()], point))
            .fold(Nearest::NONE, Nearest::or)
    }
}

#[cfg(test)]
mod tests {
    use regsplit_contract::{Bank, RegMask};
    use regsplit_testgen::Dice;

    use super::*;

    #[test]
    fn index_agrees_with_a_look_at_every_site() {
        for seed in 0..200 {
            let dice = &mut Dice::from_seed(seed);
            let count = dice.below(8);
            let mut set =
                || RegSet::new(RegMask(dice.below(8) as u64), RegMask::EMPTY, RegMask::EMPTY);
            let all = Vec::from_iter((0..count).map(|_| Clobbers::new(set(), set())));
            let sites = Vec::from_iter((0..).map(Point::after_edits).zip(&all));
            let index = ClobberIndex::new(&sites);
            for (number, bytes) in (0..4).flat_map(|number| [(number, 8), (number, 16)]) {
                let reg = PReg::new(Bank::INT, number);
                let hits = sites.iter().filter(|site| site.1.destroying(bytes).contains(reg));
                let hits = Vec::from_iter(hits.map(|site| site.0));
                for point in (0..=count).map(Point::after_edits) {
                    assert_eq!(index.around(reg, bytes, point), Nearest::among(&hits, point));
                }
            }
        }
    }
}
