//! Sites, their tables and their side exits.
//!
//! ```text
//!         b.vs exit1              a guard
//!         cbnz w3, exit2          a poll
//!   back: ...
//!
//!   exit1: bl thunk ; b leave     the return address tells the handler which site it is
//!   exit2: bl thunk ; b back
//!   leave: the epilogue
//!   thunk: stp x16, x17, [sp, #-16]! ; b stub
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use regsplit_machine_ir::aarch64::{Opcode, SP, call_clobbers, x};
use regsplit_machine_ir::editable::{InstData, InstId, Op, SiteMarks, StateItem, Symbol, Trigger};
use regsplit_machine_ir::sites::{CodeSite, Place, Root, SiteKind, StateValue};
use regsplit_machine_ir::{Bank, Block, Clobbers, Inst, Location, PReg};

use super::{Lowering, Terminator};
use crate::Obstacle;
use crate::item::{AsmInst, Label, Target};
use crate::site_table::{LabelledPatch, LabelledSite};

/// The code that a guard, a poll or a fault leads to.
#[derive(Clone, Copy, Debug)]
pub(super) struct SideExit {
    start: Label,
    stub: Symbol,
    /// Where a poll goes on.
    back: Option<Label>,
    origin: InstId,
}

/// A call under a convention of its own is one too, so that a simulator can hold it to that.
pub(super) fn is_site(data: &InstData) -> bool {
    data.site.is_some()
        || data.op == Op::PatchableBranch
        || data.op == Op::Call && data.callee_clobbers.is_some()
}

