//! Vector arithmetic, in which each lane of the result comes from like lanes of the inputs.

use super::fields::{V2D, V2S, V4H, V4S, V8B, V8H, V16B, VECTORS, bit_number, rd, rd_tied, rm, rn};
use crate::aarch64::isa::imm::{Codec, bits};
use crate::aarch64::isa::{Desc, ImmField, View};

const BYTES: [View; 2] = [V8B, V16B];
const UP_TO_WORDS: [View; 6] = [V8B, V16B, V4H, V8H, V2S, V4S];
pub(super) const FLOATS: [View; 3] = [V2S, V4S, V2D];

instructions! {
    from super::float::END;

    /// Adds or subtracts, wrapping or saturating; or shifts left by a signed amount.
    binary for VECTORS {
        "add"   0x0e20_8400 => ADD_8B   ADD_16B   ADD_4H   ADD_8H   ADD_2S   ADD_4S   ADD_2D;
        "sub"   0x2e20_8400 => SUB_8B   SUB_16B   SUB_4H   SUB_8H   SUB_2S   SUB_4S   SUB_2D;
        "sqadd" 0x0e20_0c00 => SQADD_8B SQADD_16B SQADD_4H SQADD_8H SQADD_2S SQADD_4S SQADD_2D;
        "uqadd" 0x2e20_0c00 => UQADD_8B UQADD_16B UQADD_4H UQADD_8H UQADD_2S UQADD_4S UQADD_2D;
        "sqsub" 0x0e20_2c00 => SQSUB_8B SQSUB_16B SQSUB_4H SQSUB_8H SQSUB_2S SQSUB_4S SQSUB_2D;
        "uqsub" 0x2e20_2c00 => UQSUB_8B UQSUB_16B UQSUB_4H UQSUB_8H UQSUB_2S UQSUB_4S UQSUB_2D;
        "sshl"  0x0e20_4400 => SSHL_8B  SSHL_16B  SSHL_4H  SSHL_8H  SSHL_2S  SSHL_4S  SSHL_2D;
        "ushl"  0x2e20_4400 => USHL_8B  USHL_16B  USHL_4H  USHL_8H  USHL_2S  USHL_4S  USHL_2D;
    }
    /// Compares, giving all ones or zero.
    binary for VECTORS {
        "cmeq"  0x2e20_8c00 => CMEQ_8B  CMEQ_16B  CMEQ_4H  CMEQ_8H  CMEQ_2S  CMEQ_4S  CMEQ_2D;
        "cmgt"  0x0e20_3400 => CMGT_8B  CMGT_16B  CMGT_4H  CMGT_8H  CMGT_2S  CMGT_4S  CMGT_2D;
        "cmge"  0x0e20_3c00 => CMGE_8B  CMGE_16B  CMGE_4H  CMGE_8H  CMGE_2S  CMGE_4S  CMGE_2D;
        "cmhi"  0x2e20_3400 => CMHI_8B  CMHI_16B  CMHI_4H  CMHI_8H  CMHI_2S  CMHI_4S  CMHI_2D;
        "cmhs"  0x2e20_3c00 => CMHS_8B  CMHS_16B  CMHS_4H  CMHS_8H  CMHS_2S  CMHS_4S  CMHS_2D;
        "cmtst" 0x0e20_8c00 => CMTST_8B CMTST_16B CMTST_4H CMTST_8H CMTST_2S CMTST_4S CMTST_2D;
    }
    /// The product, the maximum, the minimum, the distance, or the mean rounded up.
    binary for UP_TO_WORDS {
        "mul"    0x0e20_9c00 => MUL_8B    MUL_16B    MUL_4H    MUL_8H    MUL_2S    MUL_4S;
        "smax"   0x0e20_6400 => SMAX_8B   SMAX_16B   SMAX_4H   SMAX_8H   SMAX_2S   SMAX_4S;
        "smin"   0x0e20_6c00 => SMIN_8B   SMIN_16B   SMIN_4H   SMIN_8H   SMIN_2S   SMIN_4S;
        "umax"   0x2e20_6400 => UMAX_8B   UMAX_16B   UMAX_4H   UMAX_8H   UMAX_2S   UMAX_4S;
        "umin"   0x2e20_6c00 => UMIN_8B   UMIN_16B   UMIN_4H   UMIN_8H   UMIN_2S   UMIN_4S;
        "sabd"   0x0e20_7400 => SABD_8B   SABD_16B   SABD_4H   SABD_8H   SABD_2S   SABD_4S;
        "uabd"   0x2e20_7400 => UABD_8B   UABD_16B   UABD_4H   UABD_8H   UABD_2S   UABD_4S;
        "urhadd" 0x2e20_1400 => URHADD_8B URHADD_16B URHADD_4H URHADD_8H URHADD_2S URHADD_4S;
    }
    /// Adds the product to the result, or subtracts it.
    accumulate for UP_TO_WORDS {
        "mla" 0x0e20_9400 => MLA_8B MLA_16B MLA_4H MLA_8H MLA_2S MLA_4S;
        "mls" 0x2e20_9400 => MLS_8B MLS_16B MLS_4H MLS_8H MLS_2S MLS_4S;
    }
    /// The absolute value or the negation.
    unary for VECTORS {
        "abs" 0x0e20_b800 => ABS_8B ABS_16B ABS_4H ABS_8H ABS_2S ABS_4S ABS_2D;
        "neg" 0x2e20_b800 => NEG_8B NEG_16B NEG_4H NEG_8H NEG_2S NEG_4S NEG_2D;
    }
    /// Shifts left by an immediate.
    shift_left for VECTORS {
        "shl" 0x0f00_5400 => SHL_8B SHL_16B SHL_4H SHL_8H SHL_2S SHL_4S SHL_2D;
    }
    /// Shifts right by an immediate.
    shift_right for VECTORS {
        "sshr" 0x0f00_0400 => SSHR_8B SSHR_16B SSHR_4H SSHR_8H SSHR_2S SSHR_4S SSHR_2D;
        "ushr" 0x2f00_0400 => USHR_8B USHR_16B USHR_4H USHR_8H USHR_2S USHR_4S USHR_2D;
    }

    /// Copies a register.
    copy for BYTES {
        "mov" 0x0ea0_1c00 => MOV_8B MOV_16B;
    }
    /// Combines bit by bit.
    binary for BYTES {
        "and" 0x0e20_1c00 => AND_8B AND_16B;
        "bic" 0x0e60_1c00 => BIC_8B BIC_16B;
        "orr" 0x0ea0_1c00 => ORR_8B ORR_16B;
        "orn" 0x0ee0_1c00 => ORN_8B ORN_16B;
        "eor" 0x2e20_1c00 => EOR_8B EOR_16B;
    }
    /// Selects bits, by the result's old bits (BSL) or by those of the last input.
    accumulate for BYTES {
        "bsl" 0x2e60_1c00 => BSL_8B BSL_16B;
        "bit" 0x2ea0_1c00 => BIT_8B BIT_16B;
        "bif" 0x2ee0_1c00 => BIF_8B BIF_16B;
    }
    /// Inverts every bit, or counts the ones of each byte.
    unary for BYTES {
        "mvn" 0x2e20_5800 => MVN_8B MVN_16B;
        "cnt" 0x0e20_5800 => CNT_8B CNT_16B;
    }

    /// Floating-point arithmetic.
    float_binary for FLOATS {
        "fadd"   0x0e20_d400 => FADD_2S   FADD_4S   FADD_2D;
        "fsub"   0x0ea0_d400 => FSUB_2S   FSUB_4S   FSUB_2D;
        "fmul"   0x2e20_dc00 => FMUL_2S   FMUL_4S   FMUL_2D;
        "fdiv"   0x2e20_fc00 => FDIV_2S   FDIV_4S   FDIV_2D;
        "fabd"   0x2ea0_d400 => FABD_2S   FABD_4S   FABD_2D;
        "fmax"   0x0e20_f400 => FMAX_2S   FMAX_4S   FMAX_2D;
        "fmin"   0x0ea0_f400 => FMIN_2S   FMIN_4S   FMIN_2D;
        "fmaxnm" 0x0e20_c400 => FMAXNM_2S FMAXNM_4S FMAXNM_2D;
        "fminnm" 0x0ea0_c400 => FMINNM_2S FMINNM_4S FMINNM_2D;
    }
    /// Compares floating-point lanes, giving all ones or zero.
    float_binary for FLOATS {
        "fcmeq" 0x0e20_e400 => FCMEQ_2S FCMEQ_4S FCMEQ_2D;
        "fcmge" 0x2e20_e400 => FCMGE_2S FCMGE_4S FCMGE_2D;
        "fcmgt" 0x2ea0_e400 => FCMGT_2S FCMGT_4S FCMGT_2D;
    }
    /// Adds the product to the result, or subtracts it, rounding once.
    float_accumulate for FLOATS {
        "fmla" 0x0e20_cc00 => FMLA_2S FMLA_4S FMLA_2D;
        "fmls" 0x0ea0_cc00 => FMLS_2S FMLS_4S FMLS_2D;
    }
    /// The absolute value, the negation, the square root, or a nearby whole number.
    float_unary for FLOATS {
        "fabs"   0x0ea0_f800 => FABS_2S   FABS_4S   FABS_2D;
        "fneg"   0x2ea0_f800 => FNEG_2S   FNEG_4S   FNEG_2D;
        "fsqrt"  0x2ea1_f800 => FSQRT_2S  FSQRT_4S  FSQRT_2D;
        "frintn" 0x0e21_8800 => FRINTN_2S FRINTN_4S FRINTN_2D;
        "frintp" 0x0ea1_8800 => FRINTP_2S FRINTP_4S FRINTP_2D;
        "frintm" 0x0e21_9800 => FRINTM_2S FRINTM_4S FRINTM_2D;
        "frintz" 0x0ea1_9800 => FRINTZ_2S FRINTZ_4S FRINTZ_2D;
        "frinta" 0x2e21_8800 => FRINTA_2S FRINTA_4S FRINTA_2D;
    }
    /// Converts between integer and floating-point lanes of one size.
    float_unary for FLOATS {
        "scvtf"  0x0e21_d800 => SCVTF_2S  SCVTF_4S  SCVTF_2D;
        "ucvtf"  0x2e21_d800 => UCVTF_2S  UCVTF_4S  UCVTF_2D;
        "fcvtzs" 0x0ea1_b800 => FCVTZS_2S FCVTZS_4S FCVTZS_2D;
        "fcvtzu" 0x2ea1_b800 => FCVTZU_2S FCVTZU_4S FCVTZU_2D;
    }
}

