//! Allocates, checks and counts.

use regsplit_check::check;
use regsplit_greedy::{AllocError, Allocator, Effort, Options};
use regsplit_machine_ir::analysis::{DepthFirst, Loops};
use regsplit_machine_ir::text::{self, print_function};
use regsplit_machine_ir::{Allocation, Block, EditKind, Function, Inst, Location, PReg};
use regsplit_testgen::Sketch;

/// How many instructions of each kind were inserted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Inserted {
    pub(crate) moves: usize,
    pub(crate) spills: usize,
    pub(crate) reloads: usize,
    pub(crate) remats: usize,
}

impl Inserted {
    pub(crate) const NOTHING: Self = Self { moves: 0, spills: 0, reloads: 0, remats: 0 };
}

pub(crate) struct Outcome {
    pub(crate) function: Function,
    pub(crate) allocation: Allocation,
}

/// A failing test shows the allocation, unless that is very long.
impl Drop for Outcome {
    fn drop(&mut self) {
        if std::thread::panicking() && self.function.inst_count() < 1000 {
            eprintln!("{}", print_function(&self.function, Some(&self.allocation)));
        }
    }
}

fn attempt(function: &Function, effort: Effort) -> Result<Allocation, AllocError> {
    let mut options = Options::default();
    options.effort = effort;
    let allocation = Allocator::new().allocate(function, &options)?.clone();
    check(function, &allocation).unwrap_or_else(|error| panic!("at {effort:?} effort: {error}"));
    Ok(allocation)
}

/// Allocates and checks at both efforts, and gives the result of the full one.
#[track_caller]
pub(crate) fn allocate_function(function: Function) -> Outcome {
    attempt(&function, Effort::Low).unwrap();
    Outcome { allocation: attempt(&function, Effort::Full).unwrap(), function }
}

#[track_caller]
pub(crate) fn allocate(sketch: Sketch) -> Outcome {
    allocate_function(sketch.finish())
}

/// Allocates the first function of some `.rir`.
#[track_caller]
pub(crate) fn allocate_text(source: &str) -> Outcome {
    let document = text::parse(source).unwrap();
    let (symbol, _) = document.module.functions().next().unwrap();
    allocate_function(document.freeze(symbol).unwrap().function().clone())
}

/// The errors at both efforts.
#[track_caller]
pub(crate) fn refusals(sketch: Sketch) -> [AllocError; 2] {
    let function = sketch.finish();
    [Effort::Low, Effort::Full].map(|effort| attempt(&function, effort).unwrap_err())
}

impl Outcome {
    pub(crate) fn inserted(&self) -> Inserted {
        self.inserted_in(|_| true)
    }

    pub(crate) fn inserted_in_loops(&self) -> Inserted {
        let (mut order, mut loops) = (DepthFirst::default(), Loops::default());
        order.compute(self.function.cfg());
        loops.compute(self.function.cfg(), &order);
        self.inserted_in(|block| loops.depth(block) > 0)
    }

    pub(crate) fn inserted_in(&self, is_counted: impl Fn(Block) -> bool) -> Inserted {
        let mut counts = Inserted::NOTHING;
        for edit in &self.allocation.edits {
            *match edit.kind {
                _ if !is_counted(self.function.block_of(edit.before)) => continue,
                EditKind::Move { to, .. } if to.slot().is_some() => &mut counts.spills,
                EditKind::Move { from, .. } if from.slot().is_some() => &mut counts.reloads,
                EditKind::Move { .. } => &mut counts.moves,
                _ => &mut counts.remats,
            } += 1;
        }
        counts
    }

    pub(crate) fn location(&self, inst: Inst, position: usize) -> Location {
        self.allocation.locations_of(&self.function, inst)[position]
    }

    /// The register numbers of the operands of `inst`.
    pub(crate) fn numbers(&self, inst: Inst) -> Vec<u8> {
        let locations = self.allocation.locations_of(&self.function, inst).iter();
        locations.map(|location| location.reg().expect("it is in a register").number()).collect()
    }

    /// The callee-saved registers that an operand or an edit uses.
    pub(crate) fn callee_saved(&self) -> Vec<PReg> {
        let written = self.allocation.edits.iter().filter_map(|edit| match edit.kind {
            EditKind::Move { to, .. } => to.reg(),
            EditKind::Remat { to, .. } => Some(to),
        });
        let regs = self.allocation.locations.iter().filter_map(|place| place.reg()).chain(written);
        regs.filter(|&reg| self.function.reg_file().callee_saved.contains(reg)).collect()
    }
}