impl Lowering<'_> {
    /// Keeps a block that a patchable branch may lead to from being left out.
    pub(super) fn label_if_patch_target(&mut self, block: Block) {
        let (frozen, cfg) = (self.frozen, self.frozen.function().cfg());
        let patches_to = |&pred: &Block| {
            frozen.data(frozen.function().terminator(pred)).op == Op::PatchableBranch
                && cfg.succs(pred)[0] == block
        };
        if cfg.preds(block).iter().any(patches_to) {
            let label = self.labels.fresh();
            self.place_label(label);
        }
    }

    /// Lowers `inst`, and lists it.
    pub(super) fn site(&mut self, inst: Inst, is_deleted: bool) -> Result<Terminator, Obstacle> {
        let (data, plain) = (self.frozen.data(inst), SiteMarks::default());
        let (marks, own) = (data.site.as_deref().unwrap_or(&plain), data.without_site());
        let regs = self.regs(inst, &own);
        if !is_deleted && regs.len() != own.operands.len() {
            return Err(Obstacle::ForeignAllocation);
        } else if marks
            .exit
            .is_some_and(|stub| stub.as_u32() as usize >= self.module.symbols().len())
        {
            return Err(Obstacle::ForeignSymbol);
        }
        let (start, exit) = (self.labels.fresh(), marks.exit.map(|_| self.labels.fresh()));
        let (mut terminator, mut patch) = (Terminator::None, None);
        self.place_label(start);
        match (&own.op, exit) {
            _ if is_deleted => {}
            (&(Op::Guard(trigger) | Op::Poll(trigger)), Some(exit)) => match trigger {
                Trigger::Branch(opcode) => {
                    self.push(AsmInst::new(opcode, &regs, &own.imms).to(exit))
                }
                Trigger::Always => self.push(AsmInst::jump(exit)),
                Trigger::Patched => patch = Some(self.patchable_jump(exit)),
            },
            (Op::PatchableBranch, _) => {
                let function = self.frozen.function();
                let target = function.cfg().succs(function.block_of(inst))[0];
                (terminator, patch) =
                    (Terminator::Patchable, Some(self.patchable_jump(target.into())));
            }
            (&Op::Const(bits), _) if marks.is_patchable => {
                patch = Some(self.patchable_constant(regs[0], bits))
            }
            _ => {
                terminator = self.op(&own, &regs)?;
                patch = marks.is_patchable.then_some(LabelledPatch::Call);
            }
        }
        self.flush_accesses();
        if let Some((start, stub)) = exit.zip(marks.exit) {
            let back = matches!(own.op, Op::Poll(_)).then(|| self.labels.fresh());
            back.inspect(|&back| self.place_label(back));
            self.side_exits.push(SideExit { start, stub, back, origin: self.frozen.inst_id(inst) });
        }
        let site = self.tables(inst, marks, &regs).ok_or(Obstacle::ForeignAllocation)?;
        self.sites.push(LabelledSite { site, start, exit, patch });
        Ok(terminator)
    }

    fn patchable_jump(&mut self, target: Label) -> LabelledPatch {
        self.put(Opcode::NOP, &[], &[]);
        LabelledPatch::Branch(target)
    }

    fn patchable_constant(&mut self, to: PReg, bits: u64) -> LabelledPatch {
        let load = if to.bank() == Bank::INT { Opcode::LDR_X_LIT } else { Opcode::LDR_D_LIT };
        let literal = self.labels.fresh();
        self.push(AsmInst {
            target: Target::OwnLiteral(bits, literal),
            ..AsmInst::new(load, &[to], &[])
        });
        LabelledPatch::Constant(literal)
    }

    /// All of a site but its offsets; `None` if the allocation names a slot that it lacks.
    fn tables(&self, inst: Inst, marks: &SiteMarks, regs: &[PReg]) -> Option<CodeSite> {
        let (function, data) = (self.frozen.function(), self.frozen.data(inst));
        let operands = data.state_operands();
        let locations =
            &self.allocation.locations_of(function, inst)[data.operands.len() - operands.len()..];
        let places = locations.iter().map(|&it| self.place(it)).collect::<Option<Vec<_>>>()?;
        let mut placed = operands.iter().copied().zip(places);

        let mut site = CodeSite::default();
        if function.is_safepoint(inst) {
            let values =
                placed.clone().filter_map(|(operand, place)| Some((operand.value()?, place)));
            let roots = BTreeMap::from_iter(
                values.filter(|&(value, _)| function.reference(value).is_some()),
            );
            let root = |(&value, &place)| {
                let base = function.reference(value).and_then(|reference| reference.base());
                Root { place, base: base.and_then(|base| roots.get(&base).copied()) }
            };
            site.roots = Some(roots.iter().map(root).collect());
        }
        let state = marks.state.iter().map(|&item| match item {
            StateItem::Constant(bits) => {
                Some(StateValue { place: Place::Constant(bits), bytes: 8 })
            }
            StateItem::Operand => placed
                .next()
                .map(|(operand, place)| StateValue { place, bytes: self.bytes_of(operand) }),
        });
        (site.tag, site.state) = (marks.tag, state.collect::<Option<_>>()?);
        site.kind = match data.op {
            Op::Call => SiteKind::Call,
            Op::Guard(_) => SiteKind::Guard,
            Op::Poll(_) => SiteKind::Poll,
            _ if marks.exit.is_some() => SiteKind::Fault,
            _ => SiteKind::Plain,
        };
        if let Some(own) =
            data.clobbers().filter(|&it| data.op == Op::Call && it != call_clobbers())
        {
            let results =
                data.operands.iter().zip(regs).filter(|(operand, _)| operand.access().writes());
            site.clobbers =
                Some(Clobbers::new(own.whole | results.map(|(_, &reg)| reg).collect(), own.upper));
        }
        Some(site)
    }

    fn place(&self, location: Location) -> Option<Place> {
        if let Some(reg) = location.reg() {
            return Some(Place::Register(reg));
        }
        let offset = self.frame.offset_of_slot(*self.allocation.slots.get(location.slot()?)?);
        self.frame.offset_from_record(offset).try_into().ok().map(Place::Frame)
    }

    /// Writes the side exits, and gives their items.
    pub(super) fn side_exits(&mut self) -> Range<usize> {
        let (first, exits) = (self.items.len(), std::mem::take(&mut self.side_exits));
        let stubs = BTreeSet::from_iter(exits.iter().map(|exit| exit.stub));
        let thunks = BTreeMap::from_iter(stubs.into_iter().map(|stub| (stub, self.labels.fresh())));
        let mut leave = None;
        for SideExit { start, stub, back, origin } in exits {
            let next = back.unwrap_or_else(|| *leave.get_or_insert_with(|| self.labels.fresh()));
            self.origin = origin.into();
            self.place_label(start);
            self.push(AsmInst::new(Opcode::BL, &[], &[]).to(thunks[&stub]));
            self.push(AsmInst::jump(next));
        }
        self.origin = None.into();
        if let Some(leave) = leave {
            self.place_label(leave);
            self.leave(AsmInst::new(Opcode::RET, &[], &[]));
        }
        // A veneer on the way to the stub may destroy x16 and x17.
        for (stub, thunk) in thunks {
            self.place_label(thunk);
            self.put(Opcode::STP_X_PRE, &[x(16), x(17), SP], &[-16]);
            self.push(AsmInst {
                target: Target::Symbol(stub.into()),
                ..AsmInst::new(Opcode::TAIL_B, &[], &[])
            });
        }
        first..self.items.len()
    }
}
