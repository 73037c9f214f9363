//! Which instructions may overwrite what a rematerialised load reads.

use alloc::vec::Vec;
use core::ops::Range;

use regsplit_contract::{Footprint, Function, Inst, MemoryEffect, Storage};

use crate::timeline::Point;

/// A function's writes to memory. Those to each private object lie together, and all the others
/// before them; each group is in layout order.
pub(crate) struct Writes(Vec<(Option<u32>, Inst, Footprint)>);

fn private_object(footprint: &Footprint) -> Option<u32> {
    match footprint.storage {
        Storage::Private(object) => Some(object),
        _ => None,
    }
}

impl Writes {
    pub(crate) fn new(function: &Function) -> Self {
        let writes = function.memory_effects().iter().filter_map(|&(inst, effect)| match effect {
            MemoryEffect::Read { .. } => None,
            MemoryEffect::Write(footprint) => Some((private_object(&footprint), inst, footprint)),
        });
        let mut writes: Vec<_> = writes.collect();
        writes.sort_by_key(|write| write.0);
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
            self.0.partition_point(|write| (write.0, Point::after_edits(write.1)) < key)
        };
        let mut writes = self.0.get(position(span.start)..position(span.end))?.iter();
        let found = writes.rfind(|(_, inst, written)| {
            read.may_overlap(function.operands(load), written, function.operands(*inst))
        });
        found.map(|write| write.1)
    }
}
