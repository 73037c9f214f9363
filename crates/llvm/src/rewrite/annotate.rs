//! Tells LLVM what is live.
//!
//! Its later passes trust each block's live-ins and each operand's `killed` and `dead`. They also
//! need to be told when a write to `w0` defines `x0`.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Bank, Block};

use super::code::{Assignment, Code, DebugLocation, DebugOperand, Kind, Line};
use super::live::{LiveBytes, Liveness, set_bits};
use crate::lower::{Lowering, Role};

/// Fills in what liveness decides, and gives each copy its final form.
pub(super) fn annotate(code: &mut Code, lowering: &Lowering, liveness: &Liveness) {
    let draft = std::mem::take(&mut code.lines);
    code.lines.reserve(draft.len());
    for index in 0..code.blocks.len() {
        let mut live = LiveBytes::from(liveness.live_out(Block::new(index)));
        // The block's lines are added from its end, and then turned round.
        let first = code.lines.len();
        for line in draft[code.blocks[index].lines.clone()].iter().rev() {
            if line.is_debug() {
                forget_dead_locations(&mut code.debug_operands[line.operands.clone()], &live);
                code.lines.push(line.clone());
            } else {
                annotate_line(code, line.clone(), &mut live, lowering);
            }
        }
        code.lines[first..].reverse();
        // Arguments stay live-in even if nothing reads them.
        if let Some(block) = lowering.machine.blocks.get(index)
            && (index == 0 || block.landing_pad.is_some())
        {
            block.live_ins.iter().for_each(|&span| live.add(span));
        }
        let first_live_in = code.live_ins.len();
        code.live_ins.extend(live.spans(!0));
        let block = &mut code.blocks[index];
        (block.lines, block.live_ins) =
            (first..code.lines.len(), first_live_in..code.live_ins.len());
    }
}

/// A register that nothing reads may never get its value: the copy into it can sink onto other paths.
fn forget_dead_locations(operands: &mut [DebugOperand], live: &LiveBytes) {
    for operand in operands {
        if matches!(operand.location, DebugLocation::Register(span) if live.bytes(span) == 0) {
            operand.location = DebugLocation::Nowhere;
        }
    }
}

/// Adds `line` in front of what follows it, and turns `live` from after it to before it.
fn annotate_line(code: &mut Code, mut line: Line, live: &mut LiveBytes, lowering: &Lowering) {
    if !refine_copy(&mut line, &mut code.operands, live) {
        return;
    }
    let range = line.operands.clone();
    note_live_bytes(&mut code.operands[range.clone()], true, live);
    code.operands[range.clone()].iter().filter(|it| it.writes).for_each(|it| live.remove(it.span));
    if let Some(clobbers) = line.call.and_then(|call| lowering.function.clobbers(call)) {
        // What a call destroys and is read later is a lane of a tuple that was never defined.
        for span in live.spans(set_bits(clobbers.whole)) {
            let position = code.operands.len();
            code.operands
                .push(Assignment { live_bytes: span.bytes, ..Assignment::new(0, span, true) });
            code.lines.push(Line::new(Kind::ImplicitDef, position..position + 1));
        }
        live.remove_clobbers(clobbers);
    }
    note_live_bytes(&mut code.operands[range.clone()], false, live);
    code.operands[range].iter().filter(|it| it.reads).for_each(|it| live.add(it.span));
    code.lines.push(line);
}

fn note_live_bytes(operands: &mut [Assignment], writes: bool, live: &LiveBytes) {
    for operand in operands.iter_mut().filter(|operand| operand.writes == writes) {
        operand.live_bytes = live.bytes(operand.span);
    }
}

/// Fits a copy to what is live after it. Returns whether it is needed at all.
fn refine_copy(line: &mut Line, operands: &mut [Assignment], live: &LiveBytes) -> bool {
    let id = match line.kind {
        Kind::Input(id) => Some(id),
        _ => line.located_at,
    };
    match (line.role, &mut operands[line.operands.clone()]) {
        // Later passes remove a copy to a W register as if it left the upper half alone.
        (Role::Zero, [to]) if live.bytes(to.span) == 8 => {
            (to.span.bytes, line.kind, line.located_at) = (8, Kind::Zero, id);
        }
        (Role::ZeroExtension, [to, from]) if live.bytes(to.span) == 8 => {
            (line.kind, line.located_at, from.position) = (Kind::ZeroExtend, id, 2);
        }
        (Role::Copy | Role::ZeroExtension, [to, from]) => {
            let live_bytes = live.bytes(to.span);
            if to.span.first.bank() == Bank::INT && live_bytes <= 4 && line.kind == Kind::Move {
                (to.span.bytes, from.span.bytes) = (4, 4);
            }
            if to.span == from.span {
                let (Kind::Input(id), true) = (line.kind, live_bytes > to.span.bytes) else {
                    return false;
                };
                line.kind = Kind::Kill(id);
            }
        }
        _ => {}
    }
    true
}
