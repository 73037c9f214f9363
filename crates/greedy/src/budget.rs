//! Limits on searching, counted in steps so that the output is deterministic.

/// Steps that even the smallest function gets.
const BASE_STEPS: usize = 1 << 16;

/// The steps that a kind of search has left in this function.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budget(usize);

impl Budget {
    pub(crate) fn new(steps_per_inst: usize, inst_count: usize) -> Self {
        Self(BASE_STEPS + steps_per_inst * inst_count)
    }

    #[inline]
    pub(crate) fn spend(&mut self, steps: usize) {
        self.0 = self.0.saturating_sub(steps);
    }

    #[inline]
    pub(crate) fn is_spent(self) -> bool {
        self.0 == 0
    }
}
