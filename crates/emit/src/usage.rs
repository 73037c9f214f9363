//! What an allocated function does with registers and with its frame, and in which blocks.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use regsplit_machine_ir::aarch64::{FP, LR, SP};
use regsplit_machine_ir::editable::{FrameArea, Frozen, InstData, Op, Site, StackObject};
use regsplit_machine_ir::{
    Allocation, Bank, Block, Edit, EditKind, Inst, InstRange, Location, PReg, RegFile, RegMask,
    RegSet, Value,
};

use crate::{EmitError, Obstacle};

/// The vector registers of which the standard conventions preserve the low halves. A function that
/// preserves any other, as under `preserve_all`, preserves whole registers.
const HALF_SAVED_VECTORS: RegMask = RegMask::range(8, 15);
/// x29, x30 and sp.
const FRAME_REGS: RegMask = RegMask::range(FP.number(), SP.number());

pub(crate) fn saves_whole_vectors(file: &RegFile) -> bool {
    !(file.callee_saved[Bank::FLOAT] - HALF_SAVED_VECTORS).is_empty()
}

/// How many bytes of a callee-saved register must survive.
pub(crate) fn preserved_bytes(file: &RegFile) -> u16 {
    if saves_whole_vectors(file) { 16 } else { 8 }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BlockUsage {
    /// The registers that it reads, writes or has a callee destroy.
    pub(crate) regs: RegSet,
    /// Whether it calls, has a site, or touches the frame.
    pub(crate) needs_frame: bool,
    /// Whether it takes the address of a stack object, which any later code may then use.
    pub(crate) exposes_frame: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Usage {
    pub(crate) blocks: PrimaryMap<Block, BlockUsage>,
    /// The registers that the function or its callees change.
    pub(crate) written: RegSet,
    /// Whether it has a call or a side exit.
    pub(crate) calls: bool,
    /// Whether it reads sp or x29, or has a raw instruction, which may. Then it can reach all of the
    /// frame from anywhere.
    pub(crate) sees_frame: bool,
    /// The stack objects that its code names.
    pub(crate) objects: EntitySet<StackObject>,
}

impl Usage {
    /// Looks through the function, and refuses the registers of the frame. `omitted` are the
    /// instructions that have no code.
    pub(crate) fn new(
        frozen: &Frozen,
        allocation: &Allocation,
        omitted: &[Inst],
    ) -> Result<Self, EmitError> {
        let function = frozen.function();
        let is_tuple = |value| function.class_info(Value::new(value)).lanes > 1;
        let has_tuples = (0..function.value_count()).any(is_tuple);
        let subject = Subject { frozen, allocation, omitted, has_tuples };
        let mut usage = Self::default();
        usage.blocks.reserve(function.block_count());
        let mut edits = &allocation.edits[..];
        for block in function.blocks() {
            let insts = function.insts(block);
            let own = edits.iter().take_while(|edit| edit.before < insts.end()).count();
            let here = usage.scan(subject, insts, &edits[..own]);
            if usage.refused_register(here).is_some() {
                return Err(subject.refusal(insts));
            }
            usage.sees_frame |= !(here.regs[Bank::INT] & FRAME_REGS).is_empty();
            usage.blocks.push(here);
            edits = &edits[own..];
        }
        let bytes = preserved_bytes(function.reg_file());
        for (inst, clobbers) in function.all_clobbers() {
            usage.written |= clobbers.destroying(bytes);
            usage.blocks[function.block_of(inst)].regs |= clobbers.destroying(bytes);
        }
        Ok(usage)
    }

    /// Looks at `insts`, which have these `edits`.
    #[inline]
    fn scan(&mut self, subject: Subject, insts: InstRange, edits: &[Edit]) -> BlockUsage {
        let Subject { frozen, allocation, omitted, has_tuples } = subject;
        let (function, mut here) = (frozen.function(), BlockUsage::default());
        edits.iter().for_each(|edit| self.note_edit(&mut here, frozen, edit.kind));
        let templates = &frozen.templates()[insts.start().index()..];
        for (inst, _) in insts.iter().zip(templates).filter(|(_, it)| it.is_none()) {
            let data = frozen.data(inst);
            if data.site.is_some()
                || !matches!(data.op, Op::Machine(_) | Op::Jump | Op::Copy | Op::Const(_))
                    && omitted.binary_search(&inst).is_err()
            {
                self.note_op(&mut here, data);
            }
        }
        let last = Inst::new(insts.end().index() - 1);
        let range = function.operand_range(insts.start()).start..function.operand_range(last).end;
        let operands = &function.all_operands()[range.clone()];
        for (&operand, &location) in operands.iter().zip(&allocation.locations[range]) {
            let units = |first| match has_tuples {
                true => function.operand_shape(operand).units(first),
                false => first,
            };
            self.note(&mut here, location, units, operand.access().writes());
        }
        here
    }

    /// `units` gives the registers that an operand takes, from its first.
    #[inline]
    fn note(
        &mut self,
        here: &mut BlockUsage,
        location: Location,
        units: impl FnOnce(RegMask) -> RegMask,
        writes: bool,
    ) {
        let Some(reg) = location.reg() else {
            here.needs_frame |= location.slot().is_some();
            return;
        };
        let units = units(RegMask::single(reg.number()));
        here.regs[reg.bank()] |= units;
        // A branch on this would predict badly.
        self.written[reg.bank()] |= RegMask(units.0 * u64::from(writes));
    }

    fn note_edit(&mut self, here: &mut BlockUsage, frozen: &Frozen, edit: EditKind) {
        let mut note = |location, writes| self.note(here, location, |reg| reg, writes);
        match edit {
            EditKind::Move { from, to, .. } => {
                note(from, false);
                note(to, true);
            }
            EditKind::Remat { inst, to, inputs } => {
                inputs.into_iter().flatten().for_each(|input| note(input.into(), false));
                note(to.into(), true);
                self.note_op(here, frozen.data(inst));
            }
        }
    }

    fn note_op(&mut self, here: &mut BlockUsage, data: &InstData) {
        if let Some(site) = &data.site {
            here.needs_frame = true;
            self.calls |= site.exit.is_some();
        }
        match data.op {
            Op::Call => (here.needs_frame, self.calls) = (true, true),
            Op::Raw(_) => self.sees_frame = true,
            Op::FrameAddress(place)
            | Op::FrameLoad { place, .. }
            | Op::FrameStore { place, .. } => {
                here.needs_frame |= place.area != FrameArea::Incoming;
                if let FrameArea::Object(object) = place.area {
                    self.objects.insert(object);
                    here.exposes_frame |= matches!(data.op, Op::FrameAddress(_));
                }
            }
            _ => {}
        }
    }

    /// sp and x29 may only be read, and x30 not be used at all.
    #[inline]
    fn refused_register(&self, here: BlockUsage) -> Option<PReg> {
        let refused = self.written[Bank::INT] | here.regs[Bank::INT] & RegMask::single(LR.number());
        [SP, FP, LR].into_iter().find(|reg| refused.contains(reg.number()))
    }
}

/// The function under examination.
#[derive(Clone, Copy)]
struct Subject<'a> {
    frozen: &'a Frozen,
    allocation: &'a Allocation,
    omitted: &'a [Inst],
    has_tuples: bool,
}

impl Subject<'_> {
    /// The error at the first of `insts` that has a refused register.
    fn refusal(self, insts: InstRange) -> EmitError {
        let refusal = insts.iter().find_map(|inst| {
            let (mut usage, alone) =
                (Usage::default(), InstRange::new(inst, Inst::new(inst.index() + 1)));
            let here = usage.scan(self, alone, self.allocation.edits_before(inst));
            Some((
                Site::Inst(self.frozen.inst_id(inst)),
                Obstacle::FrameRegister(usage.refused_register(here)?),
            ))
        });
        let (site, obstacle) = refusal.unwrap_or((Site::Function, Obstacle::ForeignAllocation));
        EmitError { site, obstacle }
    }
}
