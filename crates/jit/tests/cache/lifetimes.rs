//! What stays, what is freed, and how much room it takes.

use crate::{adding, call, compile, doubling, new_cache};
use regsplit_machine_ir::editable::X;

#[test]
fn a_callee_stays_for_as_long_as_its_caller() {
    let cache = new_cache();
    let callee = cache.add(&adding("callee", 1)).unwrap();
    let (caller, address) = (cache.add(&doubling("caller", "callee")).unwrap(), callee.address());
    drop(callee);
    let _other = cache.add(&adding("other", 100)).unwrap();
    assert_eq!(call(&caller, 1), 4);
    assert_eq!(cache.find(address + 4).unwrap().name(), "callee");
    assert!(cache.add(&doubling("late", "callee")).is_err(), "the name went with the handle");
    drop(caller);
    assert_eq!(cache.stats().functions, 1);
    assert!(cache.find(address).is_none());
}

#[test]
fn functions_that_only_call_each_other_are_freed() {
    let cache = new_cache();
    let mut ring =
        cache.add_all([&doubling("a", "b"), &doubling("b", "c"), &doubling("c", "a")]).unwrap();
    ring.truncate(1);
    assert_eq!(cache.stats().functions, 3);
    ring.clear();
    assert_eq!(cache.stats().code_bytes, 0);
}

#[test]
fn a_call_in_progress_keeps_what_is_dropped_unless_it_is_reclaimed() {
    let cache = new_cache();
    let add_and_drop = || drop(cache.add(&adding("f", 1)).unwrap());
    let entered = cache.enter();
    add_and_drop();
    assert_eq!(cache.stats().functions, 1);
    drop(entered);
    assert_eq!(cache.stats().functions, 0);

    let _entered = cache.enter();
    add_and_drop();
    // SAFETY: nothing is running.
    unsafe { cache.reclaim() };
    assert_eq!(cache.stats().functions, 0);
}

#[test]
fn a_handle_outlives_its_cache_and_its_thread() {
    let function = std::thread::spawn(|| new_cache().add(&adding("f", 1)).unwrap()).join().unwrap();
    assert_eq!(call(&function, 1), 2);
}

#[test]
fn ten_thousand_small_functions_take_little_more_than_their_bytes() {
    extern "C" fn same(n: i64) -> i64 {
        n
    }
    let cache = new_cache();
    cache.import("same", same as extern "C" fn(_) -> _);
    let with_literal = compile("literal", |f| {
        let (n, constant) = (f.args(X), f.patchable_const(7, 0));
        let sum = f.add(n, constant);
        f.ret(sum);
    });
    let kinds = [
        (adding("a", 1), 2),
        (doubling("b", "same"), 2),
        (adding("c", 0x12345), 0x12346),
        (with_literal, 8),
    ];
    let kind = |index: usize| &kinds[index * index / 7 % kinds.len()];
    let add = |index| cache.add(&kind(index).0).unwrap();
    let mut functions = Vec::from_iter((0..10_000).map(add));
    for round in ["at first", "after half are replaced"] {
        let bytes: usize = functions.iter().map(|function| function.size()).sum();
        let ratio = cache.stats().touched_code_bytes as f64 / bytes as f64;
        println!("{round}: {bytes} bytes of code take {ratio:.4} times as much");
        assert!(ratio <= 1.25);
        (0..10_000).step_by(2).for_each(|index| functions[index] = add(index + 10_000));
    }
    let mut odd = functions.iter().enumerate().skip(1).step_by(2);
    assert!(odd.all(|(index, function)| call(function, 1) == kind(index).1));
}

#[test]
#[cfg(target_os = "linux")]
fn no_page_is_writable_and_executable() {
    let cache = new_cache();
    let function = cache.add(&adding("f", 1)).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let protections = maps.lines().filter(|line| line.contains("memfd:regsplit")).map(|line| {
        let (range, rest) = line.split_once(' ').unwrap();
        let start = u64::from_str_radix(range.split('-').next().unwrap(), 16).unwrap();
        (start, &rest[..3])
    });
    let protections = Vec::from_iter(protections);
    let expected = if cache.is_native() { "r-x" } else { "r--" };
    assert!(protections.contains(&(function.address(), expected)), "{maps}");
    assert!(protections.iter().all(|mapping| mapping.1 != "rwx"), "{maps}");
}
