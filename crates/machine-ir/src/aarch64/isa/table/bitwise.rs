//! Moves, logic, shifts and bitfields on general-purpose registers.

use super::arithmetic::{compare_regs, three_regs};
use super::fields::{W, X, bit_number, rd, rd_tied, rm, rn};
use crate::aarch64::isa::imm::{Codec, bits};
use crate::aarch64::isa::{Desc, ImmField, RegField, View};

instructions! {
    from super::arithmetic::END;

    /// Copies a register other than the stack pointer.
    copy for [W, X] {
        "mov" 0x2a00_03e0 => MOV_W MOV_X;
    }
    /// Sets 16 bits, among zeros, inverted, or keeping the rest. Immediates: the bits and a shift.
    move_half for [W, X] {
        "movz" 0x5280_0000 => MOVZ_W MOVZ_X;
        "movn" 0x1280_0000 => MOVN_W MOVN_X;
        "movk" 0x7280_0000 => MOVK_W MOVK_X;
    }
    /// Sets a register to a repeating mask.
    move_mask for [W, X] {
        "orr" 0x3200_03e0 => MOV_W_MASK MOV_X_MASK;
    }

    /// Combines two registers bit by bit.
    logic_regs for [W, X] {
        "and"  0x0a00_0000 => AND_W  AND_X;
        "bic"  0x0a20_0000 => BIC_W  BIC_X;
        "orr"  0x2a00_0000 => ORR_W  ORR_X;
        "orn"  0x2a20_0000 => ORN_W  ORN_X;
        "eor"  0x4a00_0000 => EOR_W  EOR_X;
        "eon"  0x4a20_0000 => EON_W  EON_X;
        "ands" 0x6a00_0000 => ANDS_W ANDS_X;
        "bics" 0x6a20_0000 => BICS_W BICS_X;
    }
    /// Combines a register with a shifted one. Immediates: the shift and its amount.
    logic_shifted for [W, X] {
        "and"  0x0a00_0000 => AND_W_SHIFT  AND_X_SHIFT;
        "bic"  0x0a20_0000 => BIC_W_SHIFT  BIC_X_SHIFT;
        "orr"  0x2a00_0000 => ORR_W_SHIFT  ORR_X_SHIFT;
        "orn"  0x2a20_0000 => ORN_W_SHIFT  ORN_X_SHIFT;
        "eor"  0x4a00_0000 => EOR_W_SHIFT  EOR_X_SHIFT;
        "eon"  0x4a20_0000 => EON_W_SHIFT  EON_X_SHIFT;
        "ands" 0x6a00_0000 => ANDS_W_SHIFT ANDS_X_SHIFT;
        "bics" 0x6a20_0000 => BICS_W_SHIFT BICS_X_SHIFT;
    }
    /// Combines a register with a repeating mask.
    logic_imm for [W, X] {
        "and"  0x1200_0000 => AND_W_IMM  AND_X_IMM;
        "orr"  0x3200_0000 => ORR_W_IMM  ORR_X_IMM;
        "eor"  0x5200_0000 => EOR_W_IMM  EOR_X_IMM;
        "ands" 0x7200_0000 => ANDS_W_IMM ANDS_X_IMM;
    }
    /// Inverts every bit.
    invert for [W, X] {
        "mvn" 0x2a20_03e0 => MVN_W MVN_X;
    }
    /// Sets the flags from the bits that two registers share.
    compare_regs for [W, X] {
        "tst" 0x6a00_001f => TST_W TST_X;
    }
    /// Sets the flags from the bits under a repeating mask.
    test_imm for [W, X] {
        "tst" 0x7200_001f => TST_W_IMM TST_X_IMM;
    }

    /// Shifts by a register, modulo the size.
    three_regs for [W, X] {
        "lsl" 0x1ac0_2000 => LSL_W LSL_X;
        "lsr" 0x1ac0_2400 => LSR_W LSR_X;
        "asr" 0x1ac0_2800 => ASR_W ASR_X;
        "ror" 0x1ac0_2c00 => ROR_W ROR_X;
    }
    /// Shifts right by an immediate.
    shift_right for [W, X] {
        "lsr" 0x5300_7c00 => LSR_W_IMM LSR_X_IMM;
        "asr" 0x1300_7c00 => ASR_W_IMM ASR_X_IMM;
    }
    /// Shifts left by an immediate.
    shift_left for [W, X] {
        "lsl" 0x5300_0000 => LSL_W_IMM LSL_X_IMM;
    }
    /// Rotates right by an immediate.
    rotate for [W, X] {
        "ror" 0x1380_0000 => ROR_W_IMM ROR_X_IMM;
    }
    /// Shifts the two inputs, joined, right by an immediate.
    extract_pair for [W, X] {
        "extr" 0x1380_0000 => EXTR_W EXTR_X;
    }

    /// Widens the low bits of a W register with their sign.
    extend for [W, X] {
        "sxtb" 0x1300_1c00 => SXTB_W SXTB_X;
        "sxth" 0x1300_3c00 => SXTH_W SXTH_X;
    }
    /// Widens a W register with its sign.
    extend for [X] {
        "sxtw" 0x1300_7c00 => SXTW;
    }
    /// Widens the low bits of a W register with zeros.
    extend for [W] {
        "uxtb" 0x5300_1c00 => UXTB;
        "uxth" 0x5300_3c00 => UXTH;
    }
    /// Widens a W register with zeros. Unlike a copy, it may not be dropped.
    zero_extend for [X] {
        "mov" 0x2a00_03e0 => UXTW;
    }
    /// Moves a bitfield down to bit 0. Immediates: its start and its width.
    field_down for [W, X] {
        "sbfx"  0x1300_0000 => SBFX_W  SBFX_X;
        "bfxil" 0x3300_0000 => BFXIL_W BFXIL_X;
        "ubfx"  0x5300_0000 => UBFX_W  UBFX_X;
    }
    /// Moves the low bits up into a bitfield. Immediates: its start and its width.
    field_up for [W, X] {
        "sbfiz" 0x1300_0000 => SBFIZ_W SBFIZ_X;
        "bfi"   0x3300_0000 => BFI_W   BFI_X;
        "ubfiz" 0x5300_0000 => UBFIZ_W UBFIZ_X;
    }
    /// The general bitfield move. Immediates: a rotation to the right, and the field's top bit.
    field_move for [W, X] {
        "sbfm" 0x1300_0000 => SBFM_W SBFM_X;
        "bfm"  0x3300_0000 => BFM_W  BFM_X;
        "ubfm" 0x5300_0000 => UBFM_W UBFM_X;
    }

    /// Counts leading zeros or sign bits; reverses the bits, or the bytes of each half-word.
    two_regs for [W, X] {
        "clz"   0x5ac0_1000 => CLZ_W   CLZ_X;
        "cls"   0x5ac0_1400 => CLS_W   CLS_X;
        "rbit"  0x5ac0_0000 => RBIT_W  RBIT_X;
        "rev16" 0x5ac0_0400 => REV16_W REV16_X;
    }
    /// Reverses the bytes of each word.
    two_regs for [X] {
        "rev32" 0x5ac0_0800 => REV32_X;
    }
    /// Reverses the bytes.
    reverse for [W, X] {
        "rev" 0x5ac0_0800 => REV_W REV_X;
    }

    /// Adds the last input to a CRC-32 or a CRC-32C. Optional in Armv8.0.
    checksum for [W] {
        "crc32b"  0x1ac0_4000 => CRC32B;
        "crc32h"  0x1ac0_4400 => CRC32H;
        "crc32w"  0x1ac0_4800 => CRC32W;
        "crc32cb" 0x1ac0_5000 => CRC32CB;
        "crc32ch" 0x1ac0_5400 => CRC32CH;
        "crc32cw" 0x1ac0_5800 => CRC32CW;
    }
    /// Adds eight bytes to a CRC-32 or a CRC-32C. Optional in Armv8.0.
    checksum for [X] {
        "crc32x"  0x1ac0_4c00 => CRC32X;
        "crc32cx" 0x1ac0_5c00 => CRC32CX;
    }
}

