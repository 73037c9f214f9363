//! The instruction table as its clients use it. The simulator's tests hold each row to other tools.

use regsplit_machine_ir::aarch64::{
    AddrMode, Cond, FPR128_LO, MachineInst, Opcode, QQQ, Reloc, SP, Syntax, Template, XPAIR, ZR,
    move_constant, v, x,
};
use regsplit_machine_ir::{Access, PReg};

fn inst(opcode: Opcode, regs: &[PReg], imms: &[i64]) -> MachineInst {
    MachineInst::new(opcode, regs, imms).unwrap()
}

fn refusal(opcode: Opcode, regs: &[PReg], imms: &[i64]) -> String {
    MachineInst::new(opcode, regs, imms).and_then(|inst| inst.encode()).unwrap_err().to_string()
}

#[test]
fn every_opcode_is_found_by_its_name() {
    for opcode in Opcode::all() {
        assert_eq!(Opcode::from_name(&opcode.to_string()), Some(opcode));
    }
    assert_eq!(["", "add", "add_x_"].map(Opcode::from_name), [None; 3]);
}

#[test]
fn every_immediate_reads_back_from_its_text() {
    for field in Opcode::all().flat_map(|opcode| opcode.desc().imms()) {
        for value in field.values().take(300) {
            assert_eq!(field.parse(&field.display(value).to_string()), Some(value), "{field}");
        }
    }
    let number = Opcode::ADD_X_IMM.desc().imms()[0];
    let bad = ["", "-", "+1", "--1", "0x", "1.0", "18446744073709551616", "-9223372036854775809"];
    assert_eq!(bad.map(|text| number.parse(text)), [None; 8]);
}

#[test]
fn extreme_immediates_are_refused_without_overflow() {
    for opcode in Opcode::all() {
        let fields = opcode.desc().imms();
        let valid: Vec<_> = fields.iter().map(|field| field.values().next().unwrap()).collect();
        for index in 0..fields.len() {
            for extreme in [i64::MIN + 5, i64::MAX - 5] {
                let mut imms = valid.clone();
                imms[index] = extreme;
                assert!(opcode.desc().check_imms(&imms).is_err(), "{opcode} {imms:?}");
            }
        }
    }
}

#[test]
fn an_immediate_that_does_not_fit_is_refused_with_what_would() {
    let regs = [x(0), x(1)];
    let cases: [(Opcode, &[i64], &str); 6] = [
        (Opcode::LDR_X, &[4], "4: expected a multiple of 8 from 0 to 32760"),
        (Opcode::LDUR_X, &[256], "256: expected -256 to 255"),
        (Opcode::ADD_X_IMM, &[4097], "4097: expected 0 to 4095, or 4096 times that"),
        (Opcode::LSL_W_IMM, &[32], "32: expected 0 to 31"),
        (Opcode::UBFX_W, &[30, 3], "3: expected a width of 1 or more that ends within 32 bits"),
        (Opcode::AND_W_IMM, &[5], "0x5: expected a rotated run of ones, repeated in 32 bits"),
    ];
    for (opcode, imms, message) in cases {
        assert_eq!(refusal(opcode, &regs, imms), format!("`{opcode}` cannot take {message}"));
    }
}

#[test]
fn a_register_that_does_not_fit_is_refused() {
    let cases: [(Opcode, &[PReg], &[i64], &str); 8] = [
        (Opcode::MOV_X, &[x(0)], &[], "`mov_x` takes 2 register(s), not 1"),
        (Opcode::MOV_X, &[x(0), SP], &[], "register 1 of `mov_x` cannot be sp"),
        (Opcode::MOV_X, &[v(0), x(0)], &[], "register 0 of `mov_x` cannot be v0"),
        (Opcode::LDR_X, &[x(0), ZR], &[0], "register 1 of `ldr_x` cannot be the zero register"),
        (Opcode::CASP_X, &[x(1), x(2), SP], &[], "register 0 of `casp_x` cannot be x1"),
        (Opcode::MUL_8H_LANE, &[v(16); 3], &[0], "register 2 of `mul_8h_lane` cannot be v16"),
        (Opcode::LDP_X, &[x(1); 3], &[0], "`ldp_x` is unpredictable with x1 in two fields"),
        (Opcode::STR_X_PRE, &[x(1); 2], &[8], "`str_x_pre` is unpredictable with x1 in two fields"),
    ];
    for (opcode, regs, imms, message) in cases {
        assert_eq!(refusal(opcode, regs, imms), message);
    }
}

#[test]
fn fields_tell_the_allocator_their_classes_and_timing() {
    let field = |opcode: Opcode, index: usize| opcode.desc().regs()[index];
    assert_eq!(field(Opcode::LD3_4S, 0).class(), QQQ);
    assert_eq!(field(Opcode::MLA_4H_LANE, 2).class(), FPR128_LO);
    assert_eq!(
        (field(Opcode::CASP_X, 0).class(), field(Opcode::CASP_X, 0).access()),
        (XPAIR, Access::Modify)
    );
    // A stored register may not be the base that moves.
    assert_eq!(field(Opcode::STR_X_POST, 0).access(), Access::LateRead);
    let list = inst(Opcode::ST2_4S, &[v(31), SP], &[]);
    assert!(list.reg_accesses().eq([v(31), v(0), SP].map(|reg| (reg, Access::Read))));
}

