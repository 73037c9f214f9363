//! Optimises a small function, and runs it before and after.

use regsplit_machine_ir::editable::Module;
use regsplit_machine_ir::text;
use regsplit_memory_ssa::{Stats, optimize_module};
use regsplit_sim::{Arg, Counts, Fault, Interpreter, Options, Protection, Simulator};

/// Where 4 KiB of memory lie. Each word points to the next.
pub(crate) const ARENA: i64 = 0x1_0000;
const HOST: u64 = 0x2_0000;

/// A function of two pointers `%p` and `%q`, a count `%n` and a flag `%c`, which returns `%r`.
pub(crate) fn module(lines: &str) -> Module {
    let source = format!(
        "rir 1
         extern @host
         data @g size 64 align 8
         data @h size 64 align 8
         rodata @k size 64 align 8
         function @f {{
           stack0 size 16 align 8
         entry:
           %p:gpr64, %q:gpr64, %n:gpr64, %c:gpr64 = args
           %r:gpr64 = const 0
           {}
           return %r
         }}",
        lines.replace("; ", "\n")
    );
    text::parse(&source).unwrap_or_else(|error| panic!("{error}\n{source}")).module
}

/// `for %i in 0..%n`, with its test at the top.
pub(crate) fn repeat(body: &str) -> String {
    format!(
        "%i:gpr64 = const 0; jump -> head; head:; cmp_x %i, %n; b_cond lt -> body, done; \
         body:; {body}; %i = add_x_imm %i, 1; jump -> head; done:"
    )
}

pub(crate) struct Case {
    original: Module,
    optimized: Module,
    pub(crate) stats: Stats,
}

impl Case {
    pub(crate) fn new(lines: &str) -> Self {
        let (original, mut optimized) = (module(lines), module(lines));
        Self { stats: optimize_module(&mut optimized), original, optimized }
    }

    /// Asserts that the passes changed neither the result nor memory, and gives what ran after them.
    #[track_caller]
    pub(crate) fn run(&self, args: [i64; 4]) -> Counts {
        let [before, after] = [&self.original, &self.optimized].map(|module| run(module, args));
        assert!(before.0 == after.0, "with {args:?}\n{}", text::print(&self.optimized));
        after.1
    }

    /// The loads that run in 100 iterations, with `%p` and `%q` far apart and the flag set.
    #[track_caller]
    pub(crate) fn loads(&self) -> u64 {
        self.run([ARENA, ARENA + 2048, 100, 1]).loads
    }
}

fn run(module: &Module, args: [i64; 4]) -> (Result<(u64, Vec<u8>), Fault>, Counts) {
    let mut options = Options::default();
    (options.step_limit, options.stack_bytes) = (100_000, 4096);
    let mut simulator = Simulator::new(options);
    let words = (1..=512).flat_map(|index| (ARENA + 8 * index).to_le_bytes());
    simulator.map(ARENA as u64, Vec::from_iter(words), Protection::ReadWrite).unwrap();
    simulator.define_host(HOST, |_| Ok(None)).unwrap();
    let mut interpreter = Interpreter::new(module, simulator, |_| Some(HOST)).unwrap();
    let result = interpreter.call(module.symbol_named("f").unwrap(), &args.map(Arg::I64));
    let result = result.map(|cpu| cpu.x(0)).map_err(|error| error.fault);
    let memory = interpreter.simulator().memory().read(ARENA as u64, 4096).unwrap().to_vec();
    (result.map(|result| (result, memory)), interpreter.simulator().counts())
}
