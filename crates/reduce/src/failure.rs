//! The ways in which allocating a function can go wrong.

use std::fmt;
use std::mem::{Discriminant, discriminant};
use std::panic::catch_unwind;

use regsplit_check::{Fault, check};
use regsplit_greedy::{AllocError, Allocator, Options};
use regsplit_machine_ir::Function;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Refused(Discriminant<AllocError>),
    Miscompiled(Discriminant<Fault>),
    /// The message without its numbers, which change as the function shrinks.
    Panicked(String),
}

/// A refusal, a panic, or an allocation that the checker rejects. It displays as its message.
#[derive(Clone, Debug)]
pub struct Failure {
    kind: Kind,
    message: String,
}

impl Failure {
    /// Allocates and checks `function` with a new allocator, and says what went wrong, if anything.
    /// A panic is caught, but still reaches the panic hook.
    pub fn of(function: &Function, options: &Options) -> Option<Self> {
        let outcome = catch_unwind(|| match Allocator::new().allocate(function, options) {
            Err(error) => Some((Kind::Refused(discriminant(&error)), error.to_string())),
            Ok(allocation) => check(function, allocation).err().map(|error| {
                (
                    Kind::Miscompiled(discriminant(&error.fault)),
                    format!("wrong allocation: {error}"),
                )
            }),
        });
        let (kind, message) = outcome.unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Some((Kind::Panicked(text.replace(char::is_numeric, "")), format!("panic: {text}")))
        })?;
        Some(Self { kind, message })
    }

    /// Whether `function` fails with the same kind of error, or the same panic.
    pub fn recurs(&self, function: &Function, options: &Options) -> bool {
        Self::of(function, options).is_some_and(|other| other.kind == self.kind)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
