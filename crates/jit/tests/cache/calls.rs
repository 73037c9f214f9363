//! Calls between the host and a cache's functions.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicI64, Ordering};

use regsplit_jit::{CacheError, CachedFunction, CodeCache, Compiler, HOST_ABI, Imports, RunError};
use regsplit_machine_ir::aarch64::Cond;
use regsplit_machine_ir::editable::{Data, Definition, I8, SourceLoc, W, X};
use regsplit_sim::Fault;

use crate::{adding, call, compile, doubling, new_cache, options};

extern "C" fn negate(n: i64) -> i64 {
    -n
}

#[test]
fn a_function_calls_earlier_ones_and_the_host() {
    let cache = new_cache();
    let address = cache.import("negate", negate as extern "C" fn(_) -> _);
    let first = cache.add(&doubling("first", "negate")).unwrap();
    let second = cache.add(&doubling("second", "first")).unwrap();
    assert_eq!([call(&first, 5), call(&second, 5)], [-10, -20]);

    let by_address = compile("by_address", |f| {
        let (n, target) = (f.args(X), f.const_x(address as i64));
        f.tail_call(target, n);
    });
    assert_eq!(call(&cache.add(&by_address).unwrap(), 5), -5);
}

#[test]
fn pointers_unsigned_integers_and_bools_cross_in_both_directions() {
    unsafe extern "C" fn pick(from: *const u16, index: u8, is_wanted: bool) -> u32 {
        // SAFETY: the test passes an index that is in bounds.
        if is_wanted { u32::from(unsafe { *from.add(index.into()) }) << 16 } else { 1 }
    }
    let cache = new_cache();
    cache.import("pick", pick as unsafe extern "C" fn(_, _, _) -> _);
    let function = compile("f", |f| {
        let ((from, to, I8(is_wanted)), pick) = (f.args((X, X, I8(W))), f.module().declare("pick"));
        let index = f.const_w(2);
        let picked = f.call(pick, (from, I8(index), I8(is_wanted)), W);
        f.store(picked, to, 0);
        let next = f.add(to, 4);
        f.ret(next);
    });
    let (function, from, mut to) = (cache.add(&function).unwrap(), [1_u16, 2, 0xffff], [0_u32; 2]);
    let mut next = to.as_mut_ptr();
    for is_wanted in [true, false] {
        // SAFETY: both arrays are long enough.
        next = unsafe { function.call((from.as_ptr(), next, is_wanted)) }.unwrap();
    }
    assert_eq!(to, [0xffff_0000, 1]);
}

#[test]
fn a_host_function_calls_back_into_the_cache() {
    unsafe extern "C" fn again(function: *const CachedFunction, n: i64) -> i64 {
        // SAFETY: it is the function below, and outlives the call.
        unsafe { (*function).call((function, n)) }.unwrap()
    }
    let cache = new_cache();
    cache.import("again", again as unsafe extern "C" fn(_, _) -> _);
    let sum = compile("sum", |f| {
        let ((own, n), again) = (f.args((X, X)), f.module().declare("again"));
        let (done, more) = (f.block(), f.block());
        f.branch_cmp(Cond::Eq, n, 0, done, more);
        f.enter(done);
        f.ret(n);
        f.enter(more);
        let less = f.sub(n, 1);
        let rest = f.call(again, (own, less), X);
        let sum = f.add(rest, n);
        f.ret(sum);
    });
    let sum = cache.add(&sum).unwrap();
    // SAFETY: as above.
    assert_eq!(unsafe { again(&raw const sum, 100) }, 5050);
}

#[test]
fn a_panic_unwinds_through_compiled_frames() {
    extern "C-unwind" fn fail(n: i64) -> i64 {
        if n < 0 { std::panic::resume_unwind(Box::new(n)) } else { n }
    }
    let cache = new_cache();
    cache.import("fail", fail as extern "C-unwind" fn(_) -> _);
    let _inner = cache.add(&doubling("inner", "fail")).unwrap();
    let outer = cache.add(&doubling("outer", "inner")).unwrap();
    let payload = catch_unwind(AssertUnwindSafe(|| call(&outer, -7))).unwrap_err();
    assert_eq!((payload.downcast_ref(), call(&outer, 7)), (Some(&-7_i64), 28));
}

