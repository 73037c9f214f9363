//! Runs a generated program in a small world of its own.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};

use regsplit_emit::{Code, Image, LinkOptions, Program, SegmentKind};
use regsplit_greedy::Allocator;
use regsplit_machine_ir::editable::{Module, Symbol};
use regsplit_machine_ir::{EditKind, text};
use regsplit_sim::{Arg, Fault, HostCall, Interpreter, Memory, Options, Protection, Simulator};
use regsplit_testgen::Dice;

use super::program::{LINKS, OBJECT_BYTES};

pub(super) const ARENA: u64 = 0x10_0000;
const ARENA_BYTES: usize = 4096;
/// A table of pointers into the arena, whose last entry points to the table itself.
pub(super) const TABLE: u64 = 0x20_0000;
pub(super) const HOST: u64 = 0x30_0000;
const CODE: u64 = 0x40_0000;

/// The arguments of one run, in the order that `program` describes.
#[derive(Debug)]
pub(super) struct Inputs {
    /// Offsets into the arena, some with a tag in their top byte.
    pointers: [usize; 3],
    /// Where in `@g` the fourth points.
    in_global: usize,
    is_valid: bool,
    numbers: [i64; 6],
}

impl Inputs {
    pub(super) fn generate(dice: &mut Dice) -> Self {
        let near = dice.one_of([256, 1400]);
        let mut pointer = |far| match dice.below(4) {
            0 => far,
            1 => near + 8 * dice.below(4),
            2 => near + 8 * dice.below(48),
            _ => near + dice.below(400),
        };
        let pointers = [256, 1400, 2600].map(&mut pointer);
        let pointers = pointers.map(|offset| offset | dice.one_of([0, 0, 1, 0x80]) << 56);
        let low = dice.one_of([0, 0, 1, 5]);
        let high = dice.one_of([40, 39, 30, 24, 5, 1, 0]);
        let bias = dice.one_of([
            0,
            -20,
            -1 - high,
            i64::MAX - high,
            i64::MAX - 41,
            i64::MIN.wrapping_sub(low),
            -low,
        ]);
        let flags = [(); 3].map(|()| dice.below(2) as i64);
        let numbers = [low, high, bias, flags[0], flags[1], flags[2]];
        Self { pointers, in_global: 512 + 8 * dice.below(8), is_valid: !dice.chance(30), numbers }
    }

    pub(super) fn args(&self, global: u64) -> Vec<Arg> {
        let doubtful = if self.is_valid { ARENA + 264 } else { 0 };
        let pointers = self.pointers.iter().map(|&offset| ARENA + offset as u64);
        let pointers = pointers.chain([global + self.in_global as u64, TABLE, doubtful]);
        let numbers = [self.is_valid.into()].into_iter().chain(self.numbers);
        pointers.map(|pointer| pointer as i64).chain(numbers).map(Arg::I64).collect()
    }
}

/// All that can be seen of a run.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Outcome {
    /// For each call of the host, a hash of its argument and of memory.
    calls: Vec<u64>,
    pub(super) ending: Ending,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Returned { result: u64, memory: u64 },
    BadAddress,
    Trap,
}

fn hash_of(memory: &Memory, globals: &[u64]) -> u64 {
    let globals = globals.iter().map(|&address| (address, OBJECT_BYTES));
    let mut hasher = DefaultHasher::new();
    for (address, bytes) in [(ARENA, ARENA_BYTES), (TABLE, 8 * LINKS)].into_iter().chain(globals) {
        memory.read(address, bytes).unwrap().hash(&mut hasher);
    }
    hasher.finish()
}

