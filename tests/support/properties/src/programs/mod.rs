//! Generated programs compute the same before and after allocation.

mod machine;
mod safepoints;
mod toy;

use std::io;

use regsplit_greedy::Effort;
use regsplit_jit::{CompileOptions, Compiled, Compiler, Imports, Simulated};
use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::editable::{Module, Symbol};
use regsplit_machine_ir::text;
use regsplit_sim::{Fault, Interpreter, Memory, Options, Simulator};
use regsplit_testgen::Dice;

/// The most steps before allocation. A program that takes more is not compared.
const STEP_LIMIT: u64 = 100_000;
/// How many times as many steps compiled code may take before it counts as stuck.
const SLOWDOWN_LIMIT: u64 = 100;

/// Generates a module from the whole instruction table, and compares the memory that it leaves in
/// the interpreter with what its machine code leaves. Says whether it ended in time to be compared.
pub fn machine_programs(dice: &mut Dice) -> bool {
    let settings = Settings::generate(dice, machine::MIN_REGS);
    let (module, main, memory) = machine::generate(dice, settings.abi);
    let read = |space: &Memory, address: Option<u64>| {
        space.read(address.unwrap(), machine::MEMORY_BYTES as usize).unwrap().to_vec()
    };
    let mut imports = Imports::new();
    imports.define(machine::HOST_FUNCTION, scramble as extern "C" fn(_, _) -> _);

    let mut simulator = Simulator::new(limited(Options::default(), STEP_LIMIT));
    let hosts = imports.install(&mut simulator, io::sink()).unwrap();
    let mut before = Interpreter::new(&module, simulator, |name| hosts.get(name).copied())
        .unwrap_or_else(|error| panic!("{error}\n{}", text::print(&module)));
    match before.call(main, &[]) {
        Ok(_) => {}
        Err(error) if error.fault == Fault::StepLimit => return false,
        Err(error) => panic!("{error}\n{}", text::print(&module)),
    }
    let expected = read(before.simulator().memory(), before.address(memory));

    let (module, compiled) = settings.compile(module);
    let mut after = load(&compiled, &imports);
    call(&mut after, &module, main);
    let found = read(after.simulator().memory(), after.address(memory));
    let difference = expected.iter().zip(&found).position(|(a, b)| a != b);
    assert_eq!(difference, None, "the memory differs, with {settings:?}\n{}", text::print(&module));
    true
}

/// Generates a toy program together with its result, and compares that with the result of its
/// machine code. Says whether it ended in time to be compared.
pub fn toy_programs(dice: &mut Dice) -> bool {
    let settings = Settings::generate(dice, toy::MIN_REGS);
    let (source, expected) = toy::generate(dice, STEP_LIMIT / 10);
    let module = regsplit_toy::lower(&source, settings.abi);
    let (module, compiled) = settings.compile(module.unwrap_or_else(|e| panic!("{e}\n{source}")));
    let Some(expected) = expected else { return false };
    let entry = module.symbol_named(toy::ENTRY).unwrap();
    let found = call(&mut load(&compiled, &Imports::new()), &module, entry);
    assert_eq!(found, expected, "with {settings:?}\n{source}");
    true
}

/// Generates a program with references, guards and polls, and runs it on a heap that moves at each
/// safepoint. Its runtime must read the state values that an evaluation of the program gives.
pub fn safepoint_programs(dice: &mut Dice) {
    let settings = Settings::generate(dice, safepoints::MIN_REGS);
    let program = safepoints::Program::generate(dice);
    let (module, main) = program.lower(settings.abi);
    let source = text::print(&module);
    assert_eq!(text::print(&text::parse(&source).unwrap().module), source);
    let (module, compiled) = settings.compile(module);
    let found = program.run(&compiled, main);
    assert_eq!(found, Ok(program.evaluate()), "with {settings:?}\n{}", text::print(&module));
}

extern "C" fn scramble(number: i64, fraction: f64) -> i64 {
    number.rotate_left(17) ^ fraction.to_bits() as i64
}

fn limited(mut options: Options, steps: u64) -> Options {
    (options.step_limit, options.stack_bytes) = (steps, 1 << 20);
    options
}

fn load<'a>(compiled: &'a Compiled, imports: &Imports) -> Simulated<'a> {
    let options = limited(Options::strict(), STEP_LIMIT * SLOWDOWN_LIMIT);
    Simulated::load(compiled, imports, options, io::sink()).unwrap()
}

fn call(code: &mut Simulated, module: &Module, function: Symbol) -> i64 {
    code.call(function, ()).unwrap_or_else(|error| panic!("{error}\n{}", text::print(module)))
}

#[derive(Debug)]
struct Settings {
    abi: Abi,
    regs: usize,
    options: CompileOptions,
}

impl Settings {
    fn generate(dice: &mut Dice, min_regs: usize) -> Self {
        let mut options = CompileOptions::default();
        options.allocator.effort = if dice.chance(15) { Effort::Low } else { Effort::Full };
        options.allocator.region_splitting = !dice.chance(15);
        options.memory_opts = !dice.chance(30);
        let regs = min_regs + dice.one_of([0, 1, 4, 8, 32]);
        Self { abi: dice.one_of([Abi::Aapcs64, Abi::Apple]), regs, options }
    }

    fn compile(&self, mut module: Module) -> (Module, Compiled) {
        module.limit_regs(self.regs);
        match Compiler::new(self.options.clone()).compile(&module) {
            Ok(compiled) => (module, compiled),
            Err(error) => panic!("{error}, with {self:?}\n{}", text::print(&module)),
        }
    }
}
