//! Turns operands, copies and block arguments into mentions, copies and reservations.
//!
//! Only "some register" and "anywhere" remain as constraints on an interval:
//!
//! | In the function | Becomes |
//! |---|---|
//! | a fixed operand | a reservation, and a copy in before or out after the instruction |
//! | a tie | a copy of the input to the result, which the instruction then updates |
//! | a block argument | a copy to the parameter |
//! | a stack operand, a terminator's result | a temporary for that one instruction, and copies |

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{
    Access, Block, Constraint, Function, Inst, InstKind, Operand, PReg, RegClass, RegSet, Value,
};

use crate::interval::Span;
use crate::{
    CopyInfo, CopyKind, Effect, Interval, Intervals, LiveInterval, Mention, Need, Reservation,
    Role, SlotIndex,
};

/// What lowering finds, apart from what goes straight into [`Intervals`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Lowered {
    /// All mentions, nearly in slot order. Each interval counts its own in `mentions.end`.
    pub(crate) mentions: Vec<(Interval, Mention)>,
    /// The values that terminators define.
    pub(crate) edge_results: Vec<(Value, Inst)>,
    /// The instructions with more than one fixed operand in some register, or a fixed late read.
    pub(crate) contested: Vec<Inst>,
    /// The registers that physical operands name.
    pub(crate) named: RegSet,
    blocks: Vec<BlockArgs>,
    /// By value, whether an operand wants it in some register. Empty until a stack operand asks.
    wants_reg: Vec<bool>,
    /// By value: the latest instruction that wrote it through a temporary, and that temporary.
    temporaries: Vec<Option<(Inst, Interval)>>,
}

/// How arguments reach the parameters of a block that has several predecessors.
#[derive(Clone, Copy, Debug, Default)]
struct BlockArgs {
    /// The first of the intervals that carry the arguments over the edges, if the parameters cannot.
    carriers: Option<Interval>,
    /// The latest block that passed arguments; `None` until `carriers` is decided.
    latest_pred: Option<Block>,
}

pub(crate) struct Lowering<'a> {
    pub(crate) function: &'a Function,
    pub(crate) pins: &'a [Option<PReg>],
    pub(crate) intervals: &'a mut Intervals,
    pub(crate) out: &'a mut Lowered,
}

