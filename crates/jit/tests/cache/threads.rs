//! Four threads call functions while a fifth adds, patches and frees them.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use regsplit_machine_ir::editable::X;

use crate::{call, compile, doubling, new_cache};

/// How many functions have handles at a time.
const LIVE: usize = 64;
/// After this many functions the writer waits until each caller has made a call. One that is
/// descheduled in a call holds back what is dropped meanwhile, so this bounds the memory on any host.
const ROUND: u64 = 128;

/// Stops all threads, even if one panics.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// The process's resident memory in KiB, where the system tells.
fn resident() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    line.trim().trim_end_matches(" kB").parse().ok()
}

#[test]
fn callers_see_only_whole_and_current_functions_and_memory_stays_bounded() {
    let count = std::env::var("REGSPLIT_CASES").map_or(3000, |count| count.parse().unwrap());
    // Each gives its patched constant. They differ in length, so that memory is reused out of step.
    let versions = [1, 2, 5, 9, 20].map(|steps| {
        compile("version", |f| {
            let (n, mut result) = (f.args(X), f.patchable_const(0, 1));
            for _ in 0..steps {
                let more = f.add(result, n);
                result = f.sub(more, n);
            }
            f.ret(result);
        })
    });
    let cache = new_cache();
    let live = Mutex::new(VecDeque::from([(0, cache.add(&versions[0]).unwrap())]));
    let dispatch = cache.add(&doubling("dispatch", "version")).unwrap();
    let (published, is_done) = (AtomicU64::new(0), AtomicBool::new(false));
    let calls: [AtomicU64; 4] = Default::default();

    let caller = |calls: &AtomicU64| {
        let _stop = Stop(&is_done);
        while !is_done.load(SeqCst) {
            let earliest = published.load(SeqCst) as i64;
            let seen = call(&dispatch, 77) / 2;
            assert!((earliest..=published.load(SeqCst) as i64 + 1).contains(&seen), "{seen}");
            let (number, oldest) = live.lock().unwrap()[0].clone();
            assert_eq!(call(&oldest, 77), number as i64);
            if calls.fetch_add(2, SeqCst).is_multiple_of(64) {
                std::thread::yield_now();
            }
        }
    };
    let mut early_memory = None;
    std::thread::scope(|scope| {
        let _stop = Stop(&is_done);
        calls.iter().for_each(|calls| _ = scope.spawn(|| caller(calls)));
        let mut counted = [0; 4];
        for number in 1..=count {
            let function = cache.add(&versions[(number * number / 3) as usize % 5]).unwrap();
            function.patch_constant(1, number).unwrap();
            dispatch.patch_call(0, function.address()).unwrap();
            published.store(number, SeqCst);
            let mut live = live.lock().unwrap();
            live.push_back((number, function));
            if live.len() > LIVE {
                live.pop_front();
            }
            drop(live);
            for (calls, counted) in calls.iter().zip(&mut counted).filter(|_| number % ROUND == 0) {
                while calls.load(SeqCst) == *counted && !is_done.load(SeqCst) {
                    std::thread::yield_now();
                }
                *counted = calls.load(SeqCst);
            }
            if number == count / 5 {
                early_memory = resident();
            }
        }
    });
    let (stats, calls) = (cache.stats(), calls.map(AtomicU64::into_inner));
    println!(
        "{count} functions, {calls:?} calls, {stats:?}; resident KiB {early_memory:?}, then {:?}",
        resident()
    );
    assert_eq!(stats.functions, LIVE + 1);
    assert!(stats.touched_code_bytes < 100_000);
}
