//! Liveness of the physical registers, by width.
//!
//! LLVM's later passes trust each block's live-ins and each operand's `killed` and `dead`. They
//! also need to be told when a write to `w0` defines `x0`.

use std::ops::{BitOr, Sub};

use regsplit_machine_ir::analysis::LiveRegs;
use regsplit_machine_ir::{Bank, Clobbers, PReg, RegSet};

use super::code::{Assignment, Code, CodeBlock, Kind, Line};
use crate::lower::{Lowering, Role};
use crate::registers::{P_BYTES, PREDICATES, Span, Z_BYTES};

/// The widths of the names of an integer or vector register. A predicate counts as the last.
const WIDTHS: [u16; 6] = [1, 2, 4, 8, 16, Z_BYTES];
/// The bits for each bank in a set of registers.
const BANK_BITS: usize = 32;

/// For each of [`WIDTHS`], the registers of which at least that much is live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Live([u128; WIDTHS.len()]);

fn span_bits(span: Span) -> u128 {
    let first = span.first.bank().index() * BANK_BITS + usize::from(span.first.number());
    ((1 << span.count) - 1) << first
}

fn set_bits(set: RegSet) -> u128 {
    let bits = |bank: Bank| u128::from(set[bank].0 as u32) << (bank.index() * BANK_BITS);
    Bank::ALL.into_iter().map(bits).sum()
}

impl Live {
    const ALL: Self = Self([!0; WIDTHS.len()]);

    fn add(&mut self, span: Span) {
        let levels = (span.bytes.ilog2() as usize + 1).min(WIDTHS.len());
        self.0[..levels].iter_mut().for_each(|level| *level |= span_bits(span));
    }

    fn remove(&mut self, bits: u128) {
        self.0.iter_mut().for_each(|level| *level &= !bits);
    }

    /// The most bytes that are live in any register of `span`.
    fn bytes(&self, span: Span) -> u16 {
        match self.0.iter().take_while(|&&level| level & span_bits(span) != 0).count() {
            0 => 0,
            _ if span.first.bank() == PREDICATES => P_BYTES,
            levels => WIDTHS[levels - 1],
        }
    }

    /// Each live register among `bits`, as wide as it is live.
    fn spans(self, bits: u128) -> impl Iterator<Item = Span> {
        let mut rest = self.0[0] & bits;
        std::iter::from_fn(move || {
            let bit = rest.trailing_zeros() as usize;
            let reg = PReg::new(*Bank::ALL.get(bit / BANK_BITS)?, (bit % BANK_BITS) as u8);
            rest &= rest - 1;
            Some(Span::single(reg, self.bytes(Span::single(reg, 1))))
        })
    }

    fn remove_writes(&mut self, operands: &[Assignment]) {
        let writes = operands.iter().filter(|operand| operand.writes);
        self.remove(writes.fold(0, |bits, operand| bits | span_bits(operand.span)));
    }

    fn remove_clobbers(&mut self, clobbers: &Clobbers) {
        self.remove(set_bits(clobbers.whole));
        let lost = WIDTHS.partition_point(|&bytes| bytes <= Clobbers::KEPT_BYTES);
        self.0[lost..].iter_mut().for_each(|level| *level &= !set_bits(clobbers.upper));
    }

    fn add_reads(&mut self, operands: &[Assignment]) {
        operands.iter().filter(|operand| operand.reads).for_each(|operand| self.add(operand.span));
    }
}

impl BitOr for Live {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|level| self.0[level] | other.0[level]))
    }
}

impl Sub for Live {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|level| self.0[level] & !other.0[level]))
    }
}

/// Fills in what liveness decides, and gives each copy its final form.
pub(super) fn annotate(code: &mut Code, lowering: &Lowering) {
    let solution = solve(code, lowering);
    let draft = std::mem::take(&mut code.lines);
    code.lines.reserve(draft.len());
    for (index, block) in lowering.function.blocks().enumerate() {
        let mut live = solution.live_out(block);
        // The block's lines are added from its end, and then turned round.
        let first = code.lines.len();
        for line in draft[code.blocks[index].lines.clone()].iter().rev() {
            if line.is_debug() {
                code.lines.push(line.clone());
            } else {
                annotate_line(code, line.clone(), &mut live, lowering);
            }
        }
        code.lines[first..].reverse();
        // Arguments stay live-in even if nothing reads them.
        let block = &lowering.machine.blocks[index];
        if index == 0 || block.landing_pad.is_some() {
            block.live_ins.iter().for_each(|&span| live.add(span));
        }
        let first_live_in = code.live_ins.len();
        code.live_ins.extend(live.spans(!0));
        code.blocks[index] = CodeBlock {
            lines: first..code.lines.len(),
            live_ins: first_live_in..code.live_ins.len(),
        };
    }
}

/// Adds `line` in front of what follows it, and turns `live` from after it to before it.
fn annotate_line(code: &mut Code, mut line: Line, live: &mut Live, lowering: &Lowering) {
    if !refine_copy(&mut line, &mut code.operands, live) {
        return;
    }
    let range = line.operands.clone();
    note_live_bytes(&mut code.operands[range.clone()], true, live);
    live.remove_writes(&code.operands[range.clone()]);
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
    live.add_reads(&code.operands[range]);
    code.lines.push(line);
}

fn note_live_bytes(operands: &mut [Assignment], writes: bool, live: &Live) {
    for operand in operands.iter_mut().filter(|operand| operand.writes == writes) {
        operand.live_bytes = live.bytes(operand.span);
    }
}

/// Fits a copy to what is live after it. Returns whether it is needed at all.
fn refine_copy(line: &mut Line, operands: &mut [Assignment], live: &Live) -> bool {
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

/// Solves for what is live at the end of each block.
fn solve(code: &Code, Lowering { machine, function, .. }: &Lowering) -> LiveRegs<Live> {
    let mut solution = LiveRegs::default();
    solution.reset(code.blocks.len());
    for ((block, written), source) in function.blocks().zip(&code.blocks).zip(&machine.blocks) {
        // What the block reads before writing it, and what it leaves alone.
        let (mut read, mut kept) = (Live::default(), Live::ALL);
        for line in code.lines[written.lines.clone()].iter().rev().filter(|line| !line.is_debug()) {
            let operands = code.operands_of(line);
            let clobbers = line.call.and_then(|call| function.clobbers(call));
            for live in [&mut read, &mut kept] {
                live.remove_writes(operands);
                clobbers.inspect(|clobbers| live.remove_clobbers(clobbers));
            }
            read.add_reads(operands);
        }
        // The unwinder writes a landing pad's own live-ins.
        for &span in source.live_ins.iter().filter(|_| source.landing_pad.is_some()) {
            read.remove(span_bits(span));
            kept.remove(span_bits(span));
        }
        solution.set_block(block, read, Live::ALL - kept);
    }
    solution.solve(function.cfg());
    solution
}
