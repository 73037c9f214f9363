//! Lowers the usual instructions, whose operands each want some register or a fixed one.
//!
//! Their operands are taken as one list, since a loop over each instruction's few would predict
//! badly.

use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::{Access, Constraint, Function, Inst, InstKind, PReg};

use super::{Lowered, Lowering, interval_of, occupied, point_and_effect};
use crate::{
    Effect, FixedRange, Intervals, PointKind, Requirement, SlotIndex, UseKind, UsePosition,
};

/// An operand's instruction, above three bits that say what is special about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Owner(u32);

impl Owner {
    const NOT_PLAIN: u32 = 1;
    const TERMINATOR: u32 = 2;
    const ALWAYS: u32 = 4;

    fn new(inst: Inst, flags: u32) -> Self {
        Self(inst.as_u32() << 3 | Self::ALWAYS | flags)
    }

    fn inst(self) -> Inst {
        Inst::from_u32(self.0 >> 3)
    }
}

/// How to lower an access. A table of these takes no branch.
#[derive(Clone, Copy)]
#[repr(align(4))]
struct Rule {
    point: PointKind,
    effect: Effect,
    writes: bool,
    /// The flags of an [`Owner`] with which it is not simple.
    unless: u8,
}

impl Rule {
    const fn new(access: Access) -> Self {
        let ((point, effect), writes) = (point_and_effect(access), access.writes());
        let unless = match access {
            Access::Undef => Owner::ALWAYS,
            _ if writes => Owner::NOT_PLAIN | Owner::TERMINATOR,
            _ => Owner::NOT_PLAIN,
        };
        Self { point, effect, writes, unless: unless as u8 }
    }
}

static RULES: [Rule; Access::ALL.len()] = {
    let (mut rules, mut index) = ([Rule::new(Access::Read); _], 0);
    while index < rules.len() {
        rules[index] = Rule::new(Access::ALL[index]);
        index += 1;
    }
    rules
};

/// The registers that one instruction's fixed operands have taken so far, in each of its halves.
/// Registers of different banks may share a bit.
#[derive(Default)]
struct Taken(Owner, [u64; 2]);

impl Lowering<'_> {
    /// Notes each instruction at its first operand. The owner of another is the latest note.
    pub(super) fn find_owners(&mut self) {
        let (function, owners) = (self.function, &mut self.out.owners);
        owners.clear();
        owners.resize(function.all_operands().len() + 1, Owner::default());
        let (owners, starts) = (&mut owners[..], function.operand_starts());
        // An instruction without operands is overwritten by the next.
        for ((&start, &kind), inst) in starts.iter().zip(function.kinds()).zip(0..) {
            let flags = Owner::NOT_PLAIN * u32::from(kind != InstKind::Plain);
            owners[start as usize] = Owner::new(Inst::from_u32(inst), flags);
        }
        for terminator in function.blocks().map(|block| function.terminator(block)) {
            let first = &mut owners[starts[terminator.index()] as usize];
            first.0 |= Owner::TERMINATOR * u32::from(first.inst() == terminator);
        }
    }

    /// Lowers the instructions from `start` to `end`, up to the first that is not simple. Returns
    /// that, or `end`.
    #[inline]
    pub(super) fn lower_simple(&mut self, start: Inst, end: Inst) -> Inst {
        let (function, last) = (self.function, Inst::new(end.index() - 1));
        let mut rest = function.operand_range(start).start..function.operand_range(last).end;
        let (mut owner, mut taken) = (Owner::default(), Taken::default());
        while let Some(&operand) = function.all_operands()[..rest.end].get(rest.start) {
            owner = owner.max(self.out.owners[rest.start]);
            let count = match operand.constraint() {
                Constraint::Fixed(reg) => {
                    self.lower_simple_fixed(rest.start, reg, owner, &mut taken).into()
                }
                _ => lower_run(function, rest.clone(), &mut owner, self.intervals, self.out),
            };
            if count == 0 {
                return self.take_back(owner.inst(), rest.start);
            }
            rest.start += count;
        }
        end
    }

    /// Lowers operand number `index`, if it is a read or a definition that has `reg` to itself.
    #[inline(always)]
    fn lower_simple_fixed(
        &mut self,
        index: usize,
        reg: PReg,
        owner: Owner,
        taken: &mut Taken,
    ) -> bool {
        let operand = self.function.all_operands()[index];
        let (Some(value), access @ (Access::Read | Access::Def)) =
            (operand.value(), operand.access())
        else {
            return false;
        };
        if owner.0 as u8 & RULES[access as usize].unless != 0
            || self.function.class_info(value).lanes > 1
            || !taken.try_insert(owner, reg, access == Access::Def)
        {
            return false;
        }
        let (interval, (start, end)) = (self.interval(value), occupied(owner.inst(), access));
        self.intervals.fixed_ranges.push(FixedRange { reg, start, end });
        self.intervals.fixed_operands.push((index as u32, reg));
        match access {
            Access::Def => self.add_use(interval, end, UseKind::FromReg(reg)),
            _ => self.add_use(interval, start.prev(), UseKind::ToReg(reg)),
        }
        true
    }

    /// Undoes the lowering of the operands of `inst` before number `end`, and returns `inst`.
    #[inline(never)]
    fn take_back(&mut self, inst: Inst, end: usize) -> Inst {
        let lowered = self.function.operand_range(inst).start..end;
        let kept = self.out.uses.len() - lowered.len();
        for (interval, use_pos) in self.out.uses.drain(kept..) {
            let info = &mut self.intervals.intervals[interval];
            info.uses.end -= 1;
            info.writes -= u32::from(use_pos.writes());
            if use_pos.requirement().is_none() {
                self.intervals.fixed_ranges.pop();
                self.intervals.fixed_operands.pop();
            }
        }
        inst
    }
}

/// Lowers the operands in `range` for as long as they just want some register, and counts those.
/// `latest` is the owner of the first, and becomes that of the last that it looked at.
#[inline(never)]
fn lower_run(
    function: &Function,
    range: Range<usize>,
    latest: &mut Owner,
    intervals: &mut Intervals,
    Lowered { owners, uses, .. }: &mut Lowered,
) -> usize {
    let (mut owner, mut index) = (*latest, range.start as u32);
    for (operand, &noted) in
        function.all_operands()[range.clone()].iter().zip(&owners[range.clone()])
    {
        let rule = &RULES[operand.access() as usize];
        owner = owner.max(noted);
        let is_simple = owner.0 as u8 & rule.unless == 0 && operand.constraint() == Constraint::Reg;
        let Some(value) = operand.value().filter(|_| is_simple) else { break };
        let interval = interval_of(function, intervals, value);
        let info = &mut intervals.intervals[interval];
        info.uses.end += 1;
        info.writes += u32::from(rule.writes);
        let (class, requirement) = (info.class, Requirement::Reg);
        let kind = UseKind::Operand { index, class, requirement, effect: rule.effect };
        let point = SlotIndex::new(owner.inst(), rule.point);
        uses.push((interval, UsePosition { point, kind }));
        index += 1;
    }
    *latest = owner;
    index as usize - range.start
}

impl Taken {
    /// Takes `reg` for one half of the instruction, unless that may be taken already.
    #[inline]
    fn try_insert(&mut self, owner: Owner, reg: PReg, is_late: bool) -> bool {
        if self.0 != owner {
            *self = Self(owner, [0; 2]);
        }
        let bit = (1u64 << reg.number()).rotate_left(32 * reg.bank().index() as u32);
        let half = &mut self.1[usize::from(is_late)];
        core::mem::replace(half, *half | bit) & bit == 0
    }
}
