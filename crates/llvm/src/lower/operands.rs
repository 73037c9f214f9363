//! Gathers the operands of one flat instruction from those of the MIR.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use regsplit_machine_ir::limits::MAX_INST_OPERANDS;
use regsplit_machine_ir::{Access, Clobbers, Lanes, Operand, PReg};

use super::Mention;
use super::resolve::Facts;
use crate::aarch64::registers::{Part, Span};
use crate::aarch64::{masks, opcodes, scalable};
use crate::error::{Fault, Parsed, quoted};
use crate::mir::{self, OperandKind, RegisterFlags, Virtual};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Physical(PReg),
    /// A virtual register, with the lanes touched unless that is all of them.
    Virtual(Virtual, Option<Lanes>),
}

/// All that an instruction does with one register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Usage {
    pub(super) subject: Subject,
    reads: bool,
    writes: bool,
    early: bool,
}

#[derive(Default)]
pub(super) struct Gatherer {
    pub(super) usages: Vec<Usage>,
    pub(super) clobbers: Option<Clobbers>,
    /// For each virtual register, the latest usage that took its reads and the latest that took
    /// its writes. An entry counts only if that usage is still the register's.
    positions: SecondaryMap<Virtual, [u16; 2]>,
    /// Whether the operands seen so far make a register with an early clobber also an input.
    has_early_tie: bool,
}

impl Gatherer {
    pub(super) fn clear(&mut self) {
        self.usages.clear();
        (self.clobbers, self.has_early_tie) = (None, false);
    }

    /// Adds the operands of `inst`, and notes in `mentions` where each went.
    pub(super) fn add<'a>(
        &mut self,
        inst: &mir::Inst<'a>,
        operands: &[mir::Operand<'a>],
        mentions: &mut [Mention],
        facts: &PrimaryMap<Virtual, Facts>,
    ) -> Parsed<'a, ()> {
        for (operand, mention) in operands.iter().zip(mentions) {
            match (operand.kind, mention) {
                (OperandKind::RegisterMask, _) => self.add_mask(operand.text)?,
                (OperandKind::Register(operand), &mut Mention::Physical(span)) => {
                    self.add_physical(span, operand.flags);
                }
                (OperandKind::Register(operand), Mention::Virtual { register, part, position }) => {
                    let lanes = facts[*register].class.lanes;
                    *position =
                        self.add_virtual(inst.opcode, *register, lanes, *part, operand.flags);
                }
                _ => {}
            }
            if self.usages.len() >= MAX_INST_OPERANDS {
                return Err(Fault::new(inst.text, format!("{MAX_INST_OPERANDS} or more operands")));
            }
        }
        Ok(())
    }

    fn add_mask<'a>(&mut self, mask: &'a str) -> Parsed<'a, ()> {
        let added = masks::clobbers(mask).ok_or_else(|| {
            if ["_sve_", "_sme_", "_smstart"].iter().any(|word| mask.contains(word)) {
                scalable("register mask", mask)
            } else {
                Fault::new(mask, format!("unknown register mask {}", quoted(mask)))
            }
        })?;
        let earlier = self.clobbers.unwrap_or_default();
        self.clobbers =
            Some(Clobbers::new(earlier.whole | added.whole, earlier.upper | added.upper));
        Ok(())
    }

    fn add_physical(&mut self, span: Span, flags: RegisterFlags) {
        for reg in span.units() {
            let subject = Subject::Physical(reg);
            let (reads, writes, early) = (!flags.def, flags.def, flags.early_clobber);
            match &mut self.clobbers {
                _ if reads && flags.undef => {}
                Some(clobbers) if flags.dead && !early => clobbers.whole.insert(reg),
                _ => {
                    // An early write and a read of one register are one modification.
                    let same = |usage: &&mut Usage| {
                        usage.subject == subject && (usage.writes == writes || usage.early || early)
                    };
                    let usage = Usage { subject, reads, writes, early };
                    match self.usages.iter_mut().find(same) {
                        Some(earlier) => earlier.merge(usage),
                        None => self.usages.push(usage),
                    }
                }
            }
        }
    }

    fn add_virtual(
        &mut self,
        opcode: &str,
        register: Virtual,
        lanes: u8,
        part: Part,
        flags: RegisterFlags,
    ) -> u16 {
        let touched = (part.count < lanes).then_some(Lanes { first: part.lane, count: part.count });
        // Within one register nothing is kept: the hardware zeroes what a write leaves out.
        let reads = !flags.undef && (!flags.def || touched.is_some());
        let subject = Subject::Virtual(register, touched);
        let usage = Usage { subject, reads, writes: flags.def, early: flags.early_clobber };

        let find = |writes: bool| {
            let position = self.positions[register][usize::from(writes)];
            let earlier = self.usages.get(usize::from(position))?;
            let is_same =
                matches!(earlier.subject, Subject::Virtual(other, _) if other == register);
            (is_same && earlier.writes == writes).then_some(position)
        };
        let may_be_tied = || lanes > 1 || opcode != "COPY" && !opcodes::has_no_ties(opcode);
        let Some(position) = find(flags.def).or_else(|| find(!flags.def).filter(|_| may_be_tied()))
        else {
            let position = self.usages.len() as u16;
            self.positions[register][usize::from(flags.def)] = position;
            self.usages.push(usage);
            return position;
        };
        let merged = &mut self.usages[usize::from(position)];
        merged.merge(usage);
        self.positions[register][usize::from(merged.writes)] = position;
        self.has_early_tie |= merged.early && merged.reads;
        position
    }

    pub(super) fn access(&self, usage: &Usage) -> Access {
        match (usage.reads, usage.writes) {
            (true, true) => Access::Modify,
            (false, true) if usage.early => Access::EarlyDef,
            (false, true) => Access::Def,
            // A store with write-back must not have its data in its base, even if they are equal.
            (true, false) if self.has_early_tie && !usage.is_physical() => Access::LateRead,
            (true, false) => Access::Read,
            (false, false) => Access::Undef,
        }
    }
}

impl Usage {
    fn is_physical(&self) -> bool {
        matches!(self.subject, Subject::Physical(_))
    }

    fn merge(&mut self, other: Self) {
        if let (Subject::Virtual(register, _), true) = (self.subject, self.subject != other.subject)
        {
            self.subject = Subject::Virtual(register, None);
        }
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.early |= other.early;
    }
}

/// Narrows `operand` to some lanes, if any are given.
pub(super) fn on_lanes(operand: Operand, lanes: Option<Lanes>) -> Operand {
    lanes.map_or(operand, |lanes| operand.with_lanes(lanes))
}
