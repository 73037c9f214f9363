//! Patch sites, replaced functions and implicit null checks.

use regsplit_jit::{CacheError, Compiler, HOST_ABI, Suspended};
use regsplit_machine_ir::aarch64::x;
use regsplit_machine_ir::editable::{Module, X};

use crate::{adding, call, compile, doubling, new_cache};

#[test]
fn constants_and_branches_are_patched_after_they_have_run() {
    let function = compile("f", |f| {
        let (n, patched, plain) = (f.args(X), f.block(), f.block());
        f.patchable_branch(1, patched, plain);
        f.enter(plain);
        let constant = f.patchable_const(10, 2);
        f.ret(constant);
        f.enter(patched);
        f.ret(n);
    });
    let function = new_cache().add(&function).unwrap();
    assert_eq!(call(&function, 5), 10);
    function.patch_constant(2, u64::MAX).unwrap();
    assert_eq!(call(&function, 5), -1);
    for (is_taken, expected) in [(true, 5), (false, -1)] {
        function.patch_branch(1, is_taken).unwrap();
        assert_eq!(call(&function, 5), expected);
    }
    let error = function.patch_call(2, 0).unwrap_err();
    assert_eq!(error.to_string(), "\"f\" has no patchable call with the tag 2");
}

#[test]
fn a_patched_call_keeps_its_new_target_and_lets_the_old_one_go() {
    extern "C" fn square(n: i64) -> i64 {
        n * n
    }
    let cache = new_cache();
    let first = cache.add(&adding("first", 1)).unwrap();
    let caller = cache.add(&doubling("caller", "first")).unwrap();
    caller.patch_call(0, cache.add(&adding("second", 2)).unwrap().address()).unwrap();
    let freed = first.address();
    drop(first);
    assert_eq!((call(&caller, 5), cache.stats().functions), (14, 2));
    assert!(matches!(caller.patch_call(0, freed), Err(CacheError::Dangling(_))));

    caller.patch_call(0, cache.import("square", square as extern "C" fn(_) -> _)).unwrap();
    assert_eq!((call(&caller, 5), cache.stats().functions), (50, 1));
}

#[test]
fn replacing_a_function_redirects_its_calls_and_tail_calls() {
    let cache = new_cache();
    let old = cache.add(&adding("step", 1)).unwrap();
    let tail = compile("tail", |f| {
        let (n, step) = (f.args(X), f.module().declare("step"));
        f.tail_call(step, n);
    });
    let callers = cache.add_all([&doubling("caller", "step"), &tail]).unwrap();
    let results = || Vec::from_iter(callers.iter().map(|caller| call(caller, 0)));
    assert_eq!(results(), [2, 1]);
    let _new = cache.replace(&old, &adding("step", 10)).unwrap();
    assert_eq!((results(), call(&old, 0)), (vec![20, 10], 1));
    drop(old);
    assert_eq!(cache.stats().functions, 3);
    assert_eq!(call(&cache.add(&doubling("late", "step")).unwrap(), 0), 20);
}

#[test]
fn a_fault_takes_the_side_exit_of_its_access() {
    unsafe extern "C" fn on_exit(saved: u64) {
        // SAFETY: this is the stub's handler.
        let place = unsafe { Suspended::at_exit(saved) };
        place.set_result(place.register(x(0)) + 1000);
    }
    let (cache, mut module) = (new_cache(), Module::new(HOST_ABI));
    cache.import("on_exit", on_exit as unsafe extern "C" fn(_));
    let handler = module.declare("on_exit");
    let stub = module.exit_stub("stub", handler);
    let _stub = cache.add(&Compiler::default().function(&module, stub).unwrap()).unwrap();
    let peek = compile("peek", |f| {
        let (address, stub) = (f.args(X), f.module().declare("stub"));
        let value = f.load(X, address, 8);
        f.exit_on_fault(stub, 1, address);
        f.ret(value);
    });
    let (peek, words) = (cache.add(&peek).unwrap(), [1_i64, 2]);
    assert_eq!([call(&peek, words.as_ptr() as i64), call(&peek, 16)], [2, 1016]);
}
