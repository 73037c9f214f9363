//! Turns each block, with the allocator's edits, into AArch64 instructions.

mod access;
mod edges;
mod exit_stub;
mod ops;
mod output;
mod pair;
mod prologue;
mod sites;

use cranelift_entity::{EntityRef, PrimaryMap, packed_option::PackedOption};
use regsplit_machine_ir::aarch64::{LR, Opcode, SP, ZR};
use regsplit_machine_ir::editable::{Frozen, InstData, InstId, Module, Op, Site};
use regsplit_machine_ir::{Allocation, Block, EditKind, Inst, Lanes, Location, Operand, PReg};
use smallvec::SmallVec;

use self::access::{Direction, FrameAccess};
use self::edges::Transitions;
pub(crate) use self::output::{Lowered, Terminator};
use self::output::{LoweredBlock, Rank, Side};
use self::sites::SideExit;
use crate::dead_constants::omitted_insts;
use crate::frame::{Frame, Parts};
use crate::item::{AsmInst, Item, Label, Labels, Target};
use crate::shrink_wrap::{self, Placement};
use crate::site_table::LabelledSite;
use crate::unwind::Cfi;
use crate::usage::Usage;
use crate::{EmitError, Obstacle};

pub(crate) fn lower(
    module: &Module,
    frozen: &Frozen,
    allocation: &Allocation,
    has_landing_pad: bool,
) -> Result<(Lowered, Labels), EmitError> {
    if !fits(frozen, allocation) {
        return Err(EmitError { site: Site::Function, obstacle: Obstacle::ForeignAllocation });
    }
    let function = frozen.function();
    let omitted = omitted_insts(frozen, allocation);
    let usage = Usage::new(frozen, allocation, &omitted)?;
    let mut scratch = Scratch::Unused;
    loop {
        let mut frame = Frame::new(frozen, allocation, &usage, scratch != Scratch::Unused)?;
        let placement = match scratch {
            Scratch::OutsideFrame => shrink_wrap::everywhere(&mut frame),
            _ => shrink_wrap::place(frozen, &usage, &mut frame),
        };
        let mut lowering = Lowering {
            module,
            frozen,
            allocation,
            frame: &frame,
            placement: &placement,
            items: Vec::with_capacity(function.inst_count() + allocation.edits.len()),
            labels: Labels::new(function.block_count()),
            pending: Vec::new(),
            sites: Vec::new(),
            side_exits: Vec::new(),
            transitions: Transitions::default(),
            addressed: Vec::new(),
            block: Block::ENTRY,
            block_start: 0,
            pairing_start: 0,
            parts: Parts::EMPTY,
            origin: None.into(),
            missing_scratch: Scratch::Unused,
            has_literals: false,
            failure: None,
        };
        lowering.entry_point(has_landing_pad);
        let mut blocks = lowering.function(&omitted)?;
        lowering.transitions(&mut blocks);
        let side_exits = lowering.side_exits();
        // x30 turned out to be needed where it is not saved, which is rare: start again.
        if lowering.missing_scratch > scratch {
            scratch = lowering.missing_scratch;
            continue;
        }
        let Lowering { items, addressed, sites, labels, has_literals, failure, .. } = lowering;
        let lowered = Lowered { items, blocks, side_exits, addressed, sites, frame, has_literals };
        return failure.map_or(Ok((lowered, labels)), Err);
    }
}

/// Whether the allocation's tables can be indexed. Whether it is right is for the checker to say.
fn fits(frozen: &Frozen, allocation: &Allocation) -> bool {
    let function = frozen.function();
    let is_known = |inst: Inst| inst.index() < function.inst_count();
    allocation.locations.len() == function.all_operands().len()
        && allocation.deleted.is_sorted_by(|a, b| a < b)
        && allocation.deleted.last().is_none_or(|&inst| is_known(inst))
        && allocation.edits.iter().all(|edit| match edit.kind {
            EditKind::Remat { inst, .. } => is_known(edit.before) && function.remat(inst).is_some(),
            EditKind::Move { .. } => is_known(edit.before),
        })
        && allocation.spill_bytes() <= 1 << 30
}

/// Where x30 is used as a scratch register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scratch {
    Unused,
    /// Only where the frame is in place, which needs a record then.
    InFrame,
    /// Also to reach a far stack argument from elsewhere.
    OutsideFrame,
}

