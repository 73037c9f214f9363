//! Which instructions may be repeated in place of a spill and a reload.

use regsplit_machine_ir::RematCost;

use super::Mention;
use super::copies::copies_zero;
use crate::aarch64::opcodes;
use crate::mir::text::split_number;
use crate::mir::{Inst, MachineFunction, Operand, Register};

pub(super) struct Recipes {
    /// The `%fixed-stack` objects, the arguments in memory, that nothing writes; ascending.
    constant_arguments: Vec<u32>,
    /// Whether the function has an invariant load, and nothing after which its memory may be gone.
    keeps_memory: bool,
}

impl Recipes {
    pub(super) fn new(machine: &MachineFunction) -> Self {
        let (mut constant_arguments, mut id) = (Vec::new(), None);
        for (key, value) in machine.header.pairs("fixedStack") {
            match (key, value) {
                ("id", _) => id = value.parse::<u32>().ok(),
                ("isImmutable", "true") => constant_arguments.extend(id),
                _ => {}
            }
        }
        // A tail call stores its own arguments over them, immutable or not.
        let overwrites = |inst: &Inst| inst.memory.contains("into %fixed-stack");
        if !constant_arguments.is_empty() && machine.insts.iter().any(overwrites) {
            constant_arguments.clear();
        }
        constant_arguments.sort_unstable();
        let is_invariant = |inst: &Inst| inst.memory.starts_with("(invariant load");
        let keeps_memory =
            machine.insts.iter().any(is_invariant) && !machine.insts.iter().any(may_release_memory);
        Self { constant_arguments, keeps_memory }
    }

    /// What it costs to repeat `inst`, whose one result is in a virtual register, if that gives the
    /// same result wherever its virtual inputs are the same.
    pub(super) fn cost(
        &self,
        inst: &Inst,
        operands: &[Operand],
        mentions: &[Mention],
    ) -> Option<RematCost> {
        let cost = match inst.opcode {
            "COPY" if copies_zero(inst, operands) => RematCost::Move,
            "MOVi32imm" => constant_cost(operands.get(1)?.text, 32)?,
            "MOVi64imm" => constant_cost(operands.get(1)?.text, 64)?,
            "IMPLICIT_DEF" | "ADR" | "ADRP" | "FMOVD0" | "FMOVS0" | "FMOVH0" | "FMOVDi"
            | "FMOVSi" | "FMOVHi" => RematCost::Move,
            "ADDXri" if operands.get(1)?.register().is_none() => RematCost::Move,
            "MOVaddr" | "MOVaddrBA" | "MOVaddrCP" | "MOVaddrEXT" | "MOVaddrJT" | "LOADgot"
            | "LOAD_STACK_GUARD" => RematCost::Load,
            vector if ["MOVI", "MVNI", "FMOVv"].iter().any(|prefix| vector.starts_with(prefix)) => {
                RematCost::Move
            }
            load if opcodes::is_plain_load(load) && self.is_constant(inst.memory) => {
                RematCost::Load
            }
            _ => return None,
        };
        let is_stable = |(operand, mention): (&Operand, &Mention)| match operand.register() {
            Some(operand) if !matches!(mention, Mention::Virtual { .. }) => {
                matches!(operand.register, Register::Physical("xzr" | "wzr")) && !operand.flags.def
            }
            _ => true,
        };
        operands.iter().zip(mentions).all(is_stable).then_some(cost)
    }

    /// Whether the memory operand is a load from something that outlives the function, unchanged.
    fn is_constant(&self, memory: &str) -> bool {
        let Some((access, source)) = memory.split_once(" from ") else { return false };
        if access.contains("volatile") || source.contains('(') {
            return false;
        }
        match source.strip_prefix("%fixed-stack.") {
            Some(id) => split_number(id)
                .is_ok_and(|(id, _)| self.constant_arguments.binary_search(&id).is_ok()),
            None if source.starts_with('@') => access.contains("invariant"),
            None if source.starts_with("%ir.") => {
                access.contains("invariant")
                    && (access.contains("dereferenceable") || self.keeps_memory)
            }
            None => source.starts_with("constant-pool") || source.starts_with("got"),
        }
    }
}

/// Whether `inst` may free memory, or let another thread do so.
fn may_release_memory(inst: &Inst) -> bool {
    let opcodes =
        ["BL", "INLINEASM", "SVC", "DMB", "DSB", "STATEPOINT", "PATCHPOINT", "LIFETIME_END"];
    opcodes.iter().any(|prefix| inst.opcode.starts_with(prefix))
        || ["release", "acq_rel", "seq_cst", "volatile"].iter().any(|it| inst.memory.contains(it))
}

/// The cost of building an integer. One that takes over two instructions is cheaper to reload.
fn constant_cost(text: &str, bits: u32) -> Option<RematCost> {
    let value = text.parse::<i64>().ok()? as u64;
    let halfwords_unlike =
        |filler| (0..bits).step_by(16).filter(|shift| (value >> shift) as u16 != filler).count();
    let pattern = if bits == 32 { value << 32 | value & 0xffff_ffff } else { value };
    match halfwords_unlike(0).min(halfwords_unlike(0xffff)) {
        0 | 1 => Some(RematCost::Move),
        _ if is_logical_immediate(pattern) => Some(RematCost::Move),
        2 => Some(RematCost::Load),
        _ => None,
    }
}

/// Whether `value` repeats one rotated run of ones, which a single ORR can build.
fn is_logical_immediate(value: u64) -> bool {
    let runs = (value & !value.rotate_left(1)).count_ones();
    runs.is_power_of_two() && value.rotate_left(64 / runs) == value
}