#[test]
fn a_module_goes_in_with_its_data_and_its_mutual_recursion() {
    let source = "const STEPS: [int] = [3, 4]; var calls = 0; extern fn sin(x: float) -> float;
        fn even(n: int) -> int { calls += STEPS[n & 1]; if n == 0 { return calls; } return odd(n - 1); }
        fn odd(n: int) -> int { return even(n - 1) + sin(0.0) as int; }";
    let (module, cache) = (regsplit_toy::lower(source, HOST_ABI).unwrap(), new_cache());
    cache.import_all(&Imports::c_library());
    let data =
        Vec::from_iter(module.symbols().filter_map(|symbol| match module.definition(symbol) {
            Definition::Data(data) => Some(cache.add_data(module.name(symbol), data).unwrap()),
            _ => None,
        }));
    let compile = |(symbol, _)| Compiler::default().function(&module, symbol).unwrap();
    let functions = cache.add_all(&Vec::from_iter(module.functions().map(compile))).unwrap();
    drop(data);
    assert_eq!([call(&functions[0], 4), call(&functions[0], 0)], [9, 12]);
    drop(functions);
    assert_eq!((cache.stats().code_bytes, cache.stats().variable_bytes), (0, 0));
}

#[test]
fn an_external_symbol_may_be_data_anywhere() {
    static COUNTER: AtomicI64 = AtomicI64::new(40);
    let cache = new_cache();
    cache.define("counter", COUNTER.as_ptr() as u64);
    let bump = compile("bump", |f| {
        let (n, counter) = (f.args(X), f.module().declare("counter"));
        let address = f.address_of(counter);
        let old = f.load(X, address, 0);
        let new = f.add(old, n);
        f.store(new, address, 0);
        f.ret(old);
    });
    assert_eq!((call(&cache.add(&bump).unwrap(), 2), COUNTER.load(Ordering::Relaxed)), (40, 42));
}

#[test]
fn the_simulator_names_the_place_of_a_fault() {
    let mut options = options();
    options.simulator = Some(Default::default());
    let cache = CodeCache::new(options).unwrap();
    let peek = compile("peek", |f| {
        let address = f.args(X);
        f.set_loc(Some(SourceLoc { line: 7, column: 3 }));
        let value = f.load(X, address, 8);
        f.ret(value);
    });
    // SAFETY: the simulator refuses a null pointer.
    let error = unsafe { cache.add(&peek).unwrap().call::<i64>((0_i64,)) }.unwrap_err();
    assert_eq!(error.to_string(), "in \"peek\", at 7:3: bad address: cannot read 8 byte(s) at 0x8");

    cache.define("unknown", negate as *const () as u64);
    let failure = |name, callee| {
        // SAFETY: the simulator stops both.
        match unsafe { cache.add(&doubling(name, callee)).unwrap().call::<i64>((0_i64,)) } {
            Err(RunError::Fault { fault, .. }) => fault,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(failure("endless", "endless"), Fault::StackOverflow);
    assert!(matches!(failure("f", "unknown"), Fault::BadJump { .. }));
}

#[test]
fn what_is_refused_is_named_and_leaves_nothing_behind() {
    let mut options = options();
    options.code_bytes = 64;
    let cache = CodeCache::new(options.clone()).unwrap();
    let kept = cache.add(&adding("f", 1)).unwrap();
    let before = cache.stats().code_bytes;
    let error = cache.add_all([&adding("f", 2), &doubling("g", "missing")]).unwrap_err();
    assert_eq!(error.to_string(), "\"g\" uses \"missing\", which is not in the code cache");
    let error = cache.add_all(&vec![adding("f", 3); 8]).unwrap_err();
    assert_eq!(error.to_string(), "the code cache has no room for the 8 bytes of \"f\"");
    assert!(matches!(cache.add_data("d", &Data::zeroed(8, 3)), Err(CacheError::BadData(_))));
    assert!(matches!(new_cache().replace(&kept, &adding("f", 4)), Err(CacheError::Foreign(_))));
    assert_eq!(cache.stats().code_bytes, before);
    assert_eq!(call(&cache.add(&doubling("g", "f")).unwrap(), 0), 2);

    options.code_bytes = 1 << 28;
    assert!(matches!(CodeCache::new(options), Err(CacheError::TooLarge)));
}

#[test]
fn the_perf_map_has_a_line_for_each_function() {
    let path = format!("{}/perf-{}.map", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let mut options = options();
    options.perf_map = Some(path.clone().into());
    let function = CodeCache::new(options).unwrap().add(&adding("two\nlines", 1)).unwrap();
    let written = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert_eq!(written, format!("{:x} 8 two lines\n", function.address()));
}
