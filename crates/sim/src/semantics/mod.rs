//! What each instruction does.
//!
//! An instruction is translated once into a closure that holds its fields, ready to use. Only the
//! general forms are known here; decoding turns each alias into one of those.

mod float;
mod ieee;
mod integer;
mod lanes;
mod load_store;
mod vector;
mod width;

use regsplit_machine_ir::Bank;
use regsplit_machine_ir::aarch64::{Cond, Control, MachineInst, View};

use self::width::Width;
use crate::cpu::{Gpr, Vreg};
use crate::{Cpu, Fault, Memory};

/// All that an instruction can change.
#[derive(Debug)]
pub(crate) struct Machine {
    pub(crate) cpu: Cpu,
    pub(crate) memory: Memory,
}

pub(crate) type Compute = Box<dyn Fn(&mut Cpu)>;
/// The fault is boxed so that the outcome comes back in a register.
pub(crate) type Access = Box<dyn Fn(&mut Machine) -> Result<(), Box<Fault>>>;

/// A translated instruction.
#[repr(u8)]
pub(crate) enum Op {
    Compute(Compute),
    Access(Access),
    Branch { test: Test, target: u64 },
    Jump(Target),
    Call(Target),
    Return,
    Trap(u16),
}

/// The destination of a jump or a call: a register plus a constant, one of which is zero.
pub(crate) struct Target(Gpr, u64);

impl Target {
    #[inline]
    pub(crate) fn address(&self, cpu: &Cpu) -> u64 {
        cpu[self.0] | self.1
    }
}

/// What a conditional branch looks at.
pub(crate) enum Test {
    Flags(Condition),
    Bits { reg: Gpr, mask: u64, want_zero: bool },
}

impl Test {
    #[inline]
    pub(crate) fn holds(&self, cpu: &Cpu) -> bool {
        match *self {
            Self::Flags(condition) => condition.holds(cpu),
            Self::Bits { reg, mask, want_zero } => (cpu[reg] & mask == 0) == want_zero,
        }
    }
}

/// A condition as its truth table, with one bit for each state of the flags.
#[derive(Clone, Copy)]
pub(crate) struct Condition(u16);

impl Condition {
    fn new(imm: i64) -> Option<Self> {
        let (n, z, c, v) = (0xff00_u16, 0xf0f0_u16, 0xcccc_u16, 0xaaaa_u16);
        Some(Self(match Cond::from_imm(imm)? {
            Cond::Eq => z,
            Cond::Ne => !z,
            Cond::Hs => c,
            Cond::Lo => !c,
            Cond::Mi => n,
            Cond::Pl => !n,
            Cond::Vs => v,
            Cond::Vc => !v,
            Cond::Hi => c & !z,
            Cond::Ls => !c | z,
            Cond::Ge => !(n ^ v),
            Cond::Lt => n ^ v,
            Cond::Gt => !(n ^ v) & !z,
            Cond::Le => (n ^ v) | z,
        }))
    }

    #[inline]
    fn holds(self, cpu: &Cpu) -> bool {
        self.0 >> cpu.nzcv & 1 != 0
    }
}

/// An instruction's fields, as the closures want them.
#[derive(Clone, Copy)]
struct Fields {
    inst: MachineInst,
    pc: u64,
}

impl Fields {
    fn mnemonic(&self) -> &'static str {
        self.inst.desc().mnemonic()
    }

    fn reg_count(&self) -> usize {
        self.inst.regs().len()
    }

    fn view(&self, index: usize) -> View {
        self.inst.desc().regs()[index].view()
    }

    /// The size of the elements of register `index`.
    fn width(&self, index: usize) -> Width {
        Width::of_bytes(self.view(index).element_bytes)
    }

    fn is_general(&self, index: usize) -> bool {
        self.view(index).bank() == Bank::INT
    }

    fn source(&self, index: usize) -> Gpr {
        Gpr::source(self.inst.regs()[index])
    }

    fn result(&self, index: usize) -> Gpr {
        Gpr::result(self.inst.regs()[index])
    }

    /// Vector register `index`, or the last one if there are fewer.
    fn vector(&self, index: usize) -> Vreg {
        Vreg::new(self.inst.regs()[index.min(self.reg_count() - 1)])
    }

    /// Immediate `index`, or zero if there is none.
    fn imm(&self, index: usize) -> u64 {
        self.inst.imms().get(index).map_or(0, |&imm| imm as u64)
    }

    /// The condition, which is always the last immediate.
    fn condition(&self) -> Option<Condition> {
        Condition::new(*self.inst.imms().last()?)
    }

    /// The address that a relative target means.
    fn target(&self) -> u64 {
        self.pc.wrapping_add_signed(self.inst.target())
    }
}

/// Translates `word`, which lies at `pc`.
pub(crate) fn translate(word: u32, pc: u64) -> Option<Op> {
    let fields = Fields { inst: MachineInst::decode_general(word)?, pc };
    let desc = fields.inst.desc();
    if desc.control() != Control::Next {
        return control(&fields);
    }
    if let Some(effect) = desc.memory() {
        return load_store::translate(&fields, effect).map(Op::Access);
    }
    let action = if (0..fields.reg_count()).all(|index| fields.is_general(index)) {
        integer::translate(&fields)
    } else {
        float::translate(&fields)
            .or_else(|| lanes::translate(&fields))
            .or_else(|| vector::translate(&fields))
    };
    action.map(Op::Compute)
}

fn control(fields: &Fields) -> Option<Op> {
    let branch = |test| Op::Branch { test, target: fields.target() };
    let on_bits = |mask, want_zero| branch(Test::Bits { reg: fields.source(0), mask, want_zero });
    Some(match fields.mnemonic() {
        "b" if fields.inst.desc().reads_flags() => branch(Test::Flags(fields.condition()?)),
        "b" => Op::Jump(Target(Gpr::ZERO, fields.target())),
        "bl" => Op::Call(Target(Gpr::ZERO, fields.target())),
        "br" => Op::Jump(Target(fields.source(0), 0)),
        "blr" => Op::Call(Target(fields.source(0), 0)),
        "ret" => Op::Return,
        "cbz" => on_bits(fields.width(0).mask(), true),
        "cbnz" => on_bits(fields.width(0).mask(), false),
        "tbz" => on_bits(1 << fields.imm(0), true),
        "tbnz" => on_bits(1 << fields.imm(0), false),
        "brk" | "udf" => Op::Trap(fields.imm(0) as u16),
        _ => return None,
    })
}
