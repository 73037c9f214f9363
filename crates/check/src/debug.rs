//! The proof that each debug range tells the truth.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{DebugRange, DebugValue, Inst, Operand, RegMask, Value};

use crate::point::{Event, Point};
use crate::proof::{Prover, Read};
use crate::scan::Subject;
use crate::tables::check_location;
use crate::variables::lane_location;
use crate::{CheckError, Fault, Site};

pub(crate) fn prove_debug_ranges(prover: &mut Prover) -> Result<(), CheckError> {
    let requests = Requests::new(prover.subject.function.debug_values());
    let mut ambiguous = Vec::new();
    for (range, index) in prover.subject.allocation.debug_ranges.iter().zip(0..) {
        let site = Site::DebugRange(index);
        let mut values = requests.covering(range);
        let value = values.next().ok_or(Fault::UnrequestedRange.at(site))?;
        if values.all(|other| other == value) {
            require_throughout(prover, site, range, value)?;
        } else {
            ambiguous.push((site, range));
        }
    }
    prover.finish()?;

    // Where requests for several values share a label, the range may be about any of them.
    for (site, range) in ambiguous {
        let mut verdict = Ok(());
        for value in requests.covering(range) {
            verdict = require_throughout(prover, site, range, value).and_then(|()| prover.finish());
            if verdict.is_ok() {
                break;
            }
            prover.reset();
        }
        verdict?;
    }
    Ok(())
}

/// The debug values by label and start, each with the furthest end so far under its label.
struct Requests(Vec<(DebugValue, Inst)>);

impl Requests {
    fn new(requests: &[DebugValue]) -> Self {
        let mut sorted: Vec<_> = requests.iter().map(|&r| (r, r.insts.end())).collect();
        sorted.sort_by_key(|(request, _)| (request.label, request.insts.start()));
        for index in 1..sorted.len() {
            if sorted[index - 1].0.label == sorted[index].0.label {
                sorted[index].1 = sorted[index].1.max(sorted[index - 1].1);
            }
        }
        Self(sorted)
    }

    /// The values that `range` may be an answer about.
    fn covering(&self, range: &DebugRange) -> impl Iterator<Item = Value> {
        let DebugRange { label, insts, .. } = *range;
        let later =
            self.0.partition_point(|(r, _)| (r.label, r.insts.start()) <= (label, insts.start()));
        (self.0[..later].iter().rev())
            .take_while(move |(request, reach)| request.label == label && *reach >= insts.end())
            .filter(move |(request, _)| request.insts.end() >= insts.end())
            .map(|(request, _)| request.value)
    }
}

fn require_throughout(
    prover: &mut Prover,
    site: Site,
    range: &DebugRange,
    value: Value,
) -> Result<(), CheckError> {
    let Subject { function, allocation, variables, order, .. } = prover.subject;
    let (info, first) = (function.class_info(value), range.location);
    check_location(function.reg_file(), allocation, first, info.lane_bytes)
        .map_err(|fault| fault.at(site))?;
    // Of a tuple in slots, only the first lane's place is told.
    let lanes = if first.reg().is_some() { info.lanes } else { 1 };
    if first
        .reg()
        .is_some_and(|reg| !function.shape(value).starts(RegMask::ALL).contains(reg.number()))
    {
        return Err(Fault::NoSuchLocation(first).at(site));
    }
    for lane in 0..lanes {
        let (location, variable) = (
            lane_location(function, Operand::read(value), first, lane),
            variables.of_value(value, lane),
        );
        let read = Read { site, location, variable, bytes: info.lane_bytes };
        // One proof serves for all instructions back to the last change, or to the block's top.
        let mut end = range.insts.end();
        while end > range.insts.start() {
            let inst = Inst::new(end.index() - 1);
            let point = Point::before_edits(order.position(inst));
            prover.require(point, read)?;
            end = match prover.last_change(point, read) {
                Some(change) if !matches!(change.event(), Event::Param(_)) => {
                    Inst::new(order.inst_at(change).index() + 1)
                }
                _ => function.insts(function.block_of(inst)).start(),
            };
        }
    }
    Ok(())
}
