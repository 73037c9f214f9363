//! An index of when each location is written and each variable defined.

use alloc::{vec, vec::Vec};
use core::num::NonZeroU64;

use cranelift_entity::EntityRef;
use regsplit_contract::{
    Allocation, Block, Clobbers, Function, Inst, Location, PReg, RegSet, Value,
};

use crate::variables::{Variable, Variables};

/// What happens around one instruction, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// The block that the instruction starts defines this parameter.
    Param(usize),
    /// The edit at this position among all edits runs.
    Edit(usize),
    /// The instruction, having read its inputs, destroys its clobbers and lets a collector run.
    Clobber,
    /// It writes this operand.
    Result(usize),
}

/// An instruction and an [`Event`], packed so that points compare in layout order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Point(NonZeroU64);

impl Point {
    pub(crate) fn new(inst: Inst, event: Event) -> Self {
        let (kind, index) = match event {
            Event::Param(index) => (0, index),
            Event::Edit(index) => (1, index),
            Event::Clobber => (2, 0),
            Event::Result(index) => (3, index),
        };
        Self(NonZeroU64::MIN | u64::from(inst.as_u32()) << 35 | kind << 33 | (index as u64) << 1)
    }

    /// Before everything that belongs to `inst`, and so after everything earlier.
    pub(crate) fn start_of(inst: Inst) -> Self {
        Self::new(inst, Event::Param(0))
    }

    pub(crate) fn before_edits(inst: Inst) -> Self {
        Self::new(inst, Event::Edit(0))
    }

    /// Where `inst` reads its inputs.
    pub(crate) fn after_edits(inst: Inst) -> Self {
        Self::new(inst, Event::Clobber)
    }

    pub(crate) fn inst(self) -> Inst {
        Inst::from_u32((self.0.get() >> 35) as u32)
    }

    pub(crate) fn event(self) -> Event {
        let index = (self.0.get() >> 1) as u32 as usize;
        match self.0.get() >> 33 & 3 {
            0 => Event::Param(index),
            1 => Event::Edit(index),
            2 => Event::Clobber,
            _ => Event::Result(index),
        }
    }

    /// The first of the points that take effect together with this one. A block defines all its
    /// parameters at once, and an instruction has all its effects at once.
    pub(crate) fn moment(self) -> Self {
        match self.event() {
            Event::Param(_) => Self::start_of(self.inst()),
            Event::Edit(_) => self,
            Event::Clobber | Event::Result(_) => Self::after_edits(self.inst()),
        }
    }
}

/// Lists addressed by number, in one array.
struct Groups<T> {
    items: Vec<T>,
    bounds: Vec<usize>,
}

impl<T: Copy> Groups<T> {
    /// Sorts `(list, item)` pairs into `count` lists, stably.
    fn new(count: usize, pairs: &[(usize, T)]) -> Self {
        let mut bounds = vec![0; count + 1];
        pairs.iter().for_each(|pair| bounds[pair.0] += 1);
        let mut total = 0;
        for bound in &mut bounds {
            total += *bound;
            *bound = total;
        }
        let mut items = pairs.first().map_or(Vec::new(), |pair| vec![pair.1; pairs.len()]);
        for &(list, item) in pairs.iter().rev() {
            bounds[list] -= 1;
            items[bounds[list]] = item;
        }
        Self { items, bounds }
    }

    #[inline]
    fn get(&self, list: usize) -> &[T] {
        &self.items[self.bounds[list]..self.bounds[list + 1]]
    }
}

/// The lists of a [`Timeline`] that do not grow in number with the function. One list has the sites
/// of all clobbers. Calls mostly clobber alike, so a register only lists the first and the last site
/// of each run that destroys it: once for all of it, and once for its upper part.
const SITES: usize = 0;
const RUNS: [usize; 2] = [1, 1 + PReg::COUNT];
const WRITES: usize = 1 + 2 * PReg::COUNT;

/// Collects what a [`Timeline`] is made of, in layout order.
pub(crate) struct Events {
    points: Vec<(usize, Point)>,
    /// The list of the first variable.
    definitions: usize,
}

