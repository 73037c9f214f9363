//! Scalar floating point.

use super::fields::{COND, D, NZCV, S, W, X, ra, rd, rm, rn};
use crate::aarch64::isa::imm::{Codec, bits};
use crate::aarch64::isa::{Desc, ImmField, View};

instructions! {
    from super::exclusive::END;

    /// Copies a register.
    copy for [S, D] {
        "fmov" 0x1e20_4000 => FMOV_S FMOV_D;
    }
    /// Sets a register to an immediate, which cannot be zero.
    constant for [S, D] {
        "fmov" 0x1e20_1000 => FMOV_S_IMM FMOV_D_IMM;
    }
    /// Arithmetic. Where one input is a quiet NaN, FMAXNM and FMINNM give the other.
    binary for [S, D] {
        "fadd"   0x1e20_2800 => FADD_S   FADD_D;
        "fsub"   0x1e20_3800 => FSUB_S   FSUB_D;
        "fmul"   0x1e20_0800 => FMUL_S   FMUL_D;
        "fnmul"  0x1e20_8800 => FNMUL_S  FNMUL_D;
        "fdiv"   0x1e20_1800 => FDIV_S   FDIV_D;
        "fmax"   0x1e20_4800 => FMAX_S   FMAX_D;
        "fmin"   0x1e20_5800 => FMIN_S   FMIN_D;
        "fmaxnm" 0x1e20_6800 => FMAXNM_S FMAXNM_D;
        "fminnm" 0x1e20_7800 => FMINNM_S FMINNM_D;
    }
    /// Multiplies and adds the last register, rounding once, with either or both negated.
    fused for [S, D] {
        "fmadd"  0x1f00_0000 => FMADD_S  FMADD_D;
        "fmsub"  0x1f00_8000 => FMSUB_S  FMSUB_D;
        "fnmadd" 0x1f20_0000 => FNMADD_S FNMADD_D;
        "fnmsub" 0x1f20_8000 => FNMSUB_S FNMSUB_D;
    }
    /// The absolute value, the negation or the square root.
    unary for [S, D] {
        "fabs"  0x1e20_c000 => FABS_S  FABS_D;
        "fneg"  0x1e21_4000 => FNEG_S  FNEG_D;
        "fsqrt" 0x1e21_c000 => FSQRT_S FSQRT_D;
    }
    /// Rounds to a whole number: ties to even, up, down, towards zero, or ties away from zero.
    unary for [S, D] {
        "frintn" 0x1e24_4000 => FRINTN_S FRINTN_D;
        "frintp" 0x1e24_c000 => FRINTP_S FRINTP_D;
        "frintm" 0x1e25_4000 => FRINTM_S FRINTM_D;
        "frintz" 0x1e25_c000 => FRINTZ_S FRINTZ_D;
        "frinta" 0x1e26_4000 => FRINTA_S FRINTA_D;
    }
    /// Rounds to a whole number in the current mode.
    unary for [S, D] {
        "frintx" 0x1e27_4000 => FRINTX_S FRINTX_D;
        "frinti" 0x1e27_c000 => FRINTI_S FRINTI_D;
    }

    /// Sets the flags from a comparison.
    compare for [S, D] {
        "fcmp"  0x1e20_2000 => FCMP_S  FCMP_D;
        "fcmpe" 0x1e20_2010 => FCMPE_S FCMPE_D;
    }
    /// Sets the flags from a comparison with zero.
    compare_zero for [S, D] {
        "fcmp"  0x1e20_2008 => FCMP_S_ZERO  FCMP_D_ZERO;
        "fcmpe" 0x1e20_2018 => FCMPE_S_ZERO FCMPE_D_ZERO;
    }
    /// Compares if a condition holds. Immediates: the flags otherwise, and the condition.
    compare_if for [S, D] {
        "fccmp" 0x1e20_0400 => FCCMP_S FCCMP_D;
    }
    /// The first input if a condition holds, else the second.
    select for [S, D] {
        "fcsel" 0x1e20_0c00 => FCSEL_S FCSEL_D;
    }

    /// Changes the precision. The result's size is named first.
    change_precision for [(D, S), (S, D)] {
        "fcvt" 0x1e22_4000 => FCVT_D_S FCVT_S_D;
    }
    /// Converts to an integer, saturating, and rounding as the FRINT of the same letter.
    to_integer for [(W, S), (W, D), (X, S), (X, D)] {
        "fcvtzs" 0x1e38_0000 => FCVTZS_W_S FCVTZS_W_D FCVTZS_X_S FCVTZS_X_D;
        "fcvtzu" 0x1e39_0000 => FCVTZU_W_S FCVTZU_W_D FCVTZU_X_S FCVTZU_X_D;
        "fcvtns" 0x1e20_0000 => FCVTNS_W_S FCVTNS_W_D FCVTNS_X_S FCVTNS_X_D;
        "fcvtnu" 0x1e21_0000 => FCVTNU_W_S FCVTNU_W_D FCVTNU_X_S FCVTNU_X_D;
        "fcvtps" 0x1e28_0000 => FCVTPS_W_S FCVTPS_W_D FCVTPS_X_S FCVTPS_X_D;
        "fcvtpu" 0x1e29_0000 => FCVTPU_W_S FCVTPU_W_D FCVTPU_X_S FCVTPU_X_D;
        "fcvtms" 0x1e30_0000 => FCVTMS_W_S FCVTMS_W_D FCVTMS_X_S FCVTMS_X_D;
        "fcvtmu" 0x1e31_0000 => FCVTMU_W_S FCVTMU_W_D FCVTMU_X_S FCVTMU_X_D;
        "fcvtas" 0x1e24_0000 => FCVTAS_W_S FCVTAS_W_D FCVTAS_X_S FCVTAS_X_D;
        "fcvtau" 0x1e25_0000 => FCVTAU_W_S FCVTAU_W_D FCVTAU_X_S FCVTAU_X_D;
    }
    /// Converts as JavaScript does: towards zero, and modulo 2^32. Z is set if that was exact. Armv8.3.
    to_integer_modulo for [(W, D)] {
        "fjcvtzs" 0x1e3e_0000 => FJCVTZS;
    }
    /// Converts from an integer.
    from_integer for [(S, W), (S, X), (D, W), (D, X)] {
        "scvtf" 0x1e22_0000 => SCVTF_S_W SCVTF_S_X SCVTF_D_W SCVTF_D_X;
        "ucvtf" 0x1e23_0000 => UCVTF_S_W UCVTF_S_X UCVTF_D_W UCVTF_D_X;
    }
    /// Copies the bits to a general-purpose register.
    to_integer for [(W, S), (X, D)] {
        "fmov" 0x1e26_0000 => FMOV_W_S FMOV_X_D;
    }
    /// Copies the bits of a general-purpose register.
    from_integer for [(S, W), (D, X)] {
        "fmov" 0x1e27_0000 => FMOV_S_W FMOV_D_X;
    }
}

