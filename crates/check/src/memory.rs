//! Which instructions may overwrite what a rematerialised load reads.

use alloc::vec::Vec;
use core::ops::Range;

use regsplit_contract::{Footprint, Function, Inst, MemoryEffect, Storage};

use crate::timeline::Point;

struct Write {
    inst: Inst,
    footprint: Footprint,
    /// Where the run of writes to the same storage and region starts, in which this one lies.
    run: usize,
}

/// A function's writes to memory. Those to each private object lie together, and all the others
/// before them; each group is in layout order.
pub(crate) struct Writes(Vec<Write>);

fn private_object(footprint: &Footprint) -> Option<u32> {
    match footprint.storage {
        Storage::Private(object) => Some(object),
        _ => None,
    }
}

impl Writes {
    pub(crate) fn new(function: &Function) -> Self {
        let mut writes = Vec::with_capacity(function.memory_effects().len());
        for &(inst, effect) in function.memory_effects() {
            if let MemoryEffect::Write(footprint) = effect {
                writes.push(Write { inst, footprint, run: 0 });
            }
        }
        writes.sort_by_key(|write| private_object(&write.footprint));
        let area = |write: &Write| (write.footprint.storage, write.footprint.region);
        for index in 1..writes.len() {
            let is_alike = area(&writes[index - 1]) == area(&writes[index]);
            writes[index].run = if is_alike { writes[index - 1].run } else { index };
        }
        Self(writes)
    }

    /// The last instruction in `span` that may change what `load` reads, given that the inputs of
    /// `load` stay the same.
    pub(crate) fn last_over(
        &self,
        function: &Function,
        load: Inst,
        span: Range<Point>,
    ) -> Option<Inst> {
        let MemoryEffect::Read { footprint: read, .. } = function.memory_effect(load)? else {
            return None;
        };
        if read.storage == Storage::Constant {
            return None;
        }
        let position = |point| {
            let key = (private_object(&read), point);
            self.0.partition_point(|it| {
                (private_object(&it.footprint), Point::after_edits(it.inst)) < key
            })
        };
        let (start, mut end) = (position(span.start), position(span.end));
        let (operands, area) = (function.operands(load), Footprint { extent: None, ..read });
        while end > start {
            let Write { inst, ref footprint, run } = self.0[end - 1];
            if read.may_overlap(operands, footprint, function.operands(inst)) {
                return Some(inst);
            }
            end = if area.may_overlap(&[], footprint, &[]) { end - 1 } else { run };
        }
        None
    }
}
