//! Gathers the operands of one flat instruction from those of machine instructions.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Access, Bank, Clobbers, Lanes, PReg, RegSet};

use crate::machine::{
    Class, MachineFunction, MachineInst, Part, Register, RegisterFlags, Span, Virtual,
};
use crate::opcodes::Family;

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
    positions: Vec<[u16; 2]>,
    /// Whether the operands seen so far make a register with an early clobber also an input.
    has_early_tie: bool,
}

impl Gatherer {
    /// Makes room for the virtual registers of `machine`.
    pub(super) fn reset(&mut self, machine: &MachineFunction) {
        self.positions.resize(machine.classes.len(), [0; 2]);
    }

    pub(super) fn clear(&mut self) {
        self.usages.clear();
        (self.clobbers, self.has_early_tie) = (None, false);
    }

    /// Adds the registers of `inst`, and notes in `positions` where each virtual one went.
    pub(super) fn add(
        &mut self,
        machine: &MachineFunction,
        inst: &MachineInst,
        positions: &mut [u16],
    ) {
        for (operand, position) in machine.operands(inst).iter().zip(positions) {
            match operand.register() {
                Register::Physical(span) => self.add_physical(span, operand.flags),
                Register::Virtual(register, part) => {
                    let class = machine.classes[register];
                    *position = self.add_virtual(inst, register, class, part, operand.flags);
                }
            }
        }
    }

    pub(super) fn add_clobbers(&mut self, added: Clobbers) {
        let earlier = self.clobbers.unwrap_or_default();
        let whole = earlier.whole | added.whole;
        self.clobbers = Some(Clobbers::new(whole, (earlier.upper | added.upper) - whole));
    }

    pub(super) fn add_physical(&mut self, span: Span, flags: RegisterFlags) {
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
        inst: &MachineInst,
        register: Virtual,
        class: Class,
        part: Part,
        flags: RegisterFlags,
    ) -> u16 {
        let touched =
            (part.count < class.lanes).then_some(Lanes { first: part.lane, count: part.count });
        // Within one register nothing is kept: the hardware zeroes what a write leaves out. But a
        // copy into a zeroed vector must not come out as an identity, which would zero nothing.
        let keeps_rest = touched.is_some()
            || class.bank == Bank::FLOAT
                && part.bytes < class.bytes
                && inst.opcode.family == Family::Copy;
        let reads = !flags.undef && (!flags.def || keeps_rest);
        let subject = Subject::Virtual(register, touched);
        let usage = Usage { subject, reads, writes: flags.def, early: flags.early_clobber };

        let find = |writes: bool| {
            let position = self.positions[register.index()][usize::from(writes)];
            let earlier = self.usages.get(usize::from(position))?;
            let is_same =
                matches!(earlier.subject, Subject::Virtual(other, _) if other == register);
            (is_same && earlier.writes == writes).then_some(position)
        };
        let may_be_tied = class.lanes > 1 || inst.has_ties;
        let Some(position) = find(flags.def).or_else(|| find(!flags.def).filter(|_| may_be_tied))
        else {
            let position = self.usages.len() as u16;
            self.positions[register.index()][usize::from(flags.def)] = position;
            self.usages.push(usage);
            return position;
        };
        let merged = &mut self.usages[usize::from(position)];
        merged.merge(usage);
        self.positions[register.index()][usize::from(merged.writes)] = position;
        self.has_early_tie |= merged.early && merged.reads;
        position
    }

    pub(super) fn access(&self, usage: &Usage) -> Access {
        match (usage.reads, usage.writes) {
            (true, true) => Access::Modify,
            (false, true) if usage.early => Access::EarlyDef,
            (false, true) => Access::Def,
            // A store with write-back must not have its data in its base, even if they are equal.
            (true, false) if self.has_early_tie && usage.physical().is_none() => Access::LateRead,
            (true, false) => Access::Read,
            (false, false) => Access::Undef,
        }
    }

    /// The physical registers among the usages.
    pub(super) fn named(&self) -> RegSet {
        self.usages.iter().filter_map(Usage::physical).collect()
    }
}

impl Usage {
    fn physical(&self) -> Option<PReg> {
        if let Subject::Physical(reg) = self.subject { Some(reg) } else { None }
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
