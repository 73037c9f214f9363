//! Liveness of the physical registers, by width.

use std::ops::{BitOr, Sub};

use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_machine_ir::analysis::Cfg;
use regsplit_machine_ir::{Bank, Block, Clobbers, PReg, RegMask};

use super::code::{Assignment, Code, Line};
use crate::lower::{Call, Lowering};
use crate::registers::Span;

/// The places for the integer registers, and again for the vector registers.
const BANK_SIZE: usize = 32;
/// Sixteen predicates follow those.
const REG_COUNT: usize = 2 * BANK_SIZE + 16;
/// The entry for all of a register.
const WHOLE: u8 = !0;

/// A set of registers, with a bit at the [`place`] of each.
pub(super) type Regs = u128;

fn place(reg: PReg) -> usize {
    reg.bank().index() * BANK_SIZE + usize::from(reg.number())
}

pub(super) fn span_bits(span: Span) -> Regs {
    Regs::from((1u32 << span.count) - 1) << place(span.first)
}

/// The registers that `operands` read, and those that they write.
pub(super) fn regs_of(operands: &[Assignment]) -> [Regs; 2] {
    let (mut read, mut written) = (0, 0);
    for operand in operands {
        let regs = span_bits(operand.span);
        read |= if operand.reads { regs } else { 0 };
        written |= if operand.writes { regs } else { 0 };
    }
    [read, written]
}

/// The entry for the low `bytes` of a register: a bit for each power of two up to that.
fn entry_for(bytes: u16) -> u8 {
    (2 * bytes - 1) as u8
}

/// The inverse of [`entry_for`]. A Z register is too wide for its own bit.
fn bytes_of(entry: u8) -> u16 {
    u16::from(entry).div_ceil(2) + u16::from(entry & 0x80)
}

fn if_so(condition: bool, entry: u8) -> u8 {
    entry * u8::from(condition)
}

/// How much of each register is live. With a byte for each, one register is quick to change, and
/// whole sets combine in a few vector instructions.
#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
pub(super) struct Live([u8; REG_COUNT]);

impl Live {
    /// What `clobbers` destroys.
    fn destroyed_by(clobbers: &Clobbers) -> Self {
        let mut destroyed = Self::default();
        let upper = !entry_for(Clobbers::KEPT_BYTES);
        for (entries, bank) in destroyed.0.chunks_mut(BANK_SIZE).zip(Bank::ALL) {
            for (eight, shift) in entries.as_chunks_mut().0.iter_mut().zip((0..).step_by(8)) {
                let times =
                    |mask: RegMask, entry| spread((mask.0 >> shift) as u8) * u64::from(entry);
                let word = times(clobbers.whole[bank], WHOLE) | times(clobbers.upper[bank], upper);
                *eight = word.to_le_bytes();
            }
        }
        destroyed
    }

    /// The registers of which anything is live.
    pub(super) fn regs(&self) -> Regs {
        let words = self.0.as_chunks().0.iter().rev();
        words.fold(0, |regs, &eight| regs << 8 | Regs::from(gather(u64::from_le_bytes(eight))))
    }

    /// Each of `regs`, as wide as it is live.
    pub(super) fn spans(&self, regs: Regs, mut visit: impl FnMut(Span)) {
        for bank in Bank::ALL {
            let first = bank.index() * BANK_SIZE;
            for number in RegMask(u64::from((regs >> first) as u32)).iter() {
                let bytes = bytes_of(self.0[first + usize::from(number)]);
                visit(Span::single(PReg::new(bank, number), bytes));
            }
        }
    }

    /// The most bytes that are live in any register of `span`.
    #[inline]
    pub(super) fn bytes(&self, span: Span) -> u16 {
        let entry = self.0[place(span.first)];
        bytes_of(if span.count == 1 { entry } else { self.tuple_entry(span) })
    }

    #[cold]
    fn tuple_entry(&self, span: Span) -> u8 {
        span.units().fold(0, |all, reg| all | self.0[place(reg)])
    }

    /// Leaves only the `kept` bits in the entries of `span`, and sets the `added` ones.
    #[inline]
    fn update(&mut self, span: Span, kept: u8, added: u8) {
        if span.count == 1 {
            let entry = &mut self.0[place(span.first)];
            *entry = *entry & kept | added;
        } else {
            self.update_tuple(span, kept, added);
        }
    }

    #[cold]
    fn update_tuple(&mut self, span: Span, kept: u8, added: u8) {
        for reg in span.units() {
            self.0[place(reg)] = self.0[place(reg)] & kept | added;
        }
    }

    pub(super) fn add(&mut self, span: Span) {
        self.update(span, WHOLE, entry_for(span.bytes));
    }