/// The constraint on operand `position` of `inst`, once pins and ties to fixed inputs are applied.
#[inline]
pub(crate) fn constraint_of(
    function: &Function,
    pins: &[Option<PReg>],
    inst: Inst,
    position: usize,
) -> Constraint {
    let operands = function.operands(inst);
    if let Some(&Some(reg)) = pins.get(function.operand_range(inst).start + position) {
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

/// The slots that an operand occupies.
#[inline]
pub(crate) fn occupied(inst: Inst, access: Access) -> (SlotIndex, SlotIndex) {
    let start = if access.is_early() { SlotIndex::early(inst) } else { SlotIndex::late(inst) };
    (start, if access.is_late() { SlotIndex::after(inst) } else { SlotIndex::late(inst) })
}

impl Lowering<'_> {
    pub(crate) fn run(&mut self) {
        let function = self.function;
        self.out.mentions.clear();
        self.out.edge_results.clear();
        self.out.contested.clear();
        self.out.temporaries.clear();
        self.out.wants_reg.clear();
        self.out.named = RegSet::EMPTY;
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
                        if kind == InstKind::Hinted {
                            self.lower_hint(inst);
                        }
                    }
                }
            }
            self.pass_args(block);
        }
    }

    #[inline]
    fn new_interval(&mut self, class: RegClass) -> Interval {
        let (origin, empty) = (self.intervals.intervals.next_key(), Span::default());
        self.intervals.intervals.push(LiveInterval {
            segments: empty,
            mentions: empty,
            origin,
            class,
            is_confined: false,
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

    #[inline]
    fn mention(&mut self, interval: Interval, slot: SlotIndex, role: Role) {
        self.intervals.intervals[interval].mentions.end += 1;
        self.out.mentions.push((interval, Mention { slot, role }));
    }

    /// Adds a copy that reads `source` in slot `read`, and runs at boundary `at`.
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
        self.mention(source, read, Role::Source(copy));
        self.mention(dest, at, Role::Dest(copy));
    }

    #[inline]
    fn copy_at(&mut self, source: Interval, dest: Interval, at: SlotIndex, kind: CopyKind) {
        self.copy(source, at.prev(), dest, at, kind);
    }

    /// Makes operand number `index` of the function a mention of `interval`.
    #[inline]
    fn operand(
        &mut self,
        interval: Interval,
        inst: Inst,
        index: usize,
        access: Access,
        class: RegClass,
        need: Need,
    ) {
        let effect = match access {
            Access::Def | Access::Undef => Effect::Write,
            Access::EarlyDef => Effect::EarlyWrite,
            Access::Modify => Effect::Update,
            _ => Effect::Read,
        };
        let is_early = matches!(access, Access::Read | Access::EarlyDef | Access::Undef);
        let slot = if is_early { SlotIndex::early(inst) } else { SlotIndex::late(inst) };
        self.mention(interval, slot, Role::Operand { index: index as u32, class, need, effect });
    }

    /// Lowers the usual instruction, whose operands just want registers. Declines any other.
    #[inline(always)]
    fn lower_simple(&mut self, inst: Inst) -> bool {
        let operands = self.function.operands(inst);
        let is_simple =
            |op: &Operand| op.constraint() == Constraint::Reg && op.access() != Access::Undef;
        if !self.pins.is_empty() || !operands.iter().all(is_simple) {
            return false;
        }
        for (operand, index) in operands.iter().zip(self.function.operand_range(inst)) {
            if let Some(value) = operand.value() {
                let (interval, class) = (self.interval(value), self.function.class(value));
                self.operand(interval, inst, index, operand.access(), class, Need::Reg);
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

    #[inline(never)]
    fn lower_constrained(&mut self, inst: Inst, is_terminator: bool) {
        let operands = self.function.operands(inst);
        // The inputs that a result is tied to, which that result's lowering covers.
        let mut tied = [0u64; 4];
        for operand in operands {
            if let Constraint::Tied(input) = operand.constraint() {
                tied[usize::from(input / 64)] |= 1 << (input % 64);
            }
        }
        let mut fixed = [RegSet::EMPTY; 2];
        for (position, &operand) in operands.iter().enumerate() {
            let constraint = constraint_of(self.function, self.pins, inst, position);
            let site = Site { inst, position, is_terminator };
            match (operand.value(), constraint) {
                (None, Constraint::Fixed(reg)) => self.out.named.insert(reg),
                (None, _) => {}
                (Some(value), Constraint::Fixed(reg)) => {
                    self.lower_fixed(site, value, reg, &mut fixed)
                }
                (Some(value), Constraint::Tied(input)) => self.lower_tie(site, value, input.into()),
                _ if tied
                    .get(position / 64)
                    .is_some_and(|bits| bits >> (position % 64) & 1 != 0) => {}
                (Some(value), _) => self.lower_free(site, value),
            }
        }
    }

    fn class_of(&self, operand: Operand, value: Value) -> RegClass {
        match operand.constraint() {
            Constraint::Class(class) => class,
            _ => self.function.class(value),
        }
    }

    /// Lowers an operand that is neither fixed nor part of a tie.
    fn lower_free(&mut self, site: Site, value: Value) {
        let Site { inst, position, is_terminator } = site;
        let operand = self.function.operands(inst)[position];
        let (access, class) = (operand.access(), self.class_of(operand, value));
        let need = match operand.constraint() {
            Constraint::Any => Need::Any,
            Constraint::Stack => Need::Stack,
            _ => Need::Reg,
        };
        let interval = if access == Access::Undef {
            self.new_interval(class)
        } else if is_terminator && access.writes() || need == Need::Stack && !self.confine(value) {
            self.temporary(site, value, access.reads().then_some(value), access.writes())
        } else {
            self.interval(value)
        };
        let index = self.function.operand_range(inst).start + position;
        self.operand(interval, inst, index, access, class, need);
    }

    /// Keeps `value` in its slot for good, if no operand wants it in some register.
    fn confine(&mut self, value: Value) -> bool {
        if self.out.wants_reg.is_empty() {
            self.out.wants_reg.resize(self.function.value_count(), false);
            for operand in self.function.all_operands() {
                let wants_reg = matches!(
                    operand.constraint(),
                    Constraint::Reg | Constraint::Class(_) | Constraint::Tied(_)
                );
                if let Some(value) = operand.value() {
                    self.out.wants_reg[value.index()] |= wants_reg;
                }
            }
        }
        let (interval, is_confined) = (self.interval(value), !self.out.wants_reg[value.index()]);
        self.intervals.intervals[interval].is_confined = is_confined;
        is_confined
    }

    fn lower_tie(&mut self, site: Site, result: Value, input: usize) {
        let Site { inst, position, is_terminator } = site;
        let operands = self.function.operands(inst);
        let Some(source) = operands[input].value() else { return };
        let reads_result = |op: &Operand| op.access().reads() && op.value() == Some(result);
        let interval = if is_terminator || source != result && operands.iter().any(reads_result) {
            self.temporary(site, result, Some(source), true)
        } else {
            let (source, result) = (self.interval(source), self.interval(result));
            if source != result {
                self.copy_at(source, result, SlotIndex::early(inst), CopyKind::Joinable);
            }
            result
        };
        let first = self.function.operand_range(inst).start;
        let (input_class, class) =
            (self.class_of(operands[input], source), self.function.class(result));
        self.operand(interval, inst, first + input, Access::Read, input_class, Need::Reg);
        self.operand(interval, inst, first + position, Access::Modify, class, Need::Reg);
    }

    /// An interval that stands in for `value` during one instruction. It starts as a copy of
    /// `input`, and is copied to `value` afterwards if it `is_written`.
    fn temporary(
        &mut self,
        site: Site,
        value: Value,
        input: Option<Value>,
        is_written: bool,
    ) -> Interval {
        let inst = site.inst;
        if is_written {
            self.out.temporaries.resize(self.function.value_count(), None);
            if let Some((_, shared)) = self.out.temporaries[value.index()].filter(|t| t.0 == inst) {
                return shared;
            }
        }
        let temporary = self.new_interval(self.function.class(value));
        if let Some(input) = input {
            let input = self.interval(input);
            self.copy_at(input, temporary, SlotIndex::early(inst), CopyKind::Separate);
        }
        if is_written {
            self.out.temporaries[value.index()] = Some((inst, temporary));
            self.deliver(site, value, |this, result, at| {
                this.copy(temporary, SlotIndex::late(inst), result, at, CopyKind::Separate);
            });
        }
        temporary
    }

    /// Calls `define` for each boundary at which a result of the instruction reaches `value`.
    #[inline]
    fn deliver(
        &mut self,
        site: Site,
        value: Value,
        mut define: impl FnMut(&mut Self, Interval, SlotIndex),
    ) {
        let (function, result) = (self.function, self.interval(value));
        if !site.is_terminator {
            return define(self, result, SlotIndex::after(site.inst));
        }
        self.out.edge_results.push((value, site.inst));
        for &succ in function.cfg().succs(function.block_of(site.inst)) {
            if function.cfg().sole_pred(succ).is_some() {
                define(self, result, SlotIndex::entry(function.insts(succ).start()));
            }
        }
    }

    /// `taken` has the registers of the instruction's earlier fixed operands, for each half.
    fn lower_fixed(&mut self, site: Site, value: Value, reg: PReg, taken: &mut [RegSet; 2]) {
        let inst = site.inst;
        let access = self.function.operands(inst)[site.position].access();
        let (start, end) = occupied(inst, access);
        let mut is_contested = access == Access::LateRead;
        for reg in (0..self.function.class_info(value).lanes).map(|lane| reg.lane(lane)) {
            self.intervals.reservations.push(Reservation { reg, start, end });
            for (taken, occupies) in taken.iter_mut().zip([access.is_early(), access.is_late()]) {
                if occupies {
                    is_contested |= taken.contains(reg);
                    taken.insert(reg);
                }
            }
        }
        if is_contested && self.out.contested.last() != Some(&inst) {
            self.out.contested.push(inst);
        }
        if access.reads() {
            let interval = self.interval(value);
            self.mention(interval, SlotIndex::gap(inst), Role::ToReg(reg));
        }
        if access.writes() {
            self.deliver(site, value, |this, result, at| {
                this.mention(result, at, Role::FromReg(reg))
            });
        }
    }

    #[inline(never)]
    fn lower_copy(&mut self, inst: Inst) {
        let &[to, from] = self.function.operands(inst) else { return };
        let (early, late) = (SlotIndex::early(inst), SlotIndex::late(inst));
        match (self.side(from), self.side(to)) {
            (Some(Side::Interval(source)), Some(Side::Interval(dest))) => {
                self.copy_at(source, dest, late, CopyKind::Joinable);
            }
            (Some(Side::Interval(source)), Some(Side::Reg(reg))) => {
                self.mention(source, early, Role::ToReg(reg));
            }
            (Some(Side::Reg(reg)), Some(Side::Interval(dest))) => {
                self.mention(dest, late, Role::FromReg(reg));
            }
            _ => {}
        }
    }

    /// One side of a copy or a hint, if it is a physical register or just wants some register.
    fn side(&mut self, operand: Operand) -> Option<Side> {
        match (operand.value(), operand.constraint()) {
            (None, Constraint::Fixed(reg)) => {
                self.out.named.insert(reg);
                Some(Side::Reg(reg))
            }
            (Some(value), Constraint::Reg | Constraint::Class(_)) => {
                Some(Side::Interval(self.interval(value)))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn lower_hint(&mut self, inst: Inst) {
        let operands = self.function.operands(inst);
        let &[to, from, ..] = operands else { return };
        let pins = self.pins.get(self.function.operand_range(inst)).unwrap_or_default();
        if !to.access().writes()
            || !from.access().reads()
            || pins.iter().any(Option::is_some)
            || operands.iter().any(|operand| matches!(operand.constraint(), Constraint::Tied(_)))
        {
            return;
        }
        let first_lane = |operand: Operand| operand.lanes().map_or(0, |lanes| lanes.first as i8);
        let offset = first_lane(from) - first_lane(to);
        let (early, late) = (SlotIndex::early(inst), SlotIndex::late(inst));
        let (interval, slot, reg, offset) = match (self.side(from), self.side(to)) {
            (Some(Side::Interval(source)), Some(Side::Interval(dest))) => {
                let kind = CopyKind::Hint(offset);
                let hint = self.intervals.copies.push(CopyInfo { source, dest, at: late, kind });
                self.mention(source, early, Role::Source(hint));
                return self.mention(dest, late, Role::HintDest(hint));
            }
            (Some(Side::Interval(source)), Some(Side::Reg(reg))) => (source, early, reg, -offset),
            (Some(Side::Reg(reg)), Some(Side::Interval(dest))) => (dest, late, reg, offset),
            _ => return,
        };
        let number = reg.number().checked_add_signed(offset);
        if let Some(number) = number.filter(|&number| usize::from(number) < PReg::PER_BANK) {
            self.mention(interval, slot, Role::Prefer(PReg::new(reg.bank(), number)));
        }
    }

    /// The intervals that carry arguments to `target`, a block with several predecessors, unless
    /// its parameters can be written directly before each branch.
    ///
    /// They cannot if a branch has another target or an operand: either may need the old value.
    fn carriers(&mut self, target: Block) -> Option<Interval> {
        let function = self.function;
        if self.out.blocks[target.index()].latest_pred.is_none() {
            let is_plain_jump = |&pred: &Block| {
                function.cfg().succs(pred).len() == 1
                    && function.operands(function.terminator(pred)).is_empty()
            };
            let is_direct = function.cfg().preds(target).iter().all(is_plain_jump);
            let carriers = (!is_direct).then(|| self.intervals.intervals.next_key());
            for &param in function.params(target).iter().filter(|_| !is_direct) {
                self.new_interval(function.class(param));
            }
            let no_block = Block::new(function.block_count());
            self.out.blocks[target.index()] = BlockArgs { carriers, latest_pred: Some(no_block) };
        }
        self.out.blocks[target.index()].carriers
    }

    /// Copies to the parameters at the top of `block`, unless its predecessors did.
    #[inline]
    fn receive_args(&mut self, block: Block) {
        let function = self.function;
        let at = SlotIndex::gap(function.insts(block).start());
        if function.params(block).is_empty() || function.cfg().sole_pred(block).is_some() {
            return;
        }
        let Some(first) = self.carriers(block) else { return };
        for (carrier, &param) in (first.index()..).map(Interval::new).zip(function.params(block)) {
            let param = self.interval(param);
            self.copy_at(carrier, param, at, CopyKind::Joinable);
        }
    }

    /// Copies the arguments of each edge from `block`: at the top of a target that has no other
    /// predecessor, and else before the terminator.
    #[inline]
    fn pass_args(&mut self, block: Block) {
        let function = self.function;
        for (target, args) in function.edges(block).filter(|(_, args)| !args.is_empty()) {
            let (carriers, at) = match function.cfg().sole_pred(target) {
                Some(_) => (None, SlotIndex::gap(function.insts(target).start())),
                None => (self.carriers(target), SlotIndex::early(function.terminator(block))),
            };
            if self.out.blocks[target.index()].latest_pred.replace(block) == Some(block) {
                continue;
            }
            for (position, (&arg, &param)) in args.iter().zip(function.params(target)).enumerate() {
                let source = self.interval(arg);
                let dest = match carriers {
                    Some(first) => Interval::new(first.index() + position),
                    None => self.interval(param),
                };
                self.copy_at(source, dest, at, CopyKind::Joinable);
            }
        }
    }
}

/// The operand being lowered.
#[derive(Clone, Copy)]
struct Site {
    inst: Inst,
    position: usize,
    is_terminator: bool,
}

enum Side {
    Interval(Interval),
    Reg(PReg),
}
