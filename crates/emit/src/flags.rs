//! Checks that the condition flags are defined wherever they are read.
//!
//! This is backward liveness for one register: from each read, every path must lead back to an
//! instruction that sets the flags before it meets a call, a poll or the function's entry.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::Opcode;
use regsplit_machine_ir::editable::{Frozen, Op, Site};
use regsplit_machine_ir::{Block, Function, Inst};

use crate::{EmitError, Obstacle};

/// Whether some code leaves the flags fit to read; `None` if it does not change them.
type Outcome = Option<Result<(), Unfit>>;

#[derive(Clone, Copy)]
enum Unfit {
    Undefined,
    Destroyed,
}

impl From<Unfit> for Obstacle {
    fn from(unfit: Unfit) -> Self {
        match unfit {
            Unfit::Undefined => Self::FlagsUndefined,
            Unfit::Destroyed => Self::FlagsDestroyed,
        }
    }
}

/// Whether `inst` reads the flags, and what it does to them.
#[inline]
fn effect(frozen: &Frozen, inst: Inst) -> (bool, Outcome) {
    let of_opcode =
        |it: Opcode| (it.desc().reads_flags(), it.desc().writes_flags().then_some(Ok(())));
    if let Some(template) = frozen.templates()[inst.index()] {
        return of_opcode(template.opcode());
    }
    let data = frozen.data(inst);
    let tests = data.exit_test().is_some_and(|opcode| opcode.desc().reads_flags());
    match data.op {
        Op::Machine(opcode) => of_opcode(opcode),
        Op::Raw(_) => (false, Some(Ok(()))),
        Op::Call | Op::Poll(_) => (tests, Some(Err(Unfit::Destroyed))),
        _ => (tests, None),
    }
}

/// Refuses the first read, in layout order, of flags that may be undefined.
pub(crate) fn check(frozen: &Frozen) -> Result<(), EmitError> {
    let function = frozen.function();
    // The reads that their own block does not show to be right.
    let mut doubtful = Vec::new();
    let mut at_ends = Vec::with_capacity(function.block_count());
    for block in function.blocks() {
        let mut flags = None;
        for inst in function.insts(block).iter() {
            let (reads, outcome) = effect(frozen, inst);
            if reads && !matches!(flags, Some(Ok(()))) {
                doubtful.push((inst, flags));
            }
            flags = outcome.or(flags);
        }
        at_ends.push(flags);
    }
    let mut is_live_in = Vec::new();
    for (inst, flags) in doubtful {
        is_live_in.resize(function.block_count(), false);
        let block = function.block_of(inst);
        flags
            .unwrap_or_else(|| check_live_in(function, &at_ends, block, &mut is_live_in))
            .map_err(|problem| EmitError {
                site: Site::Inst(frozen.inst_id(inst)),
                obstacle: problem.into(),
            })?;
    }
    Ok(())
}

/// Checks all paths to the top of `block`, but for those through blocks that are checked already.
fn check_live_in(
    function: &Function,
    at_ends: &[Outcome],
    block: Block,
    is_live_in: &mut [bool],
) -> Result<(), Unfit> {
    let mut worklist = vec![block];
    while let Some(block) = worklist.pop() {
        if block == Block::ENTRY {
            return Err(Unfit::Undefined);
        } else if std::mem::replace(&mut is_live_in[block.index()], true) {
            continue;
        }
        for &pred in function.cfg().preds(block) {
            match at_ends[pred.index()] {
                Some(outcome) => outcome?,
                None => worklist.push(pred),
            }
        }
    }
    Ok(())
}
