//! Loads and stores of vector structures and of single elements.

use super::fields::{B, BASE, D, H, MOVING_BASE, S, VECTORS, rd, rd_tied, rt};
use crate::aarch64::isa::imm::{Codec, bits};
use crate::aarch64::isa::{AddrMode, Desc, ImmField, MemEffect, MemKind, RegField, View};

instructions! {
    from super::vector_lanes::END;

    /// Loads or stores consecutive registers: LD1 and ST1 in order, the others interleaved.
    structures for VECTORS {
        "ld1" (0x0c40_7000, 1) =>
            LD1_8B LD1_16B LD1_4H LD1_8H LD1_2S LD1_4S LD1_2D;
        "ld1" (0x0c40_a000, 2) =>
            LD1X2_8B LD1X2_16B LD1X2_4H LD1X2_8H LD1X2_2S LD1X2_4S LD1X2_2D;
        "ld1" (0x0c40_6000, 3) =>
            LD1X3_8B LD1X3_16B LD1X3_4H LD1X3_8H LD1X3_2S LD1X3_4S LD1X3_2D;
        "ld1" (0x0c40_2000, 4) =>
            LD1X4_8B LD1X4_16B LD1X4_4H LD1X4_8H LD1X4_2S LD1X4_4S LD1X4_2D;
        "ld2" (0x0c40_8000, 2) =>
            LD2_8B LD2_16B LD2_4H LD2_8H LD2_2S LD2_4S LD2_2D;
        "ld3" (0x0c40_4000, 3) =>
            LD3_8B LD3_16B LD3_4H LD3_8H LD3_2S LD3_4S LD3_2D;
        "ld4" (0x0c40_0000, 4) =>
            LD4_8B LD4_16B LD4_4H LD4_8H LD4_2S LD4_4S LD4_2D;
        "st1" (0x0c00_7000, 1) =>
            ST1_8B ST1_16B ST1_4H ST1_8H ST1_2S ST1_4S ST1_2D;
        "st1" (0x0c00_a000, 2) =>
            ST1X2_8B ST1X2_16B ST1X2_4H ST1X2_8H ST1X2_2S ST1X2_4S ST1X2_2D;
        "st1" (0x0c00_6000, 3) =>
            ST1X3_8B ST1X3_16B ST1X3_4H ST1X3_8H ST1X3_2S ST1X3_4S ST1X3_2D;
        "st1" (0x0c00_2000, 4) =>
            ST1X4_8B ST1X4_16B ST1X4_4H ST1X4_8H ST1X4_2S ST1X4_4S ST1X4_2D;
        "st2" (0x0c00_8000, 2) =>
            ST2_8B ST2_16B ST2_4H ST2_8H ST2_2S ST2_4S ST2_2D;
        "st3" (0x0c00_4000, 3) =>
            ST3_8B ST3_16B ST3_4H ST3_8H ST3_2S ST3_4S ST3_2D;
        "st4" (0x0c00_0000, 4) =>
            ST4_8B ST4_16B ST4_4H ST4_8H ST4_2S ST4_4S ST4_2D;
    }
    /// Loads or stores consecutive registers, and moves the base on. Immediate: the size in bytes.
    structures_post for VECTORS {
        "ld1" (0x0c40_7000, 1) =>
            LD1_8B_POST LD1_16B_POST LD1_4H_POST LD1_8H_POST
            LD1_2S_POST LD1_4S_POST LD1_2D_POST;
        "ld1" (0x0c40_a000, 2) =>
            LD1X2_8B_POST LD1X2_16B_POST LD1X2_4H_POST LD1X2_8H_POST
            LD1X2_2S_POST LD1X2_4S_POST LD1X2_2D_POST;
        "ld1" (0x0c40_6000, 3) =>
            LD1X3_8B_POST LD1X3_16B_POST LD1X3_4H_POST LD1X3_8H_POST
            LD1X3_2S_POST LD1X3_4S_POST LD1X3_2D_POST;
        "ld1" (0x0c40_2000, 4) =>
            LD1X4_8B_POST LD1X4_16B_POST LD1X4_4H_POST LD1X4_8H_POST
            LD1X4_2S_POST LD1X4_4S_POST LD1X4_2D_POST;
        "ld2" (0x0c40_8000, 2) =>
            LD2_8B_POST LD2_16B_POST LD2_4H_POST LD2_8H_POST
            LD2_2S_POST LD2_4S_POST LD2_2D_POST;
        "ld3" (0x0c40_4000, 3) =>
            LD3_8B_POST LD3_16B_POST LD3_4H_POST LD3_8H_POST
            LD3_2S_POST LD3_4S_POST LD3_2D_POST;
        "ld4" (0x0c40_0000, 4) =>
            LD4_8B_POST LD4_16B_POST LD4_4H_POST LD4_8H_POST
            LD4_2S_POST LD4_4S_POST LD4_2D_POST;
        "st1" (0x0c00_7000, 1) =>
            ST1_8B_POST ST1_16B_POST ST1_4H_POST ST1_8H_POST
            ST1_2S_POST ST1_4S_POST ST1_2D_POST;
        "st1" (0x0c00_a000, 2) =>
            ST1X2_8B_POST ST1X2_16B_POST ST1X2_4H_POST ST1X2_8H_POST
            ST1X2_2S_POST ST1X2_4S_POST ST1X2_2D_POST;
        "st1" (0x0c00_6000, 3) =>
            ST1X3_8B_POST ST1X3_16B_POST ST1X3_4H_POST ST1X3_8H_POST
            ST1X3_2S_POST ST1X3_4S_POST ST1X3_2D_POST;
        "st1" (0x0c00_2000, 4) =>
            ST1X4_8B_POST ST1X4_16B_POST ST1X4_4H_POST ST1X4_8H_POST
            ST1X4_2S_POST ST1X4_4S_POST ST1X4_2D_POST;
        "st2" (0x0c00_8000, 2) =>
            ST2_8B_POST ST2_16B_POST ST2_4H_POST ST2_8H_POST
            ST2_2S_POST ST2_4S_POST ST2_2D_POST;
        "st3" (0x0c00_4000, 3) =>
            ST3_8B_POST ST3_16B_POST ST3_4H_POST ST3_8H_POST
            ST3_2S_POST ST3_4S_POST ST3_2D_POST;
        "st4" (0x0c00_0000, 4) =>
            ST4_8B_POST ST4_16B_POST ST4_4H_POST ST4_8H_POST
            ST4_2S_POST ST4_4S_POST ST4_2D_POST;
    }
    /// Loads one element into every lane.
    replicate for VECTORS {
        "ld1r" 0x0d40_c000 => LD1R_8B LD1R_16B LD1R_4H LD1R_8H LD1R_2S LD1R_4S LD1R_2D;
    }
    /// Loads or stores one lane.
    one_lane for [B, H, S, D] {
        "ld1" 0x0d40_0000 => LD1_B_LANE LD1_H_LANE LD1_S_LANE LD1_D_LANE;
        "st1" 0x0d00_0000 => ST1_B_LANE ST1_H_LANE ST1_S_LANE ST1_D_LANE;
    }
}

