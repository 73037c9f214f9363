//! The text of each instruction assembles to the bits that we give it.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use regsplit_machine_ir::aarch64::{MachineInst, Opcode, Reloc, Syntax, v, x};

use crate::samples::{Choices, Random, boundary_insts};
use crate::{output_of, scratch};

/// What `llvm-objdump` with `flags` says of the object that `source` assembles to.
fn assemble(name: &str, triple: &str, source: &str, flags: &[&str]) -> String {
    let (path, object) = (scratch(&format!("{name}.s")), scratch(&format!("{name}.o")));
    fs::write(&path, source).unwrap();
    let mut assembler = Command::new("llvm-mc-22");
    assembler.args(["-triple", triple, "-mattr=+lse,+crc,+dotprod,+jsconv", "-filetype=obj", "-o"]);
    output_of(assembler.arg(&object).arg(&path));
    String::from_utf8(output_of(Command::new("llvm-objdump-22").args(flags).arg(&object))).unwrap()
}

fn assert_llvm_encodes_alike(name: &str, triple: &str, insts: &[MachineInst]) {
    let source: String = insts.iter().map(|inst| format!("{inst}\n")).collect();
    let dump = assemble(name, triple, &source, &["--full-contents", "-j", ".text", "-j", "__text"]);
    // A line is an offset, up to four words as bytes, two spaces, and the bytes as text.
    let words: Vec<u32> = (dump.lines().filter(|line| line.starts_with(' ')))
        .flat_map(|line| line.split("  ").next().unwrap().split_whitespace().skip(1))
        .map(|bytes| u32::from_str_radix(bytes, 16).unwrap().swap_bytes())
        .collect();
    assert_eq!(words.len(), insts.len());

    let mut wrong: Vec<_> =
        insts.iter().zip(words).filter(|(inst, word)| inst.encode() != Ok(*word)).collect();
    wrong.dedup_by_key(|(inst, _)| inst.opcode());
    let mut report = String::new();
    for (inst, word) in wrong {
        writeln!(report, "{inst:?} is {:#010x}, not {word:#010x}", inst.encode().unwrap()).unwrap();
    }
    assert!(report.is_empty(), "{report}");
    println!("{triple}: {} instructions encode alike", insts.len());
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn every_boundary_instruction_encodes_as_llvm_encodes_its_text() {
    let insts = boundary_insts();
    assert_llvm_encodes_alike("boundaries-linux", "aarch64-linux-gnu", &insts);
    assert_llvm_encodes_alike("boundaries-macos", "arm64-apple-macos", &insts);
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn random_words_decode_to_text_that_llvm_encodes_alike() {
    let mut random = Random(3);
    let words = (0..300_000).map(|_| random.next() as u32);
    let insts: Vec<_> = words.filter_map(MachineInst::decode).collect();
    assert_llvm_encodes_alike("random", "aarch64-linux-gnu", &insts);
}

/// The relocation's names in ELF and in Mach-O, which has none for nearby targets.
fn relocation_names(reloc: Reloc) -> (String, Option<&'static str>) {
    let (elf, mach_o) = match reloc {
        Reloc::Jump26 => ("JUMP26", Some("BRANCH26")),
        Reloc::Call26 => ("CALL26", Some("BRANCH26")),
        Reloc::Branch19 => ("CONDBR19", None),
        Reloc::Branch14 => ("TSTBR14", None),
        Reloc::Literal19 => ("LD_PREL_LO19", None),
        Reloc::Adr21 => ("ADR_PREL_LO21", None),
        Reloc::Page21 => ("ADR_PREL_PG_HI21", Some("PAGE21")),
        Reloc::GotPage21 => ("ADR_GOT_PAGE", Some("GOT_LOAD_PAGE21")),
        Reloc::AddLo12 => ("ADD_ABS_LO12_NC", Some("PAGEOFF12")),
        Reloc::GotLo12 => ("LD64_GOT_LO12_NC", Some("GOT_LOAD_PAGEOFF12")),
        Reloc::AccessLo12 { bytes } => {
            return (format!("LDST{}_ABS_LO12_NC", 8 * u32::from(bytes)), Some("PAGEOFF12"));
        }
        _ => panic!("{reloc:?} has no name here"),
    };
    (elf.into(), mach_o)
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn symbols_get_the_relocations_that_the_table_names_in_both_syntaxes() {
    let (mut gnu, mut apple) = (String::new(), String::new());
    let (mut elf, mut mach_o) = (Vec::new(), Vec::new());
    for opcode in Opcode::all() {
        let Some(reloc) = opcode.desc().target() else { continue };
        let inst = Choices::new(opcode, &[x(1), x(2), v(3)]).draw(&mut Random(4));
        let (elf_name, mach_o_name) = relocation_names(reloc);
        let (addend, suffix) = if reloc.is_got() { (0, "") } else { (32, "+0x20") };
        writeln!(gnu, "{}", inst.display_with_target(Syntax::Gnu, "far", addend)).unwrap();
        elf.push(format!("R_AARCH64_{elf_name} far{suffix}"));
        if let Some(name) = mach_o_name {
            writeln!(apple, "{}", inst.display_with_target(Syntax::Apple, "_far", addend)).unwrap();
            mach_o.push(format!("ARM64_RELOC_{name} _far"));
            mach_o.extend((addend != 0).then(|| "ARM64_RELOC_ADDEND 0x20".into()));
        }
    }
    // Mach-O lists them from the end.
    mach_o.reverse();

    let relocations = |name, triple, source: &str| -> Vec<String> {
        let dump = assemble(name, triple, source, &["--reloc"]);
        let rows = dump.lines().filter(|line| line.starts_with("0000"));
        rows.map(|row| row.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")).collect()
    };
    assert_eq!(relocations("symbols-linux", "aarch64-linux-gnu", &gnu), elf);
    assert_eq!(relocations("symbols-macos", "arm64-apple-macos", &apple), mach_o);
}
