//! Integer arithmetic, comparisons and selections.

use super::fields::{COND, NZCV, W, X, bit_number, ra, rd, rm, rn};
use crate::aarch64::isa::imm::{Codec, bits};
use crate::aarch64::isa::{Desc, ImmField, View};

instructions! {
    from 0;

    /// Adds or subtracts two registers.
    add_regs for [W, X] {
        "add"  0x0b00_0000 => ADD_W  ADD_X;
        "adds" 0x2b00_0000 => ADDS_W ADDS_X;
        "sub"  0x4b00_0000 => SUB_W  SUB_X;
        "subs" 0x6b00_0000 => SUBS_W SUBS_X;
    }
    /// Adds or subtracts an immediate. With zero, it moves to or from the stack pointer.
    add_imm for [W, X] {
        "add"  0x1100_0000 => ADD_W_IMM  ADD_X_IMM;
        "adds" 0x3100_0000 => ADDS_W_IMM ADDS_X_IMM;
        "sub"  0x5100_0000 => SUB_W_IMM  SUB_X_IMM;
        "subs" 0x7100_0000 => SUBS_W_IMM SUBS_X_IMM;
    }
    /// Adds or subtracts a shifted register. Immediates: the shift and its amount.
    add_shifted for [W, X] {
        "add"  0x0b00_0000 => ADD_W_SHIFT  ADD_X_SHIFT;
        "adds" 0x2b00_0000 => ADDS_W_SHIFT ADDS_X_SHIFT;
        "sub"  0x4b00_0000 => SUB_W_SHIFT  SUB_X_SHIFT;
        "subs" 0x6b00_0000 => SUBS_W_SHIFT SUBS_X_SHIFT;
    }
    /// Adds or subtracts a widened W register. Immediates: the extension and a left shift.
    add_extended for [W, X] {
        "add"  0x0b20_0000 => ADD_W_EXT  ADD_X_EXT;
        "adds" 0x2b20_0000 => ADDS_W_EXT ADDS_X_EXT;
        "sub"  0x4b20_0000 => SUB_W_EXT  SUB_X_EXT;
        "subs" 0x6b20_0000 => SUBS_W_EXT SUBS_X_EXT;
    }
    /// Adds or subtracts an X register, shifted left, where the others may be the stack pointer.
    add_to_sp for [X] {
        "add"  0x0b20_6000 => ADD_X_UXTX;
        "adds" 0x2b20_6000 => ADDS_X_UXTX;
        "sub"  0x4b20_6000 => SUB_X_UXTX;
        "subs" 0x6b20_6000 => SUBS_X_UXTX;
    }
    /// Adds or subtracts with the carry flag.
    add_carry for [W, X] {
        "adc"  0x1a00_0000 => ADC_W  ADC_X;
        "adcs" 0x3a00_0000 => ADCS_W ADCS_X;
        "sbc"  0x5a00_0000 => SBC_W  SBC_X;
        "sbcs" 0x7a00_0000 => SBCS_W SBCS_X;
    }
    /// Subtracts from zero.
    negate for [W, X] {
        "neg"  0x4b00_03e0 => NEG_W  NEG_X;
        "negs" 0x6b00_03e0 => NEGS_W NEGS_X;
    }

    /// Multiplies, and adds the product to the last register or subtracts it.
    multiply_add for [(W, W), (X, X)] {
        "madd" 0x1b00_0000 => MADD_W MADD_X;
        "msub" 0x1b00_8000 => MSUB_W MSUB_X;
    }
    /// Multiplies W registers to 64 bits, and adds the product to an X register or subtracts it.
    multiply_add for [(X, W)] {
        "smaddl" 0x1b20_0000 => SMADDL;
        "smsubl" 0x1b20_8000 => SMSUBL;
        "umaddl" 0x1ba0_0000 => UMADDL;
        "umsubl" 0x1ba0_8000 => UMSUBL;
    }
    /// The product, or its negation.
    multiply for [(W, W), (X, X)] {
        "mul"  0x1b00_7c00 => MUL_W  MUL_X;
        "mneg" 0x1b00_fc00 => MNEG_W MNEG_X;
    }
    /// The 64-bit product of W registers.
    multiply for [(X, W)] {
        "smull" 0x1b20_7c00 => SMULL;
        "umull" 0x1ba0_7c00 => UMULL;
    }
    /// The upper half of the 128-bit product.
    three_regs for [X] {
        "smulh" 0x1b40_7c00 => SMULH;
        "umulh" 0x1bc0_7c00 => UMULH;
    }
    /// Divides, rounding towards zero. Division by zero gives zero.
    three_regs for [W, X] {
        "sdiv" 0x1ac0_0c00 => SDIV_W SDIV_X;
        "udiv" 0x1ac0_0800 => UDIV_W UDIV_X;
    }

    /// Sets the flags from the difference, or the sum, of two registers.
    compare_regs for [W, X] {
        "cmp" 0x6b00_001f => CMP_W CMP_X;
        "cmn" 0x2b00_001f => CMN_W CMN_X;
    }
    /// Sets the flags from the difference, or the sum, of a register and an immediate.
    compare_imm for [W, X] {
        "cmp" 0x7100_001f => CMP_W_IMM CMP_X_IMM;
        "cmn" 0x3100_001f => CMN_W_IMM CMN_X_IMM;
    }
    /// Compares if a condition holds. Immediates: the flags otherwise, and the condition.
    compare_regs_if for [W, X] {
        "ccmp" 0x7a40_0000 => CCMP_W CCMP_X;
        "ccmn" 0x3a40_0000 => CCMN_W CCMN_X;
    }
    /// Compares if a condition holds. Immediates: 0 to 31, the flags otherwise, and the condition.
    compare_imm_if for [W, X] {
        "ccmp" 0x7a40_0800 => CCMP_W_IMM CCMP_X_IMM;
        "ccmn" 0x3a40_0800 => CCMN_W_IMM CCMN_X_IMM;
    }
    /// The first input if a condition holds; else the second, as is, plus one, inverted or negated.
    select for [W, X] {
        "csel"  0x1a80_0000 => CSEL_W  CSEL_X;
        "csinc" 0x1a80_0400 => CSINC_W CSINC_X;
        "csinv" 0x5a80_0000 => CSINV_W CSINV_X;
        "csneg" 0x5a80_0400 => CSNEG_W CSNEG_X;
    }
    /// The input, which is incremented or negated if a condition holds.
    change_if for [W, X] {
        "cinc" 0x1a80_0400 => CINC_W CINC_X;
        "cneg" 0x5a80_0400 => CNEG_W CNEG_X;
    }
    /// One, or all ones, if a condition holds; else zero.
    set_if for [W, X] {
        "cset"  0x1a9f_07e0 => CSET_W  CSET_X;
        "csetm" 0x5a9f_03e0 => CSETM_W CSETM_X;
    }
}

