//! The subcommands. The doc comment of each one's `Args` is its help.

mod alloc;
mod cc;
mod check;
mod compile;
mod explain;
mod loh;
mod memory;
mod reduce;
mod run;

use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    Alloc(alloc::Args),
    Run(run::Args),
    Compile(compile::Args),
    Loh(loh::Args),
    Check(check::Args),
    Reduce(reduce::Args),
    Explain(explain::Args),
    Memory(memory::Args),
    Cc(cc::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Alloc(args) => alloc::run(&args),
            Self::Run(args) => run::run(&args),
            Self::Compile(args) => compile::run(&args),
            Self::Cc(args) => cc::run(&args),
            Self::Loh(args) => loh::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Reduce(args) => reduce::run(&args),
            Self::Explain(args) => explain::run(&args),
            Self::Memory(args) => memory::run(&args),
        }
    }
}
