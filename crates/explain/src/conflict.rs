//! Finds the place at which a spilled piece could not have had a register.
//!
//! That is an instruction, or a stretch of a block, in which no one register is free. There may be
//! hundreds. The one that explains a reload is the hottest on the paths that lead to it:
//!
//! ```text
//!   ====-----x------X----====--X--====     =: in a register   -: on the stack
//!                   ^    ^                 x: a conflict      X: a hotter one
//!           the answer   the reload
//! ```

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use regsplit_liveness::SlotIndex;
use regsplit_machine_ir::{Block, ClassInfo, Inst, PReg, RegMask, Shape};

use crate::occupancy::{Occupancy, Occupant};
use crate::rows::Rows;
use crate::subject::Subject;

/// A register that a piece could not have, and where.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Obstacle {
    pub(crate) reg: PReg,
    pub(crate) occupant: Occupant,
    pub(crate) inst: Inst,
}

/// Obstacles that together leave a piece no register.
#[derive(Clone, Debug)]
pub(crate) struct Conflict {
    /// One for each register, in their order.
    pub(crate) obstacles: Vec<Obstacle>,
    /// How many other blocks were seen to have a conflict too.
    pub(crate) others: usize,
}

/// The search for the conflict of one piece, at the time of the decision to split it.
pub(crate) struct Search<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) rows: &'a Rows<'a>,
    pub(crate) occupancy: &'a Occupancy<'a>,
    pub(crate) class: &'a ClassInfo,
    pub(crate) shape: Shape,
    /// The registers at which the piece could have started.
    pub(crate) candidates: RegMask,
    /// How many slot indices a search for the hottest conflict looks at.
    pub(crate) budget: usize,
}

type Stretch = Range<SlotIndex>;

impl Search<'_> {
    /// The hottest conflict within `held` on the paths that lead to `reload`.
    pub(crate) fn before(&self, held: &[Stretch], reload: SlotIndex) -> Option<Conflict> {
        let function = self.subject.function;
        let (mut ends, mut seen) = (VecDeque::from([reload]), BTreeSet::new());
        self.hottest(std::iter::from_fn(|| {
            let last = ends.pop_front()?;
            let block = function.block_of(last.inst());
            let top = self.extent(block).start;
            let start = containing(held, last)?.start.max(top);
            if start == top {
                let bottoms =
                    function.cfg().preds(block).iter().map(|&it| self.extent(it).end.prev());
                ends.extend(
                    bottoms.filter(|&at| containing(held, at).is_some() && seen.insert(at)),
                );
            }
            Some(start..last.next())
        }))
    }

    /// The hottest conflict anywhere in `segments`.
    pub(crate) fn within(&self, segments: &[Stretch]) -> Option<Conflict> {
        let in_blocks = |segment: &Stretch| {
            let (mut start, end) = (segment.start, segment.end);
            std::iter::from_fn(move || {
                let block = (start < end).then(|| self.subject.function.block_of(start.inst()))?;
                let stretch = start..self.extent(block).end.min(end);
                start = stretch.end;
                Some(stretch)
            })
        };
        self.hottest(segments.iter().flat_map(in_blocks))
    }

    /// The obstacles nearest to `near` that leave no register free in all of `segments`.
    pub(crate) fn across(&self, segments: &[Stretch], near: SlotIndex) -> Option<Conflict> {
        let all = || segments.iter().cloned().flat_map(indices);
        let backwards = all().rev().skip_while(|&at| at >= near);
        let obstacles = self.obstacles(backwards.chain(all().skip_while(|&at| at < near)))?;
        Some(Conflict { obstacles, others: 0 })
    }

    /// Of `stretches`, each within one block, the hottest that has a conflict; the first of equals.
    fn hottest(&self, stretches: impl Iterator<Item = Stretch>) -> Option<Conflict> {
        let (mut best, mut blocks, mut steps) = (None, BTreeSet::new(), 0);
        for stretch in stretches {
            let unavailable = |taken, at| taken | self.occupancy.unavailable(self.class, at);
            if self.is_full(indices(stretch.clone()).fold(RegMask::EMPTY, unavailable)) {
                let inst = stretch.start.inst();
                let frequency = self.rows.runs_of(inst);
                blocks.insert(self.subject.function.block_of(inst));
                if best.as_ref().is_none_or(|&(hottest, _)| frequency > hottest) {
                    best = Some((frequency, stretch.clone()));
                }
            }
            steps += indices(stretch).len();
            if steps > self.budget {
                break;
            }
        }
        let backwards = indices(best?.1).rev();
        // One instruction is the plainest answer, and a call the plainest of those.
        let is_full = |&at: &SlotIndex| self.is_full(self.occupancy.unavailable(self.class, at));
        let is_clobber = |at: &SlotIndex| {
            *at == SlotIndex::late(at.inst()) && self.subject.function.clobbers(at.inst()).is_some()
        };
        let obstacles = match backwards.clone().filter(is_full).min_by_key(|at| !is_clobber(at)) {
            Some(at) => self.obstacles([at].into_iter()),
            None => self.obstacles(backwards),
        };
        Some(Conflict { obstacles: obstacles?, others: blocks.len() - 1 })
    }

    /// The first obstacle in each register, up to the one that leaves none.
    fn obstacles(&self, path: impl Iterator<Item = SlotIndex>) -> Option<Vec<Obstacle>> {
        let units = self.shape.units(self.candidates);
        let (mut obstacles, mut taken) = (Vec::new(), RegMask::EMPTY);
        for at in path {
            let fresh = (self.occupancy.unavailable(self.class, at) & units) - taken;
            obstacles.extend(fresh.iter().map(|number| {
                let reg = PReg::new(self.class.bank, number);
                Obstacle {
                    reg,
                    occupant: self.occupancy.occupant(self.class, reg, at),
                    inst: at.inst(),
                }
            }));
            taken |= fresh;
            if self.is_full(taken) {
                obstacles.sort_by_key(|obstacle| obstacle.reg);
                return Some(obstacles).filter(|obstacles| !obstacles.is_empty());
            }
        }
        None
    }

    fn is_full(&self, taken: RegMask) -> bool {
        (self.shape.starts(RegMask::ALL - taken) & self.candidates).is_empty()
    }

    fn extent(&self, block: Block) -> Stretch {
        let insts = self.subject.function.insts(block);
        SlotIndex::entry(insts.start())..SlotIndex::entry(insts.end())
    }
}

/// The one of the ascending `segments` that `at` lies in.
pub(crate) fn containing(segments: &[Stretch], at: SlotIndex) -> Option<&Stretch> {
    segments.get(segments.partition_point(|it| it.end <= at)).filter(|it| it.start <= at)
}

fn indices(
    stretch: Stretch,
) -> impl DoubleEndedIterator<Item = SlotIndex> + ExactSizeIterator + Clone {
    (stretch.start.as_u32()..stretch.end.as_u32()).map(SlotIndex::from_u32)
}
