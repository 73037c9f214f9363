//! Turns each block, with the allocator's edits, into AArch64 instructions.

mod access;
mod exit_stub;
mod ops;
mod prologue;
mod sites;

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, packed_option::PackedOption};
use regsplit_machine_ir::aarch64::{LR, Opcode};
use regsplit_machine_ir::editable::{Frozen, InstData, InstId, Module, Site};
use regsplit_machine_ir::{Allocation, Block, EditKind, Inst, Location, PReg};
use smallvec::SmallVec;

use self::access::{Direction, FrameAccess};
use self::sites::SideExit;
use crate::frame::Frame;
use crate::item::{AsmInst, Item, Label, Labels};
use crate::site_table::LabelledSite;
use crate::unwind::Cfi;
use crate::{EmitError, Obstacle};

/// How a block ends. Which jumps that takes depends on the block that comes next.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Terminator {
    /// Its last instruction leaves the function, or traps.
    None,
    /// It goes on to its only successor.
    Jump,
    /// It goes to its first successor if this branch is taken, and else to its second.
    Branch(AsmInst),
    /// It goes on to its second successor, unless its last instruction is patched.
    Patchable,
    /// Its last instruction jumps through a table of its successors, which must follow.
    Table,
    /// Its last instruction jumps to the address of one of its successors.
    Indirect,
}

#[derive(Clone, Debug)]
pub(crate) struct LoweredBlock {
    pub(crate) items: Range<usize>,
    pub(crate) terminator: Terminator,
}

/// A function's instructions, but for the branches between blocks.
#[derive(Debug)]
pub(crate) struct Lowered {
    /// The prologue, the blocks, and then the side exits.
    pub(crate) items: Vec<Item>,
    pub(crate) blocks: PrimaryMap<Block, LoweredBlock>,
    pub(crate) side_exits: Range<usize>,
    pub(crate) sites: Vec<LabelledSite>,
    pub(crate) labels: Labels,
    pub(crate) frame_bytes: u32,
}

pub(crate) fn lower(
    module: &Module,
    frozen: &Frozen,
    allocation: &Allocation,
    has_landing_pad: bool,
) -> Result<Lowered, EmitError> {
    if !fits(frozen, allocation) {
        return Err(EmitError { site: Site::Function, obstacle: Obstacle::ForeignAllocation });
    }
    let mut frame = Frame::new(frozen, allocation)?;
    loop {
        let mut lowering = Lowering {
            module,
            frozen,
            allocation,
            frame: &frame,
            items: Vec::with_capacity(frozen.function().inst_count() + allocation.edits.len()),
            labels: Labels { count: frozen.function().block_count() },
            pending: Vec::new(),
            sites: Vec::new(),
            side_exits: Vec::new(),
            origin: None.into(),
            uses_scratch: false,
        };
        if has_landing_pad {
            lowering.put(Opcode::BTI_C, &[], &[]);
        }
        let blocks = lowering.function()?;
        let side_exits = lowering.side_exits();
        let Lowering { items, sites, labels, uses_scratch, .. } = lowering;
        if frame.has_record || !uses_scratch {
            return Ok(Lowered {
                items,
                blocks,
                side_exits,
                sites,
                labels,
                frame_bytes: frame.bytes(),
            });
        }
        // A leaf turned out to need x30, which is rare: save it, and start again.
        frame.add_record();
    }
}

/// Whether the allocation's tables can be indexed. Whether it is right is for the checker to say.
fn fits(frozen: &Frozen, allocation: &Allocation) -> bool {
    let function = frozen.function();
    allocation.locations.len() == function.all_operands().len()
        && allocation.edits.iter().all(|edit| edit.before.index() < function.inst_count())
        && allocation.spill_bytes() <= 1 << 30
}

struct Lowering<'a> {
    module: &'a Module,
    frozen: &'a Frozen,
    allocation: &'a Allocation,
    frame: &'a Frame,
    items: Vec<Item>,
    labels: Labels,
    /// Accesses to the frame that are held back, in case they can be paired.
    pending: Vec<FrameAccess>,
    sites: Vec<LabelledSite>,
    /// Those that are yet to be written, after the blocks.
    side_exits: Vec<SideExit>,
    origin: PackedOption<InstId>,
    uses_scratch: bool,
}

impl Lowering<'_> {
    fn function(&mut self) -> Result<PrimaryMap<Block, LoweredBlock>, EmitError> {
        let (frozen, allocation) = (self.frozen, self.allocation);
        let mut edits = allocation.edits.iter().peekable();
        let mut deleted = allocation.deleted.iter().peekable();
        let mut blocks = PrimaryMap::with_capacity(frozen.function().block_count());
        self.prologue();
        for block in frozen.function().blocks() {
            let (start, mut terminator) = (self.items.len(), Terminator::None);
            self.label_if_patch_target(block);
            for inst in frozen.function().insts(block).iter() {
                let id = frozen.inst_id(inst);
                let at_inst = |obstacle| EmitError { site: Site::Inst(id), obstacle };
                self.origin = id.into();
                while let Some(edit) = edits.next_if(|edit| edit.before == inst) {
                    self.edit(edit.kind).map_err(at_inst)?;
                }
                let is_deleted = deleted.next_if_eq(&&inst).is_some();
                if sites::is_site(frozen.data(inst)) {
                    terminator = self.site(inst, is_deleted).map_err(at_inst)?;
                } else if !is_deleted {
                    let data = frozen.data(inst);
                    terminator = self.op(data, &self.regs(inst, data)).map_err(at_inst)?;
                }
            }
            self.flush_accesses();
            blocks.push(LoweredBlock { items: start..self.items.len(), terminator });
        }
        Ok(blocks)
    }

    /// The registers of the operands of `data`, which is `inst` without its state operands.
    fn regs(&self, inst: Inst, data: &InstData) -> SmallVec<[PReg; 8]> {
        let locations = self.allocation.locations_of(self.frozen.function(), inst);
        let regs = data.operands.iter().zip(locations).map_while(|(operand, location)| {
            let shape = self.frozen.function().operand_shape(*operand);
            Some(shape.lane(location.reg()?, operand.lanes().map_or(0, |lanes| lanes.first)))
        });
        regs.collect()
    }

    fn edit(&mut self, edit: EditKind) -> Result<(), Obstacle> {
        match edit {
            EditKind::Move { from, to, bytes } => {
                self.transfer(to, from, bytes).ok_or(Obstacle::ForeignAllocation)
            }
            EditKind::Remat { inst, to, inputs } => {
                self.frozen.function().remat(inst).ok_or(Obstacle::ForeignAllocation)?;
                let regs = [to].into_iter().chain(inputs.into_iter().flatten());
                self.op(self.frozen.data(inst), &regs.collect::<SmallVec<[PReg; 3]>>()).map(drop)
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
        self.uses_scratch = true;
        LR
    }

    fn push(&mut self, asm: AsmInst) {
        self.flush_accesses();
        self.items.push(Item::Inst(AsmInst { origin: self.origin, ..asm }));
    }

    fn put(&mut self, opcode: Opcode, regs: &[PReg], imms: &[i64]) {
        self.push(AsmInst::new(opcode, regs, imms));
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