impl Events {
    /// Has the clobbers already.
    pub(crate) fn new(function: &Function, allocation: &Allocation) -> Self {
        let mut points = Vec::with_capacity(function.size() + allocation.edits.len());
        let (mut previous, mut last) = ([RegSet::EMPTY; 2], Point::start_of(Inst::new(0)));
        for (inst, clobbers) in function.all_clobbers() {
            let (site, regs) =
                (Point::after_edits(inst), [clobbers.whole, clobbers.destroying(u16::MAX)]);
            for part in (0..2).filter(|&part| regs[part] != previous[part]) {
                let (ended, begun) = (previous[part] - regs[part], regs[part] - previous[part]);
                ended.iter().for_each(|reg| points.push((RUNS[part] + reg.index(), last)));
                begun.iter().for_each(|reg| points.push((RUNS[part] + reg.index(), site)));
            }
            points.push((SITES, site));
            (previous, last) = (regs, site);
        }
        Self { points, definitions: WRITES + PReg::COUNT + allocation.slots.len() }
    }

    #[inline]
    pub(crate) fn write(&mut self, location: Location, point: Point) {
        self.points.push((WRITES + location.index(), point));
    }

    #[inline]
    pub(crate) fn define(&mut self, variable: Variable, point: Point) {
        self.points.push((self.definitions + variable.index(), point));
    }
}

/// Answers "what last happened to this?" by binary search.
pub(crate) struct Timeline<'a> {
    function: &'a Function,
    /// The clobbers, the writes to each location, and the definitions of each variable. The lanes
    /// that a definition leaves undefined count as defined by it.
    points: Groups<Point>,
    /// The list of the first variable.
    definitions: usize,
    /// By variable, whether a collector may change it. Empty if there is no reference.
    is_reference: Vec<bool>,
    /// By block, the edges that bring it arguments.
    arguments: Groups<(Block, &'a [Value])>,
}

impl<'a> Timeline<'a> {
    pub(crate) fn new(function: &'a Function, vars: &Variables, events: Events) -> Self {
        let Events { points, definitions } = events;
        let mut arguments = Vec::with_capacity(function.cfg().edge_count());
        for block in function.blocks() {
            let edges = function.edges(block).filter(|(_, args)| !args.is_empty());
            edges.for_each(|(target, args)| arguments.push((target.index(), (block, args))));
        }
        let mut is_reference = Vec::new();
        for &(value, _) in function.references() {
            is_reference.resize(vars.len(), false);
            is_reference[vars.of_value(value, 0).index()] = true;
        }
        let points = Groups::new(definitions + vars.len(), &points);
        let arguments = Groups::new(function.block_count(), &arguments);
        Self { function, points, definitions, is_reference, arguments }
    }

    #[inline]
    fn before(&self, list: usize, end: Point) -> &[Point] {
        let points = self.points.get(list);
        &points[..points.partition_point(|&point| point < end)]
    }

    /// The last change to the low `bytes` of `location` that the layout has before `end`.
    #[inline]
    pub(crate) fn last_write(&self, location: Location, bytes: u16, end: Point) -> Option<Point> {
        let clobber = location.reg().and_then(|reg| self.last_clobber(reg, bytes, end));
        self.before(WRITES + location.index(), end).last().copied().max(clobber)
    }

    #[inline]
    fn last_clobber(&self, reg: PReg, bytes: u16, end: Point) -> Option<Point> {
        let bounds =
            self.before(RUNS[usize::from(bytes > Clobbers::KEPT_BYTES)] + reg.index(), end);
        if bounds.len() % 2 == 1 { self.before(SITES, end) } else { bounds }.last().copied()
    }

    /// The last definition of `variable` that the layout has before `end`. A clobber defines a
    /// physical register, and a safepoint every reference.
    #[inline]
    pub(crate) fn last_definition(&self, variable: Variable, end: Point) -> Option<Point> {
        let implied = if self.is_reference.get(variable.index()) == Some(&true) {
            let (all, point) = (self.function.safepoints(), |&it: &Inst| Point::after_edits(it));
            all[..all.partition_point(|it| point(it) < end)].last().map(point)
        } else {
            variable.physical().and_then(|reg| self.last_clobber(reg, 0, end))
        };
        self.before(self.definitions + variable.index(), end).last().copied().max(implied)
    }

    /// The definition of `variable` that comes first in the layout.
    pub(crate) fn first_definition(&self, variable: Variable) -> Option<Point> {
        self.points.get(self.definitions + variable.index()).first().copied()
    }

    /// The source and the arguments of each edge into a block that has parameters.
    pub(crate) fn arguments(&self, block: Block) -> &[(Block, &'a [Value])] {
        self.arguments.get(block.index())
    }
}