const fn loads(op: u32) -> bool {
    op & 1 << 22 != 0
}

const fn effect(op: u32, mode: AddrMode, bytes: u8) -> MemEffect {
    MemEffect::new(if loads(op) { MemKind::Load } else { MemKind::Store }, mode, 1, bytes)
}

const fn arranged(op: u32, v: View) -> u32 {
    op | v.q() | (v.size() as u32) << 10
}

const fn list(op: u32, v: View, regs: u8) -> RegField {
    if loads(op) { rd(v.list(regs)) } else { rt(v.list(regs)) }
}

const fn structures((op, regs): (u32, u8), v: View) -> Desc {
    let effect = effect(op, AddrMode::Base, regs * v.bytes());
    Desc::new(arranged(op, v), "$0, [$1]", &[list(op, v, regs), BASE]).accesses(effect)
}

const fn structures_post((op, regs): (u32, u8), v: View) -> Desc {
    let bytes = regs * v.bytes();
    Desc::new(arranged(op, v) | 0x9f_0000, "$0, [$1], #%0", &[list(op, v, regs), MOVING_BASE])
        .imm(ImmField::new(bits(0, 0), Codec::Fixed(bytes)))
        .accesses(effect(op, AddrMode::PostIndex, bytes))
}

const fn replicate(op: u32, v: View) -> Desc {
    let effect = effect(op, AddrMode::Base, v.element_bytes);
    Desc::new(arranged(op, v), "$0, [$1]", &[rd(v.list(1)), BASE]).accesses(effect)
}

const fn one_lane(op: u32, v: View) -> Desc {
    let size = [0x0000, 0x4000, 0x8000, 0x8400][v.size() as usize];
    let data = if loads(op) { rd_tied(v.element()) } else { rt(v.element()) };
    Desc::new(op | size, "{ $0 }[%0], [$1]", &[data, BASE])
        .imm(ImmField::unsigned(bits(10 + v.size(), 3 - v.size()).below(bits(30, 1))))
        .accesses(effect(op, AddrMode::Base, v.element_bytes))
}
