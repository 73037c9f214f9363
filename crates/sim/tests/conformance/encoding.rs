//! Encoding and decoding undo one another.

use std::collections::BTreeSet;

use regsplit_machine_ir::aarch64::{MachineInst, Opcode, Reloc};

use crate::samples::{Random, boundary_insts};

/// Whether only the opcode, and not its bits, tells that it has a symbol, ends a function or
/// widens its input.
fn is_hidden_in_bits(opcode: Opcode) -> bool {
    let symbolic =
        |reloc: Reloc| reloc.is_got() || matches!(reloc, Reloc::AddLo12 | Reloc::AccessLo12 { .. });
    opcode.desc().target().is_some_and(symbolic)
        || [Opcode::TAIL_B, Opcode::TAIL_BR, Opcode::UXTW].contains(&opcode)
}

#[test]
fn every_boundary_instruction_decodes_to_itself_or_to_another_name_for_its_bits() {
    let mut decoded_as_itself = BTreeSet::new();
    for inst in boundary_insts() {
        let word = inst.encode().unwrap();
        for decoded in [MachineInst::decode(word), MachineInst::decode_general(word)] {
            let decoded = decoded.unwrap_or_else(|| panic!("{inst:?} does not decode"));
            assert_eq!(decoded.encode(), Ok(word), "{inst:?} decodes as {decoded:?}");
            if decoded.opcode() == inst.opcode() {
                assert_eq!(decoded, inst);
                decoded_as_itself.insert(inst.opcode());
            }
        }
    }
    for opcode in Opcode::all() {
        assert_ne!(decoded_as_itself.contains(&opcode), is_hidden_in_bits(opcode), "{opcode}");
    }
}

#[test]
fn any_word_decodes_under_both_names_or_under_neither() {
    let mut random = Random(2);
    let mut known = 0;
    for word in (0..100_000).map(|_| random.next() as u32) {
        let (named, general) = (MachineInst::decode(word), MachineInst::decode_general(word));
        assert_eq!(named.map(|inst| inst.encode()), general.map(|inst| inst.encode()), "{word:#x}");
        known += usize::from(named.is_some());
    }
    assert!(known > 20_000, "only {known} words decoded");
}
