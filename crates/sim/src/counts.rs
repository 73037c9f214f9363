//! What ran.

use regsplit_machine_ir::aarch64::{FP, MachineInst, MemKind, SP, ZR};

/// How many instructions of each kind have run. A pair or a structure counts as one access, and an
/// atomic as a load and a store. What host functions do is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// All of them.
    pub instructions: u64,
    /// Those that read memory.
    pub loads: u64,
    /// Those that write memory.
    pub stores: u64,
    /// Copies from one register to another of the same bank.
    pub moves: u64,
    /// The loads and stores whose base is the stack pointer or the frame pointer.
    pub stack_accesses: u64,
}

/// What an instruction counts as, as a set of the bits below.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Category(u8);

const LOAD: u8 = 1;
const STORE: u8 = 2;
const MOVE: u8 = 4;
const STACK: u8 = 8;

impl Category {
    pub(crate) const COPY: Self = Self(MOVE);
    pub(crate) const FRAME_LOAD: Self = Self(LOAD | STACK);
    pub(crate) const FRAME_STORE: Self = Self(STORE | STACK);

    pub(crate) fn of(inst: &MachineInst) -> Self {
        let Some(effect) = inst.desc().memory() else {
            return Self(if inst.desc().is_move() && inst.regs()[1] != ZR { MOVE } else { 0 });
        };
        let direction = match effect.kind {
            MemKind::Load => LOAD,
            MemKind::Store => STORE,
            MemKind::Atomic => LOAD | STORE,
            _ => 0,
        };
        let base = effect.base.map(|base| inst.regs()[usize::from(base)]);
        Self(direction | if matches!(base, Some(SP | FP)) { STACK } else { 0 })
    }
}

/// One counter for each [`Category`], so that counting an instruction is a single increment.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally([u64; 16]);

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, category: Category) {
        self.0[usize::from(category.0 % 16)] += 1;
    }

    pub(crate) fn counts(&self) -> Counts {
        let having = |bits: u8| -> u64 {
            (0..).zip(self.0).filter(|(category, _)| category & bits == bits).map(|it| it.1).sum()
        };
        Counts {
            instructions: having(0),
            loads: having(LOAD),
            stores: having(STORE),
            moves: having(MOVE),
            stack_accesses: having(STACK),
        }
    }
}
