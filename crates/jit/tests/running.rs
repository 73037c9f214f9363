//! Calls between the host and compiled code, and the ways in which they fail.

use std::io;

use regsplit_jit::{Compiled, Compiler, Executable, HOST_ABI, Imports, RunError, Simulated};
use regsplit_machine_ir::aarch64::{ArgType, GPR64};
use regsplit_machine_ir::editable::{Data, I8, I16, Module, Symbol, W, X};
use regsplit_sim::{Arg, Fault, Options};
use regsplit_toy as toy;

/// The program, and its symbol `f`.
fn compile(source: &str) -> (Compiled, Symbol) {
    let module = toy::lower(source, HOST_ABI).unwrap();
    (Compiler::default().compile(&module).unwrap(), module.symbol_named("f").unwrap())
}

#[test]
#[allow(unsafe_code)]
fn the_host_calls_and_is_called_with_stack_arguments() {
    type Ten = extern "C" fn(i64, i64, i64, i64, i64, i64, i64, i64, f64, i32, i64) -> f64;
    extern "C" fn weigh(
        a: i64,
        b: i64,
        c: i64,
        d: i64,
        e: i64,
        f: i64,
        g: i64,
        h: i64,
        scale: f64,
        i: i32,
        j: i64,
    ) -> f64 {
        [a, b, c, d, e, f, g, h, i.into(), j].iter().fold(0, |sum, n| 10 * sum + n) as f64 * scale
    }
    let params =
        "a: int, b: int, c: int, d: int, e: int, m: int, g: int, h: int, s: float, i: u32, j: int";
    let (compiled, f) = compile(&format!(
        "var calls = 0.0;
         extern fn weigh({params}) -> float;
         fn f({params}) -> float {{ calls += 1.0; return weigh(j, h, g, m, e, d, c, b, s, i, a) + calls; }}"
    ));
    let mut imports = Imports::new();
    imports.define("weigh", weigh as Ten);
    let mut executable = Executable::load(&compiled, &imports).unwrap();
    assert_eq!(executable.native_address(f).is_some(), regsplit_jit::RUNS_NATIVELY);
    let args = (0_i64, 1_i64, 2_i64, 3_i64, 4_i64, 5_i64, 6_i64, 7_i64, 2.0, 8, 9_i64);
    for calls in [1.0, 2.0] {
        // SAFETY: these are the types of `f`, which touches only its global.
        let result: f64 = unsafe { executable.call(f, args) }.unwrap();
        assert_eq!(result, 2.0 * 9_765_432_180.0 + calls);
    }
}

#[test]
fn a_fault_names_its_line() {
    let (compiled, f) = compile("var a: [int; 1];\nfn f(i: int) -> int {\n  return 1 + a[i];\n}");
    let mut code =
        Simulated::load(&compiled, &Imports::new(), Options::default(), io::sink()).unwrap();
    let error = code.call::<i64>(f, (1_i64 << 30,)).unwrap_err().to_string();
    assert!(error.starts_with("in \"f\", at 3:14: bad address"), "{error}");
    assert_eq!(code.call::<i64>(f, (0_i64,)).unwrap(), 1);
}

#[test]
fn a_missing_import_is_named_and_data_cannot_be_called() {
    let (compiled, _) = compile("extern fn launch(); fn f() { launch(); }");
    let error = Executable::load(&compiled, &Imports::c_library()).unwrap_err();
    assert!(error.to_string().contains("\"launch\""), "{error}");

    let (compiled, f) = compile("var f = 1;");
    let outcome = Executable::load(&compiled, &Imports::new()).unwrap().run_main(f);
    assert!(matches!(outcome, Err(RunError::NotAFunction)));
}

#[test]
fn output_that_cannot_be_written_ends_the_program() {
    let (compiled, f) = compile("fn f() { while true { print(\"again\"); } }");
    let mut room = [0; 12];
    let mut code =
        Simulated::load(&compiled, &Imports::c_library(), Options::default(), &mut room[..])
            .unwrap();
    let outcome = code.call::<()>(f, ());
    assert!(matches!(outcome, Err(RunError::Io(e)) if e.kind() == io::ErrorKind::WriteZero));
}

#[test]
fn a_function_that_cannot_be_allocated_is_refused_with_its_place() {
    let mut module =
        toy::lower("fn f(a: int, b: int) -> int {\n return a / b + a; }", HOST_ABI).unwrap();
    module.limit_regs(1);
    let error = Compiler::default().compile(&module).unwrap_err().to_string();
    assert!(error.starts_with("in \"f\", at 2:2: "), "{error}");
}

