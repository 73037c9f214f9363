//! A workload through regsplit's builder, compiler and code cache.

use regsplit::ir::aarch64::Cond;
use regsplit::ir::editable::{Module, X};
use regsplit::jit::{CachedFunction, CodeCache, CompileOptions, Compiler, HOST_ABI};

use crate::workload::{Backend, Binary, ROUNDS, Result, Step, VARIABLES, Workload};

pub struct Ours {
    compiler: Compiler,
    cache: CodeCache,
    functions: Vec<CachedFunction>,
    bytes: Vec<u8>,
}

impl Ours {
    pub fn new(options: CompileOptions) -> Result<Self> {
        let cache = CodeCache::new(Default::default())?;
        Ok(Self {
            compiler: Compiler::new(options),
            cache,
            functions: Vec::new(),
            bytes: Vec::new(),
        })
    }
}

impl Backend for Ours {
    fn compile(&mut self, workload: &Workload) -> Result<&[u8]> {
        let mut module = Module::new(HOST_ABI);
        let mut f = module.function("f");
        let (array, seed) = f.args((X, X));
        let mut values: [X; VARIABLES] = std::array::from_fn(|index| f.add(seed, index as i64));
        for steps in workload {
            let (head, done, rounds) = (f.block(), f.block(), f.const_x(ROUNDS));
            f.jump(head.with((values, rounds)));
            f.enter(head);
            values = values.map(|_| f.add_param(head, X));
            let count = f.add_param(head, X);
            for &step in steps {
                match step {
                    Step::Binary { op, to, a } => {
                        let (a, b) = (values[to], values[a]);
                        values[to] = match op {
                            Binary::Add => f.add_x(a, b),
                            Binary::Sub => f.sub_x(a, b),
                            Binary::Mul => f.mul_x(a, b),
                            Binary::Xor => f.eor_x(a, b),
                        };
                    }
                    Step::AddConstant { to, constant } => values[to] = f.add(values[to], constant),
                    Step::AddLoaded { to, offset } => {
                        let loaded = f.load(X, array, offset.into());
                        values[to] = f.add_x(values[to], loaded);
                    }
                    Step::Store { from, offset } => f.store(values[from], array, offset.into()),
                    Step::AddIfLess { to, a, b } => {
                        let (then, (join, result)) = (f.block(), f.block_with(X));
                        f.branch_cmp(Cond::Lt, values[a], values[b], then, join.with(values[to]));
                        f.enter(then);
                        let sum = f.add_x(values[to], values[a]);
                        f.jump(join.with(sum));
                        f.enter(join);
                        values[to] = result;
                    }
                }
            }
            let fewer = f.sub(count, 1);
            f.branch_cmp(Cond::Ne, fewer, 0, head.with((values, fewer)), done);
            f.enter(done);
        }
        let sum = values[1..].iter().fold(values[0], |sum, &value| f.add_x(sum, value));
        f.ret(sum);
        let symbol = f.finish();

        let compiled = self.compiler.function(&module, symbol)?;
        self.functions.push(self.cache.add(&compiled)?);
        compiled.code().bytes().clone_into(&mut self.bytes);
        Ok(&self.bytes)
    }
}
