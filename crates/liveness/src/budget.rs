//! Limits on searching, counted in steps so that the output is deterministic.

/// Steps that even the smallest function gets. Too few, and small functions of an awkward shape get
/// poor code to save microseconds; too many, and they take milliseconds.
const BASE_STEPS: u64 = 1 << 16;

/// The steps that one kind of search has left in a function.
/// [`CfgInfo::budget`](crate::CfgInfo::budget) makes one.
///
/// A pass whose budget is spent takes cheaper decisions, and still succeeds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget(u64);

impl Budget {
    pub(crate) fn new(multiple: u32, size: usize, percent: u16) -> Self {
        Self((BASE_STEPS + u64::from(multiple) * size as u64) * u64::from(percent) / 100)
    }

    /// Takes `steps` away, or all that are left.
    #[inline]
    pub fn spend(&mut self, steps: usize) {
        self.0 = self.0.saturating_sub(steps as u64);
    }

    /// Whether no step is left.
    #[inline]
    pub fn is_spent(self) -> bool {
        self.0 == 0
    }
}
