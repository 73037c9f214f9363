//! Ordered and atomic accesses. All but LDAR and STLR need the large system extensions of Armv8.1.

use super::fields::{BASE, W, X, rd, rm, rt};
use crate::Access;
use crate::aarch64::isa::{AddrMode, Desc, MemEffect, MemKind, RegField, View};

instructions! {
    from super::load_store::END;

    /// Loads and acquires, or releases and stores.
    ordered for [W, X] {
        "ldar" 0x88df_fc00 => LDAR_W LDAR_X;
        "stlr" 0x889f_fc00 => STLR_W STLR_X;
    }
    /// Loads and acquires, or releases and stores, a byte or a half-word.
    ordered for [W] {
        "ldarb" 0x08df_fc00 => LDARB;
        "ldarh" 0x48df_fc00 => LDARH;
        "stlrb" 0x089f_fc00 => STLRB;
        "stlrh" 0x489f_fc00 => STLRH;
    }
    /// Stores the second register if memory equals the first, which gets the old contents.
    compare_swap for [W, X] {
        "cas"   0x88a0_7c00 => CAS_W   CAS_X;
        "casa"  0x88e0_7c00 => CASA_W  CASA_X;
        "casl"  0x88a0_fc00 => CASL_W  CASL_X;
        "casal" 0x88e0_fc00 => CASAL_W CASAL_X;
    }
    /// Compares and swaps a byte or a half-word.
    compare_swap for [W] {
        "casb"   0x08a0_7c00 => CASB;
        "cash"   0x48a0_7c00 => CASH;
        "casab"  0x08e0_7c00 => CASAB;
        "casah"  0x48e0_7c00 => CASAH;
        "caslb"  0x08a0_fc00 => CASLB;
        "caslh"  0x48a0_fc00 => CASLH;
        "casalb" 0x08e0_fc00 => CASALB;
        "casalh" 0x48e0_fc00 => CASALH;
    }
    /// Compares and swaps a pair, each in an even and an odd register.
    compare_swap_pair for [W, X] {
        "casp"   0x0820_7c00 => CASP_W   CASP_X;
        "caspa"  0x0860_7c00 => CASPA_W  CASPA_X;
        "caspl"  0x0820_fc00 => CASPL_W  CASPL_X;
        "caspal" 0x0860_fc00 => CASPAL_W CASPAL_X;
    }
    /// Combines the first register into memory. The second gets the old contents.
    update for [W, X] {
        "ldadd"   0xb820_0000 => LDADD_W   LDADD_X;
        "ldaddal" 0xb8e0_0000 => LDADDAL_W LDADDAL_X;
        "ldclral" 0xb8e0_1000 => LDCLRAL_W LDCLRAL_X;
        "ldeoral" 0xb8e0_2000 => LDEORAL_W LDEORAL_X;
        "ldsetal" 0xb8e0_3000 => LDSETAL_W LDSETAL_X;
        "swp"     0xb820_8000 => SWP_W     SWP_X;
        "swpal"   0xb8e0_8000 => SWPAL_W   SWPAL_X;
    }
    /// Combines the first register into a byte or a half-word. The second gets the old contents.
    update for [W] {
        "ldaddb"   0x3820_0000 => LDADDB;
        "ldaddh"   0x7820_0000 => LDADDH;
        "ldaddalb" 0x38e0_0000 => LDADDALB;
        "ldaddalh" 0x78e0_0000 => LDADDALH;
        "ldclralb" 0x38e0_1000 => LDCLRALB;
        "ldclralh" 0x78e0_1000 => LDCLRALH;
        "ldeoralb" 0x38e0_2000 => LDEORALB;
        "ldeoralh" 0x78e0_2000 => LDEORALH;
        "ldsetalb" 0x38e0_3000 => LDSETALB;
        "ldsetalh" 0x78e0_3000 => LDSETALH;
        "swpb"     0x3820_8000 => SWPB;
        "swph"     0x7820_8000 => SWPH;
        "swpalb"   0x38e0_8000 => SWPALB;
        "swpalh"   0x78e0_8000 => SWPALH;
    }
}

const fn effect(kind: MemKind, base: u8, bytes: u8, ordered: bool) -> MemEffect {
    MemEffect { ordered, ..MemEffect::new(kind, AddrMode::Base, base, bytes) }
}

/// The instruction for `r`, and the size of its access.
pub(super) const fn sized(op: u32, r: View) -> (u32, u8) {
    let op = op | r.wide(30);
    (op, 1 << (op >> 30))
}

const fn ordered(op: u32, r: View) -> Desc {
    let (op, bytes) = sized(op, r);
    let (kind, data) =
        if op & 1 << 22 == 0 { (MemKind::Store, rt(r)) } else { (MemKind::Load, rd(r)) };
    Desc::new(op, "$0, [$1]", &[data, BASE]).accesses(effect(kind, 1, bytes, true))
}

const fn swap(op: u32, data: View, bytes: u8) -> Desc {
    const ACQUIRE_RELEASE: u32 = 1 << 22 | 1 << 15;
    Desc::new(op, "$0, $1, [$2]", &[RegField::new(Access::Modify, data, 16), rt(data), BASE])
        .accesses(effect(MemKind::Atomic, 2, bytes, op & ACQUIRE_RELEASE != 0))
}

const fn compare_swap(op: u32, r: View) -> Desc {
    let (op, bytes) = sized(op, r);
    swap(op, r, bytes)
}

const fn compare_swap_pair(op: u32, r: View) -> Desc {
    swap(op | r.wide(30), View { regs: 2, ..r }, 2 * r.bytes())
}

const fn update(op: u32, r: View) -> Desc {
    const ACQUIRE_RELEASE: u32 = 3 << 22;
    let (op, bytes) = sized(op, r);
    let effect = effect(MemKind::Atomic, 2, bytes, op & ACQUIRE_RELEASE != 0);
    Desc::new(op, "$0, $1, [$2]", &[rm(r), rd(r), BASE]).accesses(effect)
}
