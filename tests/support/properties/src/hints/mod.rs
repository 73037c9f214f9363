//! Code computes the same, whichever of its linker optimization hints are applied.

mod generate;

use std::cell::RefCell;

pub use generate::{Surroundings, address_heavy};
use regsplit_emit::{Code, LinkOptions, Program};
use regsplit_greedy::{Allocator, Options};
use regsplit_loh::{Hint, Report};
use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::editable::Module;
use regsplit_machine_ir::text;
use regsplit_sim::{Arg, Fault, Protection, Simulator};
use regsplit_testgen::Dice;

/// No misaligned load of pointers gives this address, so a function never reads its own code.
const CODE: u64 = 0x1357_0000;
const CALLEE: u64 = CODE - 0x100;
/// The memory around a symbol, which leaves room for pointers to wander.
const ARENA_BYTES: u64 = 0x6000;
/// Where the symbols are: near, astride each limit of `adr`, in reach of `adrp`, and beyond it.
const ARENAS: [u64; 5] =
    [CODE + 0x4_0000, CODE + 0xf_f000, CODE - 0x10_1000, CODE + 0x3000_0000, CODE + (1 << 36)];
const STEP_LIMIT: u64 = 600;

/// Generates a function, links it with its symbols near and far, and runs it along a few paths: as
/// it is, with all hints applied, and with some. Returns the hints that were found.
pub fn hints_keep_behaviour(dice: &mut Dice) -> Report {
    let mut module = Module::new(Abi::Apple);
    let data = ["a", "b", "c", "d"].map(|name| module.declare(name));
    let callee = module.declare("callee");
    let around = Surroundings { reachable: data[..3].into(), anywhere: data.into(), callee };
    let addresses = [4, 4, 4, 5].map(|arenas| {
        let within = dice.one_of([0x1000, 0x1040, 0x1ff0, 0xfe0]) + 16 * dice.below(2) as u64;
        ARENAS[arenas - 1 - dice.below(arenas)] + within
    });
    let (paths, subset) = ([(); 3].map(|()| dice.below(1 << 30) as u64), dice.below(1 << 30));
    let function = address_heavy(&mut module, "f", &around, dice);

    let program = compile(&module);
    let mut options = LinkOptions::default();
    options.apply_hints = false;
    let resolve = |name: &str| match module.symbol_named(name)? {
        symbol if symbol == callee => Some(CALLEE),
        symbol => Some(addresses[symbol.as_u32() as usize]),
    };
    let image = program.link(CODE, resolve, &options).expect("all is within reach");
    let report = program.code(function).expect("it is a function").hints();
    let some = report.hints.iter().zip((0..30).cycle()).filter(|(_, bit)| subset >> bit & 1 == 1);
    let some = Vec::from_iter(some.map(|(hint, _)| *hint));

    let run = |hints: &[Hint], path: u64| {
        let mut regions = Vec::from_iter(image.segments().iter().map(|segment| {
            let protection =
                if segment.address == CODE { Protection::Execute } else { Protection::ReadOnly };
            (segment.address, segment.bytes.clone(), protection)
        }));
        regsplit_loh::apply(&mut regions[0].1, CODE, hints);
        regions
            .extend(ARENAS.map(|at| (at, pointers(ARENAS[0], ARENA_BYTES), Protection::ReadWrite)));
        Behaviour::of(regions, CALLEE, CODE, [ARENAS[0], path])
    };
    for path in paths {
        let expected = run(&[], path);
        for hints in [&report.hints, &some] {
            assert!(run(hints, path) == expected, "{hints:?} change\n{}", text::print(&module));
        }
    }
    report
}

/// Allocates, checks and emits every function.
///
/// # Panics
/// If any of that fails.
pub fn compile(module: &Module) -> Program {
    let mut allocator = Allocator::new();
    let functions = module.functions().map(|(symbol, body)| {
        let frozen = body.clone().freeze().unwrap();
        let allocation = allocator.allocate(frozen.function(), &Options::default()).unwrap();
        regsplit_check::check(frozen.function(), allocation).unwrap();
        (symbol, Code::new(module, &frozen, allocation).unwrap())
    });
    Program::new(module, functions).unwrap()
}

/// `size` bytes of aligned pointers into the 4 KiB from `target` on.
pub fn pointers(target: u64, size: u64) -> Vec<u8> {
    let page = (0..512).flat_map(|index| (target + index * 37 % 256 * 16).to_le_bytes());
    Vec::from_iter(page).repeat(size as usize / 4096)
}

/// All that can be seen of a run of an [`address_heavy`] function. Hints change no count of
/// instructions, so even a run that hits the step limit ends at the same place.
#[derive(Debug, PartialEq, Eq)]
pub struct Behaviour {
    /// The results, or the fault and the checksum up to it.
    pub outcome: Result<[u64; 2], (Fault, u64)>,
    calls: Vec<i64>,
    memory: Vec<Vec<u8>>,
}

impl Behaviour {
    /// Runs the function at `entry` in these regions of memory, with the callee at `callee`.
    ///
    /// # Panics
    /// If they overlap.
    pub fn of(
        regions: Vec<(u64, Vec<u8>, Protection)>,
        callee: u64,
        entry: u64,
        [pointer, path]: [u64; 2],
    ) -> Self {
        let calls = RefCell::new(Vec::new());
        let mut options = regsplit_sim::Options::strict();
        (options.step_limit, options.stack_bytes, options.abi) = (STEP_LIMIT, 1024, Abi::Apple);
        let mut simulator = Simulator::new(options);
        let writable = regions.iter().filter(|region| region.2 == Protection::ReadWrite);
        let writable = Vec::from_iter(writable.map(|region| region.0));
        for (address, bytes, protection) in regions {
            simulator.map(address, bytes, protection).unwrap();
        }
        let record = |call: &mut regsplit_sim::HostCall<'_>| {
            calls.borrow_mut().push(call.next_i64()?);
            Ok(None)
        };
        simulator.define_host(callee, record).unwrap();

        let path = path.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1 << 63;
        let results = simulator.call(entry, &[pointer, path].map(|arg| Arg::I64(arg as i64)));
        let outcome = results.map(|cpu| [cpu.x(0), cpu.x(1)]);
        let outcome = outcome.map_err(|error| (error.fault, simulator.cpu().x(generate::CHECKSUM)));
        let memory = writable.into_iter().filter_map(|address| simulator.unmap(address)).collect();
        Self { outcome, calls: calls.take(), memory }
    }
}
