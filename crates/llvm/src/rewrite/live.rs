//! Liveness of the physical registers, by width.

use std::ops::{BitOr, Range, Sub};

use cranelift_entity::PrimaryMap;
use regsplit_machine_ir::analysis::LiveRegs;
use regsplit_machine_ir::{Bank, Block, Clobbers, PReg, RegSet};

use super::code::{Assignment, Code};
use crate::lower::Lowering;
use crate::registers::{P_BYTES, PREDICATES, Span, Z_BYTES};

/// The widths of the names of an integer or vector register. A predicate counts as the last.
const WIDTHS: [u16; 6] = [1, 2, 4, 8, 16, Z_BYTES];
/// The bits for each bank in a set of registers.
const BANK_BITS: usize = 32;

/// A set of registers, with [`BANK_BITS`] for each bank.
pub(super) type Regs = u128;

/// For each of [`WIDTHS`], the registers of which at least that much is live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Live([Regs; WIDTHS.len()]);

/// The positions of the registers of `span` in a set.
fn span_range(span: Span) -> Range<usize> {
    let first = span.first.bank().index() * BANK_BITS + usize::from(span.first.number());
    first..first + usize::from(span.count)
}

pub(super) fn span_bits(span: Span) -> Regs {
    Regs::from((1u32 << span.count) - 1) << span_range(span).start
}

fn bits(mut regs: Regs) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (regs != 0).then(|| regs.trailing_zeros() as usize)?;
        regs &= regs - 1;
        Some(bit)
    })
}

pub(super) fn set_bits(set: RegSet) -> Regs {
    let bits = |bank: Bank| Regs::from(set[bank].0 as u32) << (bank.index() * BANK_BITS);
    Bank::ALL.into_iter().map(bits).sum()
}

/// The registers that `operands` read, and those that they write.
pub(super) fn regs_of(operands: &[Assignment]) -> [Regs; 2] {
    let mut regs = [0; 2];
    for operand in operands.iter().filter(|operand| operand.reads || operand.writes) {
        regs[usize::from(operand.writes)] |= span_bits(operand.span);
    }
    regs
}

impl Live {
    /// The registers of which anything is live.
    pub(super) fn regs(&self) -> Regs {
        self.0[0]
    }

    /// Adds the low `bytes` of `regs`.
    fn add(&mut self, regs: Regs, bytes: u16) {
        self.0[..levels(bytes)].iter_mut().for_each(|level| *level |= regs);
    }

    fn remove(&mut self, regs: Regs) {
        self.0.iter_mut().for_each(|level| *level &= !regs);
    }

    /// Turns what is live after an instruction without clobbers into what is live before it.
    pub(super) fn step_back(&mut self, operands: &[Assignment]) {
        self.remove(regs_of(operands)[1]);
        for operand in operands.iter().filter(|operand| operand.reads) {
            self.add(span_bits(operand.span), operand.span.bytes);
        }
    }
}

/// How many of [`WIDTHS`] these bytes cover.
fn levels(bytes: u16) -> usize {
    (bytes.ilog2() as usize + 1).min(WIDTHS.len())
}

/// The same as a [`Live`], in the form that is quick to change register by register.
pub(super) struct LiveBytes {
    regs: Regs,
    /// It is 0 for those that are not among `regs`.
    bytes: [u16; Regs::BITS as usize],
}

impl From<Live> for LiveBytes {
    fn from(live: Live) -> Self {
        let mut bytes = [0; Regs::BITS as usize];
        let wider = live.0.into_iter().skip(1).chain([0]);
        for ((level, wider), width) in live.0.into_iter().zip(wider).zip(WIDTHS) {
            bits(level & !wider).for_each(|bit| bytes[bit] = width);
        }
        Self { regs: live.regs(), bytes }
    }
}

impl LiveBytes {
    pub(super) fn add(&mut self, span: Span) {
        self.regs |= span_bits(span);
        let width = WIDTHS[levels(span.bytes) - 1];
        self.bytes[span_range(span)].iter_mut().for_each(|bytes| *bytes = width.max(*bytes));
    }

