//! Builds a function on virtual registers, compiles it and calls it: natively on AArch64, and in the
//! simulator elsewhere. `docs/jit.md` goes through it step by step.

use regsplit::ir::aarch64::{Cond, GPR64, Opcode};
use regsplit::ir::editable::{Module, Symbol};
use regsplit::jit::{Compiler, Executable, HOST_ABI, Imports};

/// The compiled code calls this.
extern "C" fn report(a: i64, b: i64) {
    println!("gcd({a}, {b})");
}

/// `gcd(a, b)`, by Euclid's algorithm.
fn build_gcd(module: &mut Module) -> Symbol {
    let report = module.declare("report");
    let mut f = module.function("gcd");
    let args = f.args([GPR64, GPR64]);
    let (head, [a, b]) = f.block_with([GPR64, GPR64]);
    let (step, done) = (f.block(), f.block());
    f.jump(head.with(&args));

    f.enter(head);
    f.call(report, &[a, b], []);
    f.effect(Opcode::CMP_X_IMM, &[b], &[0]);
    f.branch_if(Cond::Eq, done, step);

    f.enter(step);
    let quotient = f.op(Opcode::SDIV_X, &[a, b], &[]);
    let remainder = f.op(Opcode::MSUB_X, &[quotient, b, a], &[]);
    f.jump(head.with(&[b, remainder]));

    f.enter(done);
    f.ret(&[a]);
    f.finish()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut module = Module::new(HOST_ABI);
    let gcd = build_gcd(&mut module);

    let compiled = Compiler::default().compile(&module)?;
    print!("{}", compiled.program().assembly()?);

    let mut imports = Imports::new();
    imports.define("report", report as extern "C" fn(i64, i64));
    let mut executable = Executable::load(&compiled, &imports)?;
    // SAFETY: `gcd` takes two 64-bit integers, returns one, and touches no memory.
    #[allow(unsafe_code)]
    let result: i64 = unsafe { executable.call(gcd, (1071_i64, 462_i64)) }?;
    println!("= {result}");
    assert_eq!(result, 21);
    Ok(())
}
