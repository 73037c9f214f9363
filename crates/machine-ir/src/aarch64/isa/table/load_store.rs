//! Loads and stores of one register or a pair.

use super::fields::{B, BASE, D, H, MOVING_BASE, Q, S, W, X, rd, rm};
use crate::Access;
use crate::aarch64::isa::AddrMode::{
    Index, IndexSxtw, IndexUxtw, Literal, Lo12, Offset, PostIndex, PreIndex, Unscaled,
};
use crate::aarch64::isa::imm::bits;
use crate::aarch64::isa::{
    AddrMode, Desc, ImmField, MemEffect, MemKind, RegField, Reloc, View, ViewKind,
};

instructions! {
    from super::control::END;

    /// At a base plus a byte offset, which may move the base, or plus the target's page offset.
    single for [Offset, PreIndex, PostIndex, Lo12] {
        "ldrb"  (0x3840_0000, W) => LDRB    LDRB_PRE    LDRB_POST    LDRB_LO12;
        "ldrh"  (0x7840_0000, W) => LDRH    LDRH_PRE    LDRH_POST    LDRH_LO12;
        "ldrsb" (0x38c0_0000, W) => LDRSB_W LDRSB_W_PRE LDRSB_W_POST LDRSB_W_LO12;
        "ldrsb" (0x3880_0000, X) => LDRSB_X LDRSB_X_PRE LDRSB_X_POST LDRSB_X_LO12;
        "ldrsh" (0x78c0_0000, W) => LDRSH_W LDRSH_W_PRE LDRSH_W_POST LDRSH_W_LO12;
        "ldrsh" (0x7880_0000, X) => LDRSH_X LDRSH_X_PRE LDRSH_X_POST LDRSH_X_LO12;
        "ldrsw" (0xb880_0000, X) => LDRSW   LDRSW_PRE   LDRSW_POST   LDRSW_LO12;
        "ldr"   (0xb840_0000, W) => LDR_W   LDR_W_PRE   LDR_W_POST   LDR_W_LO12;
        "ldr"   (0xf840_0000, X) => LDR_X   LDR_X_PRE   LDR_X_POST   LDR_X_LO12;
        "ldr"   (0x3c40_0000, B) => LDR_B   LDR_B_PRE   LDR_B_POST   LDR_B_LO12;
        "ldr"   (0x7c40_0000, H) => LDR_H   LDR_H_PRE   LDR_H_POST   LDR_H_LO12;
        "ldr"   (0xbc40_0000, S) => LDR_S   LDR_S_PRE   LDR_S_POST   LDR_S_LO12;
        "ldr"   (0xfc40_0000, D) => LDR_D   LDR_D_PRE   LDR_D_POST   LDR_D_LO12;
        "ldr"   (0x3cc0_0000, Q) => LDR_Q   LDR_Q_PRE   LDR_Q_POST   LDR_Q_LO12;
        "strb"  (0x3800_0000, W) => STRB    STRB_PRE    STRB_POST    STRB_LO12;
        "strh"  (0x7800_0000, W) => STRH    STRH_PRE    STRH_POST    STRH_LO12;
        "str"   (0xb800_0000, W) => STR_W   STR_W_PRE   STR_W_POST   STR_W_LO12;
        "str"   (0xf800_0000, X) => STR_X   STR_X_PRE   STR_X_POST   STR_X_LO12;
        "str"   (0x3c00_0000, B) => STR_B   STR_B_PRE   STR_B_POST   STR_B_LO12;
        "str"   (0x7c00_0000, H) => STR_H   STR_H_PRE   STR_H_POST   STR_H_LO12;
        "str"   (0xbc00_0000, S) => STR_S   STR_S_PRE   STR_S_POST   STR_S_LO12;
        "str"   (0xfc00_0000, D) => STR_D   STR_D_PRE   STR_D_POST   STR_D_LO12;
        "str"   (0x3c80_0000, Q) => STR_Q   STR_Q_PRE   STR_Q_POST   STR_Q_LO12;
    }
    /// At a base plus an index. Immediate: the index's shift, 0 or the logarithm of the size.
    single for [Index, IndexUxtw, IndexSxtw] {
        "ldrb"  (0x3840_0000, W) => LDRB_REG    LDRB_UXTW    LDRB_SXTW;
        "ldrh"  (0x7840_0000, W) => LDRH_REG    LDRH_UXTW    LDRH_SXTW;
        "ldrsb" (0x38c0_0000, W) => LDRSB_W_REG LDRSB_W_UXTW LDRSB_W_SXTW;
        "ldrsb" (0x3880_0000, X) => LDRSB_X_REG LDRSB_X_UXTW LDRSB_X_SXTW;
        "ldrsh" (0x78c0_0000, W) => LDRSH_W_REG LDRSH_W_UXTW LDRSH_W_SXTW;
        "ldrsh" (0x7880_0000, X) => LDRSH_X_REG LDRSH_X_UXTW LDRSH_X_SXTW;
        "ldrsw" (0xb880_0000, X) => LDRSW_REG   LDRSW_UXTW   LDRSW_SXTW;
        "ldr"   (0xb840_0000, W) => LDR_W_REG   LDR_W_UXTW   LDR_W_SXTW;
        "ldr"   (0xf840_0000, X) => LDR_X_REG   LDR_X_UXTW   LDR_X_SXTW;
        "ldr"   (0x3c40_0000, B) => LDR_B_REG   LDR_B_UXTW   LDR_B_SXTW;
        "ldr"   (0x7c40_0000, H) => LDR_H_REG   LDR_H_UXTW   LDR_H_SXTW;
        "ldr"   (0xbc40_0000, S) => LDR_S_REG   LDR_S_UXTW   LDR_S_SXTW;
        "ldr"   (0xfc40_0000, D) => LDR_D_REG   LDR_D_UXTW   LDR_D_SXTW;
        "ldr"   (0x3cc0_0000, Q) => LDR_Q_REG   LDR_Q_UXTW   LDR_Q_SXTW;
        "strb"  (0x3800_0000, W) => STRB_REG    STRB_UXTW    STRB_SXTW;
        "strh"  (0x7800_0000, W) => STRH_REG    STRH_UXTW    STRH_SXTW;
        "str"   (0xb800_0000, W) => STR_W_REG   STR_W_UXTW   STR_W_SXTW;
        "str"   (0xf800_0000, X) => STR_X_REG   STR_X_UXTW   STR_X_SXTW;
        "str"   (0x3c00_0000, B) => STR_B_REG   STR_B_UXTW   STR_B_SXTW;
        "str"   (0x7c00_0000, H) => STR_H_REG   STR_H_UXTW   STR_H_SXTW;
        "str"   (0xbc00_0000, S) => STR_S_REG   STR_S_UXTW   STR_S_SXTW;
        "str"   (0xfc00_0000, D) => STR_D_REG   STR_D_UXTW   STR_D_SXTW;
        "str"   (0x3c80_0000, Q) => STR_Q_REG   STR_Q_UXTW   STR_Q_SXTW;
    }
    /// At a base plus -256 to 255 bytes.
    single for [Unscaled] {
        "ldurb"  (0x3840_0000, W) => LDURB;
        "ldurh"  (0x7840_0000, W) => LDURH;
        "ldursb" (0x38c0_0000, W) => LDURSB_W;
        "ldursb" (0x3880_0000, X) => LDURSB_X;
        "ldursh" (0x78c0_0000, W) => LDURSH_W;
        "ldursh" (0x7880_0000, X) => LDURSH_X;
        "ldursw" (0xb880_0000, X) => LDURSW;
        "ldur"   (0xb840_0000, W) => LDUR_W;
        "ldur"   (0xf840_0000, X) => LDUR_X;
        "ldur"   (0x3c40_0000, B) => LDUR_B;
        "ldur"   (0x7c40_0000, H) => LDUR_H;
        "ldur"   (0xbc40_0000, S) => LDUR_S;
        "ldur"   (0xfc40_0000, D) => LDUR_D;
        "ldur"   (0x3cc0_0000, Q) => LDUR_Q;
        "sturb"  (0x3800_0000, W) => STURB;
        "sturh"  (0x7800_0000, W) => STURH;
        "stur"   (0xb800_0000, W) => STUR_W;
        "stur"   (0xf800_0000, X) => STUR_X;
        "stur"   (0x3c00_0000, B) => STUR_B;
        "stur"   (0x7c00_0000, H) => STUR_H;
        "stur"   (0xbc00_0000, S) => STUR_S;
        "stur"   (0xfc00_0000, D) => STUR_D;
        "stur"   (0x3c80_0000, Q) => STUR_Q;
    }
    /// Loads from the target, which is nearby.
    literal for [Literal] {
        "ldr"   (0x1800_0000, W) => LDR_W_LIT;
        "ldr"   (0x5800_0000, X) => LDR_X_LIT;
        "ldrsw" (0x9800_0000, X) => LDRSW_LIT;
        "ldr"   (0x1c00_0000, S) => LDR_S_LIT;
        "ldr"   (0x5c00_0000, D) => LDR_D_LIT;
        "ldr"   (0x9c00_0000, Q) => LDR_Q_LIT;
    }
    /// Loads the target's address from the global offset table, given the entry's page.
    got_entry for [Lo12] {
        "ldr" (0xf840_0000, X) => LDR_GOT;
    }
    /// Two registers, at a base plus a byte offset, which may move the base.
    pair for [Offset, PreIndex, PostIndex] {
        "ldp"   (0x2840_0000, W) => LDP_W LDP_W_PRE LDP_W_POST;
        "ldp"   (0xa840_0000, X) => LDP_X LDP_X_PRE LDP_X_POST;
        "ldpsw" (0x6840_0000, X) => LDPSW LDPSW_PRE LDPSW_POST;
        "ldp"   (0x2c40_0000, S) => LDP_S LDP_S_PRE LDP_S_POST;
        "ldp"   (0x6c40_0000, D) => LDP_D LDP_D_PRE LDP_D_POST;
        "ldp"   (0xac40_0000, Q) => LDP_Q LDP_Q_PRE LDP_Q_POST;
        "stp"   (0x2800_0000, W) => STP_W STP_W_PRE STP_W_POST;
        "stp"   (0xa800_0000, X) => STP_X STP_X_PRE STP_X_POST;
        "stp"   (0x2c00_0000, S) => STP_S STP_S_PRE STP_S_POST;
        "stp"   (0x6c00_0000, D) => STP_D STP_D_PRE STP_D_POST;
        "stp"   (0xac00_0000, Q) => STP_Q STP_Q_PRE STP_Q_POST;
    }
}