/// What the simulated `printf` makes of `format`, whose first `%s` gets the format itself.
fn printf(format: &str, args: &[Arg]) -> Result<String, RunError> {
    let mut module = Module::new(HOST_ABI);
    let text = module.define("text", Data::constant(format!("{format}\0"), 1));
    let printf = module.declare("printf");
    let mut b = module.function("f");
    let mut values = vec![b.address(text); if format.contains('s') { 2 } else { 1 }];
    values.extend(args.iter().map(|&arg| match arg {
        Arg::I32(number) => b.i32(number),
        Arg::I64(number) => b.i64(number),
        Arg::F64(number) => b.f64(number),
        _ => unreachable!("C promotes the other types"),
    }));
    b.call_typed(printf, ArgType::of(GPR64).as_slice(), &values, &[]);
    b.ret(&[]);
    let f = b.finish();
    let (compiled, mut output) = (Compiler::default().compile(&module).unwrap(), Vec::new());
    let code = Simulated::load(&compiled, &Imports::c_library(), Options::strict(), &mut output);
    code.unwrap().call::<()>(f, ())?;
    Ok(String::from_utf8(output).unwrap())
}

#[test]
fn the_simulated_printf_prints_what_c_does() {
    let integers = [Arg::I32(-5), Arg::I32(-1), Arg::I64(i64::MIN), Arg::I32(7), Arg::I32(0)];
    assert_eq!(
        printf("%5.2s|%-4d|%u|%lld|%+06.3d|%x%%", &integers).unwrap(),
        "   %5|-5  |4294967295|-9223372036854775808|  +007|0%"
    );
    let floats =
        [1234.5, 100_000.0, 1e6, 0.0001, 0.00001234, 0.0, -0.0, f64::INFINITY].map(Arg::F64);
    assert_eq!(
        printf("%e %g %g %g %.2g %g %06.1f %05f", &floats).unwrap(),
        "1.234500e+03 100000 1e+06 0.0001 1.2e-05 0 -000.0   inf"
    );
    for format in ["%n", "%", "%99999d"] {
        assert!(matches!(printf(format, &[]), Err(RunError::Fault { fault: Fault::Host(_), .. })));
    }
}

#[test]
#[allow(unsafe_code)]
fn an_executable_shares_memory_with_its_host_by_pointers() {
    unsafe extern "C" fn count(text: *const u8, length: usize, is_upper: bool) -> u16 {
        // SAFETY: the program passes its constant and that length.
        let text = unsafe { std::slice::from_raw_parts(text, length) };
        text.iter().filter(|letter| letter.is_ascii_uppercase() == is_upper).count() as u16
    }
    let mut module = Module::new(HOST_ABI);
    let (text, host) = (module.define("text", Data::constant("AbCDe", 1)), module.declare("count"));
    let mut f = module.function("f");
    let (to, length, is_upper) = f.args((X, X, I8(W)));
    let text = f.address_of(text);
    let I16(found) = f.call(host, (text, length, is_upper), I16(W));
    f.store_16(found, to, 2);
    f.ret(is_upper);
    let f = f.finish();

    let (compiled, mut imports) = (Compiler::default().compile(&module).unwrap(), Imports::new());
    // SAFETY: only the call above reaches it.
    unsafe { imports.define_unchecked("count", count as unsafe extern "C" fn(_, _, _) -> _) };
    let (mut executable, mut counts) = (Executable::load(&compiled, &imports).unwrap(), [9_u16; 2]);
    // SAFETY: these are the types of `f`, which writes the second count.
    let flag: bool = unsafe { executable.call(f, (counts.as_mut_ptr(), 5_usize, true)) }.unwrap();
    assert_eq!((flag, counts), (true, [9, 3]));
}

#[test]
#[allow(unsafe_code)]
fn a_pointer_to_data_survives_the_way_through_the_host_and_out() {
    extern "C" fn next(pointer: *const u8) -> *const u8 {
        pointer.wrapping_add(1)
    }
    let mut module = Module::new(HOST_ABI);
    let (text, host) = (module.define("text", Data::constant("abc", 1)), module.declare("next"));
    let mut f = module.function("f");
    let start = f.address_of(text);
    let second = f.call(host, start, X);
    f.load_u8(second, 0);
    f.ret(second);
    let f = f.finish();

    let (compiled, mut imports) = (Compiler::default().compile(&module).unwrap(), Imports::new());
    imports.define("next", next as extern "C" fn(_) -> _);
    let mut code = Simulated::load(&compiled, &imports, Options::default(), io::sink()).unwrap();
    assert_eq!(code.call::<u64>(f, ()).unwrap(), code.address(text).unwrap() + 1);
    let mut executable = Executable::load(&compiled, &imports).unwrap();
    // SAFETY: `f` returns a pointer into its constant, which the executable keeps.
    assert_eq!(unsafe { *executable.call::<_, *const u8>(f, ()).unwrap() }, b'b');
}
