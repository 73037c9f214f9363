//! By default accesses happen as written; the memory passes change neither results nor faults; and
//! MemorySSA survives edits.

mod as_written;
mod edits;
mod program;
mod run;

use std::collections::BTreeMap;

use regsplit_greedy::Allocator;
use regsplit_machine_ir::text;
use regsplit_testgen::Dice;

pub use self::as_written::accesses_as_written;
pub use self::edits::memory_ssa_edits;
use self::run::{Ending, Inputs};

/// How many sets of arguments each program is run on.
const RUNS: usize = 4;

/// Generates a program full of loops over overlapping arrays, and runs it three ways: interpreted
/// as it is, interpreted after the memory passes, and as machine code after them. Adds to
/// `counters` what fired.
pub fn memory_passes(
    allocator: &mut Allocator,
    dice: &mut Dice,
    counters: &mut BTreeMap<&str, u64>,
) {
    let regs = dice.one_of([8, 9, 12, 32]);
    let inputs = [(); RUNS].map(|()| Inputs::generate(dice));
    let source = program::generate(dice);
    let original = text::parse(&source).unwrap_or_else(|error| panic!("{error}\n{source}")).module;
    let mut optimized = original.clone();
    optimized.limit_regs(regs);
    let stats = regsplit_memory_ssa::optimize_module(&mut optimized);
    let context = || format!("{source}\nafter the passes:\n{}", text::print(&optimized));
    let (program, repeated) =
        run::compile(allocator, &optimized).unwrap_or_else(|e| panic!("{e}\n{}", context()));

    let mut count = |name, number| *counters.entry(name).or_default() += number;
    stats.iter().for_each(|(name, number)| count(name, number));
    count("loads-rematerialised", repeated);
    for inputs in &inputs {
        let expected = run::interpret(&original, inputs);
        assert_eq!(run::interpret(&optimized, inputs), expected, "with {inputs:?}\n{}", context());
        assert_eq!(
            run::execute(&optimized, &program, inputs),
            expected,
            "as code, with {inputs:?}\n{}",
            context()
        );
        count(
            "runs-that-fault",
            u64::from(matches!(expected.ending, Ending::BadAddress | Ending::Trap)),
        );
        count("runs-that-return", u64::from(matches!(expected.ending, Ending::Returned { .. })));
    }
}
