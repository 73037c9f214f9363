//! Shrinks a function while it keeps some property, such as making the allocator fail.
//!
//! ```
//! use regsplit_greedy::Options;
//! use regsplit_reduce::{Failure, reduce};
//! use regsplit_testgen::Sketch;
//!
//! let mut sketch = Sketch::with_regs(2);
//! let values = sketch.ints(50);
//! sketch.read(&values);
//! sketch.ret(&[]);
//! let function = sketch.finish();
//!
//! let options = Options::default();
//! let failure = Failure::of(&function, &options).expect("50 operands do not fit");
//! let small = reduce(&function, |candidate| failure.recurs(candidate, &options));
//! assert_eq!(small.value_count(), 3);
//! ```

#![forbid(unsafe_code)]

mod failure;
mod model;
mod steps;

pub use failure::Failure;
use model::Model;
use regsplit_machine_ir::Function;
use steps::{STEPS, Selection, Step};

/// Removes and simplifies parts of `function` for as long as the result `is_interesting`.
///
/// No single further step keeps it so. `is_interesting` only sees valid functions, and should hold
/// for `function` itself. The register file stays as it is.
pub fn reduce(function: &Function, is_interesting: impl FnMut(&Function) -> bool) -> Function {
    let mut search = Search { model: Model::new(function), best: function.clone(), is_interesting };
    while STEPS.iter().filter(|&&step| search.apply_widely(step)).count() > 0 {}
    search.best
}

struct Search<F> {
    model: Model,
    best: Function,
    is_interesting: F,
}

impl<F: FnMut(&Function) -> bool> Search<F> {
    /// Tries `step` at all of its sites at once, then at each half, and so on down to single ones.
    fn apply_widely(&mut self, step: Step) -> bool {
        let mut has_shrunk = false;
        let mut width = self.count_sites(step);
        while width > 0 {
            // Going backwards, a success does not renumber the sites that are still to be tried.
            let mut end = self.count_sites(step);
            while end > 0 {
                let start = end.saturating_sub(width);
                has_shrunk |= self.attempt(step, Selection::new(start..end));
                end = start;
            }
            width = if width == 1 { 0 } else { width.div_ceil(2) };
        }
        has_shrunk
    }

    fn count_sites(&mut self, step: Step) -> usize {
        let mut none = Selection::new(0..0);
        step(&mut self.model, &mut none);
        none.seen()
    }

    fn attempt(&mut self, step: Step, mut selection: Selection) -> bool {
        let mut model = self.model.clone();
        step(&mut model, &mut selection);
        let smaller = model.build().filter(|function| *function != self.best);
        let Some(function) = smaller.filter(|function| (self.is_interesting)(function)) else {
            return false;
        };
        (self.model, self.best) = (Model::new(&function), function);
        true
    }
}