struct Lowering<'a> {
    module: &'a Module,
    frozen: &'a Frozen,
    allocation: &'a Allocation,
    frame: &'a Frame,
    placement: &'a Placement,
    items: Vec<Item>,
    labels: Labels,
    /// Accesses to the frame that are held back, in case they can be paired.
    pending: Vec<FrameAccess>,
    sites: Vec<LabelledSite>,
    /// Those that are yet to be written, after the blocks.
    side_exits: Vec<SideExit>,
    transitions: Transitions,
    addressed: Vec<Block>,
    /// The block of the function that is being written, and its first item.
    block: Block,
    block_start: usize,
    /// The first item that an access may be paired with: none of another block, or up to a site.
    pairing_start: usize,
    /// What is in place of the frame after the latest item.
    parts: Parts,
    origin: PackedOption<InstId>,
    /// The uses of x30 where it was not saved.
    missing_scratch: Scratch,
    has_literals: bool,
    /// The first instruction that had no encoding.
    failure: Option<EmitError>,
}

impl Lowering<'_> {
    fn function(
        &mut self,
        mut omitted: &[Inst],
    ) -> Result<PrimaryMap<Block, LoweredBlock>, EmitError> {
        let (frozen, mut edits) = (self.frozen, &self.allocation.edits[..]);
        let mut blocks = PrimaryMap::with_capacity(frozen.function().block_count() + 1);
        self.change_frame(self.placement[Block::ENTRY]);
        for block in frozen.function().blocks() {
            let (parts, mut terminator) = (self.placement[block], Terminator::None);
            self.block = block;
            self.start_block(parts);
            for inst in frozen.function().insts(block).iter() {
                let id = frozen.inst_id(inst);
                let at_inst = |obstacle| EmitError { site: Site::Inst(id), obstacle };
                self.origin = id.into();
                while let [edit, rest @ ..] = edits
                    && edit.before == inst
                {
                    self.edit(edit.kind).map_err(at_inst)?;
                    edits = rest;
                }
                let is_omitted = omitted.first() == Some(&inst);
                omitted = &omitted[usize::from(is_omitted)..];
                match self.filled_template(inst) {
                    Some(asm) if !is_omitted => self.push(asm),
                    _ => self.inst(inst, is_omitted, &mut terminator).map_err(at_inst)?,
                }
            }
            let rank = self.rank(block, Side::At);
            blocks.push(self.end_block(block.into(), rank, parts, terminator));
        }
        Ok(blocks)
    }

    fn rank(&self, anchor: Block, side: Side) -> Rank {
        Rank { is_cold: self.frozen.function().is_cold(anchor), anchor, side }
    }

    fn start_block(&mut self, parts: Parts) {
        (self.block_start, self.parts) = (self.items.len(), parts);
        self.pairing_start = self.block_start;
    }

    fn end_block(
        &mut self,
        label: Label,
        rank: Rank,
        parts_at_top: Parts,
        terminator: Terminator,
    ) -> LoweredBlock {
        self.flush_accesses();
        let (items, parts_at_end) = (self.block_start..self.items.len(), self.parts);
        LoweredBlock { label, rank, items, terminator, parts_at_top, parts_at_end }
    }

    /// The code for `inst`, if that is only a matter of filling its registers in, as it is for most.
    #[inline]
    fn filled_template(&self, inst: Inst) -> Option<AsmInst> {
        let template = self.frozen.templates()[inst.index()]?;
        if self.frozen.body().allows_pairing && template.opcode().desc().memory().is_some() {
            return None;
        }
        let word = template.encode(self.allocation.locations_of(self.frozen.function(), inst))?;
        Some(AsmInst::encoded(template.opcode(), word))
    }

    /// Lowers any instruction. The commonest kinds need no list of all their registers.
    #[inline(never)]
    fn inst(&mut self, inst: Inst, is_omitted: bool, end: &mut Terminator) -> Result<(), Obstacle> {
        let data = self.frozen.data(inst);
        match data.op {
            _ if sites::is_site(data) => self.site(inst, is_omitted, end)?,
            _ if is_omitted => {}
            Op::Machine(opcode) if data.symbol.is_none() => {
                let locations = self.allocation.locations_of(self.frozen.function(), inst);
                let mut fields = [ZR; 4];
                for ((reg, &operand), &at) in fields.iter_mut().zip(&data.operands).zip(locations) {
                    *reg = self.reg(operand, at).ok_or(Obstacle::ForeignAllocation)?;
                }
                self.machine(opcode, data, &fields, end);
            }
            Op::Jump => *end = Terminator::Jump(self.edge(0)),
            _ => self.op(data, &self.regs(inst, data), end)?,
        }
        Ok(())
    }

    /// The registers of the operands of `data`, which is `inst` without its state operands.
    fn regs(&self, inst: Inst, data: &InstData) -> SmallVec<[PReg; 8]> {
        let locations = self.allocation.locations_of(self.frozen.function(), inst);
        data.operands.iter().zip(locations).map_while(|(&it, &at)| self.reg(it, at)).collect()
    }

    /// The first register that `operand` touches, if its value is at `location`.
    #[inline]
    fn reg(&self, operand: Operand, location: Location) -> Option<PReg> {
        let first = location.reg()?;
        let lane = |it: Lanes| self.frozen.function().operand_shape(operand).lane(first, it.first);
        Some(operand.lanes().map_or(first, lane))
    }

    fn edit(&mut self, edit: EditKind) -> Result<(), Obstacle> {
        match edit {
            EditKind::Move { from, to, bytes } => {
                self.transfer(to, from, bytes).ok_or(Obstacle::ForeignAllocation)
            }
            EditKind::Remat { inst, to, inputs } => {
                let regs = [to].into_iter().chain(inputs.into_iter().flatten());
                let regs = SmallVec::<[PReg; 3]>::from_iter(regs);
                self.op(self.frozen.data(inst), &regs, &mut Terminator::None)
            }
        }
    }

    /// A move, a spill or a reload; `None` if AArch64 has no such thing.
    fn transfer(&mut self, to: Location, from: Location, bytes: u16) -> Option<()> {
        let bytes = u8::try_from(bytes).ok()?;
        let (direction, reg, slot) = match (to.reg(), from.reg()) {
            (Some(to), Some(from)) => {
                self.move_reg(to, from, bytes);
                return Some(());
            }
            (Some(to), None) => (Direction::Load, to, from.slot()?),
            (None, from) => (Direction::Store, from?, to.slot()?),
        };
        let offset = self.frame.offset_of_slot(*self.allocation.slots.get(slot)?);
        self.access(FrameAccess::new(direction, reg, bytes, offset)?);
        Some(())
    }

    /// x30, which holds nothing between the instructions of the body.
    fn scratch(&mut self) -> PReg {
        if !self.parts.contains(LR) {
            let is_in_frame = self.parts.contains(SP) || !self.frame.has_record;
            let need = if is_in_frame { Scratch::InFrame } else { Scratch::OutsideFrame };
            self.missing_scratch = self.missing_scratch.max(need);
        }
        LR
    }

    /// The instruction with these fields. If there is none, the function fails in the end.
    #[inline]
    fn asm(&mut self, opcode: Opcode, regs: &[PReg], imms: &[i64]) -> AsmInst {
        let asm = AsmInst::new(opcode, regs, imms).unwrap_or_else(|error| {
            self.failure.get_or_insert(EmitError::encoding(self.origin, error));
            AsmInst::bare(Opcode::NOP)
        });
        AsmInst { origin: self.origin, ..asm }
    }

    #[inline]
    fn push(&mut self, asm: AsmInst) {
        self.flush_accesses();
        self.items.push(Item::Inst(AsmInst { origin: self.origin, ..asm }));
    }

    fn put(&mut self, opcode: Opcode, regs: &[PReg], imms: &[i64]) {
        let asm = self.asm(opcode, regs, imms);
        self.push(asm);
    }

    /// Appends an instruction that has a target, and no immediate.
    fn put_referring(&mut self, opcode: Opcode, regs: &[PReg], target: Target) {
        self.has_literals |= matches!(target, Target::Literal(_) | Target::OwnLiteral(..));
        let asm = self.asm(opcode, regs, &[]);
        self.push(asm.with_target(target));
    }

    fn place_label(&mut self, label: Label) {
        self.flush_accesses();
        self.items.push(Item::Label(label));
    }

    fn describe(&mut self, step: Cfi) {
        self.flush_accesses();
        self.items.push(Item::Cfi(step));
    }
}