const fn unary(op: u32, f: View) -> Desc {
    Desc::new(op | f.wide(22), "$0, $1", &[rd(f), rn(f)])
}

const fn copy(op: u32, f: View) -> Desc {
    unary(op, f).moves()
}

const fn constant(op: u32, f: View) -> Desc {
    Desc::new(op | f.wide(22), "$0, #%0", &[rd(f)]).imm(ImmField::new(bits(13, 8), Codec::Float))
}

const fn binary(op: u32, f: View) -> Desc {
    Desc::new(op | f.wide(22), "$0, $1, $2", &[rd(f), rn(f), rm(f)])
}

const fn fused(op: u32, f: View) -> Desc {
    Desc::new(op | f.wide(22), "$0, $1, $2, $3", &[rd(f), rn(f), rm(f), ra(f)])
}

const fn compare(op: u32, f: View) -> Desc {
    Desc::new(op | f.wide(22), "$0, $1", &[rn(f), rm(f)]).sets_flags()
}

const fn compare_zero(op: u32, f: View) -> Desc {
    Desc::new(op | f.wide(22), "$0, #0.0", &[rn(f)]).sets_flags()
}

const fn compare_if(op: u32, f: View) -> Desc {
    Desc::new(op | f.wide(22), "$0, $1, #%0, %1", &[rn(f), rm(f)])
        .imm(NZCV)
        .imm(COND)
        .tests_flags()
        .sets_flags()
}

const fn select(op: u32, f: View) -> Desc {
    Desc::new(op | f.wide(22), "$0, $1, $2, %0", &[rd(f), rn(f), rm(f)]).imm(COND).tests_flags()
}

const fn change_precision(op: u32, (to, from): (View, View)) -> Desc {
    Desc::new(op | from.wide(22) | to.wide(15), "$0, $1", &[rd(to), rn(from)])
}

const fn to_integer(op: u32, (r, f): (View, View)) -> Desc {
    Desc::new(op | r.sf() | f.wide(22), "$0, $1", &[rd(r), rn(f)])
}

const fn to_integer_modulo(op: u32, views: (View, View)) -> Desc {
    to_integer(op, views).sets_flags()
}

const fn from_integer(op: u32, (f, r): (View, View)) -> Desc {
    Desc::new(op | r.sf() | f.wide(22), "$0, $1", &[rd(f), rn(r)])
}
