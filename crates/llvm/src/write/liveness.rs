//! Liveness of the physical registers, by width.
//!
//! LLVM's later passes trust each block's `liveins` and each operand's `killed` and `dead`. They
//! also need to be told when a write to `w0` defines `x0`.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Bank, Clobbers, Function, PReg, RegMask, RegSet};

use super::code::{Code, Kind, Line, Touch};
use crate::aarch64::registers::Span;
use crate::lower::Role;

/// Entry `n` has the registers of which `2^n` or more bytes are live: the integer registers in its
/// low half, and the vector registers in its high half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Live([u64; 5]);

fn span_bits(span: Span) -> u64 {
    ((1 << span.count) - 1) << (span.first.bank().index() * 32 + usize::from(span.first.number()))
}

fn set_bits(set: RegSet) -> u64 {
    set[Bank::INT].0 | set[Bank::FLOAT].0 << 32
}

impl Live {
    const ALL: Self = Self([!0; 5]);

    pub(super) fn add(&mut self, span: Span) {
        self.0[..=span.bytes.ilog2() as usize]
            .iter_mut()
            .for_each(|level| *level |= span_bits(span));
    }

    fn remove(&mut self, bits: u64) {
        self.0.iter_mut().for_each(|level| *level &= !bits);
    }

    /// The most bytes that are live in any of these registers.
    fn bytes(&self, bits: u64) -> u8 {
        (1 << self.0.iter().filter(|&&level| level & bits != 0).count()) >> 1
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|level| combine(self.0[level], other.0[level])))
    }

    /// Each live register, as wide as it is live.
    pub(super) fn spans(self) -> impl Iterator<Item = Span> {
        RegMask(self.0[0]).iter().map(move |bit| {
            let reg = PReg::new(Bank::ALL[usize::from(bit / 32)], bit % 32);
            Span::single(reg, self.bytes(1 << bit))
        })
    }

    fn remove_writes(&mut self, touches: &[Touch]) {
        let writes = touches.iter().filter(|touch| touch.writes);
        self.remove(writes.fold(0, |bits, touch| bits | span_bits(touch.span)));
    }

    fn remove_clobbers(&mut self, clobbers: &Clobbers) {
        self.remove(set_bits(clobbers.whole));
        self.0[4] &= !set_bits(clobbers.upper);
    }

    fn add_reads(&mut self, touches: &[Touch]) {
        touches.iter().filter(|touch| touch.reads).for_each(|touch| self.add(touch.span));
    }
}

/// Fills in the fields of `code` that liveness decides, and drops the copies that do nothing.
pub(super) fn annotate(code: &mut Code, function: &Function) {
    // Walking each block backwards turns what is live at its end into what is live on entry.
    code.live_ins = solve(code, function);
    for (lines, live) in code.blocks.iter().zip(&mut code.live_ins).rev() {
        for index in lines.clone().rev() {
            let line = &mut code.lines[index];
            let touches = &mut code.touches[line.touches.clone()];
            if !refine_copy(line, touches, live) {
                line.kind = Kind::Dropped;
                continue;
            }
            note_live_bytes(touches, true, live);
            live.remove_writes(touches);
            if let Some(clobbers) = line.call.and_then(|call| function.clobbers(call)) {
                let lost = live.0[0] & set_bits(clobbers.whole);
                if lost != 0 {
                    let halves = (RegMask(lost & 0xffff_ffff), RegMask(lost >> 32));
                    code.undefined.push((index, RegSet::new(halves.0, halves.1, RegMask::EMPTY)));
                }
                live.remove_clobbers(clobbers);
            }
            note_live_bytes(touches, false, live);
            live.add_reads(touches);
        }
    }
    code.undefined.reverse();
}

fn note_live_bytes(touches: &mut [Touch], writes: bool, live: &Live) {
    for touch in touches.iter_mut().filter(|touch| touch.writes == writes) {
        touch.live_bytes = live.bytes(span_bits(touch.span));
    }
}

/// Fits a copy to what is live after it. Returns whether it is needed at all.
fn refine_copy(line: &mut Line, touches: &mut [Touch], live: &Live) -> bool {
    let (Role::Copy | Role::ZeroExtension, [to, from]) = (line.role, touches) else { return true };
    let live_bytes = live.bytes(span_bits(to.span));
    if to.span.first.bank() == Bank::INT && live_bytes <= 4 {
        line.role = Role::Copy;
        if matches!(line.kind, Kind::Move(_)) {
            (to.span.bytes, from.span.bytes) = (4, 4);
        }
    }
    to.span != from.span || live_bytes > to.span.bytes
}

/// What is live at the end of each block.
fn solve(code: &Code, function: &Function) -> Vec<Live> {
    // What each block reads before writing it, and what it leaves alone.
    let summaries = code.blocks.iter().map(|lines| {
        let (mut read, mut kept) = (Live::default(), Live::ALL);
        for line in code.lines[lines.clone()].iter().rev() {
            let touches = &code.touches[line.touches.clone()];
            let clobbers = line.call.and_then(|call| function.clobbers(call));
            for live in [&mut read, &mut kept] {
                live.remove_writes(touches);
                clobbers.inspect(|clobbers| live.remove_clobbers(clobbers));
            }
            read.add_reads(touches);
        }
        (read, kept)
    });
    let summaries: Vec<_> = summaries.collect();
    let mut live_outs = vec![Live::default(); code.blocks.len()];
    let mut is_pending = vec![true; code.blocks.len()];
    let mut pending: Vec<_> = function.blocks().collect();
    while let Some(block) = pending.pop() {
        is_pending[block.index()] = false;
        let (read, kept) = summaries[block.index()];
        let live_in = live_outs[block.index()].zip(kept, |a, b| a & b).zip(read, |a, b| a | b);
        for &pred in function.cfg().preds(block) {
            let grown = live_outs[pred.index()].zip(live_in, |a, b| a | b);
            let has_grown = std::mem::replace(&mut live_outs[pred.index()], grown) != grown;
            if has_grown && !std::mem::replace(&mut is_pending[pred.index()], true) {
                pending.push(pred);
            }
        }
    }
    live_outs
}
