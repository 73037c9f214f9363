//! What the table says that an instruction reads and writes is what it does in the simulator.

use regsplit_machine_ir::PReg;
use regsplit_machine_ir::aarch64::{Control, MachineInst, Opcode, SP};

use crate::cases::{Batch, Case, State, state_regs};

fn all_regs() -> impl Iterator<Item = PReg> {
    state_regs().chain([SP])
}

fn writes(inst: MachineInst, reg: PReg) -> bool {
    inst.reg_accesses().any(|(other, access)| other == reg && access.writes())
}

/// The bits of `reg` that some field reads.
fn bits_read(inst: MachineInst, reg: PReg) -> u128 {
    let fields = inst.desc().regs().iter().zip(inst.regs());
    let covering = fields.filter(|(field, first)| {
        let lane = reg.number().wrapping_sub(first.number()) % 32;
        let holds = **first == reg || field.view().regs > 1 && lane < field.view().regs;
        field.access().reads() && first.bank() == reg.bank() && holds
    });
    covering.fold(0, |bits, (field, _)| bits | u128::MAX >> (128 - 8 * field.view().bytes()))
}

impl Case {
    fn touches(&self, byte: usize, writing: bool) -> bool {
        let effect = self.inst.desc().memory().zip(self.accessed);
        effect.is_some_and(|(effect, start)| {
            // An exclusive store may leave the bytes as they are.
            let does = if writing { effect.writes() } else { effect.reads() || effect.exclusive };
            does && (start..start + usize::from(effect.bytes)).contains(&byte)
        })
    }

    /// `state`, with what the instruction is said to write taken from `results`.
    fn with_results(&self, mut state: State, results: &State) -> State {
        for reg in all_regs().filter(|&reg| writes(self.inst, reg)) {
            state.set(reg, results.get(reg));
        }
        for byte in (0..state.memory.len()).filter(|&byte| self.touches(byte, true)) {
            state.memory[byte] = results.memory[byte];
        }
        let nzcv = if self.inst.desc().writes_flags() { results.nzcv } else { state.nzcv };
        State { nzcv, path: results.path, link: results.link, ..state }
    }

    /// The state before, with every bit inverted that the instruction is not said to read.
    fn scrambled(&self) -> State {
        let mut state = self.before;
        all_regs().for_each(|reg| state.set(reg, state.get(reg) ^ !bits_read(self.inst, reg)));
        for byte in (0..state.memory.len()).filter(|&byte| !self.touches(byte, false)) {
            state.memory[byte] ^= 0xff;
        }
        state.nzcv ^= if self.inst.desc().reads_flags() { 0 } else { 15 };
        state
    }
}

#[test]
fn every_opcode_reads_writes_and_branches_only_as_described() {
    let batch = Batch::new(&Opcode::all().collect::<Vec<_>>(), 6, 3);
    let mut simulator = batch.simulator();
    for case in &batch.cases {
        let inst = case.inst;
        let after = case.simulate(&mut simulator, &case.before);
        assert_eq!(after, case.with_results(case.before, &after), "{inst:?} writes more");
        let scrambled = case.scrambled();
        let other = case.simulate(&mut simulator, &scrambled);
        assert_eq!(other, case.with_results(scrambled, &after), "{inst:?} reads more");
        if inst.desc().control() != Control::Branch {
            assert_eq!(after.path == 1, inst.desc().control() == Control::Next, "{inst:?}");
        }
    }
}
