//! Exclusive loads and stores, with which a loop makes any update atomic.

use super::atomic::sized;
use super::fields::{BASE, W, X, ra, rd, rt};
use crate::Access;
use crate::aarch64::isa::{AddrMode, Desc, MemEffect, MemKind, RegField, View};

instructions! {
    from super::atomic::END;

    /// Loads, perhaps acquiring, and opens the exclusive monitor on the address.
    load for [W, X] {
        "ldxr"  0x885f_7c00 => LDXR_W  LDXR_X;
        "ldaxr" 0x885f_fc00 => LDAXR_W LDAXR_X;
    }
    /// Loads a byte or a half-word exclusively.
    load for [W] {
        "ldxrb"  0x085f_7c00 => LDXRB;
        "ldxrh"  0x485f_7c00 => LDXRH;
        "ldaxrb" 0x085f_fc00 => LDAXRB;
        "ldaxrh" 0x485f_fc00 => LDAXRH;
    }
    /// Loads a pair exclusively.
    load_pair for [W, X] {
        "ldxp"  0x887f_0000 => LDXP_W  LDXP_X;
        "ldaxp" 0x887f_8000 => LDAXP_W LDAXP_X;
    }
    /// Stores, perhaps releasing, if the monitor is still open. The result is 0 if so, and else 1.
    store for [W, X] {
        "stxr"  0x8800_7c00 => STXR_W  STXR_X;
        "stlxr" 0x8800_fc00 => STLXR_W STLXR_X;
    }
    /// Stores a byte or a half-word exclusively. The result is 0 if it was stored, and else 1.
    store for [W] {
        "stxrb"  0x0800_7c00 => STXRB;
        "stxrh"  0x4800_7c00 => STXRH;
        "stlxrb" 0x0800_fc00 => STLXRB;
        "stlxrh" 0x4800_fc00 => STLXRH;
    }
    /// Stores a pair exclusively. The result is 0 if it was stored, and else 1.
    store_pair for [W, X] {
        "stxp"  0x8820_0000 => STXP_W  STXP_X;
        "stlxp" 0x8820_8000 => STLXP_W STLXP_X;
    }
}

/// The architecture leaves a store unpredictable if its status shares a register with an input.
const STATUS: RegField = RegField::new(Access::EarlyDef, W, 16);

/// An instruction whose last register is its base.
const fn exclusive(op: u32, syntax: &'static str, regs: &[RegField], bytes: u8) -> Desc {
    let kind = if op & 1 << 22 == 0 { MemKind::Store } else { MemKind::Load };
    let plain = MemEffect::new(kind, AddrMode::Base, regs.len() as u8 - 1, bytes);
    let effect = MemEffect { ordered: op & 1 << 15 != 0, exclusive: true, ..plain };
    Desc::new(op, syntax, regs).accesses(effect)
}

const fn load(op: u32, r: View) -> Desc {
    let (op, bytes) = sized(op, r);
    exclusive(op, "$0, [$1]", &[rd(r), BASE], bytes)
}

const fn load_pair(op: u32, r: View) -> Desc {
    let regs = [rd(r), RegField::new(Access::Def, r, 10), BASE];
    exclusive(op | r.wide(30), "$0, $1, [$2]", &regs, 2 * r.bytes())
}

const fn store(op: u32, r: View) -> Desc {
    let (op, bytes) = sized(op, r);
    exclusive(op, "$0, $1, [$2]", &[STATUS, rt(r), BASE], bytes)
}

const fn store_pair(op: u32, r: View) -> Desc {
    exclusive(op | r.wide(30), "$0, $1, $2, [$3]", &[STATUS, rt(r), ra(r), BASE], 2 * r.bytes())
}
