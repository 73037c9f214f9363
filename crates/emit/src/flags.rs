//! Checks that the condition flags are defined wherever they are read.
//!
//! This is backward liveness for one register: from each read, every path must lead back to an
//! instruction that sets the flags before it meets a call, a poll or the function's entry.

use bitvec::{bitvec, slice::BitSlice};
use cranelift_entity::EntityRef;
use regsplit_machine_ir::editable::{Frozen, InstData, Op, Site};
use regsplit_machine_ir::{Block, Function};

use crate::{EmitError, Obstacle};

/// Whether some code leaves the flags fit to read; `None` if it does not change them.
type Outcome = Option<Result<(), Obstacle>>;

fn outcome(data: &InstData) -> Outcome {
    match data.op {
        Op::Machine(opcode) => opcode.desc().writes_flags().then_some(Ok(())),
        Op::Raw(_) => Some(Ok(())),
        Op::Call | Op::Poll(_) => Some(Err(Obstacle::FlagsDestroyed)),
        _ => None,
    }
}

fn reads_flags(data: &InstData) -> bool {
    data.opcode().or(data.exit_test()).is_some_and(|opcode| opcode.desc().reads_flags())
}

/// Refuses the first read, in layout order, of flags that may be undefined.
pub(crate) fn check(frozen: &Frozen) -> Result<(), EmitError> {
    let function = frozen.function();
    let last_outcome =
        |block| function.insts(block).iter().rev().find_map(|inst| outcome(frozen.data(inst)));
    let at_ends = Vec::from_iter(function.blocks().map(last_outcome));
    let mut is_live_in = bitvec![0; function.block_count()];
    for block in function.blocks() {
        let mut flags = None;
        for inst in function.insts(block).iter() {
            let data = frozen.data(inst);
            if reads_flags(data) {
                flags
                    .unwrap_or_else(|| check_live_in(function, &at_ends, block, &mut is_live_in))
                    .map_err(|obstacle| EmitError {
                        site: Site::Inst(frozen.inst_id(inst)),
                        obstacle,
                    })?;
            }
            flags = outcome(data).or(flags);
        }
    }
    Ok(())
}

/// Checks all paths to the top of `block`, but for those through blocks that are checked already.
fn check_live_in(
    function: &Function,
    at_ends: &[Outcome],
    block: Block,
    is_live_in: &mut BitSlice,
) -> Result<(), Obstacle> {
    let mut worklist = vec![block];
    while let Some(block) = worklist.pop() {
        if block == Block::ENTRY {
            return Err(Obstacle::FlagsUndefined);
        } else if is_live_in.replace(block.index(), true) {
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
