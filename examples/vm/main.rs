//! A small dynamic language with an interpreter and a method JIT. `docs/jit.md` walks through it.
//!
//! ```sh
//! cargo run --example vm -- examples/vm/demo.vm    # run a program
//! cargo run --example vm -- --compare 1000         # hold the JIT to the interpreter, on seeded programs
//! ```

#![allow(unsafe_code)]

mod bytecode;
mod codegen;
mod generate;
mod heap;
mod interpreter;
mod jit;
mod parser;
mod runtime;

use std::process::ExitCode;

use regsplit::jit::{CacheOptions, CodeCache, RUNS_NATIVELY};
use regsplit::sim;

use crate::bytecode::Program;
use crate::interpreter::Vm;
use crate::jit::{Jit, Result, Settings};

const USAGE: &str = "usage: vm FILE | vm --compare COUNT [FIRST_SEED]";
const DEFAULTS: Settings = Settings { threshold: 3, registers: 32 };

fn main() -> ExitCode {
    let args = Vec::from_iter(std::env::args().skip(1));
    let outcome = match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["--compare", count] => compare_and_report(count, "0"),
        ["--compare", count, first] => compare_and_report(count, first),
        [path] if !path.starts_with('-') => {
            run_file(path).map_err(|error| format!("{path}: {error}").into())
        }
        _ => Err(USAGE.into()),
    };
    outcome.map_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn new_cache(options: CacheOptions) -> Result<CodeCache> {
    let cache = CodeCache::new(options)?;
    runtime::import(&cache);
    Ok(cache)
}

/// Runs `program` to its end; without a JIT, in the interpreter alone.
fn run<'a>(
    program: &'a Program,
    jit: Option<(&CodeCache, Settings)>,
    stress: bool,
) -> Result<Vm<'a>> {
    let jit = jit.map(|(cache, settings)| Jit::new(cache.clone(), settings, program));
    let mut vm = Vm::new(program, jit.transpose()?, stress);
    vm.call(program.main, &[]);
    Ok(vm)
}

fn run_file(path: &str) -> Result<()> {
    let program = parser::parse(&std::fs::read_to_string(path)?)?;
    let vm = run(&program, Some((&new_cache(CacheOptions::default())?, DEFAULTS)), false)?;
    vm.output.iter().for_each(|line| println!("{line}"));
    eprintln!("{:?}", events(&vm));
    Ok(())
}

type Events = [(&'static str, u64); 7];

fn events(vm: &Vm) -> Events {
    [
        ("compilations", vm.jit.as_ref().map_or(0, |jit| jit.compilations)),
        ("failed guards", vm.events.failed_guards),
        ("null faults", vm.events.null_faults),
        ("patches", vm.events.patches),
        ("polls", vm.events.polls),
        ("collections", vm.events.collections),
        ("roots moved in compiled frames", vm.events.moved_roots),
    ]
}

/// Runs the programs of `seeds` in the interpreter, and then in the JIT with a collection at every
/// safepoint: with all registers, and with 8. Gives the sums of what happened.
fn compare(seeds: std::ops::Range<u64>) -> Result<Events> {
    let mut options = CacheOptions::default();
    options.simulator = (!RUNS_NATIVELY).then(sim::Options::strict);
    let (cache, mut sums) = (new_cache(options)?, None::<Events>);
    for seed in seeds {
        let source = generate::program(seed);
        let program = parser::parse(&source)?;
        let expected = run(&program, None, false)?.output;
        for registers in [32, 8] {
            let settings = Settings { threshold: (seed % 3) as u32, registers };
            let vm = run(&program, Some((&cache, settings)), true)?;
            if vm.output != expected {
                return Err(format!("seed {seed} differs with {settings:?}:\n{source}").into());
            }
            let sums = sums.get_or_insert(events(&vm).map(|(name, _)| (name, 0)));
            sums.iter_mut().zip(events(&vm)).for_each(|(sum, (_, count))| sum.1 += count);
        }
        if cache.stats().code_bytes != 0 {
            return Err(format!("seed {seed} leaves code behind: {:?}", cache.stats()).into());
        }
    }
    sums.ok_or_else(|| "there is nothing to compare".into())
}

fn compare_and_report(count: &str, first: &str) -> Result<()> {
    let (Ok(count), Ok(first)) = (count.parse::<u32>(), first.parse::<u32>()) else {
        return Err(USAGE.into());
    };
    let sums = compare(first.into()..u64::from(first) + u64::from(count))?;
    let place = if RUNS_NATIVELY { "from executable memory" } else { "in the simulator" };
    println!("{count} programs agree {place}");
    sums.iter().for_each(|(name, count)| println!("{count:>12} {name}"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_demo_prints_the_same_in_every_tier() {
        let program = parser::parse(include_str!("demo.vm")).unwrap();
        let other = "[name: 1, next: [value: 1, next: [...]], value: 7]";
        let expected =
            ["101000", "2432902008176640000", "1.5511210043330986e25", "10", "nil", other];
        assert_eq!(run(&program, None, false).unwrap().output, expected);
        let cache = new_cache(CacheOptions::default()).unwrap();
        for stress in [false, true] {
            let vm = run(&program, Some((&cache, DEFAULTS)), stress).unwrap();
            assert_eq!(vm.output, expected);
            assert!(events(&vm).iter().all(|&(_, count)| count > 0), "{:?}", events(&vm));
        }
    }

    #[test]
    fn seeded_programs_agree_between_the_interpreter_and_the_jit() {
        let sums = compare(0..60).unwrap_or_else(|error| panic!("{error}"));
        assert!(sums.iter().all(|&(_, count)| count >= 30), "{sums:?}");
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let error = |source: &str| parser::parse(source).unwrap_err();
        assert_eq!(error("fn main() {\n print x; }"), "line 2: `x` is no variable");
        assert_eq!(error("fn main() { main(1); }"), "line 1: no `main` takes 1 arguments");
        assert_eq!(
            error("fn main() { 1 + 2 = 3; }"),
            "line 1: only a variable or a field can be assigned"
        );
        assert!(error(&format!("fn main() {{ {}", "(".repeat(9999))).contains("nests more than"));
    }
}