const IMM12: ImmField = ImmField::new(bits(10, 13), Codec::AddSub);
const EXTEND_SHIFT: ImmField = ImmField::new(bits(10, 3), Codec::Unsigned { max: 4, step: 1 });
const INVERTED_COND: ImmField = ImmField::new(bits(12, 4), Codec::Cond { inverted: true });

const fn sets_flags(op: u32) -> bool {
    op & 1 << 29 != 0
}

pub(super) const fn three_regs(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1, $2", &[rd(r), rn(r), rm(r)])
}

const fn add_regs(op: u32, r: View) -> Desc {
    three_regs(op, r).sets_flags_if(sets_flags(op)).alias()
}

const fn add_imm(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1, #%0", &[rd(r).or_sp_if(!sets_flags(op)), rn(r).or_sp()])
        .imm(IMM12)
        .sets_flags_if(sets_flags(op))
}

const fn add_shifted(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1, $2, %0 #%1", &[rd(r), rn(r), rm(r)])
        .imm(ImmField::new(bits(22, 2), Codec::Shift { rotates: false }))
        .imm(bit_number(r, 10))
        .sets_flags_if(sets_flags(op))
}

const fn add_extended(op: u32, r: View) -> Desc {
    let regs = [rd(r).or_sp_if(!sets_flags(op)), rn(r).or_sp(), rm(W)];
    Desc::new(op | r.sf(), "$0, $1, $2, %0( #%1)", &regs)
        .imm(ImmField::new(bits(13, 3), Codec::Extend))
        .imm(EXTEND_SHIFT)
        .sets_flags_if(sets_flags(op))
}

const fn add_to_sp(op: u32, r: View) -> Desc {
    let regs = [rd(r).or_sp_if(!sets_flags(op)), rn(r).or_sp(), rm(r)];
    Desc::new(op | r.sf(), "$0, $1, $2, uxtx( #%0)", &regs)
        .imm(EXTEND_SHIFT)
        .sets_flags_if(sets_flags(op))
}

const fn add_carry(op: u32, r: View) -> Desc {
    three_regs(op, r).tests_flags().sets_flags_if(sets_flags(op))
}

const fn negate(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1", &[rd(r), rm(r)]).sets_flags_if(sets_flags(op)).alias()
}

const fn multiply_add(op: u32, (sum, factor): (View, View)) -> Desc {
    Desc::new(op | sum.sf(), "$0, $1, $2, $3", &[rd(sum), rn(factor), rm(factor), ra(sum)])
}

const fn multiply(op: u32, (product, factor): (View, View)) -> Desc {
    Desc::new(op | product.sf(), "$0, $1, $2", &[rd(product), rn(factor), rm(factor)]).alias()
}

pub(super) const fn compare_regs(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1", &[rn(r), rm(r)]).sets_flags().alias()
}

const fn compare_imm(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, #%0", &[rn(r).or_sp()]).imm(IMM12).sets_flags().alias()
}

const fn compare_regs_if(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1, #%0, %1", &[rn(r), rm(r)])
        .imm(NZCV)
        .imm(COND)
        .tests_flags()
        .sets_flags()
}

const fn compare_imm_if(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, #%0, #%1, %2", &[rn(r)])
        .imm(ImmField::unsigned(bits(16, 5)))
        .imm(NZCV)
        .imm(COND)
        .tests_flags()
        .sets_flags()
}

const fn select(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1, $2, %0", &[rd(r), rn(r), rm(r)]).imm(COND).tests_flags()
}

const fn change_if(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, $1, %0", &[rd(r), rn(r).also_at(16)])
        .imm(INVERTED_COND)
        .tests_flags()
        .alias()
}

const fn set_if(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, %0", &[rd(r)]).imm(INVERTED_COND).tests_flags().alias()
}
