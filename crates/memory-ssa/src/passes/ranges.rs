//! The address ranges that a counted loop touches, and the conditions under which they are disjoint.
//!
//! The ranges `[a, a + m)` and `[b, b + n)` are disjoint exactly if `b - a >= m` and `a - b >= n`,
//! modulo 2⁵⁶ since the top byte selects no memory, even if one wraps round. So only the count and
//! the strides have to be kept small, for the lengths not to overflow.

use regsplit_machine_ir::aarch64::Opcode;
use regsplit_machine_ir::editable::FrameArea;

use super::counted::{Count, Induction, MAX_STRIDE};
use crate::alias::{ADDRESS_MASK, Atom, Base, Sum, Sums};
use crate::groups::Member;

/// What must be checked in front of a loop.
#[derive(Clone, Default)]
pub(super) struct Needs {
    /// The first of each pair must be at least the second, unsigned.
    pub(super) conditions: Vec<[Sum; 2]>,
    /// The bases whose ranges are then disjoint, the lower first.
    pub(super) disjoint: Vec<[Base; 2]>,
}

impl Needs {
    /// Adds those of `conditions` that only a run can tell; `None` if one is sure to fail.
    pub(super) fn require(&mut self, conditions: impl IntoIterator<Item = [Sum; 2]>) -> Option<()> {
        for [left, right] in conditions {
            match left.as_constant().zip(right.as_constant()) {
                Some((left, right)) if (left as u64) < right as u64 => return None,
                None if !self.conditions.contains(&[left, right]) => {
                    self.conditions.push([left, right])
                }
                _ => {}
            }
        }
        Some(())
    }
}

/// Finds all that the accesses with one base touch in a run of the loop.
pub(super) struct Ranges<'a> {
    pub(super) induction: Induction<'a>,
    pub(super) members: &'a [Member],
    pub(super) count: &'a Count,
    pub(super) sums: &'a mut Sums,
}

impl Ranges<'_> {
    /// Adds what it takes to keep two members apart, if checks can.
    pub(super) fn separate(&mut self, a: &Member, b: &Member, needs: &mut Needs) -> Option<()> {
        let (a, b) = a.base().zip(b.base()).filter(|(a, b)| a != b)?;
        let pair = [a.min(b), a.max(b)];
        if needs.disjoint.contains(&pair) {
            return Some(());
        }
        needs.disjoint.push(pair);
        let ([a, a_length], [b, b_length]) = (self.range(a, needs)?, self.range(b, needs)?);
        needs.require([[self.distance(a, b)?, a_length], [self.distance(b, a)?, b_length]])
    }

    /// How far `to` lies above `from`, whatever their tags.
    fn distance(&mut self, from: Sum, to: Sum) -> Option<Sum> {
        let flow = self.induction.cycle.flow;
        let difference = self.sums.add(flow, to, -1, from)?;
        match difference.as_constant() {
            Some(constant) => Some(Sum::constant(constant & ADDRESS_MASK)),
            None => self.sums.apply(flow, Opcode::AND_X_IMM, &[difference], &[ADDRESS_MASK]),
        }
    }

    /// The start and the length.
    fn range(&mut self, base: Base, needs: &mut Needs) -> Option<[Sum; 2]> {
        // Outgoing arguments have no address to compare.
        if self.sums.terms(base).any(|term| *term.0 == Atom::Frame(FrameArea::Outgoing)) {
            return None;
        }
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for member in self.members.iter().filter(|member| member.base() == Some(base)) {
            let location = member.location?;
            let offset = i64::from(i32::try_from(location.address?.offset).ok()?);
            (low, high) = (low.min(offset), high.max(offset + i64::from(location.bytes)));
        }
        let (flow, sums) = (self.induction.cycle.flow, &mut *self.sums);
        let lowest = self.induction.affine(sums, Sum { base, offset: low })?;
        // A stride that only a run can tell has to be positive.
        let descent = lowest.stride.as_constant().filter(|&stride| stride < 0);
        let pace = descent.map_or(lowest.stride, |stride| Sum::constant(stride.wrapping_neg()));
        needs.require([[Sum::constant(MAX_STRIDE), pace]])?;
        let way = sums.multiply(flow, pace, self.count.rounds)?;
        Some([
            sums.add(flow, lowest.first, -i64::from(descent.is_some()), way)?,
            way.plus(high - low),
        ])
    }
}
