//! Each rewrite, at the limits of its range and alignment.

use regsplit_loh::{Hint, Kind, apply};
use regsplit_machine_ir::aarch64::{MachineInst, Opcode, Reloc, v, x};

const BASE: u64 = 0x4000_0000;
const MIB: u64 = 1 << 20;

fn inst(opcode: Opcode, regs: &[u8], imm: u64) -> MachineInst {
    let mut regs = Vec::from_iter(regs.iter().copied().map(x));
    if opcode == Opcode::LDR_Q {
        regs[0] = v(0);
    }
    MachineInst::new(opcode, &regs, &[imm as i64]).unwrap()
}

fn adrp(address: u64) -> MachineInst {
    let page = Reloc::Page21.value(BASE, address);
    MachineInst::new(Opcode::ADRP, &[x(8)], &[]).unwrap().with_target(page)
}

/// The code after the hint, on one line.
fn rewritten(kind: Kind, insts: &[MachineInst]) -> String {
    let before = Vec::from_iter(insts.iter().flat_map(|inst| inst.encode().unwrap().to_le_bytes()));
    let mut code = before.clone();
    let applied = apply(&mut code, BASE, &[Hint::new(kind, &[0, 4, 8][..insts.len()]).unwrap()]);
    assert_eq!(applied == 1, code != before);
    let words = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let text = Vec::from_iter(words.map(|word| MachineInst::decode(word).unwrap().to_string()));
    if applied == 1 { text.join("; ") } else { "unchanged".into() }
}

/// `adrp x8` and then `second` to x9, for `address`, and perhaps an access at an offset from x9.
fn chain(kind: Kind, second: Opcode, address: u64, access: Option<(Opcode, u64)>) -> String {
    let mut insts = vec![adrp(address), inst(second, &[9, 8], address & 0xfff)];
    insts.extend(access.map(|(opcode, offset)| inst(opcode, &[0, 9], offset)));
    rewritten(kind, &insts)
}

#[test]
fn add_becomes_adr_within_a_megabyte_of_the_adrp() {
    for kind in [Kind::AdrpAdd, Kind::AdrpLdrGot] {
        let add = |address| chain(kind, Opcode::ADD_X_IMM, address, None);
        assert_eq!(add(BASE + MIB - 1), "adr x9, #1048575; nop");
        assert_eq!(add(BASE - MIB), "adr x9, #-1048576; nop");
        assert_eq!([add(BASE + MIB), add(BASE - MIB - 1)], ["unchanged"; 2]);
    }
}

#[test]
fn load_becomes_literal_within_a_megabyte_of_itself() {
    let load = |opcode, address| chain(Kind::AdrpLdr, opcode, address, None);
    assert_eq!(load(Opcode::LDRSW, BASE + MIB), "nop; ldrsw x9, #1048572");
    assert_eq!(load(Opcode::LDR_W, BASE + MIB + 4), "unchanged");
    assert_eq!(load(Opcode::LDR_W, BASE - MIB), "unchanged");
    assert_eq!(load(Opcode::LDRH, BASE + 64), "unchanged");
}

#[test]
fn access_takes_the_shortest_form_that_fits() {
    for kind in [Kind::AdrpAddLdr, Kind::AdrpLdrGotLdr] {
        let load = |address, opcode, offset| {
            chain(kind, Opcode::ADD_X_IMM, address, Some((opcode, offset)))
        };
        assert_eq!(load(BASE + 64, Opcode::LDR_Q, 16), "nop; nop; ldr q0, #72");
        assert_eq!(load(BASE + 66, Opcode::LDR_X, 0), "adr x9, #66; nop; ldr x0, [x9]");
        assert_eq!(load(BASE + 64, Opcode::LDRB, 1), "adr x9, #64; nop; ldrb w0, [x9, #1]");
        let far = BASE + 2 * MIB;
        assert_eq!(load(far + 8, Opcode::LDR_X, 16), "adrp x8, #2097152; nop; ldr x0, [x8, #24]");
        assert_eq!(load(far + 4, Opcode::LDR_X, 16), "unchanged");
        assert_eq!(load(far + 8, Opcode::LDRB, 4088), "unchanged");
    }
    // ld64 leaves the base of an `AdrpAddStr` as it is.
    for (kind, base) in [(Kind::AdrpAddStr, "x9"), (Kind::AdrpLdrGotStr, "x8")] {
        let store = |address| chain(kind, Opcode::ADD_X_IMM, address, Some((Opcode::STR_W, 4)));
        assert_eq!(store(BASE + 64), "adr x9, #64; nop; str w0, [x9, #4]");
        assert_eq!(
            store(BASE + 2 * MIB + 8),
            format!("adrp x8, #2097152; nop; str w0, [{base}, #12]")
        );
    }
}

#[test]
fn table_entry_that_stays_is_loaded_as_a_literal() {
    let got = |kind, entry, access| chain(kind, Opcode::LDR_X, entry, access);
    assert_eq!(got(Kind::AdrpLdrGot, BASE + 64, None), "nop; ldr x9, #60");
    let (load, store) = (Some((Opcode::LDR_W, 0)), Some((Opcode::STR_W, 0)));
    assert_eq!(got(Kind::AdrpLdrGotLdr, BASE + 64, load), "nop; ldr x9, #60; ldr w0, [x9]");
    assert_eq!(got(Kind::AdrpLdrGotStr, BASE + 64, store), "nop; ldr x9, #60; str w0, [x9]");
    assert_eq!(got(Kind::AdrpLdrGotStr, BASE + 2 * MIB, store), "unchanged");
}

#[test]
fn second_adrp_goes_only_for_the_same_page() {
    let pages = |second| rewritten(Kind::AdrpAdrp, &[adrp(BASE + MIB), adrp(second)]);
    assert_eq!(pages(BASE + MIB + 4095), "adrp x8, #1048576; nop");
    assert_eq!(pages(BASE + MIB + 4096), "unchanged");
}

#[test]
fn hint_that_does_not_fit_the_code_is_ignored() {
    let other_base = [adrp(BASE), inst(Opcode::ADD_X_IMM, &[9, 7], 0)];
    assert_eq!(rewritten(Kind::AdrpAdd, &other_base), "unchanged");
    assert_eq!(apply(&mut [0; 6], BASE, &[Hint::new(Kind::AdrpAdd, &[4, !0]).unwrap()]), 0);
}
