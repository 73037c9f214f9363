//! Branches, calls, addresses and system instructions.

use super::fields::{W, X, rd, rn, rt};
use crate::aarch64::isa::imm::{Codec, bits};
use crate::aarch64::isa::{AddrMode, Control, Desc, ImmField, MemEffect, MemKind, Reloc, View};
use crate::aarch64::regs::TAIL_CALL;

instructions! {
    from super::bitwise::END;

    /// Jumps to the target, or calls it as the function's last act.
    direct for [Control::Jump, Control::TailCall] {
        "b" 0x1400_0000 => B TAIL_B;
    }
    /// Calls the target.
    direct for [Control::Call] {
        "bl" 0x9400_0000 => BL;
    }
    /// Jumps to the address in a register, or calls it as the function's last act.
    indirect for [Control::IndirectJump, Control::TailCall] {
        "br" 0xd61f_0000 => BR TAIL_BR;
    }
    /// Calls the address in a register.
    indirect for [Control::Call] {
        "blr" 0xd63f_0000 => BLR;
    }
    /// Returns to the address in the link register.
    bare for [Control::Return] {
        "ret" 0xd65f_03c0 => RET;
    }
    /// Branches if a condition holds.
    branch_on_flags for [Reloc::Branch19] {
        "b" 0x5400_0000 => B_COND;
    }
    /// Branches if a register is zero, or is not.
    branch_on_zero for [W, X] {
        "cbz"  0x3400_0000 => CBZ_W  CBZ_X;
        "cbnz" 0x3500_0000 => CBNZ_W CBNZ_X;
    }
    /// Branches if one bit is zero, or is not.
    branch_on_bit for [W, X] {
        "tbz"  0x3600_0000 => TBZ_W  TBZ_X;
        "tbnz" 0x3700_0000 => TBNZ_W TBNZ_X;
    }

    /// The address of a nearby target.
    address for [Reloc::Adr21] {
        "adr" 0x1000_0000 => ADR;
    }
    /// The page of the target, or of its entry in the global offset table.
    address for [Reloc::Page21, Reloc::GotPage21] {
        "adrp" 0x9000_0000 => ADRP ADRP_GOT;
    }
    /// The address of the target, from its page.
    add_page_offset for [Reloc::AddLo12] {
        "add" 0x9100_0000 => ADD_LO12;
    }

    /// Does nothing.
    bare for [Control::Next] {
        "nop" 0xd503_201f => NOP;
    }
    /// A landing pad for indirect calls, or for indirect jumps. It does nothing else.
    landing_pad for [false, true] {
        "bti" 0xd503_241f => BTI_C BTI_J;
    }
    /// Stops the program at a breakpoint, with a code.
    trap for [5] {
        "brk" 0xd420_0000 => BRK;
    }
    /// Stops the program as an undefined instruction, with a code.
    trap for [0] {
        "udf" 0x0000_0000 => UDF;
    }
    /// Orders memory accesses, or waits for them.
    barrier for [true] {
        "dmb" 0xd503_30bf => DMB;
        "dsb" 0xd503_309f => DSB;
    }
    /// Closes the exclusive monitor, on a path that leaves an exclusive load without its store.
    barrier for [false] {
        "clrex" 0xd503_3f5f => CLREX;
    }
    /// Reads a system register. It keeps its place among memory accesses, as a timer must.
    read_system for [X] {
        "mrs" 0xd530_0000 => MRS;
    }
    /// Reads the flags, into bits 28 to 31.
    read_flags for [X] {
        "mrs" 0xd53b_4200 => MRS_NZCV;
    }
    /// Fetches the following instructions afresh.
    barrier for [false] {
        "isb" 0xd503_3fdf => ISB;
    }
}

const BARRIER: MemEffect =
    MemEffect { ordered: true, ..MemEffect::new(MemKind::Barrier, AddrMode::None, 0, 0) };

/// A tail call has the bits of a jump.
const fn transfer(desc: Desc, control: Control) -> Desc {
    if matches!(control, Control::TailCall) { desc.intent() } else { desc }.goes(control)
}

const fn direct(op: u32, control: Control) -> Desc {
    let reloc = if matches!(control, Control::Call) { Reloc::Call26 } else { Reloc::Jump26 };
    transfer(Desc::new(op, "@", &[]).refers(reloc), control)
}

const fn indirect(op: u32, control: Control) -> Desc {
    let reg = if matches!(control, Control::TailCall) { rn(X).in_class(TAIL_CALL) } else { rn(X) };
    transfer(Desc::new(op, "$0", &[reg]), control)
}

const fn bare(op: u32, control: Control) -> Desc {
    Desc::new(op, "", &[]).goes(control)
}

const fn landing_pad(op: u32, for_jumps: bool) -> Desc {
    if for_jumps { Desc::new(op | 0x80, "j", &[]) } else { Desc::new(op | 0x40, "c", &[]) }
}

const fn branch_on_flags(op: u32, reloc: Reloc) -> Desc {
    Desc::new(op, ".%0 @", &[])
        .imm(ImmField::new(bits(0, 4), Codec::Cond { inverted: false }))
        .refers(reloc)
        .tests_flags()
        .goes(Control::Branch)
}

const fn branch_on_zero(op: u32, r: View) -> Desc {
    Desc::new(op | r.sf(), "$0, @", &[rt(r)]).refers(Reloc::Branch19).goes(Control::Branch)
}

/// There is no size bit: the W form is the X form with a bit number below 32.
const fn branch_on_bit(op: u32, r: View) -> Desc {
    let desc = Desc::new(op, "$0, #%0, @", &[rt(r)])
        .imm(ImmField::unsigned(bits(19, 5).below(bits(31, r.size() - 2))))
        .refers(Reloc::Branch14)
        .goes(Control::Branch);
    if r.sf() == 0 { desc.alias() } else { desc }
}

const fn address(op: u32, reloc: Reloc) -> Desc {
    let desc = Desc::new(op, "$0, @", &[rd(X)]).refers(reloc);
    if reloc.is_got() { desc.intent() } else { desc }
}

const fn add_page_offset(op: u32, reloc: Reloc) -> Desc {
    Desc::new(op, "$0, $1, @", &[rd(X).or_sp(), rn(X).or_sp()]).refers(reloc).intent()
}

const fn trap(op: u32, code_at: u8) -> Desc {
    Desc::new(op, "#%0", &[]).imm(ImmField::unsigned(bits(code_at, 16))).goes(Control::Trap)
}

const fn barrier(op: u32, scoped: bool) -> Desc {
    let desc = if scoped {
        Desc::new(op, "%0", &[]).imm(ImmField::new(bits(8, 4), Codec::Barrier))
    } else {
        Desc::new(op, "", &[])
    };
    desc.accesses(BARRIER)
}

const fn read_system(op: u32, r: View) -> Desc {
    let register = ImmField::new(bits(5, 15), Codec::SystemRegister);
    Desc::new(op, "$0, %0", &[rd(r)]).imm(register).accesses(BARRIER)
}

const fn read_flags(op: u32, r: View) -> Desc {
    Desc::new(op, "$0, nzcv", &[rd(r)]).tests_flags()
}