    pub(super) fn remove(&mut self, span: Span) {
        self.regs &= !span_bits(span);
        span_range(span).for_each(|bit| self.bytes[bit] = 0);
    }

    pub(super) fn remove_clobbers(&mut self, clobbers: &Clobbers) {
        let (whole, upper) = (set_bits(clobbers.whole), set_bits(clobbers.upper));
        bits(self.regs & whole).for_each(|bit| self.bytes[bit] = 0);
        self.regs &= !whole;
        for bit in bits(self.regs & upper) {
            self.bytes[bit] = self.bytes[bit].min(Clobbers::KEPT_BYTES);
        }
    }

    /// The most bytes that are live in any register of `span`.
    pub(super) fn bytes(&self, span: Span) -> u16 {
        match span_range(span).map(|bit| self.bytes[bit]).max() {
            Some(1..) if span.first.bank() == PREDICATES => P_BYTES,
            bytes => bytes.unwrap_or(0),
        }
    }

    /// Each live register among `regs`, as wide as it is live.
    pub(super) fn spans(&self, regs: Regs) -> impl Iterator<Item = Span> {
        bits(self.regs & regs).map(|bit| {
            let reg = PReg::new(Bank::ALL[bit / BANK_BITS], (bit % BANK_BITS) as u8);
            Span::single(reg, self.bytes(Span::single(reg, 1)))
        })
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

/// What is live at the ends of the blocks.
pub(super) struct Liveness {
    solution: LiveRegs<Live>,
    live_outs: PrimaryMap<Block, Live>,
}

impl Liveness {
    /// What is live at the top of `block`, before anything is sunk into it.
    pub(super) fn live_in(&self, block: Block) -> Live {
        self.solution.live_in(block)
    }

    pub(super) fn live_out(&self, block: Block) -> Live {
        self.live_outs[block]
    }

    pub(super) fn set_live_out(&mut self, block: Block, live: Live) {
        self.live_outs[block] = live;
    }

    pub(super) fn add_block(&mut self, live_out: Live) {
        self.live_outs.push(live_out);
    }
}

pub(super) fn solve(code: &Code, Lowering { machine, function, .. }: &Lowering) -> Liveness {
    let mut solution = LiveRegs::default();
    solution.reset(code.blocks.len());
    for ((block, written), source) in function.blocks().zip(&code.blocks).zip(&machine.blocks) {
        // The unwinder writes a landing pad's own live-ins.
        let received = source.live_ins.iter().filter(|_| source.landing_pad.is_some());
        let mut whole = received.fold(0, |regs, &span| regs | span_bits(span));
        // What is read before it is written, and the registers that have lost their upper part.
        let (mut exposed, mut upper) = (Live::default(), 0);
        for line in &code.lines[written.lines.clone()] {
            let mut writes = 0;
            for operand in code.operands_of(line) {
                let (regs, bytes) = (span_bits(operand.span), operand.span.bytes);
                if operand.writes {
                    writes |= regs;
                } else if operand.reads && regs & !whole != 0 {
                    exposed.add(regs & !whole & !upper, bytes);
                    exposed.add(regs & !whole, bytes.min(Clobbers::KEPT_BYTES));
                }
            }
            whole |= writes;
            if let Some(clobbers) = line.call.and_then(|call| function.clobbers(call)) {
                (whole, upper) =
                    (whole | set_bits(clobbers.whole), upper | set_bits(clobbers.upper));
            }
        }
        let lost =
            WIDTHS.map(|bytes| if bytes > Clobbers::KEPT_BYTES { whole | upper } else { whole });
        solution.set_block(block, exposed, Live(lost));
    }
    solution.solve(function.cfg());
    let live_outs = function.blocks().map(|block| solution.live_out(block)).collect();
    Liveness { solution, live_outs }
}
