//! Why a command stopped.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

/// The result of anything that can end the command.
pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The end of a command that did not run to completion.
#[derive(Debug)]
pub(crate) enum Error {
    /// Bad input or a failed check, with the whole message.
    Failed(String),
    /// The reader of the output has seen enough, as `head` does.
    PipeClosed,
}

impl Error {
    /// A failure that concerns `subject`, usually a file, as a whole.
    pub(crate) fn about(subject: impl Display, cause: impl Display) -> Self {
        Self::Failed(format!("{subject}: error: {cause}"))
    }

    /// A failure to write to `subject`.
    pub(crate) fn writing(subject: impl Display, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::about(subject, format_args!("cannot write: {error}")),
        }
    }

    /// Both failures, one after the other.
    pub(crate) fn and(self, next: Self) -> Self {
        match (self, next) {
            (Self::Failed(first), Self::Failed(next)) => Self::Failed(format!("{first}\n{next}")),
            (first, _) => first,
        }
    }

    /// Tells the user, and gives the exit status.
    pub(crate) fn report(self) -> ExitCode {
        match self {
            Self::Failed(message) => {
                // If standard error is closed too, the status is all that can be said.
                _ = writeln!(io::stderr(), "{message}");
                ExitCode::FAILURE
            }
            Self::PipeClosed => ExitCode::SUCCESS,
        }
    }
}
