//! The pass through the blocks that lists all that the allocated function writes and defines, and
//! those of its reads that are not [known](crate::known) to be right.

use alloc::vec::Vec;

use regsplit_contract::{
    Access, Allocation, Bank, Clobbers, Constraint, EditKind, Function, Inst, InstKind, Location,
    Operand,
};

use crate::Site;
use crate::arrivals::Arrivals;
use crate::gates::Gates;
use crate::known::Known;
use crate::order::{Order, Rank};
use crate::point::{Event, Point};
use crate::proof::Read;
use crate::timeline::Events;
use crate::variables::{Variables, lane_location, widest_bytes};

/// What all passes of the proof look at.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) function: &'a Function,
    pub(crate) allocation: &'a Allocation,
    pub(crate) variables: &'a Variables<'a>,
    pub(crate) order: &'a Order<'a>,
    pub(crate) gates: &'a Gates,
}

/// What the pass hands on to the [proof](crate::proof).
pub(crate) struct Findings<'a> {
    pub(crate) events: Events<'a>,
    pub(crate) arrivals: Arrivals,
    pub(crate) reads: Vec<(Point, Read)>,
}

pub(crate) fn scan(subject: Subject) -> Findings {
    let Subject { function, allocation, order, gates, .. } = subject;
    let mut scan = Scan {
        subject,
        widest: widest_bytes(function.reg_file()),
        known: Known::new(function, allocation, gates),
        found: Findings {
            events: Events::new(function, allocation),
            arrivals: Arrivals::new(function),
            reads: Vec::with_capacity(function.value_count()),
        },
    };
    let sites = Vec::from_iter(function.all_clobbers());
    let mut edits = Cursor { items: &allocation.edits, index: 0, key: |edit| edit.before };
    let mut clobbers = Cursor { items: &sites, index: 0, key: |site| site.0 };
    for rank in order.ranks() {
        let block = order.block(rank);
        scan.enter(rank);
        edits.seek(function.insts(block).start());
        clobbers.seek(function.insts(block).start());
        for (inst, position) in function.insts(block).iter().zip(order.top(rank).position()..) {
            while let Some((index, edit)) = edits.next_of(inst) {
                scan.edit(inst, position, index, edit.kind);
            }
            let clobbers = clobbers.next_of(inst).map(|(_, site)| site.1);
            match (function.kind(inst), function.operands(inst)) {
                (InstKind::Copy, &[to, from]) => scan.copy(inst, position, to, from),
                (_, operands) => scan.inst(inst, position, operands, clobbers),
            }
        }
        for (target, args) in function.edges(block).filter(|edge| !edge.1.is_empty()) {
            scan.found.arrivals.pass(&scan.known, target, args);
        }
    }
    scan.found
}

/// A place in a list that is sorted by instruction.
struct Cursor<'a, T, K: Fn(&T) -> Inst> {
    items: &'a [T],
    index: usize,
    key: K,
}

impl<'a, T, K: Fn(&T) -> Inst> Cursor<'a, T, K> {
    /// Goes to the first item of `inst` or later. Mostly it is there already.
    fn seek(&mut self, inst: Inst) {
        let is_earlier = |item: &T| (self.key)(item) < inst;
        let (passed, rest) = self.items.split_at(self.index);
        if !passed.last().is_none_or(is_earlier) || rest.first().is_some_and(is_earlier) {
            self.index = self.items.partition_point(is_earlier);
        }
    }

    fn next_of(&mut self, inst: Inst) -> Option<(usize, &'a T)> {
        let item = self.items.get(self.index).filter(|item| (self.key)(item) == inst)?;
        self.index += 1;
        Some((self.index - 1, item))
    }
}

struct Scan<'a> {
    subject: Subject<'a>,
    widest: [u16; Bank::COUNT],
    known: Known<'a>,
    found: Findings<'a>,
}

impl<'a> Scan<'a> {
    #[inline(never)]
    fn enter(&mut self, rank: Rank) {
        let Subject { function, order, .. } = self.subject;
        let (block, top) = (order.block(rank), order.top(rank).position());
        let has_passed_edges = order.edges_into(rank).last().is_some_and(|it| it.source < rank);
        self.known.block = rank;
        for (index, &param) in function.params(block).iter().enumerate() {
            self.result(Point::new(top, Event::Param(index)), Operand::def(param), Location::NONE);
            if has_passed_edges && self.known.tracks(param) {
                let places = self.found.arrivals.of(block, index).into_iter();
                let places = places.filter(|&place| place != Location::NONE);
                places.for_each(|place| self.known.put(place, Some(param)));
            }
        }
    }

