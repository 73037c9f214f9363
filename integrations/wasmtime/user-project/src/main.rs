//! Compiles `(a + b) * a` for AArch64.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{AbiParam, InstBuilder, types::I64};
use cranelift_codegen::{Context, isa, settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut context = Context::new();
    let function = &mut context.func;
    function.signature.params.extend([AbiParam::new(I64); 2]);
    function.signature.returns.push(AbiParam::new(I64));
    let entry = function.dfg.make_block();
    let [a, b] = [I64; 2].map(|ty| function.dfg.append_block_param(entry, ty));

    let mut cursor = FuncCursor::new(function);
    cursor.insert_block(entry);
    let sum = cursor.ins().iadd(a, b);
    let product = cursor.ins().imul(sum, a);
    cursor.ins().return_(&[product]);

    let flags = settings::Flags::new(settings::builder());
    let isa = isa::lookup_by_name("aarch64-unknown-linux-gnu")?.finish(flags)?;
    let code = context.compile(&*isa, &mut Default::default()).map_err(|error| error.inner)?;
    println!("{} bytes of code", code.code_buffer().len());
    Ok(())
}
