//! What compiling did, and how long each phase took.

use std::time::Duration;

/// Sums over the functions that a [`Compiler`](crate::Compiler) has compiled.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileStats {
    /// The allocator's counts.
    pub allocator: regsplit_greedy::Stats,
    /// What the passes on loads and stores did.
    pub memory: regsplit_memory_ssa::Stats,
    /// The size of the machine code.
    pub code_bytes: u64,
    /// Copying bodies, and the passes before allocation.
    pub optimizing: Duration,
    /// Validating and flattening.
    pub freezing: Duration,
    /// Register allocation.
    pub allocating: Duration,
    /// Proving the allocations right.
    pub checking: Duration,
    /// Frames, branches and encoding.
    pub emitting: Duration,
}

impl CompileStats {
    /// Each figure with its name, in a fixed order.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let times = [
            ("optimize-microseconds", self.optimizing),
            ("freeze-microseconds", self.freezing),
            ("allocate-microseconds", self.allocating),
            ("check-microseconds", self.checking),
            ("emit-microseconds", self.emitting),
        ];
        let times = times.map(|(name, time)| (name, time.as_micros() as u64));
        self.memory
            .iter()
            .chain(self.allocator.iter())
            .chain([("code-bytes", self.code_bytes)])
            .chain(times)
    }
}
