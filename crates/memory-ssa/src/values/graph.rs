//! Follows values to their definitions.

use regsplit_machine_ir::editable::{Body, InstId};
use regsplit_machine_ir::{Operand, Value};
use smallvec::SmallVec;

use super::{Origin, Origins};
use crate::Flow;
use crate::flow::LoopView;

/// The most instructions that move along with one access, to compute its address. Too few leave
/// loads behind; without a limit a long chain takes quadratic time.
const MAX_CHAIN: usize = 24;

/// Pure instructions, each after those that it reads.
pub(crate) type Chain = SmallVec<[InstId; 8]>;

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

    /// The pure instructions that must move, in order, for what `operands` read to be ready in
    /// front of `cycle`.
    pub(crate) fn chain(self, cycle: LoopView, operands: &[Operand]) -> Option<Chain> {
        let (mut chain, mut budget) = (Chain::new(), MAX_CHAIN);
        self.extend(cycle, operands, &mut chain, &mut budget)?;
        Some(chain)
    }

    fn extend(
        self,
        cycle: LoopView,
        operands: &[Operand],
        chain: &mut Chain,
        budget: &mut usize,
    ) -> Option<()> {
        for value in operands.iter().filter(|it| it.access().reads()).filter_map(|it| it.value()) {
            match self.origins.of(value) {
                _ if self.is_outside(cycle, value) => {}
                Origin::Inst(inst) if chain.contains(&inst) => {}
                Origin::Inst(inst) if self.origins.is_pure(&self.body[inst]) => {
                    *budget = budget.checked_sub(1)?;
                    self.extend(cycle, &self.body[inst].operands, chain, budget)?;
                    chain.push(inst);
                }
                _ => return None,
            }
        }
        Some(())
    }
}
