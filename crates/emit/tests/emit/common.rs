use regsplit_emit::{Code, EmitError, Image, LinkOptions, Program, SegmentKind};
use regsplit_greedy::Allocator;
use regsplit_machine_ir::editable::{Body, Module, Symbol};
use regsplit_machine_ir::text;
use regsplit_sim::{Arg, Counts, Interpreter, Options, Protection, Simulator};

pub(crate) const BASE: u64 = 0x1000_0000;
/// Where the host function `add_one` is: too far for a call.
pub(crate) const ADD_ONE: u64 = 0x7_0000_0000;

pub(crate) struct Built {
    pub(crate) module: Module,
    pub(crate) program: Program,
}

/// Compiles `.rir` without its first line. Functions that are not marked `allocated` get allocated.
pub(crate) fn try_build(source: &str) -> Result<Built, EmitError> {
    build_edited(source, |_| {})
}

/// The same, after `edit` has changed each function.
pub(crate) fn build_edited(source: &str, edit: impl Fn(&mut Body)) -> Result<Built, EmitError> {
    let mut document = text::parse(&format!("rir 1\n{source}")).unwrap();
    document.module.functions_mut().for_each(|(_, body)| edit(body));
    let module = document.module.clone();
    let mut functions = Vec::new();
    for (symbol, _) in module.functions() {
        let frozen = document.freeze(symbol).unwrap();
        let allocation = document.allocation(symbol, &frozen).unwrap_or_else(|| {
            Allocator::new().allocate(frozen.function(), &Default::default()).unwrap().clone()
        });
        regsplit_check::check(frozen.function(), &allocation).unwrap();
        functions.push((symbol, Code::new(&module, &frozen, &allocation)?));
    }
    Ok(Built { program: Program::new(&module, functions).unwrap(), module })
}

pub(crate) fn build(source: &str) -> Built {
    try_build(source).unwrap()
}

pub(crate) fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

pub(crate) fn unhinted() -> LinkOptions {
    let mut options = LinkOptions::default();
    options.apply_hints = false;
    options
}

fn resolve(name: &str) -> Option<u64> {
    (name == "add_one").then_some(ADD_ONE)
}

pub(crate) fn simulator() -> Simulator<'static> {
    let mut options = Options::strict();
    (options.step_limit, options.stack_bytes) = (1 << 20, 40 << 20);
    let mut simulator = Simulator::new(options);
    simulator.define_host(ADD_ONE, |call| Ok(Some(Arg::I64(call.next_i64()? + 1)))).unwrap();
    simulator
}

pub(crate) fn load(image: &Image) -> Simulator<'static> {
    load_into(simulator(), image)
}

pub(crate) fn load_into(mut simulator: Simulator<'static>, image: &Image) -> Simulator<'static> {
    let sites = image.sites().clone();
    simulator
        .set_sites(move |pc| sites.function_at(pc).map(|(start, table)| (start, table.clone())));
    for segment in image.segments() {
        let mut bytes = segment.bytes.clone();
        bytes.resize(segment.size, 0);
        let protection = match segment.kind {
            SegmentKind::Code => Protection::Execute,
            SegmentKind::ReadOnly => Protection::ReadOnly,
            SegmentKind::Writable => Protection::ReadWrite,
        };
        simulator.map(segment.address, bytes, protection).unwrap();
    }
    simulator
}

impl Built {
    pub(crate) fn f(&self) -> Symbol {
        self.module.symbol_named("f").unwrap()
    }

    pub(crate) fn code(&self) -> &Code {
        self.program.code(self.f()).unwrap()
    }

    pub(crate) fn image(&self) -> Image {
        self.program.link(BASE, resolve, &LinkOptions::default()).unwrap()
    }

    /// The instructions of all functions, as assembly.
    pub(crate) fn insts(&self) -> Vec<String> {
        let text = self.program.assembly().unwrap();
        let lines = text.lines().filter_map(|line| line.strip_prefix('\t'));
        lines.filter(|line| !line.starts_with('.')).map(String::from).collect()
    }

    /// What a call of `@f` executes.
    pub(crate) fn counts(&self, args: &[i64]) -> Counts {
        let (image, args) = (self.image(), Vec::from_iter(args.iter().copied().map(Arg::I64)));
        let mut simulator = load(&image);
        simulator.call(image.address(self.f()).unwrap(), &args).unwrap();
        simulator.counts()
    }

    /// How many instructions start with `text`.
    pub(crate) fn count(&self, text: &str) -> usize {
        self.insts().iter().filter(|inst| inst.starts_with(text)).count()
    }

    /// Calls `@f`, checks that the unallocated IR gives the same, and returns x0.
    pub(crate) fn run(&self, args: &[i64]) -> i64 {
        let args = Vec::from_iter(args.iter().copied().map(Arg::I64));
        let image = self.image();
        let result = load(&image).call(image.address(self.f()).unwrap(), &args).unwrap().x(0);
        let mut reference = Interpreter::new(&self.module, simulator(), resolve).unwrap();
        assert_eq!(result, reference.call(self.f(), &args).unwrap().x(0));
        result as i64
    }
}
