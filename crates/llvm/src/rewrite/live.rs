//! Liveness of the physical registers, by width.

use std::ops::{BitOr, Sub};

use cranelift_entity::SecondaryMap;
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

pub(super) fn span_bits(span: Span) -> Regs {
    let first = span.first.bank().index() * BANK_BITS + usize::from(span.first.number());
    ((1 << span.count) - 1) << first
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
    const ALL: Self = Self([!0; WIDTHS.len()]);

    /// The registers of which anything is live.
    pub(super) fn regs(&self) -> Regs {
        self.0[0]
    }

    pub(super) fn add(&mut self, span: Span) {
        let levels = (span.bytes.ilog2() as usize + 1).min(WIDTHS.len());
        self.0[..levels].iter_mut().for_each(|level| *level |= span_bits(span));
    }

    pub(super) fn remove(&mut self, bits: Regs) {
        self.0.iter_mut().for_each(|level| *level &= !bits);
    }

    /// The most bytes that are live in any register of `span`.
    pub(super) fn bytes(&self, span: Span) -> u16 {
        match self.0.iter().take_while(|&&level| level & span_bits(span) != 0).count() {
            0 => 0,
            _ if span.first.bank() == PREDICATES => P_BYTES,
            levels => WIDTHS[levels - 1],
        }
    }

    /// Each live register among `bits`, as wide as it is live.
    pub(super) fn spans(self, bits: Regs) -> impl Iterator<Item = Span> {
        let mut rest = self.0[0] & bits;
        std::iter::from_fn(move || {
            let bit = rest.trailing_zeros() as usize;
            let reg = PReg::new(*Bank::ALL.get(bit / BANK_BITS)?, (bit % BANK_BITS) as u8);
            rest &= rest - 1;
            Some(Span::single(reg, self.bytes(Span::single(reg, 1))))
        })
    }

    pub(super) fn remove_writes(&mut self, operands: &[Assignment]) {
        let writes = operands.iter().filter(|operand| operand.writes);
        self.remove(writes.fold(0, |bits, operand| bits | span_bits(operand.span)));
    }

    pub(super) fn remove_clobbers(&mut self, clobbers: &Clobbers) {
        self.remove(set_bits(clobbers.whole));
        let lost = WIDTHS.partition_point(|&bytes| bytes <= Clobbers::KEPT_BYTES);
        self.0[lost..].iter_mut().for_each(|level| *level &= !set_bits(clobbers.upper));
    }

    pub(super) fn add_reads(&mut self, operands: &[Assignment]) {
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

/// What is live at the ends of the blocks.
pub(super) struct Liveness {
    solution: LiveRegs<Live>,
    live_outs: SecondaryMap<Block, Live>,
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
}

pub(super) fn solve(code: &Code, Lowering { machine, function, .. }: &Lowering) -> Liveness {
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
    let live_outs = function.blocks().map(|block| (block, solution.live_out(block))).collect();
    Liveness { solution, live_outs }
}
