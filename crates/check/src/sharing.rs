//! The rule that values keep their slots to themselves in a function that returns twice.
//!
//! After a second return from `setjmp`, code reads slots that the flow graph says are dead by
//! then. Values joined by copies, ties or block arguments count as one here, like the successive
//! values of a variable in C. A slot that only serves within runs of edits may be shared freely.

use alloc::{vec, vec::Vec};

use cranelift_entity::EntityRef;
use regsplit_contract::{Allocation, Constraint, Function, Inst, InstKind, SpillSlot, Value};

use crate::{CheckError, Fault, Site};

#[derive(Clone, Copy, Default)]
struct Users {
    first: Option<Value>,
    /// A value of another family than the first.
    stranger: Option<Value>,
    spans_inst: bool,
}

/// Which values have been seen in each slot.
pub(crate) struct SlotOwners {
    /// A union-find forest over the values.
    parents: Vec<Value>,
    slots: Vec<Users>,
}

impl SlotOwners {
    pub(crate) fn new(function: &Function, allocation: &Allocation) -> Self {
        let mut owners = Self {
            parents: (0..function.value_count()).map(Value::new).collect(),
            slots: vec![Users::default(); allocation.slots.len()],
        };
        for (target, args) in function.blocks().flat_map(|block| function.edges(block)) {
            args.iter().zip(function.params(target)).for_each(|(&a, &b)| owners.join(a, b));
        }
        for inst in (0..function.inst_count()).map(Inst::new) {
            let operands = function.operands(inst);
            for operand in operands {
                let partner = match operand.constraint() {
                    Constraint::Tied(input) => operands[usize::from(input)],
                    _ if matches!(function.kind(inst), InstKind::Copy | InstKind::LaneCopy) => {
                        operands[0]
                    }
                    _ => continue,
                };
                if let (Some(a), Some(b)) = (operand.value(), partner.value()) {
                    owners.join(a, b);
                }
            }
        }
        owners
    }

    fn family(&mut self, mut value: Value) -> Value {
        while self.parents[value.index()] != value {
            let grandparent = self.parents[self.parents[value.index()].index()];
            self.parents[value.index()] = grandparent;
            value = grandparent;
        }
        value
    }

    fn join(&mut self, a: Value, b: Value) {
        let (a, b) = (self.family(a), self.family(b));
        self.parents[a.max(b).index()] = a.min(b);
    }

    /// Records that `slot` holds `value`. A brief stay spans no instruction.
    pub(crate) fn note(&mut self, slot: SpillSlot, value: Value, is_brief: bool) {
        let first = *self.slots[slot.index()].first.get_or_insert(value);
        if self.family(first) != self.family(value) {
            self.slots[slot.index()].stranger = Some(value);
        }
        self.slots[slot.index()].spans_inst |= !is_brief;
    }

    /// Adds the results that go straight to slots, read or not, and gives the verdict.
    pub(crate) fn check(
        mut self,
        function: &Function,
        allocation: &Allocation,
    ) -> Result<(), CheckError> {
        for (operand, location) in function.all_operands().iter().zip(&allocation.locations) {
            if let (Some(slot), Some(value)) = (location.slot(), operand.value())
                && operand.access().writes()
            {
                self.note(slot, value, true);
            }
        }
        for (slot, users) in allocation.slots.keys().zip(self.slots) {
            if let Users { first: Some(a), stranger: Some(b), spans_inst: true } = users {
                return Err(Fault::SharedSlot(a, b).at(Site::Slot(slot)));
            }
        }
        Ok(())
    }
}
