//! Times Cranelift's own "Register allocation" pass, in processor time.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use cpu_time::ThreadTime;
use cranelift_codegen::timing::{Pass, Profiler, set_thread_profiler};

/// The time that this thread has spent in the allocator.
#[derive(Clone, Default)]
pub struct AllocationTimer(Rc<Cell<Duration>>);

impl AllocationTimer {
    /// Takes the place of Cranelift's profiler.
    pub fn install() -> Self {
        let timer = Self::default();
        set_thread_profiler(Box::new(timer.clone()));
        timer
    }

    pub fn total(&self) -> Duration {
        self.0.get()
    }
}

impl Profiler for AllocationTimer {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        match pass {
            Pass::regalloc => Box::new(Running { timer: self.clone(), start: ThreadTime::now() }),
            _ => Box::new(()),
        }
    }
}

/// Cranelift drops this when the pass ends.
struct Running {
    timer: AllocationTimer,
    start: ThreadTime,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.timer.0.update(|total| total + self.start.elapsed());
    }
}