/// A simulator with the arena, the table and `observe(value, pointer)`, which changes what the
/// pointer points to.
fn world(calls: &RefCell<Vec<u64>>) -> Simulator<'_> {
    let mut options = Options::strict();
    (options.step_limit, options.stack_bytes) = (1 << 28, 1 << 14);
    let mut simulator = Simulator::new(options);
    let noise = (0..ARENA_BYTES).map(|index| (index * index / 7 + index) as u8);
    simulator.map(ARENA, Vec::from_iter(noise), Protection::ReadWrite).unwrap();
    let links = (0..LINKS as u64).map(|index| ARENA + 256 + 136 * index * index).chain([TABLE]);
    simulator
        .map(TABLE, Vec::from_iter(links.flat_map(u64::to_le_bytes)), Protection::ReadWrite)
        .unwrap();
    let observe = |call: &mut HostCall| {
        let (value, pointer) = (call.next_i64()? as u64, call.next_address()?);
        let old = u64::from_le_bytes(call.memory().read_array(pointer)?);
        calls.borrow_mut().push(value ^ old.rotate_left(7) ^ hash_of(call.memory(), &[]));
        call.memory_mut().write(pointer, &old.wrapping_add(value | 1).to_le_bytes()).map(|()| None)
    };
    simulator.define_host(HOST, observe).unwrap();
    simulator
}

fn symbols(module: &Module) -> [Symbol; 3] {
    ["f", "g", "h"].map(|name| module.symbol_named(name).unwrap())
}

fn outcome(
    result: Result<u64, Fault>,
    memory: &Memory,
    globals: [u64; 2],
    calls: &RefCell<Vec<u64>>,
) -> Outcome {
    let ending = match result {
        Ok(result) => Ending::Returned { result, memory: hash_of(memory, &globals) },
        Err(Fault::BadAddress { .. }) => Ending::BadAddress,
        Err(Fault::Trap { .. }) => Ending::Trap,
        Err(other) => panic!("{other}"),
    };
    Outcome { calls: calls.take(), ending }
}

pub(super) fn interpret(module: &Module, inputs: &Inputs) -> Outcome {
    let ([function, g, h], calls) = (symbols(module), RefCell::default());
    let mut interpreter = Interpreter::new(module, world(&calls), |_| Some(HOST))
        .unwrap_or_else(|error| panic!("{error}\n{}", text::print(module)));
    let globals = [g, h].map(|symbol| interpreter.address(symbol).unwrap());
    let result = interpreter.call(function, &inputs.args(globals[0])).map(|cpu| cpu.x(0));
    outcome(result.map_err(|error| error.fault), interpreter.simulator().memory(), globals, &calls)
}

/// The checked machine code of `module`, which keeps the promises of the memory passes, and how
/// many loads the allocator repeated in it.
pub(super) fn compile(
    allocator: &mut Allocator,
    module: &Module,
) -> Result<(Program, u64), Box<dyn std::error::Error>> {
    let [symbol, ..] = symbols(module);
    let mut body = module.body(symbol).unwrap().clone();
    body.allows_pairing = true;
    let frozen = body.freeze()?;
    let allocation = allocator.allocate(frozen.function(), &Default::default())?;
    regsplit_check::check(frozen.function(), allocation).map_err(|error| {
        format!("{error}\n{}", text::print_allocated(module, symbol, &frozen, allocation))
    })?;
    let repeated = allocation.edits.iter().filter(|edit| {
        matches!(edit.kind, EditKind::Remat { inst, .. } if frozen.data(inst).remat.is_some())
    });
    let code = Code::new(module, &frozen, allocation)?;
    Ok((Program::new(module, [(symbol, code)])?, repeated.count() as u64))
}

pub(super) fn load(
    simulator: &mut Simulator,
    program: &Program,
    resolve: impl FnMut(&str) -> Option<u64>,
) -> Image {
    let image = program.link(CODE, resolve, &LinkOptions::default()).unwrap();
    for segment in image.segments() {
        let protection = match segment.kind {
            SegmentKind::Code => Protection::Execute,
            SegmentKind::ReadOnly => Protection::ReadOnly,
            SegmentKind::Writable => Protection::ReadWrite,
        };
        let mut bytes = segment.bytes.to_vec();
        bytes.resize(segment.size, 0);
        simulator.map(segment.address, bytes, protection).unwrap();
    }
    image
}

pub(super) fn execute(module: &Module, program: &Program, inputs: &Inputs) -> Outcome {
    let calls = RefCell::default();
    let mut simulator = world(&calls);
    let image = load(&mut simulator, program, |_| Some(HOST));
    let [function, g, h] = symbols(module).map(|symbol| image.address(symbol).unwrap());
    let result = simulator.call(function, &inputs.args(g)).map(|cpu| cpu.x(0));
    outcome(result.map_err(|error| error.fault), simulator.memory(), [g, h], &calls)
}
