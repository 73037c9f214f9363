//! An index of when each location is written and each variable defined.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{Allocation, Clobbers, Function, Location, PReg};

use crate::clobbers::ClobberIndex;
use crate::groups::Groups;
use crate::order::Order;
use crate::point::{Nearest, Point};
use crate::variables::{Variable, Variables};

/// Collects what a [`Timeline`] is made of, in order.
pub(crate) struct Events<'a> {
    points: Vec<(usize, Point)>,
    /// The list of the first variable. Those of the locations come before it.
    definitions: usize,
    clobbers: Vec<(Point, &'a Clobbers)>,
}

impl<'a> Events<'a> {
    pub(crate) fn new(function: &Function, allocation: &Allocation) -> Self {
        Self {
            points: Vec::with_capacity(function.size() + allocation.edits.len()),
            definitions: PReg::COUNT + allocation.slots.len(),
            clobbers: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn write(&mut self, location: Location, point: Point) {
        self.points.push((location.index(), point));
    }

    #[inline]
    pub(crate) fn define(&mut self, variable: Variable, point: Point) {
        self.points.push((self.definitions + variable.index(), point));
    }

    pub(crate) fn clobber(&mut self, clobbers: &'a Clobbers, point: Point) {
        self.clobbers.push((point, clobbers));
    }
}

/// Answers "what happens to this just before and after here?" by binary search.
pub(crate) struct Timeline {
    /// The writes to each location, and the definitions of each variable. The lanes that a
    /// definition leaves undefined count as defined by it.
    points: Groups<Point>,
    /// The list of the first variable.
    definitions: usize,
    clobbers: ClobberIndex,
    safepoints: Vec<Point>,
    /// By variable, whether a collector may change it. Empty if there is no reference.
    is_reference: Vec<bool>,
}

impl Timeline {
    pub(crate) fn new(
        function: &Function,
        vars: &Variables,
        order: &Order,
        events: Events,
    ) -> Self {
        let Events { points, definitions, clobbers } = events;
        let mut is_reference = Vec::new();
        for &(value, _) in function.references() {
            is_reference.resize(vars.len(), false);
            is_reference[vars.of_value(value, 0).index()] = true;
        }
        let positions = function.safepoints().iter().map(|&inst| order.position(inst));
        let mut safepoints = Vec::from_iter(positions.map(Point::after_edits));
        safepoints.sort_unstable();
        Self {
            points: Groups::new(definitions + vars.len(), &points),
            definitions,
            clobbers: ClobberIndex::new(&clobbers),
            safepoints,
            is_reference,
        }
    }

    /// The changes to the low `bytes` of `location` around `point`.
    #[inline(always)]
    pub(crate) fn writes(&self, location: Location, bytes: u16, point: Point) -> Nearest {
        let writes = Nearest::among(self.points.get(location.index()), point);
        location.reg().map_or(writes, |reg| writes.or(self.clobbers.around(reg, bytes, point)))
    }

    /// The definitions of `variable` around `point`. A clobber defines a physical register, and a
    /// safepoint every reference.
    #[inline(always)]
    pub(crate) fn definitions(&self, variable: Variable, point: Point) -> Nearest {
        let own = Nearest::among(self.points.get(self.definitions + variable.index()), point);
        if let Some(reg) = variable.physical() {
            own.or(self.clobbers.around(reg, 0, point))
        } else if self.is_reference.get(variable.index()) == Some(&true) {
            own.or(Nearest::among(&self.safepoints, point))
        } else {
            own
        }
    }

    /// The definition of `variable` that comes first in the order.
    pub(crate) fn first_definition(&self, variable: Variable) -> Option<Point> {
        self.points.get(self.definitions + variable.index()).first().copied()
    }
}