const fn is_general(data: View) -> bool {
    matches!(data.kind, ViewKind::General)
}

const fn effect(loads: bool, mode: AddrMode, regs: u8, bytes: u8, signed: bool) -> MemEffect {
    let kind = if loads { MemKind::Load } else { MemKind::Store };
    MemEffect { signed, ..MemEffect::new(kind, mode, regs, regs * bytes) }
}

/// A stored register must differ from a base that moves, which a late read ensures.
const fn data_field(effect: MemEffect, data: View, at: u8) -> RegField {
    let access = match effect.kind {
        MemKind::Load => Access::Def,
        _ if effect.mode.writes_back() && is_general(data) => Access::LateRead,
        _ => Access::Read,
    };
    RegField::new(access, data, at)
}

const fn single((op, data): (u32, View), mode: AddrMode) -> Desc {
    let signed = is_general(data) && op & 1 << 23 != 0;
    let bytes = if is_general(data) { 1 << (op >> 30) } else { data.bytes() };
    let effect = effect(signed || op & 1 << 22 != 0, mode, 1, bytes, signed);
    let data = data_field(effect, data, 0);
    let near = ImmField::signed(bits(12, 9), 1);
    let shift = ImmField::scaled(bits(12, 1), bytes.ilog2() as u8);
    match mode {
        Offset => Desc::new(op | 0x100_0000, "$0, [$1(, #%0)]", &[data, BASE])
            .imm(ImmField::scaled(bits(10, 12), bytes)),
        Lo12 => Desc::new(op | 0x100_0000, "$0, [$1, @]", &[data, BASE])
            .refers(Reloc::AccessLo12 { bytes })
            .intent(),
        Unscaled => Desc::new(op, "$0, [$1(, #%0)]", &[data, BASE]).imm(near),
        PreIndex => Desc::new(op | 0xc00, "$0, [$1, #%0]!", &[data, MOVING_BASE]).imm(near),
        PostIndex => Desc::new(op | 0x400, "$0, [$1], #%0", &[data, MOVING_BASE]).imm(near),
        Index => {
            Desc::new(op | 0x20_6800, "$0, [$1, $2(, lsl #%0)]", &[data, BASE, rm(X)]).imm(shift)
        }
        IndexUxtw => {
            Desc::new(op | 0x20_4800, "$0, [$1, $2, uxtw( #%0)]", &[data, BASE, rm(W)]).imm(shift)
        }
        IndexSxtw => {
            Desc::new(op | 0x20_c800, "$0, [$1, $2, sxtw( #%0)]", &[data, BASE, rm(W)]).imm(shift)
        }
        _ => panic!("not a mode of a single register"),
    }
    .accesses(effect)
}

