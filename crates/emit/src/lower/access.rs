//! Loads and stores in the frame: two at a time where they are neighbours, and at any distance.

use regsplit_machine_ir::aarch64::{AddrMode, FP, Opcode, SP};
use regsplit_machine_ir::{Bank, PReg};

use super::Lowering;
use super::pair::pair_of;

/// How many accesses may wait for a partner. Each new one is compared with them all.
const MAX_PENDING: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Load,
    Store,
}

/// A load or a store of one register.
#[derive(Clone, Copy, Debug)]
pub(super) struct FrameAccess {
    direction: Direction,
    single: Opcode,
    pair: Option<Opcode>,
    reg: PReg,
    bytes: u32,
    /// The distance from sp.
    offset: u32,
}

impl FrameAccess {
    /// `None` if the register's bank has no access of that size.
    pub(super) fn new(direction: Direction, reg: PReg, bytes: u8, offset: u32) -> Option<Self> {
        use Opcode as O;
        let singles = match (reg.bank(), bytes) {
            (Bank::INT, 1) => [O::LDRB, O::STRB],
            (Bank::INT, 2) => [O::LDRH, O::STRH],
            (Bank::INT, 4) => [O::LDR_W, O::STR_W],
            (Bank::INT, 8) => [O::LDR_X, O::STR_X],
            (Bank::FLOAT, 1) => [O::LDR_B, O::STR_B],
            (Bank::FLOAT, 2) => [O::LDR_H, O::STR_H],
            (Bank::FLOAT, 4) => [O::LDR_S, O::STR_S],
            (Bank::FLOAT, 8) => [O::LDR_D, O::STR_D],
            (Bank::FLOAT, 16) => [O::LDR_Q, O::STR_Q],
            _ => return None,
        };
        let single = singles[direction as usize];
        Some(Self { direction, single, pair: pair_of(single), reg, bytes: bytes.into(), offset })
    }

    fn end(self) -> u32 {
        self.offset + self.bytes
    }

    /// Whether the two may run in either order.
    fn commutes_with(self, other: Self) -> bool {
        self.direction == other.direction
            && match self.direction {
                Direction::Load => self.reg != other.reg,
                Direction::Store => self.end() <= other.offset || other.end() <= self.offset,
            }
    }

    /// The instruction that does both this and `next`.
    fn paired_with(self, next: Self) -> Option<Opcode> {
        let is_neighbour = self.pair == next.pair && self.end() == next.offset;
        self.pair.filter(|&pair| is_neighbour && reaches(pair, self.offset.into()))
    }
}

pub(super) fn reaches(opcode: Opcode, offset: i64) -> bool {
    opcode.desc().imms()[0].accepts(offset)
}

pub(super) fn in_mode(opcode: Opcode, mode: AddrMode) -> Opcode {
    opcode.with_addr_mode(mode).expect("plain loads and stores have each mode")
}

impl Lowering<'_> {
    /// Does `access` before the next instruction of any other kind.
    pub(super) fn access(&mut self, access: FrameAccess) {
        if self.pending.len() == MAX_PENDING
            || !self.pending.iter().all(|other| other.commutes_with(access))
        {
            self.flush_accesses();
        }
        self.pending.push(access);
    }

    #[inline]
    pub(super) fn flush_accesses(&mut self) {
        if !self.pending.is_empty() {
            self.write_pending();
        }
    }

    fn write_pending(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.sort_by_key(|access| access.offset);
        let mut rest = &pending[..];
        while let Some(&first) = rest.split_off_first() {
            match rest.first().and_then(|&next| Some((first.paired_with(next)?, next))) {
                Some((pair, next)) => {
                    self.put(pair, &[first.reg, next.reg, SP], &[first.offset.into()]);
                    rest = &rest[1..];
                }
                None => self.access_alone(first),
            }
        }
        pending.clear();
        self.pending = pending;
    }

    fn access_alone(&mut self, access: FrameAccess) {
        let FrameAccess { single, reg, .. } = access;
        let offset = i64::from(access.offset);
        if reaches(single, offset) {
            return self.put(single, &[reg, SP], &[offset]);
        }
        let unscaled = in_mode(single, AddrMode::Unscaled);
        let from_record = self.frame.offset_from_record(access.offset);
        let direct =
            [(unscaled, SP, offset), (single, FP, from_record), (unscaled, FP, from_record)];
        let direct = &direct[..if self.parts.contains(FP) { 3 } else { 1 }];
        if let Some(&(opcode, base, offset)) = direct.iter().find(|way| reaches(way.0, way.2)) {
            return self.put(opcode, &[reg, base], &[offset]);
        }
        let scratch = self.scratch();
        let within_page = Some(offset & 0xfff).filter(|&low| reaches(single, low)).unwrap_or(0);
        self.add_constant(scratch, SP, offset - within_page);
        self.put(single, &[reg, scratch], &[within_page]);
    }
}
