//! Turns operands, copies and block arguments into uses, copies and fixed ranges.
//!
//! Only the [`Requirement`]s remain as constraints on an interval:
//!
//! | In the function | Becomes |
//! |---|---|
//! | a fixed operand | a fixed range, and a copy in before or out after the instruction |
//! | a tie | a copy of the input to the result, which the instruction then updates |
//! | a block argument | a copy to the parameter, unless [coalescing comes first](crate::arguments) |
//! | a stack operand, a terminator's result | a temporary for that one instruction, and copies |

mod copies;
mod edges;
mod operands;
mod simple;

use alloc::vec::Vec;

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use regsplit_contract::{
    Access, Constraint, Function, Inst, InstKind, PReg, RegClass, RegSet, Value,
};

use self::edges::BlockArgs;
use self::simple::Owner;
use crate::{
    CopyInfo, CopyKind, Effect, Interval, Intervals, PointKind, Requirement, SlotIndex, UseKind,
    UsePosition,
};

/// What lowering finds, apart from what goes straight into [`Intervals`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Lowered {
    /// All uses, nearly in point order. Each interval counts its own in `uses.end`.
    pub(crate) uses: Vec<(Interval, UsePosition)>,
    /// The values that are defined by terminators with an edge into a join.
    pub(crate) edge_results: Vec<(Value, Inst)>,
    /// The instructions with more than one fixed operand in some register, or a fixed late read.
    pub(crate) fixed_overlaps: Vec<Inst>,
    /// The registers that physical operands name.
    pub(crate) physical: RegSet,
    blocks: Vec<BlockArgs>,
    /// By operand, the instruction that starts with it, if any.
    owners: Vec<Owner>,
    /// By value, whether an operand wants it in some register. Empty until a stack operand asks.
    wants_reg: BitVec,
    /// By value: the latest instruction that wrote it through a temporary, and that temporary.
    temporaries: Vec<Option<(Inst, Interval)>>,
}

pub(crate) struct Lowering<'a> {
    pub(crate) function: &'a Function,
    pub(crate) precolours: &'a [Option<PReg>],
    pub(crate) intervals: &'a mut Intervals,
    pub(crate) out: &'a mut Lowered,
}

/// The constraint on operand `position` of `inst`, once precolours and ties to fixed inputs are
/// applied.
#[inline]
pub(crate) fn constraint_of(
    function: &Function,
    precolours: &[Option<PReg>],
    inst: Inst,
    position: usize,
) -> Constraint {
    let operands = function.operands(inst);
    if let Some(&Some(reg)) = precolours.get(function.operand_range(inst).start + position) {
        return Constraint::Fixed(reg);
    }
    match operands[position].constraint() {
        Constraint::Tied(input) => match operands[usize::from(input)].constraint() {
            fixed @ Constraint::Fixed(_) => fixed,
            _ => Constraint::Tied(input),
        },
        constraint => constraint,
    }
}

/// The points that an operand occupies.
#[inline]
pub(crate) fn occupied(inst: Inst, access: Access) -> (SlotIndex, SlotIndex) {
    let start = if access.is_early() { SlotIndex::early(inst) } else { SlotIndex::late(inst) };
    (start, if access.is_late() { SlotIndex::after(inst) } else { SlotIndex::late(inst) })
}