#[test]
fn only_instructions_without_inputs_or_effects_are_rematerializable() {
    for opcode in [Opcode::MOVZ_X, Opcode::ADRP, Opcode::FMOV_D_IMM, Opcode::MOVI_2D] {
        assert!(opcode.desc().is_rematerializable(), "{opcode}");
    }
    for opcode in [Opcode::MOVK_X, Opcode::CSET_X, Opcode::LDR_X_LIT, Opcode::NOP, Opcode::B] {
        assert!(!opcode.desc().is_rematerializable(), "{opcode}");
    }
}

#[test]
fn an_access_changes_its_mode_and_nothing_else() {
    let found = [
        (Opcode::LDRSH_X, AddrMode::Unscaled, Some(Opcode::LDURSH_X)),
        (Opcode::STUR_Q, AddrMode::Index, Some(Opcode::STR_Q_REG)),
        (Opcode::LDR_D_LO12, AddrMode::Literal, Some(Opcode::LDR_D_LIT)),
        (Opcode::LDR_X_LIT, AddrMode::Lo12, Some(Opcode::LDR_X_LO12)),
        (Opcode::LDR_GOT, AddrMode::Offset, Some(Opcode::LDR_X)),
        (Opcode::STP_D, AddrMode::PreIndex, Some(Opcode::STP_D_PRE)),
        (Opcode::LD2_4S, AddrMode::PostIndex, Some(Opcode::LD2_4S_POST)),
        (Opcode::LDRB, AddrMode::Literal, None),
        (Opcode::LDR_X, AddrMode::Base, None),
        (Opcode::ADD_X, AddrMode::Offset, None),
    ];
    for (opcode, mode, expected) in found {
        assert_eq!(opcode.with_addr_mode(mode), expected, "{opcode}");
    }
}

#[test]
fn a_branch_inverts_and_keeps_its_target() {
    let inverted = |opcode, regs: &[PReg], imms: &[i64]| {
        inst(opcode, regs, imms).with_target(8).inverted_branch().map(|inst| inst.to_string())
    };
    assert_eq!(inverted(Opcode::B_COND, &[], &[Cond::Gt.into()]).unwrap(), "b.le #8");
    assert_eq!(inverted(Opcode::CBNZ_W, &[x(1)], &[]).unwrap(), "cbz w1, #8");
    assert_eq!(inverted(Opcode::TBZ_X, &[x(1)], &[40]).unwrap(), "tbnz x1, #40, #8");
    assert_eq!(inverted(Opcode::B, &[], &[]), None);
}

#[test]
fn a_relocation_replaces_its_field_within_its_reach() {
    let patched = |inst: MachineInst, place, address| {
        let word = inst.desc().target()?.patch(inst.encode().ok()?, place, address)?;
        Some(MachineInst::decode(word)?.to_string())
    };
    let page = inst(Opcode::ADRP, &[x(1)], &[]).with_target(-4096);
    assert_eq!(patched(page, 0x1ffc, 0x3008).unwrap(), "adrp x1, #8192");
    let load = inst(Opcode::LDR_X_LO12, &[x(0), x(1)], &[]);
    assert_eq!(patched(load, 0, 0x3008).unwrap(), "ldr x0, [x1, #8]");
    assert_eq!(patched(load, 0, 0x3004), None);
    assert!(Reloc::Branch14.patch(0, 0x8000, 0).is_some());
    assert_eq!(Reloc::Branch14.patch(0, 0, 0x8000), None);
    let text = |syntax| load.display_with_target(syntax, "a", -8).to_string();
    assert_eq!(text(Syntax::Gnu), "ldr x0, [x1, :lo12:a-8]");
    assert_eq!(text(Syntax::Apple), "ldr x0, [x1, a@PAGEOFF-8]");
}

#[test]
fn constants_take_few_instructions() {
    let lengths = [
        (0, 1),
        (u64::MAX, 1),
        (0xffff_fffe, 1),
        (0x5555_5555, 1),
        (0x00ff_00ff_00ff_00ff, 1),
        (0xffff_1234_ffff_5678, 2),
        (0x1234_5678_9abc_def0, 4),
    ];
    for (value, length) in lengths {
        assert_eq!(move_constant(x(0), value).len(), length, "{value:#x}");
    }
}

#[test]
fn a_template_encodes_as_its_opcode_does_or_not_at_all() {
    let mut encoded = 0;
    for opcode in Opcode::all() {
        let desc = opcode.desc();
        let imms = Vec::from_iter(desc.imms().iter().filter_map(|it| it.values().take(2).last()));
        let Some(template) = Template::new(opcode, &imms) else { continue };
        let own = desc.regs().iter().zip(1..).map(|(field, n)| PReg::new(field.view().bank(), n));
        let own = Vec::from_iter(own);
        for position in 0..own.len() {
            for reg in [x(1), x(2), x(30), SP, ZR, v(1), v(2), v(30), v(31)] {
                let mut regs = own.clone();
                regs[position] = reg;
                let Some(word) = template.encode(&Vec::from_iter(regs.iter().map(|&it| it.into())))
                else {
                    continue;
                };
                assert_eq!(Ok(word), opcode.encode(&regs, &imms), "{opcode} {regs:?}");
                encoded += 1;
            }
        }
        assert_eq!(template.encode(&[]), None);
    }
    assert!(encoded > 1000, "{encoded}");
}
