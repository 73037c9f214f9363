//! Follows values to their definitions.

use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, InstId};

use super::{Origin, Origins};
use crate::Flow;
use crate::flow::LoopView;

/// The most instructions that move along with one access, to compute its address. Too few leave
/// loads behind; without a limit a long chain takes quadratic time.
const MAX_CHAIN: usize = 24;

/// A body with what it takes to go from the use of a value to its definition.
#[derive(Clone, Copy)]
pub(crate) struct ValueGraph<'a> {
    pub(crate) body: &'a Body,
    pub(crate) flow: &'a Flow,
    pub(crate) origins: &'a Origins,
}

impl ValueGraph<'_> {
    /// Whether `value` is stable, and defined outside `cycle`.
    pub(crate) fn is_outside(self, cycle: LoopView, value: Value) -> bool {
        self.origins.block(self.body, value).is_some_and(|block| !cycle.contains(block))
    }

    /// The pure instructions that must move, in order, for `values` to be ready in front of `cycle`.
    pub(crate) fn chain(
        self,
        cycle: LoopView,
        mut values: impl Iterator<Item = Value>,
    ) -> Option<Vec<InstId>> {
        let (mut chain, mut budget) = (Vec::new(), MAX_CHAIN);
        values.try_for_each(|value| self.extend(cycle, value, &mut chain, &mut budget))?;
        Some(chain)
    }

    fn extend(
        self,
        cycle: LoopView,
        value: Value,
        chain: &mut Vec<InstId>,
        budget: &mut usize,
    ) -> Option<()> {
        match self.origins.of(value) {
            _ if self.is_outside(cycle, value) => {}
            Origin::Inst(inst) if chain.contains(&inst) => {}
            Origin::Inst(inst) if self.origins.is_pure(&self.body[inst]) => {
                *budget = budget.checked_sub(1)?;
                let mut inputs = self.body[inst].read_values();
                inputs.try_for_each(|input| self.extend(cycle, input, chain, budget))?;
                chain.push(inst);
            }
            _ => return None,
        }
        Some(())
    }
}