impl Lowering<'_> {
    pub(crate) fn run(&mut self) {
        let function = self.function;
        self.out.uses.clear();
        self.out.edge_results.clear();
        self.out.fixed_overlaps.clear();
        self.out.temporaries.clear();
        self.out.wants_reg.clear();
        self.out.physical = RegSet::EMPTY;

        self.out.blocks.clear();
        self.out.blocks.resize(function.block_count(), BlockArgs::default());
        self.find_owners();
        let mut next = Inst::new(0);
        for block in function.blocks() {
            let insts = function.insts(block);
            if !function.params(block).is_empty() && function.cfg().sole_pred(block).is_none() {
                self.lower_insts(core::mem::replace(&mut next, insts.start()), insts.start());
                self.receive_args(block);
            }
            if function.passes_args(block) {
                self.lower_insts(core::mem::replace(&mut next, insts.end()), insts.end());
                self.pass_args(block);
            }
        }
        self.lower_insts(next, Inst::new(function.inst_count()));
        self.count_lanes();
    }

    fn lower_insts(&mut self, mut start: Inst, end: Inst) {
        while start < end {
            let simple_end =
                if self.precolours.is_empty() { self.lower_simple(start, end) } else { start };
            if simple_end < end {
                self.lower_other(simple_end);
            }
            start = Inst::new(simple_end.index() + 1);
        }
    }

    fn count_lanes(&mut self) {
        let (file, intervals) = (self.function.reg_file(), &mut *self.intervals);
        intervals.has_tuples = false;
        if file.classes.iter().any(|info| info.lanes > 1) {
            for interval in intervals.intervals.values_mut() {
                interval.lanes = file.class(interval.class).lanes;
                intervals.has_tuples |= interval.lanes > 1;
            }
        }
    }

    fn lower_other(&mut self, inst: Inst) {
        let is_terminator = self.function.terminator(self.function.block_of(inst)) == inst;
        let kind = self.function.kind(inst);
        if matches!(kind, InstKind::Copy | InstKind::LaneCopy) {
            self.intervals.copy_insts.push(inst);
        }
        match kind {
            InstKind::Copy => self.lower_copy(inst),
            _ => {
                self.lower_constrained(inst, is_terminator);
                if kind != InstKind::Plain && !is_terminator {
                    self.lower_hint(inst);
                }
            }
        }
    }

    #[inline]
    fn new_interval(&mut self, class: RegClass) -> Interval {
        self.intervals.add_interval(class)
    }

    #[inline(always)]
    fn interval(&mut self, value: Value) -> Interval {
        interval_of(self.function, self.intervals, value)
    }

    #[inline(always)]
    fn add_use(&mut self, interval: Interval, point: SlotIndex, kind: UseKind) {
        let (use_pos, info) =
            (UsePosition { point, kind }, &mut self.intervals.intervals[interval]);
        info.uses.end += 1;
        info.is_unconstrained &= matches!(kind, UseKind::Operand { class, requirement: Requirement::Reg, .. } if class == info.class);
        info.writes += u32::from(use_pos.writes());
        self.out.uses.push((interval, use_pos));
    }

    /// Adds a copy that reads `source` in point `read`, and runs at boundary `at`.
    #[inline(always)]
    fn copy(
        &mut self,
        source: Interval,
        read: SlotIndex,
        dest: Interval,
        at: SlotIndex,
        kind: CopyKind,
    ) {
        let copy = self.intervals.copies.push(CopyInfo { source, dest, at, kind });
        self.add_use(source, read, UseKind::Source(copy));
        self.add_use(dest, at, UseKind::Dest(copy));
    }

    #[inline(always)]
    fn copy_at(&mut self, source: Interval, dest: Interval, at: SlotIndex, kind: CopyKind) {
        self.copy(source, at.prev(), dest, at, kind);
    }

    /// Makes operand number `index` of the function a use of `interval`.
    #[inline]
    fn operand(
        &mut self,
        interval: Interval,
        inst: Inst,
        index: usize,
        access: Access,
        class: RegClass,
        requirement: Requirement,
    ) {
        let (kind, effect) = point_and_effect(access);
        self.add_use(
            interval,
            SlotIndex::new(inst, kind),
            UseKind::Operand { index: index as u32, class, requirement, effect },
        );
    }
}

#[inline(always)]
fn interval_of(function: &Function, intervals: &mut Intervals, value: Value) -> Interval {
    intervals.by_value[value.index()].expand().unwrap_or_else(|| {
        let interval = intervals.add_interval(function.class(value));
        intervals.by_value[value.index()] = interval.into();
        interval
    })
}

/// The point of an instruction at which an operand is used, and what it does there.
#[inline(always)]
const fn point_and_effect(access: Access) -> (PointKind, Effect) {
    match access {
        Access::Read => (PointKind::Early, Effect::Read),
        Access::LateRead => (PointKind::Late, Effect::Read),
        Access::Def => (PointKind::Late, Effect::Write),
        Access::EarlyDef => (PointKind::Early, Effect::EarlyWrite),
        Access::Modify => (PointKind::Late, Effect::Update),
        Access::Undef => (PointKind::Early, Effect::Write),
    }
}
