//! Puts functions from the published regalloc2's generator through the drop-in.

#![forbid(unsafe_code)]

use arbitrary::Unstructured;
use published::fuzzing::func::{Func, Options, machine_env};
use regsplit_peer::dropin::{self, Algorithm, Ctx, RegAllocError, RegallocOptions};
use regsplit_peer::{Case, Contender, Runner};

/// What became of a function that showed no fault.
#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    /// It was allocated, and passed both checkers.
    Checked {
        /// Its number of instructions.
        insts: usize,
    },
    /// It was refused, and Ion refuses it too.
    Refused,
}

/// The options of the published crate's own Ion fuzzer, which it does not export.
fn ion_options() -> Options {
    let mut options = Options::DEFAULT;
    for option in [
        &mut options.callsite_ish_constraints,
        &mut options.clobbers,
        &mut options.cold_blocks,
        &mut options.fixed_def_clobbers,
        &mut options.fixed_nonallocatable,
        &mut options.fixed_regs,
        &mut options.reftypes,
        &mut options.reused_inputs,
    ] {
        *option = true;
    }
    options
}

/// Generates a function from `bytes`, and allocates it with `algorithm`. Gives `None` if the
/// generator makes nothing of them.
///
/// Ion's options plant an impossible instruction in most long functions. With `only_possible`, that
/// one option is off.
///
/// # Errors
/// If a checker objects, or the drop-in and Ion disagree on whether there is an allocation.
pub fn trial(
    bytes: &[u8],
    only_possible: bool,
    algorithm: Algorithm,
    ctx: &mut Ctx,
) -> Option<Result<Outcome, String>> {
    let options = Options { fixed_def_clobbers: !only_possible, ..ion_options() };
    let func = Func::arbitrary_with_options(&mut Unstructured::new(bytes), &options).ok()?;
    Some(judge(&func, algorithm, ctx))
}

fn judge(func: &Func, algorithm: Algorithm, ctx: &mut Ctx) -> Result<Outcome, String> {
    let case = Case::from_published(func, machine_env());
    let settings = RegallocOptions { algorithm, validate_ssa: true, ..Default::default() };
    match dropin::run_with_ctx(&case.ours, case.ours.machine_env(), &settings, ctx) {
        Ok(_) if func.expected_fail().is_some() => Err("an impossible function passed".into()),
        Ok(output) => match case.check(output) {
            Ok(()) => Ok(Outcome::Checked { insts: case.inst_count() }),
            Err(error) => Err(error.to_string()),
        },
        Err(RegAllocError::TooManyLiveRegs) if func.expected_fail().is_some() => {
            Ok(Outcome::Refused)
        }
        Err(error) => match Runner::new(Contender::Ion).run(&case) {
            Ok(()) => Err(format!("Ion allocates the function, but regsplit says {error}")),
            Err(_) => Ok(Outcome::Refused),
        },
    }
}
