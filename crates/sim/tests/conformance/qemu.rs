//! Each instruction computes in the simulator what it computes under qemu.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use regsplit_machine_ir::aarch64::{Opcode, SystemRegister};

use crate::cases::{Batch, State};
use crate::{output_of, scratch};

const STATE_BYTES: usize = 320;

impl State {
    /// As `struct state` in `driver.c`.
    fn to_bytes(self) -> Vec<u8> {
        let words = self.general.into_iter().chain([self.sp, self.nzcv, self.path, self.link]);
        let vectors = self.vectors.into_iter().flat_map(u128::to_le_bytes);
        words.flat_map(u64::to_le_bytes).chain(vectors).chain(self.memory).collect()
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        Self {
            general: std::array::from_fn(word),
            sp: word(8),
            nzcv: word(9),
            path: word(10),
            link: word(11),
            vectors: std::array::from_fn(|index| {
                u128::from_le_bytes(bytes.as_chunks().0[6 + index])
            }),
            memory: *bytes.last_chunk().unwrap(),
        }
    }
}

fn run_under_qemu(driver: &Path, batch: &Batch) -> Vec<State> {
    let mut input = (batch.code.len() as u64).to_le_bytes().to_vec();
    input.extend(&batch.code);
    for case in &batch.cases {
        input.extend(case.entry.to_le_bytes());
        input.extend(case.before.to_bytes());
    }
    let path = scratch("cases.bin");
    fs::write(&path, input).unwrap();
    let mut qemu = Command::new("qemu-aarch64");
    let output = output_of(qemu.args(["-cpu", "max"]).arg(driver).stdin(File::open(path).unwrap()));
    assert_eq!(output.len(), batch.cases.len() * STATE_BYTES);
    output.chunks(STATE_BYTES).map(State::from_bytes).collect()
}

#[test]
#[ignore = "needs qemu-aarch64 and aarch64-linux-gnu-gcc"]
fn every_opcode_computes_what_it_computes_under_qemu() {
    let driver = scratch("driver");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/driver.c");
    let mut compiler = Command::new("aarch64-linux-gnu-gcc");
    output_of(compiler.args(["-O1", "-Wall", "-static", source, "-o"]).arg(&driver));

    let (mut report, mut count, mut last_wrong) = (String::new(), 0, None);
    for opcodes in Opcode::all().collect::<Vec<_>>().chunks(64) {
        let batch = Batch::new(opcodes, 48, 32);
        let mut simulator = batch.simulator();
        for (case, theirs) in batch.cases.iter().zip(run_under_qemu(&driver, &batch)) {
            let (inst, before) = (case.inst, case.before);
            // What a system register holds is up to the machine, but for the floating-point mode.
            let register =
                (inst.opcode() == Opcode::MRS).then(|| SystemRegister::from_imm(inst.imms()[0]));
            let mut ours = case.simulate(&mut simulator, &before);
            if register.flatten().is_some_and(|register| register != SystemRegister::Fpcr) {
                ours.set(inst.regs()[0], theirs.get(inst.regs()[0]));
            }
            if ours != theirs && last_wrong.replace(inst.opcode()) != Some(inst.opcode()) {
                writeln!(report, "{inst:?}\n from {before:x?}\n ours {ours:x?}\n qemu {theirs:x?}")
                    .unwrap();
            }
        }
        count += batch.cases.len();
    }
    assert!(report.is_empty(), "{report}");
    println!("{count} cases of {} opcodes compute alike", Opcode::all().len());
}
