//! Sites, their tables and their side exits.
//!
//! ```text
//!         b.vs exit1              a guard
//!         cbnz w3, exit2          a poll
//!   back: ...
//!   leave: the epilogue
//!
//!   exit1: bl thunk ; b leave     the return address tells the handler which site it is
//!   exit2: bl thunk ; b back
//!   thunk: stp x16, x17, [sp, #-16]! ; b stub
//! ```

use std::collections::{BTreeMap, BTreeSet};

use regsplit_machine_ir::aarch64::{Opcode, SP, call_clobbers, x};
use regsplit_machine_ir::editable::{InstData, InstId, Op, SiteMarks, StateItem, Symbol, Trigger};
use regsplit_machine_ir::sites::{CodeSite, Place, Root, SiteKind, StateValue};
use regsplit_machine_ir::{Bank, Clobbers, Inst, Location, PReg};

use super::ops::passed;
use super::{LoweredBlock, Lowering, Rank, Terminator};
use crate::Obstacle;
use crate::frame::Parts;
use crate::item::{AsmInst, Label, Target};
use crate::site_table::{LabelledPatch, LabelledSite};
use crate::unwind::Cfi;

/// The code that a guard, a poll or a fault leads to.
#[derive(Clone, Copy, Debug)]
pub(super) struct SideExit {
    start: Label,
    stub: Symbol,
    /// Where a poll goes on, or else the epilogue.
    next: Label,
    parts: Parts,
    origin: InstId,
}

/// A call under a convention of its own is one too, so that a simulator can hold it to that.
#[inline]
pub(super) fn is_site(data: &InstData) -> bool {
    data.site.is_some()
        || matches!(data.op, Op::PatchableBranch)
        || matches!(data.op, Op::Call) && data.callee_clobbers.is_some()
}

impl Lowering<'_> {
    /// Lowers `inst`, and lists it. If it ends its block, `end` says how.
    pub(super) fn site(
        &mut self,
        inst: Inst,
        is_deleted: bool,
        end: &mut Terminator,
    ) -> Result<(), Obstacle> {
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
        let mut patch = None;
        self.place_label(start);
        match (&own.op, exit) {
            _ if is_deleted => {}
            (&(Op::Guard(trigger) | Op::Poll(trigger)), Some(exit)) => match trigger {
                Trigger::Branch(opcode) => {
                    let branch = self.asm(opcode, &regs, &own.imms);
                    self.push(branch.to(exit));
                }
                Trigger::Always => self.push(AsmInst::jump(exit)),
                Trigger::Patched => patch = Some(self.patchable_jump(exit)),
            },
            (Op::PatchableBranch, _) => {
                let target = self.edge(0);
                self.addressed.push(target);
                patch = Some(self.patchable_jump(self.label_of(target)));
                *end = Terminator::Jump(self.edge(1));
            }
            (Op::Return, _) => {
                let implicit_uses = passed(&own, &regs);
                self.leave(AsmInst { implicit_uses, ..AsmInst::bare(Opcode::RET) });
            }
            (&Op::Const(bits), _) if marks.is_patchable => {
                patch = Some(self.patchable_constant(regs[0], bits))
            }
            _ => {
                self.op(&own, &regs, end)?;
                patch = marks.is_patchable.then_some(LabelledPatch::Call);
            }
        }
        self.flush_accesses();
        self.pairing_start = self.items.len();
        if let Some((start, stub)) = exit.zip(marks.exit) {
            let is_poll = matches!(own.op, Op::Poll(_));
            let next = if is_poll { self.labels.fresh() } else { self.shared_return() };
            if is_poll {
                self.place_label(next);
            }
            let (parts, origin) = (self.parts, self.frozen.inst_id(inst));
            self.side_exits.push(SideExit { start, stub, next, parts, origin });
        }
        let site = self.tables(inst, marks, &regs).ok_or(Obstacle::ForeignAllocation)?;
        self.sites.push(LabelledSite { site, start, exit, patch });
        Ok(())
    }

    fn patchable_jump(&mut self, target: Label) -> LabelledPatch {
        self.put(Opcode::NOP, &[], &[]);
        LabelledPatch::Branch(target)
    }

    fn patchable_constant(&mut self, to: PReg, bits: u64) -> LabelledPatch {
        let load = if to.bank() == Bank::INT { Opcode::LDR_X_LIT } else { Opcode::LDR_D_LIT };
        let literal = self.labels.fresh();
        self.put_referring(load, &[to], Target::OwnLiteral(bits, literal));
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

    /// Writes the side exits, and their thunks.
    pub(super) fn side_exits(&mut self) -> Vec<LoweredBlock> {
        let (mut blocks, exits) = (Vec::new(), std::mem::take(&mut self.side_exits));
        let stubs = BTreeSet::from_iter(exits.iter().map(|exit| exit.stub));
        let thunks = BTreeMap::from_iter(stubs.into_iter().map(|stub| (stub, self.labels.fresh())));
        for SideExit { start, stub, next, parts, origin } in exits {
            self.origin = origin.into();
            self.start_block(parts);
            self.push(AsmInst::bare(Opcode::BL).to(thunks[&stub]));
            self.push(AsmInst::jump(next));
            blocks.push(self.end_block(start, Rank::last(), parts, Terminator::None));
        }
        self.origin = None.into();
        // To the unwinder a thunk is a function of its own, whichever exit has called it.
        for (stub, thunk) in thunks {
            self.start_block(Parts::EMPTY);
            // A veneer on the way to the stub may destroy x16 and x17.
            self.put(Opcode::STP_X_PRE, &[x(16), x(17), SP], &[-16]);
            self.describe(Cfi::Frame { base: SP, offset: 16 });
            self.put_referring(Opcode::TAIL_B, &[], Target::Symbol(stub.into()));
            self.describe(Cfi::Frame { base: SP, offset: 0 });
            blocks.push(self.end_block(thunk, Rank::last(), Parts::EMPTY, Terminator::None));
        }
        blocks
    }
}