pub(super) const fn unary(op: u32, v: View) -> Desc {
    Desc::new(op | v.q_size(), "$0, $1", &[rd(v), rn(v)])
}

pub(super) const fn binary(op: u32, v: View) -> Desc {
    Desc::new(op | v.q_size(), "$0, $1, $2", &[rd(v), rn(v), rm(v)])
}

const fn accumulate(op: u32, v: View) -> Desc {
    Desc::new(op | v.q_size(), "$0, $1, $2", &[rd_tied(v), rn(v), rm(v)])
}

const fn copy(op: u32, v: View) -> Desc {
    Desc::new(op | v.q(), "$0, $1", &[rd(v), rn(v).also_at(16)]).moves().alias()
}

/// The bit just above a shift's amount gives the size of the elements.
pub(super) const fn shift_size(v: View) -> u32 {
    v.q() | 1 << (16 + v.shift_len())
}

const fn shift_left(op: u32, v: View) -> Desc {
    Desc::new(op | shift_size(v), "$0, $1, #%0", &[rd(v), rn(v)]).imm(bit_number(v, 16))
}

const fn shift_right(op: u32, v: View) -> Desc {
    Desc::new(op | shift_size(v), "$0, $1, #%0", &[rd(v), rn(v)])
        .imm(ImmField::new(bits(16, v.shift_len()), Codec::Negated { min: 1 }))
}

const fn float_unary(op: u32, v: View) -> Desc {
    Desc::new(op | v.q() | v.wide(22), "$0, $1", &[rd(v), rn(v)])
}

pub(super) const fn float_binary(op: u32, v: View) -> Desc {
    Desc::new(op | v.q() | v.wide(22), "$0, $1, $2", &[rd(v), rn(v), rm(v)])
}

const fn float_accumulate(op: u32, v: View) -> Desc {
    Desc::new(op | v.q() | v.wide(22), "$0, $1, $2", &[rd_tied(v), rn(v), rm(v)])
}
