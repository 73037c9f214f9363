//! What must be known about a whole function before any of it is lowered.

use crate::machine::{MachineFunction, Memory, Refusal, Site};

#[derive(Clone, Copy)]
pub(super) struct Survey {
    pub(super) has_debug: bool,
    pub(super) uses_sve: bool,
    /// Whether nothing stores among its arguments on the stack, as a tail call does.
    pub(super) keeps_arguments: bool,
    /// Whether nothing in it may free memory, or let another thread do so.
    pub(super) keeps_memory: bool,
}

impl Survey {
    /// Looks at each instruction, and refuses the first whose opcode is not supported.
    pub(super) fn new(machine: &MachineFunction) -> Result<Self, Refusal> {
        let uses_sve = machine.uses_sve();
        let mut survey =
            Self { has_debug: false, uses_sve, keeps_arguments: true, keeps_memory: true };
        for (id, inst) in machine.insts.iter().enumerate() {
            if let Some(cause) = inst.opcode.refusal() {
                return Err(Refusal::new(Site::Inst(id), cause));
            }
            survey.has_debug |= inst.is_debug;
            survey.keeps_arguments &= inst.memory != Memory::ArgumentStore;
            survey.keeps_memory &=
                (inst.memory != Memory::Ordered) & !inst.opcode.may_release_memory;
        }
        Ok(survey)
    }
}
