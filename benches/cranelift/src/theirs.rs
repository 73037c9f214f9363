//! A workload through Cranelift's builder and JIT, with `opt_level=none` and no verifier.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, BlockArg, InstBuilder, MemFlagsData, Value};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, isa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::workload::{Backend, Binary, ROUNDS, Result, Step, VARIABLES, Workload};

pub struct Theirs {
    module: JITModule,
    context: Context,
    scratch: FunctionBuilderContext,
}

impl Theirs {
    pub fn new() -> Result<Self> {
        let mut flags = settings::builder();
        flags.set("opt_level", "none")?;
        flags.set("enable_verifier", "false")?;
        let isa = isa::lookup_by_name("aarch64-unknown-linux-gnu")?
            .finish(settings::Flags::new(flags))?;
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        Ok(Self { context: module.make_context(), module, scratch: FunctionBuilderContext::new() })
    }
}

fn passing(values: [Value; VARIABLES], count: Value) -> Vec<BlockArg> {
    values.into_iter().chain([count]).map(BlockArg::from).collect()
}

impl Backend for Theirs {
    fn compile(&mut self, workload: &Workload) -> Result<&[u8]> {
        self.module.clear_context(&mut self.context);
        let signature = &mut self.context.func.signature;
        signature.params.extend([AbiParam::new(I64); 2]);
        signature.returns.push(AbiParam::new(I64));
        let id = self.module.declare_anonymous_function(signature)?;

        let mut f = FunctionBuilder::new(&mut self.context.func, &mut self.scratch);
        let entry = f.create_block();
        f.append_block_params_for_function_params(entry);
        f.switch_to_block(entry);
        let (array, seed) = (f.block_params(entry)[0], f.block_params(entry)[1]);
        let mut values: [Value; VARIABLES] =
            std::array::from_fn(|index| f.ins().iadd_imm_s(seed, index as i64));
        for steps in workload {
            let (head, done, rounds) =
                (f.create_block(), f.create_block(), f.ins().iconst(I64, ROUNDS));
            f.ins().jump(head, &passing(values, rounds));
            f.switch_to_block(head);
            values = values.map(|_| f.append_block_param(head, I64));
            let count = f.append_block_param(head, I64);
            for &step in steps {
                match step {
                    Step::Binary { op, to, a } => {
                        let (a, b) = (values[to], values[a]);
                        values[to] = match op {
                            Binary::Add => f.ins().iadd(a, b),
                            Binary::Sub => f.ins().isub(a, b),
                            Binary::Mul => f.ins().imul(a, b),
                            Binary::Xor => f.ins().bxor(a, b),
                        };
                    }
                    Step::AddConstant { to, constant } => {
                        values[to] = f.ins().iadd_imm_s(values[to], constant)
                    }
                    Step::AddLoaded { to, offset } => {
                        let loaded = f.ins().load(I64, MemFlagsData::new(), array, offset);
                        values[to] = f.ins().iadd(values[to], loaded);
                    }
                    Step::Store { from, offset } => {
                        _ = f.ins().store(MemFlagsData::new(), values[from], array, offset)
                    }
                    Step::AddIfLess { to, a, b } => {
                        let (then, join) = (f.create_block(), f.create_block());
                        let result = f.append_block_param(join, I64);
                        let is_less = f.ins().icmp(IntCC::SignedLessThan, values[a], values[b]);
                        f.ins().brif(is_less, then, &[], join, &[values[to].into()]);
                        f.switch_to_block(then);
                        let sum = f.ins().iadd(values[to], values[a]);
                        f.ins().jump(join, &[sum.into()]);
                        f.switch_to_block(join);
                        values[to] = result;
                    }
                }
            }
            let fewer = f.ins().iadd_imm_s(count, -1);
            f.ins().brif(fewer, head, &passing(values, fewer), done, &[]);
            f.switch_to_block(done);
        }
        let sum = values[1..].iter().fold(values[0], |sum, &value| f.ins().iadd(sum, value));
        f.ins().return_(&[sum]);
        f.seal_all_blocks();
        f.finalize(self.module.target_config());

        self.module.define_function(id, &mut self.context)?;
        self.module.finalize_definitions()?;
        Ok(self.context.compiled_code().ok_or("Cranelift gave no code")?.code_buffer())
    }
}