const fn sets_flags(op: u32) -> bool {
    op >> 29 & 3 == 3
}

const fn mask(r: View) -> ImmField {
    ImmField::new(bits(10, 10 + r.size()), Codec::Bitmask { size: 8 * r.element_bytes })
}

const fn two_regs(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1", &[rd(r), rn(r)])
}

const fn checksum(op: u32, data: View) -> Desc {
    Desc::new(op | data.sf(), "$0, $1, $2", &[rd(W), rn(W), rm(data)])
}

const fn reverse(op: u32, r: View) -> Desc {
    two_regs(op | r.wide(10), r)
}

const fn invert(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1", &[rd(r), rm(r)]).alias()
}

const fn copy(op: u32, r: View) -> Desc {
    invert(op, r).moves()
}

const fn move_half(op: u32, r: View) -> Desc {
    let keeps_rest = op >> 29 == 3;
    Desc::new(op | r.sf(), "$0, #%0(, lsl #%1)", &[if keeps_rest { rd_tied(r) } else { rd(r) }])
        .imm(ImmField::unsigned(bits(5, 16)))
        .imm(ImmField::scaled(bits(21, r.size() - 1), 16))
}

const fn move_mask(op: u32, r: View) -> Desc {
    let syntax = if r.sf() == 0 { "$0, wzr, #%0" } else { "$0, xzr, #%0" };
    Desc::new(op | r.sf(), syntax, &[rd(r).or_sp()]).imm(mask(r)).alias()
}