const fn literal((op, data): (u32, View), mode: AddrMode) -> Desc {
    let signed = is_general(data) && op >> 30 == 2;
    let bytes = if signed { 4 } else { data.bytes() };
    Desc::new(op, "$0, @", &[rd(data)])
        .refers(Reloc::Literal19)
        .accesses(effect(true, mode, 1, bytes, signed))
}

const fn got_entry(load: (u32, View), mode: AddrMode) -> Desc {
    single(load, mode).refers(Reloc::GotLo12)
}

const fn pair((op, data): (u32, View), mode: AddrMode) -> Desc {
    let signed = is_general(data) && op >> 30 == 1;
    let bytes = if signed { 4 } else { data.bytes() };
    let effect = effect(op & 1 << 22 != 0, mode, 2, bytes, signed);
    let (indexing, syntax, base) = match mode {
        PostIndex => (1, "$0, $1, [$2], #%0", MOVING_BASE),
        Offset => (2, "$0, $1, [$2(, #%0)]", BASE),
        PreIndex => (3, "$0, $1, [$2, #%0]!", MOVING_BASE),
        _ => panic!("not a mode of a pair"),
    };
    let regs = [data_field(effect, data, 0), data_field(effect, data, 10), base];
    Desc::new(op | indexing << 23, syntax, &regs)
        .imm(ImmField::signed(bits(15, 7), bytes as u16))
        .accesses(effect)
}
