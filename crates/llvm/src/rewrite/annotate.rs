//! Tells LLVM what is live.
//!
//! Its later passes trust each block's live-ins and each operand's `killed` and `dead`. They also
//! need to be told when a write to `w0` defines `x0`.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Bank, Block};

use super::code::{Assignment, Code, DebugLocation, DebugOperand, Kind, Line};
use super::live::{Live, Liveness};
use crate::lower::{Lowering, Role};
use crate::registers::Span;

/// Fills in what liveness decides, and gives each copy its final form. `draft` is scratch.
pub(super) fn annotate(
    code: &mut Code,
    lowering: &Lowering,
    liveness: &Liveness,
    draft: &mut Vec<Line>,
) {
    std::mem::swap(draft, &mut code.lines);
    code.lines.clear();
    code.lines.reserve(draft.len());
    let mut changed = liveness.changed.iter().peekable();
    for index in 0..code.blocks.len() {
        let (id, block) = (Block::new(index), code.blocks[index]);
        let mut live = match (block.target.expand(), changed.next_if(|it| it.0 == id)) {
            (Some(target), _) => liveness.live_in(target),
            (None, Some(&(_, live))) => live,
            (None, None) => liveness.live_out(lowering.function.cfg(), id),
        };
        // The block's lines are added from its end, and then turned round.
        let first = code.lines.len();
        for line in draft[block.lines].iter().rev() {
            if line.is_debug() {
                forget_dead_locations(&mut code.debug_operands[line.operands], &live);
                code.lines.push(*line);
            } else {
                annotate_line(code, *line, &mut live, liveness);
            }
        }
        code.lines[first..].reverse();
        // Arguments stay live-in even if nothing reads them.
        if let Some(source) = lowering.machine.blocks.get(index)
            && (index == 0 || source.landing_pad.is_some())
        {
            lowering.machine.live_ins[source.live_ins].iter().for_each(|&span| live.add(span));
        }
        let first_live_in = code.live_ins.len();
        live.spans(live.regs(), |span| code.live_ins.push(span));
        code.blocks[index].lines = (first..code.lines.len()).into();
        code.blocks[index].live_ins = (first_live_in..code.live_ins.len()).into();
    }
}

/// A register that nothing reads may never get its value: the copy into it can sink onto other paths.
fn forget_dead_locations(operands: &mut [DebugOperand], live: &Live) {
    for operand in operands {
        if matches!(operand.location, DebugLocation::Register(span) if live.bytes(span) == 0) {
            operand.location = DebugLocation::Nowhere;
        }
    }
}

/// Adds `line` in front of what follows it, and turns `live` from after it to before it.
fn annotate_line(code: &mut Code, mut line: Line, live: &mut Live, liveness: &Liveness) {
    if line.role != Role::Plain && !refine_copy(&mut line, &mut code.operands, live) {
        return;
    }
    let mut is_widened = false;
    for operand in &mut code.operands[line.operands] {
        operand.live_bytes = live.bytes(operand.span);
        is_widened |= operand.writes & (operand.live_bytes > operand.span.bytes);
    }
    live.remove_writes(&code.operands[line.operands]);
    if let Some(destroyed) = liveness.destroyed_by(&line) {
        if live.loses_any(destroyed) {
            define_lost_lanes(code, live, destroyed);
        }
        *live = *live - *destroyed;
    }
    let operands = &mut code.operands[line.operands];
    for operand in &mut *operands {
        let before = live.bytes(operand.span);
        operand.live_bytes = if operand.writes { operand.live_bytes } else { before };
    }
    live.add_reads(operands);
    if is_widened {
        add_implicit_defs(&mut line, &mut code.operands);
    }
    code.lines.push(line);
}

/// What a call destroys and is read later is a lane of a tuple that was never defined.
#[cold]
fn define_lost_lanes(code: &mut Code, live: &Live, destroyed: &Live) {
    live.spans(live.regs() & destroyed.regs(), |span| {
        let position = code.operands.len();
        code.operands.push(Assignment { live_bytes: span.bytes, ..Assignment::new(0, span, true) });
        code.lines.push(Line::new(Kind::ImplicitDef, (position..position + 1).into()));
    });
}

/// Gives `line` an operand for each register that it defines beyond the width that it names.
fn add_implicit_defs(line: &mut Line, operands: &mut Vec<Assignment>) {
    let (named, first) = (line.operands, operands.len());
    operands.extend_from_within(named.indices());
    for index in named.indices() {
        let Assignment { span, writes, live_bytes, .. } = operands[index];
        for unit in span.units().filter(|_| writes && live_bytes > span.bytes) {
            let covers = |other: &Assignment| {
                other.writes
                    && other.span.bytes >= live_bytes
                    && other.span.units().any(|it| it == unit)
            };
            if !operands[named].iter().any(covers) {
                let added =
                    Assignment::new(Assignment::ADDED, Span::single(unit, live_bytes), true);
                operands.push(Assignment { is_renamable: false, live_bytes, ..added });
            }
        }
    }
    line.operands = (first..operands.len()).into();
}

/// Fits a copy to what is live after it. Returns whether it is needed at all.
fn refine_copy(line: &mut Line, operands: &mut [Assignment], live: &Live) -> bool {
    let id = match line.kind {
        Kind::Input(id) => id.into(),
        _ => line.located_at,
    };
    match (line.role, &mut operands[line.operands.indices()]) {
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
