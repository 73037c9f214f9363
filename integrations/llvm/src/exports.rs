//! The functions that the pass calls.

use std::mem::MaybeUninit;

use crate::abi::{Function, Outcome, Slice, Text};
use crate::session::Session;

/// Starts work on a module.
#[unsafe(no_mangle)]
extern "C" fn regsplit_open() -> Box<Session> {
    Box::new(Session::new())
}

/// Whether [`Function::sources`] must be filled in.
#[unsafe(no_mangle)]
extern "C" fn regsplit_wants_sources(session: &Session) -> bool {
    session.wants_sources()
}

/// Writes why the target is refused, which is empty if it is not.
#[unsafe(no_mangle)]
extern "C" fn regsplit_check_target(triple: Text, refusal: &mut MaybeUninit<Text<'static>>) {
    let cause = regsplit_llvm::target::refusal(&String::from_utf8_lossy(triple.get()));
    refusal.write(Slice::new(cause.unwrap_or_default().as_bytes()));
}

/// Allocates `function`. The outcome lasts until the session's next call.
#[unsafe(no_mangle)]
extern "C" fn regsplit_allocate<'s>(
    session: &'s mut Session,
    function: &Function,
    outcome: &mut MaybeUninit<Outcome<'s>>,
) {
    outcome.write(session.answer(function).view());
}

/// Ends work on a module.
#[unsafe(no_mangle)]
extern "C" fn regsplit_close(session: Box<Session>) {
    session.finish();
}
