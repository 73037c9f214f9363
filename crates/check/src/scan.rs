//! The pass through the layout that lists all that the allocated function writes and defines, and
//! those of its reads that are not [known](crate::known) to be right.

use alloc::vec::Vec;

use regsplit_contract::{
    Access, Allocation, Bank, Clobbers, Constraint, EditKind, Function, Inst, InstKind, Location,
    Operand,
};

use crate::Site;
use crate::gates::Gates;
use crate::known::Known;
use crate::proof::Read;
use crate::timeline::{Event, Events, Point};
use crate::variables::{Variables, lane_location, widest_bytes};

pub(crate) fn scan(
    function: &Function,
    allocation: &Allocation,
    variables: &Variables,
    gates: &Gates,
) -> (Events, Vec<(Point, Read)>) {
    let mut scan = Scan {
        function,
        variables,
        widest: widest_bytes(function.reg_file()),
        known: Known::new(function, allocation, gates),
        events: Events::new(function, allocation),
        reads: Vec::with_capacity(function.inst_count()),
    };
    let (mut next_edit, mut clobbers) = (0, function.all_clobbers().peekable());
    for block in function.blocks() {
        scan.known.block = block;
        for (position, &param) in function.params(block).iter().enumerate() {
            let point = Point::new(function.insts(block).start(), Event::Param(position));
            scan.result(point, Operand::def(param), Location::NONE);
        }
        for inst in function.insts(block).iter() {
            while let Some(edit) = allocation.edits.get(next_edit).filter(|it| it.before == inst) {
                scan.edit(inst, next_edit, edit.kind);
                next_edit += 1;
            }
            let (operands, locations) =
                (function.operands(inst), allocation.locations_of(function, inst));
            if let (InstKind::Copy, &[to, from]) = (function.kind(inst), operands) {
                scan.copy(inst, to, from);
            } else {
                let clobbers = clobbers.next_if(|site| site.0 == inst).map(|site| site.1);
                scan.inst(inst, operands, locations, clobbers);
            }
        }
    }
    (scan.events, scan.reads)
}

struct Scan<'a> {
    function: &'a Function,
    variables: &'a Variables<'a>,
    widest: [u16; Bank::COUNT],
    known: Known<'a>,
    events: Events,
    reads: Vec<(Point, Read)>,
}

impl Scan<'_> {
    fn edit(&mut self, before: Inst, index: usize, kind: EditKind) {
        let point = Point::new(before, Event::Edit(index));
        let to = match kind {
            EditKind::Move { from, to, bytes } => {
                self.known.move_bytes(from, to, bytes);
                to
            }
            // A rematerialised load may fault, so its inputs matter even if its result does not.
            // They may be in scratch registers, which only the proof judges.
            EditKind::Remat { inst, to, inputs } => {
                for (&operand, reg) in
                    self.function.operands(inst)[1..].iter().zip(inputs.into_iter().flatten())
                {
                    self.leave_to_proof(
                        point,
                        Site::Edit(before, index as u32),
                        operand,
                        reg.into(),
                    );
                }
                self.known.put(to.into(), None);
                to.into()
            }
        };
        self.events.write(to, point);
    }

    fn copy(&mut self, inst: Inst, to: Operand, from: Operand) {
        // A copy to a register like the stack pointer matters even if no operand reads it.
        if let Constraint::Fixed(reg) = to.constraint()
            && !self.function.reg_file().allocatable.contains(reg)
        {
            self.read(Point::after_edits(inst), Site::Operand(inst, 0), from, reg.into());
        }
        to.value().inspect(|&to| self.known.copy(to, from.value()));
        for lane in self.function.touched_lanes(to) {
            self.events
                .define(self.variables.of_operand(to, lane), Point::new(inst, Event::Result(0)));
        }
    }

    fn inst(
        &mut self,
        inst: Inst,
        operands: &[Operand],
        locations: &[Location],
        clobbers: Option<&Clobbers>,
    ) {
        let placed = operands.iter().zip(locations).enumerate();
        for (position, (&operand, &location)) in placed.clone() {
            if operand.access().reads() && location != Location::NONE {
                self.read(
                    Point::after_edits(inst),
                    Site::Operand(inst, position as u16),
                    operand,
                    location,
                );
            } else if operand.lanes().is_some()
                && matches!(operand.access(), Access::Def | Access::EarlyDef)
            {
                // Several operands may each define some lanes of a value. Lanes that are really
                // written are listed later, so that a search finds those entries.
                let point = Point::new(inst, Event::Result(position));
                for lane in 0..self.function.operand_shape(operand).lanes {
                    self.events.define(self.variables.of_operand(operand, lane), point);
                }
            }
        }
        if let Some(clobbers) = clobbers {
            self.known.clobber(clobbers.whole, 0);
            self.known.clobber(clobbers.upper, Clobbers::KEPT_BYTES);
        }
        for (position, (&operand, &location)) in placed {
            if operand.access().writes() {
                self.result(Point::new(inst, Event::Result(position)), operand, location);
            }
        }
    }

    #[inline(always)]
    fn result(&mut self, point: Point, operand: Operand, first: Location) {
        operand.value().inspect(|&value| self.known.define(value));
        for lane in self.function.touched_lanes(operand) {
            self.events.define(self.variables.of_operand(operand, lane), point);
            if first != Location::NONE {
                let location = lane_location(self.function, operand, first, lane);
                self.events.write(location, point);
                self.known.put(location, operand.value());
            }
        }
    }

    #[inline(always)]
    fn read(&mut self, point: Point, site: Site, operand: Operand, first: Location) {
        if !operand.value().is_some_and(|value| self.known.holds(first, value)) {
            self.leave_to_proof(point, site, operand, first);
        }
    }

    #[inline(never)]
    fn leave_to_proof(&mut self, point: Point, site: Site, operand: Operand, first: Location) {
        let Self { function, variables, .. } = *self;
        self.known.put(first, operand.value());
        let bytes = match operand.value() {
            Some(value) => function.class_info(value).lane_bytes,
            None => first.reg().map_or(u16::MAX, |reg| self.widest[reg.bank().index()]),
        };
        for lane in function.touched_lanes(operand) {
            let location = lane_location(function, operand, first, lane);
            let variable = variables.of_operand(operand, lane);
            self.reads.push((point, Read { site, location, variable, bytes }));
        }
    }
}
