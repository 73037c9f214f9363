//! Lowers the usual instructions, whose operands each want some register or a fixed one.
//!
//! Their operands are taken as one list, since a loop over each instruction's few would predict
//! badly.

use cranelift_entity::EntityRef;
use regsplit_contract::{Access, Constraint, Inst, InstKind, PReg};

use super::{Lowering, interval_of, occupied, point_and_effect};
use crate::{Effect, FixedRange, PointKind, Requirement, SlotIndex, UseKind, UsePosition};

/// An operand's instruction, above two bits that say what is special about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Owner(u32);

impl Owner {
    const NOT_PLAIN: u32 = 1;
    const TERMINATOR: u32 = 2;

    fn new(inst: Inst, flags: u32) -> Self {
        Self(inst.as_u32() << 2 | flags)
    }

    fn inst(self) -> Inst {
        Inst::from_u32(self.0 >> 2)
    }
}

/// How to lower an access. A table of these takes no branch.
#[derive(Clone, Copy)]
struct Rule {
    point: PointKind,
    effect: Effect,
    writes: bool,
    /// The flags of an [`Owner`] with which it is not simple.
    unless: u8,
}

const RULES: [Option<Rule>; 6] = {
    let (mut rules, mut index) = ([None; _], 0);
    let simple = [Access::Read, Access::LateRead, Access::Def, Access::EarlyDef, Access::Modify];
    while index < simple.len() {
        let ((point, effect), writes) = (point_and_effect(simple[index]), simple[index].writes());
        let unless = (Owner::NOT_PLAIN | if writes { Owner::TERMINATOR } else { 0 }) as u8;
        rules[simple[index] as usize] = Some(Rule { point, effect, writes, unless });
        index += 1;
    }
    rules
};

/// The registers that one instruction's fixed operands have taken so far, in each of its halves.
/// Registers of different banks may share a bit.
#[derive(Default)]
struct Taken(Owner, [u64; 2]);

impl Lowering<'_> {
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
    #[inline(never)]
    pub(super) fn lower_simple(&mut self, start: Inst, end: Inst) -> Inst {
        let Self { function, intervals, out, .. } = self;
        let last = Inst::new(end.index() - 1);
        let range = function.operand_range(start).start..function.operand_range(last).end;
        let operands = function.all_operands()[range.clone()].iter();
        let (mut owner, mut taken) = (Owner::default(), Taken::default());
        for ((operand, &first), index) in operands.zip(&out.owners[range.clone()]).zip(range) {
            owner = owner.max(first);
            let (inst, index) = (owner.inst(), index as u32);
            let rule = RULES[operand.access() as usize].filter(|it| owner.0 as u8 & it.unless == 0);
            let (Some(value), Some(rule)) = (operand.value(), rule) else {
                return self.take_back(inst, index);
            };
            let interval = interval_of(function, intervals, value);
            let info = &mut intervals.intervals[interval];
            let use_pos = match (operand.constraint(), operand.access()) {
                (Constraint::Reg, _) => {
                    let (class, requirement) = (info.class, Requirement::Reg);
                    let kind = UseKind::Operand { index, class, requirement, effect: rule.effect };
                    UsePosition { point: SlotIndex::new(inst, rule.point), kind }
                }
                (Constraint::Fixed(reg), access @ (Access::Read | Access::Def))
                    if function.reg_file().class(info.class).lanes == 1
                        && taken.try_insert(owner, reg, rule.writes) =>
                {
                    let (start, end) = occupied(inst, access);
                    intervals.fixed_ranges.push(FixedRange { reg, start, end });
                    intervals.fixed_operands.push((index, reg));
                    info.is_unconstrained = false;
                    match access {
                        Access::Def => UsePosition { point: end, kind: UseKind::FromReg(reg) },
                        _ => UsePosition { point: start.prev(), kind: UseKind::ToReg(reg) },
                    }
                }
                _ => return self.take_back(inst, index),
            };
            info.uses.end += 1;
            info.writes += u32::from(rule.writes);
            out.uses.push((interval, use_pos));
        }
        end
    }

    /// Undoes the lowering of the operands of `inst` before number `end`, and returns `inst`.
    #[inline(never)]
    fn take_back(&mut self, inst: Inst, end: u32) -> Inst {
        let lowered = self.function.operand_range(inst).start..end as usize;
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
