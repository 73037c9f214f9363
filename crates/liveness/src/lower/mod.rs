//! Turns operands, copies and block arguments into uses, copies and fixed ranges.
//!
//! Only the [`Requirement`]s remain as constraints on an interval:
//!
//! | In the function | Becomes |
//! |---|---|
//! | a fixed operand | a fixed range, and a copy in before or out after the instruction |
//! | a tie | a copy of the input to the result, which the instruction then updates |
//! | a block argument | a copy to the parameter |
//! | a stack operand, a terminator's result | a temporary for that one instruction, and copies |

mod copies;
mod edges;
mod operands;

use alloc::vec::Vec;

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use regsplit_contract::{
    Access, Constraint, Function, Inst, InstKind, Operand, PReg, RegClass, RegSet, Value,
};

use self::edges::BlockArgs;
use crate::interval::Span;
use crate::{
    CopyInfo, CopyKind, Effect, Interval, Intervals, LiveInterval, Requirement, SlotIndex, UseKind,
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
    /// The operands from the current instruction up to this position want just any register.
    simple_end: usize,
    blocks: Vec<BlockArgs>,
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
        self.out.simple_end = 0;
        self.out.blocks.clear();
        self.out.blocks.resize(function.block_count(), BlockArgs::default());
        for block in function.blocks() {
            self.receive_args(block);
            let terminator = function.terminator(block);
            for inst in function.insts(block).iter() {
                match function.kind(inst) {
                    InstKind::Copy => self.lower_copy(inst),
                    _ if inst == terminator => self.lower_terminator(inst),
                    kind => {
                        if !self.lower_simple(inst) {
                            self.lower_constrained(inst, false);
                        }
                        if kind != InstKind::Plain {
                            self.lower_hint(inst);
                        }
                    }
                }
            }
            self.pass_args(block);
        }
        self.count_lanes();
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

    #[inline]
    fn new_interval(&mut self, class: RegClass) -> Interval {
        let (origin, empty) = (self.intervals.intervals.next_key(), Span::default());
        self.intervals.intervals.push(LiveInterval {
            segments: empty,
            uses: empty,
            origin,
            class,
            lanes: 1,
            is_stack_only: false,
            is_unconstrained: true,
            is_unbounded: false,
            writes: 0,
        })
    }

    #[inline]
    fn interval(&mut self, value: Value) -> Interval {
        self.intervals.by_value[value.index()].expand().unwrap_or_else(|| {
            let interval = self.new_interval(self.function.class(value));
            self.intervals.by_value[value.index()] = interval.into();
            interval
        })
    }

    #[inline(always)]
    fn add_use(&mut self, interval: Interval, point: SlotIndex, kind: UseKind) {
        let (use_pos, info) =
            (UsePosition { point, kind }, &mut self.intervals.intervals[interval]);
        info.uses.end += 1;
        info.is_unconstrained &= matches!(kind, UseKind::Operand { class, requirement: Requirement::Reg, .. } if class == info.class);
        info.writes = info.writes.saturating_add(use_pos.writes().into());
        self.out.uses.push((interval, use_pos));
    }

    /// Adds a copy that reads `source` in point `read`, and runs at boundary `at`.
    #[inline]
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

    #[inline]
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
        let effect = match access {
            Access::Def | Access::Undef => Effect::Write,
            Access::EarlyDef => Effect::EarlyWrite,
            Access::Modify => Effect::Update,
            _ => Effect::Read,
        };
        let is_early = matches!(access, Access::Read | Access::EarlyDef | Access::Undef);
        let point = if is_early { SlotIndex::early(inst) } else { SlotIndex::late(inst) };
        self.add_use(
            interval,
            point,
            UseKind::Operand { index: index as u32, class, requirement, effect },
        );
    }

    /// Lowers the usual instruction, whose operands just want registers. Declines any other.
    #[inline(always)]
    fn lower_simple(&mut self, inst: Inst) -> bool {
        let (all, range) = (self.function.all_operands(), self.function.operand_range(inst));
        if self.out.simple_end <= range.start && self.precolours.is_empty() {
            let is_simple =
                |op: &&Operand| op.constraint() == Constraint::Reg && op.access() != Access::Undef;
            self.out.simple_end =
                range.start + all[range.start..].iter().take_while(is_simple).count();
        }
        if self.out.simple_end < range.end {
            return false;
        }
        for (operand, index) in all[range.clone()].iter().zip(range) {
            if let Some(value) = operand.value() {
                let (interval, class) = (self.interval(value), self.function.class(value));
                self.operand(interval, inst, index, operand.access(), class, Requirement::Reg);
            }
        }
        true
    }

    #[inline]
    fn lower_terminator(&mut self, inst: Inst) {
        let operands = self.function.operands(inst);
        if operands.iter().any(|operand| operand.access().writes()) || !self.lower_simple(inst) {
            self.lower_constrained(inst, true);
        }
    }
}