    fn edit(&mut self, before: Inst, position: usize, index: usize, kind: EditKind) {
        let point = Point::new(position, Event::Edit(index));
        let to = match kind {
            EditKind::Move { from, to, bytes } => {
                self.known.move_bytes(from, to, bytes);
                to
            }
            // A rematerialised load may fault, so its inputs matter even if its result does not.
            // They may be in scratch registers, which only the proof judges.
            EditKind::Remat { inst, to, inputs } => {
                let operands = &self.subject.function.operands(inst)[1..];
                let site = Site::Edit(before, index as u32);
                for (&operand, reg) in operands.iter().zip(inputs.into_iter().flatten()) {
                    self.leave_to_proof(point, site, operand, reg.into());
                }
                self.known.put(to.into(), None);
                to.into()
            }
        };
        self.found.events.write(to, point);
    }

    #[inline(never)]
    fn copy(&mut self, inst: Inst, position: usize, to: Operand, from: Operand) {
        let Subject { function, variables, .. } = self.subject;
        // A copy to a register like the stack pointer matters even if no operand reads it.
        if let Constraint::Fixed(reg) = to.constraint()
            && !function.reg_file().allocatable.contains(reg)
            && !self.holds(reg.into(), from)
        {
            let point = Point::after_edits(position);
            self.leave_to_proof(point, Site::Operand(inst, 0), from, reg.into());
        }
        to.value().inspect(|&to| self.known.copy(to, from.value()));
        let point = Point::new(position, Event::Result(0));
        for lane in function.touched_lanes(to) {
            self.found.events.define(variables.of_operand(to, lane), point);
        }
    }

    #[inline]
    fn inst(
        &mut self,
        inst: Inst,
        position: usize,
        operands: &[Operand],
        clobbers: Option<&'a Clobbers>,
    ) {
        let locations = self.subject.allocation.locations_of(self.subject.function, inst);
        let result_at = |index| Point::new(position, Event::Result(index));
        let mut writes_end = 0;
        for (index, (&operand, &location)) in operands.iter().zip(locations).enumerate() {
            if operand.access().writes() {
                writes_end = index + 1;
            }
            match operand.access() {
                Access::Def | Access::EarlyDef if operand.lanes().is_some() => {
                    self.undefine_lanes(result_at(index), operand);
                }
                Access::Def | Access::EarlyDef | Access::Undef => {}
                _ if self.holds(location, operand) || location == Location::NONE => {}
                _ => {
                    let site = Site::Operand(inst, index as u16);
                    self.leave_to_proof(Point::after_edits(position), site, operand, location);
                }
            }
        }
        if let Some(clobbers) = clobbers {
            self.known.clobber(clobbers.whole, 0);
            self.known.clobber(clobbers.upper, Clobbers::KEPT_BYTES);
            self.found.events.clobber(clobbers, Point::after_edits(position));
        }
        for (index, (&operand, &location)) in
            operands[..writes_end].iter().zip(locations).enumerate()
        {
            if operand.access().writes() {
                self.result(result_at(index), operand, location);
            }
        }
    }

    /// Several operands may each define some lanes of a value. Lanes that are really written are
    /// listed later, so that a search finds those entries.
    #[cold]
    fn undefine_lanes(&mut self, point: Point, operand: Operand) {
        for lane in 0..self.subject.function.operand_shape(operand).lanes {
            self.found.events.define(self.subject.variables.of_operand(operand, lane), point);
        }
    }

    #[inline(always)]
    fn result(&mut self, point: Point, operand: Operand, location: Location) {
        let Some(value) = operand.value().filter(|&value| self.known.tracks(value)) else {
            return self.untracked_result(point, operand, location);
        };
        self.known.define(value, location);
        self.found.events.define(self.subject.variables.of_value(value, 0), point);
        if location != Location::NONE {
            self.found.events.write(location, point);
        }
    }

    #[inline(never)]
    fn untracked_result(&mut self, point: Point, operand: Operand, first: Location) {
        let Subject { function, variables, .. } = self.subject;
        for lane in function.touched_lanes(operand) {
            self.found.events.define(variables.of_operand(operand, lane), point);
            if first != Location::NONE {
                let location = lane_location(function, operand, first, lane);
                self.found.events.write(location, point);
                self.known.put(location, None);
            }
        }
    }

    #[inline(always)]
    fn holds(&self, location: Location, operand: Operand) -> bool {
        operand.value().is_some_and(|value| self.known.holds(location, value))
    }

    #[inline(never)]
    fn leave_to_proof(&mut self, point: Point, site: Site, operand: Operand, first: Location) {
        let Subject { function, variables, .. } = self.subject;
        self.known.put(first, operand.value());
        let bytes = match operand.value() {
            Some(value) => function.class_info(value).lane_bytes,
            None => first.reg().map_or(u16::MAX, |reg| self.widest[reg.bank().index()]),
        };
        for lane in function.touched_lanes(operand) {
            let location = lane_location(function, operand, first, lane);
            let variable = variables.of_operand(operand, lane);
            self.found.reads.push((point, Read { site, location, variable, bytes }));
        }
    }
}
