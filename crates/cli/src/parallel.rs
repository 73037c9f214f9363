//! Works through a module's functions on all cores.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{panic, thread};

use crate::error::Result;

/// How long a run stays silent before it shows progress.
const QUIET_TIME: Duration = Duration::from_millis(500);
/// The time between two updates of the progress line.
const UPDATE_TIME: Duration = Duration::from_millis(100);

/// How many threads can run at once.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Applies `work` to each item, with a thread for each of `workers`, of which there must be one.
///
/// The results keep the order of the items, and the error is that of the first item that fails, so
/// neither depends on the number of workers.
pub(crate) fn map<T: Send, W: Send, R: Send>(
    items: Vec<T>,
    workers: &mut [W],
    work: impl Fn(&mut W, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let count = items.len();
    let queue = Mutex::new((items.into_iter().enumerate(), Progress::new(count)));
    let has_failed = AtomicBool::new(false);
    let take = || {
        let (items, progress) = &mut *queue.lock().ok()?;
        let next = items.next().filter(|_| !has_failed.load(Ordering::Relaxed));
        next.inspect(|&(index, _)| progress.show(index))
    };
    let drain = |worker: &mut W| {
        let results = std::iter::from_fn(take).map(|(index, item)| {
            (index, work(worker, item).inspect_err(|_| has_failed.store(true, Ordering::Relaxed)))
        });
        Vec::from_iter(results)
    };
    let (first, others) = workers.split_first_mut().expect("there is a worker");
    let mut results = thread::scope(|scope| {
        // Where the system refuses a thread, the others do its share.
        let others = others.iter_mut().take(count.saturating_sub(1));
        let spawn = |worker| thread::Builder::new().spawn_scoped(scope, || drain(worker)).ok();
        let threads = Vec::from_iter(others.map_while(spawn));
        let mut results = drain(first);
        for thread in threads {
            results.extend(thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        results
    });
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// A line on the terminal that counts functions, and is wiped at the end.
struct Progress {
    total: usize,
    /// `None` if standard error is no terminal.
    next_update: Option<Instant>,
    width: usize,
}

impl Progress {
    fn new(total: usize) -> Self {
        let next_update = io::stderr().is_terminal().then(|| Instant::now() + QUIET_TIME);
        Self { total, next_update, width: 0 }
    }

    fn show(&mut self, index: usize) {
        if self.next_update.is_some_and(|due| Instant::now() >= due) {
            let line = format!("function {} of {}", index + 1, self.total);
            _ = write!(io::stderr(), "\r{line}");
            (self.next_update, self.width) = (Some(Instant::now() + UPDATE_TIME), line.len());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.width > 0 {
            _ = write!(io::stderr(), "\r{:1$}\r", "", self.width);
        }
    }
}
