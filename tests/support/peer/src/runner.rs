//! The four allocators behind one interface.

use std::fmt;
use std::hint::black_box;
use std::str::FromStr;

use crate::{Case, Error, cross};

/// An allocator that takes part in a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contender {
    /// The drop-in at full effort.
    Regsplit,
    /// The drop-in at low effort.
    RegsplitLow,
    /// The published crate's backtracking allocator.
    Ion,
    /// The published crate's single-pass allocator.
    Fastalloc,
}

impl Contender {
    /// Every contender.
    pub const ALL: [Self; 4] = [Self::Regsplit, Self::RegsplitLow, Self::Ion, Self::Fastalloc];

    /// The name in tables and on the command line.
    pub fn name(self) -> &'static str {
        ["regsplit", "regsplit-low", "ion", "fastalloc"][self as usize]
    }

    /// Whether it is regsplit.
    pub fn is_ours(self) -> bool {
        matches!(self, Self::Regsplit | Self::RegsplitLow)
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Contender {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|contender| contender.name() == name);
        found.ok_or_else(|| Error(format!("expected {}", Self::ALL.map(Self::name).join(", "))))
    }
}

enum Side {
    Ours(Box<dropin::Ctx>, dropin::RegallocOptions),
    Theirs(Box<published::Ctx>, published::RegallocOptions),
}

/// A contender with the context that it reuses.
pub struct Runner(Side);

impl Runner {
    /// `contender`, with an empty context.
    pub fn new(contender: Contender) -> Self {
        let ours = |algorithm| {
            Side::Ours(Box::default(), dropin::RegallocOptions { algorithm, ..Default::default() })
        };
        let theirs = |algorithm| {
            let options = published::RegallocOptions { algorithm, ..Default::default() };
            Side::Theirs(Box::default(), options)
        };
        Self(match contender {
            Contender::Regsplit => ours(dropin::Algorithm::Ion),
            Contender::RegsplitLow => ours(dropin::Algorithm::Fastalloc),
            Contender::Ion => theirs(published::Algorithm::Ion),
            Contender::Fastalloc => theirs(published::Algorithm::Fastalloc),
        })
    }

    /// Calls `run_with_ctx` and nothing else. This is what the benchmarks time.
    pub fn run(&mut self, case: &Case) -> Result<(), Error> {
        match &mut self.0 {
            Side::Ours(ctx, options) => {
                let output =
                    dropin::run_with_ctx(&case.ours, case.ours.machine_env(), options, ctx);
                black_box(output.map_err(|error| Error(error.to_string()))?);
            }
            Side::Theirs(ctx, options) => {
                let env = case.theirs.machine_env();
                let output = published::run_with_ctx(&case.theirs, env, options, ctx);
                black_box(output.map_err(|error| Error(error.to_string()))?);
            }
        }
        Ok(())
    }

    /// Allocates `case`, and returns a copy of the result in the drop-in's types.
    pub fn output(&mut self, case: &Case) -> Result<dropin::Output, Error> {
        self.run(case)?;
        Ok(match &self.0 {
            Side::Ours(ctx, _) => ctx.output.clone(),
            Side::Theirs(ctx, _) => cross(&ctx.output),
        })
    }

    /// How many moves, spills and reloads the latest function got.
    pub fn edit_count(&self) -> usize {
        match &self.0 {
            Side::Ours(ctx, _) => ctx.output.edits.len(),
            Side::Theirs(ctx, _) => ctx.output.edits.len(),
        }
    }

    /// regsplit's counters for the latest function; none for the others.
    pub fn stats(&self) -> Vec<(&'static str, u64)> {
        match &self.0 {
            Side::Ours(ctx, _) => dropin::regsplit::stats(ctx).collect(),
            Side::Theirs(..) => Vec::new(),
        }
    }
}
