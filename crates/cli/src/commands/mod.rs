//! The subcommands. The doc comment of each one's `Args` is its help.

mod alloc;
mod check;
mod reduce;

use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    Alloc(alloc::Args),
    Check(check::Args),
    Reduce(reduce::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Alloc(args) => alloc::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Reduce(args) => reduce::run(&args),
        }
    }
}
