//! Control-flow analyses. Each owns its buffers, and `compute` reuses them.
//!
//! None recurses, and all ignore blocks that the entry does not reach.

mod cfg;
mod dfs;
mod dominators;
mod frequency;
mod live_regs;
mod loops;

pub use cfg::Cfg;
pub use dfs::DepthFirst;
pub use dominators::Dominators;
pub use frequency::Frequencies;
pub use live_regs::LiveRegs;
pub use loops::{Loop, Loops};

/// Makes `table` hold `len` copies of `value`.
fn refill<T: Clone>(table: &mut alloc::vec::Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}
