//! How many registers a value takes, which ones, and how much of each.

use crate::{PReg, RegMask};

/// One register, or a tuple of consecutive ones. [`RegFile::shape`](crate::RegFile::shape) gives
/// it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    /// The number of registers.
    pub lanes: u8,
    /// The bytes that matter in each.
    pub lane_bytes: u16,
    /// The number of registers after which a tuple goes on at register 0; 0 if none does.
    pub(crate) ring: u8,
}

impl Shape {
    /// A single register, of which `bytes` matter.
    #[inline]
    pub const fn single(bytes: u16) -> Self {
        Self { lanes: 1, lane_bytes: bytes, ring: 0 }
    }

    /// The registers that lie `distance` after those of `regs`, or before them if that is negative.
    pub fn shift(self, regs: RegMask, distance: i8) -> RegMask {
        let by = |bits: u64, distance: i32| match distance {
            0.. => bits.unbounded_shl(distance.unsigned_abs()),
            _ => bits.unbounded_shr(distance.unsigned_abs()),
        };
        if self.ring == 0 {
            return RegMask(by(regs.0, distance.into()));
        }
        let (ring, all) = (i32::from(self.ring), RegMask::range(0, self.ring - 1));
        let (bits, distance) = ((regs & all).0, i32::from(distance).rem_euclid(ring));
        RegMask(by(bits, distance) | by(bits, distance - ring)) & all
    }

    /// The registers at which the value can start and lie wholly within `units`.
    #[inline(always)]
    pub fn starts(self, units: RegMask) -> RegMask {
        if self.lanes == 1 { units } else { self.tuple_starts(units) }
    }

    fn tuple_starts(self, units: RegMask) -> RegMask {
        (0..self.lanes).fold(RegMask::ALL, |all, lane| all & self.shift(units, -(lane as i8)))
    }

    /// The registers that the value takes if it starts at any of `starts`.
    #[inline]
    pub fn units(self, starts: RegMask) -> RegMask {
        (1..self.lanes).fold(starts, |units, lane| units | self.shift(starts, lane as i8))
    }

    /// The register of lane `lane`, if the value starts at `first`.
    ///
    /// # Panics
    /// If the value cannot [start](Self::starts) there, because the bank ends.
    #[inline]
    pub fn lane(self, first: PReg, lane: u8) -> PReg {
        match self.ring {
            _ if lane == 0 => first,
            0 => first.lane(lane),
            ring => PReg::new(first.bank(), (first.number() + lane) % ring),
        }
    }

    /// The registers of all lanes, if the value starts at `first`.
    #[inline]
    pub fn regs(self, first: PReg) -> impl Iterator<Item = PReg> + Clone {
        (0..self.lanes).map(move |lane| self.lane(first, lane))
    }
}
