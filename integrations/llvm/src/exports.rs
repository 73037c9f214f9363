//! The functions that the pass calls.

use std::mem::MaybeUninit;

use regsplit_llvm::machine::Opcode;

use crate::abi::{Function, Names, Outcome, Slice, Text};
use crate::session::Session;

/// Starts work on a module.
#[unsafe(no_mangle)]
extern "C" fn regsplit_open() -> Box<Session> {
    Box::new(Session::new())
}

/// Whether [`regsplit_allocate`] must be given names.
#[unsafe(no_mangle)]
extern "C" fn regsplit_wants_names(session: &Session) -> bool {
    session.wants_names()
}

/// Writes why the target is refused, which is empty if it is not.
#[unsafe(no_mangle)]
extern "C" fn regsplit_check_target(triple: Text, refusal: &mut MaybeUninit<Text<'static>>) {
    let cause = regsplit_llvm::target::refusal(&String::from_utf8_lossy(triple.get()));
    refusal.write(Slice::new(cause.unwrap_or_default().as_bytes()));
}

/// Writes what is known about the opcode with this `name`.
#[unsafe(no_mangle)]
extern "C" fn regsplit_read_opcode(name: Text, opcode: &mut MaybeUninit<Opcode>) {
    opcode.write(Opcode::named(str::from_utf8(name.get()).expect("opcodes are named in ASCII")));
}

/// Allocates `function`. The outcome lasts until the session's next call.
#[unsafe(no_mangle)]
extern "C" fn regsplit_allocate<'s>(
    session: &'s mut Session,
    function: &Function,
    names: Option<&Names>,
    outcome: &mut MaybeUninit<Outcome<'s>>,
) {
    outcome.write(session.answer(function, names));
}

/// Ends work on a module.
#[unsafe(no_mangle)]
extern "C" fn regsplit_close(session: Box<Session>) {
    session.finish();
}