const fn logic_regs(op: u32, r: View) -> Desc {
    three_regs(op, r).sets_flags_if(sets_flags(op)).alias()
}

const fn logic_shifted(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1, $2, %0 #%1", &[rd(r), rn(r), rm(r)])
        .imm(ImmField::new(bits(22, 2), Codec::Shift { rotates: true }))
        .imm(bit_number(r, 10))
        .sets_flags_if(sets_flags(op))
}

const fn logic_imm(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1, #%0", &[rd(r).or_sp_if(!sets_flags(op)), rn(r)])
        .imm(mask(r))
        .sets_flags_if(sets_flags(op))
}

const fn test_imm(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, #%0", &[rn(r)]).imm(mask(r)).sets_flags().alias()
}

/// What all bitfield instructions share: the size is given twice, and BFM keeps the other bits.
const fn bitfield(op: u32, r: View, syntax: &'static str, input: RegField) -> Desc {
    let result = if op >> 29 == 1 { rd_tied(r) } else { rd(r) };
    Desc::new(op | r.sf() | r.wide(22), syntax, &[result, input])
}

const fn shift_right(op: u32, r: View) -> Desc {
    bitfield(op | r.wide(15), r, "$0, $1, #%0", rn(r)).imm(bit_number(r, 16)).alias()
}

const fn shift_left(op: u32, r: View) -> Desc {
    let amount = ImmField::new(bits(10, 12), Codec::LeftShift { size: 8 * r.element_bytes });
    bitfield(op, r, "$0, $1, #%0", rn(r)).imm(amount).alias()
}

const fn rotate(op: u32, r: View) -> Desc {
    bitfield(op, r, "$0, $1, #%0", rn(r).also_at(16)).imm(bit_number(r, 10)).alias()
}

const fn extract_pair(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf() | r.wide(22), "$0, $1, $2, #%0", &[rd(r), rn(r), rm(r)])
        .imm(bit_number(r, 10))
}

const fn extend(op: u32, r: View) -> Desc {
    bitfield(op, r, "$0, $1", rn(W)).alias()
}

/// A move between W registers, whose result is all of the X register.
const fn zero_extend(op: u32, r: View) -> Desc {
    Desc::new(op, "$0, $1", &[rd(W).in_class(rd(r).class()), rm(W)]).intent()
}

const fn field_down(op: u32, r: View) -> Desc {
    bitfield(op, r, "$0, $1, #%0, #%1", rn(r))
        .imm(bit_number(r, 16))
        .imm(ImmField::new(bits(10, r.shift_len()), Codec::Width { as_end: true }))
        .alias()
}

const fn field_up(op: u32, r: View) -> Desc {
    bitfield(op, r, "$0, $1, #%0, #%1", rn(r))
        .imm(ImmField::new(bits(16, r.shift_len()), Codec::Negated { min: 0 }))
        .imm(ImmField::new(bits(10, r.shift_len()), Codec::Width { as_end: false }))
        .alias()
}

const fn field_move(op: u32, r: View) -> Desc {
    bitfield(op, r, "$0, $1, #%0, #%1", rn(r)).imm(bit_number(r, 16)).imm(bit_number(r, 10))
}