    #[inline]
    pub(super) fn remove_writes(&mut self, operands: &[Assignment]) {
        for operand in operands {
            self.update(operand.span, if_so(!operand.writes, WHOLE), 0);
        }
    }

    #[inline]
    pub(super) fn add_reads(&mut self, operands: &[Assignment]) {
        for operand in operands {
            self.update(operand.span, WHOLE, if_so(operand.reads, entry_for(operand.span.bytes)));
        }
    }

    fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |all, entry| all | entry) == 0
    }

    /// Whether any register is live of which `destroyed` leaves nothing.
    pub(super) fn loses_any(&self, destroyed: &Self) -> bool {
        self.0.iter().zip(&destroyed.0).fold(0, |all, (live, lost)| all | live & lost) & 1 != 0
    }
}

/// Moves each bit to the lowest bit of a byte of its own.
fn spread(bits: u8) -> u64 {
    let alone = (u64::from(bits) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
    (alone + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101
}

/// The lowest bit of each byte: the inverse of [`spread`].
fn gather(bytes: u64) -> u8 {
    ((bytes & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

impl Default for Live {
    fn default() -> Self {
        Self([0; REG_COUNT])
    }
}

impl BitOr for Live {
    type Output = Self;

    #[inline]
    fn bitor(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(entry, added)| *entry |= added);
        self
    }
}

impl Sub for Live {
    type Output = Self;

    #[inline]
    fn sub(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(entry, removed)| *entry &= !removed);
        self
    }
}

/// What is live at the ends of the blocks.
#[derive(Default)]
pub(super) struct Liveness {
    /// By block, as they are before anything is sunk.
    live_ins: Vec<Live>,
    /// What each block writes or destroys.
    written: Vec<Live>,
    /// The blocks whose predecessors have not seen all of their live-ins.
    worklist: Vec<Block>,
    destroyed: PrimaryMap<Call, Live>,
    /// The blocks that lines were sunk out of, ascending, each with what is live at its end now.
    pub(super) changed: Vec<(Block, Live)>,
}

impl Liveness {
    /// One sweep against the layout settles the forward edges, and a worklist the rest.
    pub(super) fn solve(&mut self, code: &Code, lowering: &Lowering) {
        let Lowering { machine, function, links, .. } = lowering;
        let cfg = function.cfg();
        self.changed.clear();
        self.destroyed.clear();
        self.destroyed.extend(links.calls.values().map(Live::destroyed_by));
        self.live_ins.clear();
        self.live_ins.resize(code.blocks.len(), Live::default());
        self.written.resize(code.blocks.len(), Live::default());
        for block in function.blocks().rev() {
            let (mut live, mut written) = (self.live_out(cfg, block), Live::default());
            for line in code.lines[code.blocks[block.index()].lines].iter().rev() {
                let operands = code.operands_of(line);
                for operand in operands {
                    let lost = if_so(operand.writes, WHOLE);
                    live.update(operand.span, !lost, 0);
                    written.update(operand.span, WHOLE, lost);
                }
                if let Some(&destroyed) = self.destroyed_by(line) {
                    (live, written) = (live - destroyed, written | destroyed);
                }
                live.add_reads(operands);
            }
            // The unwinder writes a landing pad's own live-ins.
            let source = &machine.blocks[block.index()];
            if source.landing_pad.is_some() {
                for &span in &machine.live_ins[source.live_ins] {
                    live.update(span, 0, 0);
                    written.update(span, WHOLE, WHOLE);
                }
            }
            (self.live_ins[block.index()], self.written[block.index()]) = (live, written);
            if cfg.preds(block).last().is_some_and(|&pred| pred >= block) {
                self.worklist.push(block);
            }
        }
        self.propagate(cfg);
    }

    fn propagate(&mut self, cfg: &Cfg) {
        while let Some(block) = self.worklist.pop() {
            let live = self.live_in(block);
            for &pred in cfg.preds(block) {
                let added = live - self.written[pred.index()] - self.live_in(pred);
                if !added.is_empty() {
                    self.live_ins[pred.index()] = self.live_in(pred) | added;
                    self.worklist.push(pred);
                }
            }
        }
    }

    /// What `line` destroys, if it is a call.
    pub(super) fn destroyed_by(&self, line: &Line) -> Option<&Live> {
        line.call.map(|call| &self.destroyed[call])
    }

    /// What is live at the top of `block`, before anything is sunk.
    pub(super) fn live_in(&self, block: Block) -> Live {
        self.live_ins[block.index()]
    }

    /// The same at its end.
    #[inline]
    pub(super) fn live_out(&self, cfg: &Cfg, block: Block) -> Live {
        cfg.succs(block).iter().fold(Live::default(), |live, &succ| live | self.live_in(succ))
    }
}
