//! Any text is either refused with a place and a cause, or read without loss and allocated.

use std::cell::RefCell;

use regsplit_check::check;
use regsplit_greedy::{Allocator, Options};
use regsplit_llvm::{Lowered, mir};
use regsplit_machine_ir::text::{self, TextError};
use regsplit_machine_ir::{Allocation, Function};

use crate::witness::Witness;

/// Reads `source` as `.rir`, and says whether all of it was accepted.
pub fn rir_text(source: &str) -> bool {
    let _witness = Witness::Text(source);
    let refusal = read_rir(source).err();
    // In this format, a carriage return alone ends a line too.
    let source = &source.replace("\r\n", "\n").replace('\r', "\n");
    refusal
        .inspect(|e| expect_place(source, e.line as usize, e.column as usize, &e.cause))
        .is_none()
}

fn read_rir(source: &str) -> Result<(), TextError> {
    let document = text::parse(source)?;
    for (symbol, _) in document.module.functions() {
        let frozen = document.freeze(symbol)?;
        let given = document.allocation(symbol, &frozen);
        let given = given.filter(|allocation| check(frozen.function(), allocation).is_ok());
        expect_round_trip(frozen.function(), given.as_ref());
        expect_round_trip(frozen.function(), allocate(frozen.function()).as_ref());
    }
    let printed = text::print(&document.module);
    let reprinted = text::parse(&printed).map(|document| text::print(&document.module));
    assert_eq!(reprinted, Ok(printed), "printed text reads back equal");
    Ok(())
}

/// Asserts that a flat function and its allocation read back equal.
fn expect_round_trip(function: &Function, allocation: Option<&Allocation>) {
    let printed = text::print_function(function, allocation);
    let (read, given) = text::parse_function(&printed).unwrap_or_else(|e| panic!("{e}\n{printed}"));
    assert!(
        (&read, given.as_ref()) == (function, allocation),
        "this reads back changed:\n{printed}"
    );
}

/// Reads `source` as LLVM's MIR, and says whether all of it was accepted.
pub fn mir_text(source: &str) -> bool {
    let _witness = Witness::Text(source);
    read_mir(source).err().inspect(|e| expect_place(source, e.line, e.column, &e.cause)).is_none()
}

fn read_mir(source: &str) -> Result<(), regsplit_llvm::Error> {
    let module = mir::Module::parse(source)?;
    module.write_ir(&mut String::new());
    for text in module.functions() {
        let lowered = Lowered::new(text.parse()?, &regsplit_llvm::Options::default())?;
        if let Some(allocation) = allocate(lowered.function()) {
            lowered.write(&allocation, &mut String::new());
        }
    }
    Ok(())
}

/// The checked allocation, unless the allocator refuses the function.
fn allocate(function: &Function) -> Option<Allocation> {
    thread_local! {
        /// It has been interrupted by refusals of every kind.
        static VETERAN: RefCell<Allocator> = RefCell::default();
    }
    let run =
        |allocator: &mut Allocator| allocator.allocate(function, &Options::default()).cloned();
    let outcome = run(&mut Allocator::new());
    assert!(outcome == VETERAN.with_borrow_mut(run), "the result depends on earlier functions");
    let allocation = outcome.ok()?;
    assert_eq!(check(function, &allocation), Ok(()));
    Some(allocation)
}

fn expect_place(source: &str, line: usize, column: usize, cause: &str) {
    let text = source.split('\n').nth(line.wrapping_sub(1));
    let exists = text.is_some_and(|text| (1..=text.chars().count() + 1).contains(&column));
    assert!(exists && !cause.is_empty(), "a bad error: {line}:{column}: {cause}");
}
