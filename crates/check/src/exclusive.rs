//! The rule that only moves between registers go between an exclusive load and its store.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{Allocation, Block, EditKind, Exclusive, Function, Location};

use crate::{CheckError, Fault, Site};

/// What is known of the paths that reach a point. A later variant is a worse one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Monitor {
    /// No exclusive load waits for its store.
    Open,
    /// One may.
    Armed,
    /// One may, and the edit at this position came after it.
    Disturbed(usize),
}

/// Follows every path forwards, and refuses an exclusive store that a disturbed monitor reaches.
pub(crate) fn check_exclusives(
    function: &Function,
    allocation: &Allocation,
) -> Result<(), CheckError> {
    if function.exclusives().is_empty() {
        return Ok(());
    }
    let mut entering = alloc::vec![Monitor::Open; function.block_count()];
    let mut work: Vec<_> = function.blocks().rev().collect();
    while let Some(block) = work.pop() {
        let leaving = pass(function, allocation, block, entering[block.index()])?;
        for &succ in function.cfg().succs(block) {
            let known = &mut entering[succ.index()];
            if leaving > *known && *known <= Monitor::Armed {
                *known = leaving;
                work.push(succ);
            }
        }
    }
    Ok(())
}

fn pass(
    function: &Function,
    allocation: &Allocation,
    block: Block,
    mut monitor: Monitor,
) -> Result<Monitor, CheckError> {
    let is_reg =
        |it: Location| it.reg().is_some_and(|reg| !function.reg_file().memory.contains(reg));
    for inst in function.insts(block).iter() {
        if monitor == Monitor::Armed {
            let first = allocation.edits.partition_point(|edit| edit.before < inst);
            let culprit = allocation.edits_before(inst).iter().position(|edit| {
                !matches!(edit.kind, EditKind::Move { from, to, .. } if is_reg(from) && is_reg(to))
            });
            monitor = culprit.map_or(monitor, |offset| Monitor::Disturbed(first + offset));
        }
        monitor = match (function.exclusive(inst), monitor) {
            (Some(Exclusive::Store), Monitor::Disturbed(index)) => {
                let site = Site::Edit(allocation.edits[index].before, index as u32);
                return Err(Fault::BeforeExclusiveStore(inst).at(site));
            }
            (Some(Exclusive::Load), _) => Monitor::Armed,
            (None, _) if function.clobbers(inst).is_none() => monitor,
            _ => Monitor::Open,
        };
    }
    Ok(monitor)
}
