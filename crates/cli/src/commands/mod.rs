//! The subcommands. The doc comment of each one's `Args` is its help.

mod check;

use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    Check(check::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Check(args) => check::run(&args),
        }
    }
}
