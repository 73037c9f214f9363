//! What the pass needs to know about finished code.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use regsplit_machine_ir::aarch64::{self, AddrMode, Control, MachineInst, MemKind, Reloc};
use regsplit_machine_ir::{Bank, Block, PReg, RegMask};

/// x0 to x30. No other register holds an address that a hint is about.
pub(crate) const GENERAL: RegMask = RegMask::range(0, 30);

/// A symbol plus a number. They are only compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// Any number that is the same for the same symbol, and for no other.
    pub symbol: u32,
    /// Bytes from its start.
    pub addend: i64,
}

/// The part that an instruction can play in a hint. Registers are given by number, from 0 to 30.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// None.
    Other,
    /// `adrp to, address`.
    Page {
        /// The result.
        to: u8,
        /// The address whose page it is.
        address: Address,
        /// Whether it is the page of the address's entry in the global offset table instead.
        got: bool,
    },
    /// `add to, base, address@PAGEOFF`, or `ldr to, [base, address@GOTPAGEOFF]`.
    Complete {
        /// The result.
        to: u8,
        /// The page.
        base: u8,
        /// The address that it gives.
        address: Address,
        /// Whether it is the load from the global offset table.
        got: bool,
    },
    /// A load of one register from `[base, address@PAGEOFF]`.
    PageLoad {
        /// The page.
        base: u8,
        /// What it loads from.
        address: Address,
        /// Whether it loads 4 bytes or more, as a literal load can.
        has_literal_form: bool,
    },
    /// A load of one register from `[base, #offset]`, in the form with a scaled offset.
    Load {
        /// The address.
        base: u8,
    },
    /// A store of one register to `[base, #offset]`, in the form with a scaled offset.
    Store {
        /// The address.
        base: u8,
        /// What is stored, if that is a general-purpose register.
        data: Option<u8>,
    },
}

impl Role {
    /// The register that links it to the instruction before it in a hint.
    pub(crate) fn base(self) -> Option<u8> {
        match self {
            Self::Complete { base, .. }
            | Self::PageLoad { base, .. }
            | Self::Load { base }
            | Self::Store { base, .. } => Some(base),
            Self::Other | Self::Page { .. } => None,
        }
    }

    /// The register that links it to the instruction after it in a hint.
    pub(crate) fn result(self) -> Option<u8> {
        match self {
            Self::Page { to, .. } | Self::Complete { to, .. } => Some(to),
            _ => None,
        }
    }

    fn of(inst: &MachineInst, address: Option<Address>) -> Option<Self> {
        let desc = inst.desc();
        let reg = |index: usize| inst.regs().get(index).copied().and_then(general_number);
        let access = desc.memory().filter(|effect| effect.base == Some(1));
        let Some(reloc) = desc.target() else {
            return match access.map(|effect| (effect.mode, effect.kind))? {
                (AddrMode::Offset, MemKind::Load) => Some(Self::Load { base: reg(1)? }),
                (AddrMode::Offset, _) => Some(Self::Store { base: reg(1)?, data: reg(0) }),
                _ => None,
            };
        };
        let (address, got) = (address?, reloc.is_got());
        match reloc {
            Reloc::Page21 | Reloc::GotPage21 => Some(Self::Page { to: reg(0)?, address, got }),
            Reloc::AddLo12 | Reloc::GotLo12 => {
                Some(Self::Complete { to: reg(0)?, base: reg(1)?, address, got })
            }
            Reloc::AccessLo12 { bytes } if access?.kind == MemKind::Load => {
                Some(Self::PageLoad { base: reg(1)?, address, has_literal_form: bytes >= 4 })
            }
            _ => None,
        }
    }
}

fn general_number(reg: PReg) -> Option<u8> {
    (reg.bank() == Bank::INT && GENERAL.contains(reg.number())).then_some(reg.number())
}

/// An instruction, as far as general-purpose registers go. W and X are one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// Its part in a hint.
    pub role: Role,
    /// All that it reads: for a call its arguments too, and for a return the results and the
    /// registers that the caller expects to be kept.
    pub reads: RegMask,
    /// All that it writes or may destroy.
    pub writes: RegMask,
}

impl Inst {
    /// The registers that are read by whatever leaves a function: x19 to x30.
    pub const KEPT: RegMask = RegMask::range(19, 30);

    /// Describes `inst`, whose target is `address` if it refers to a symbol. Calls and returns follow
    /// the standard convention, but the caller adds arguments and results to [`Inst::reads`].
    pub fn of(inst: &MachineInst, address: Option<Address>) -> Self {
        let (mut reads, mut writes) = match inst.desc().control() {
            Control::Call => (RegMask::EMPTY, aarch64::call_clobbers().whole[Bank::INT]),
            Control::Return | Control::TailCall => (Self::KEPT, RegMask::EMPTY),
            _ => (RegMask::EMPTY, RegMask::EMPTY),
        };
        for (reg, access) in inst.reg_accesses() {
            let reg = general_number(reg).map_or(RegMask::EMPTY, RegMask::single);
            if access.reads() {
                reads |= reg;
            }
            if access.writes() {
                writes |= reg;
            }
        }
        Self { role: Role::of(inst, address).unwrap_or(Role::Other), reads, writes }
    }
}

/// An instruction of a listing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(u32);
entity_impl!(Id, "id");

#[derive(Clone, Debug)]
struct BlockData {
    insts: Range<usize>,
    succs: Range<usize>,
}

/// A function after register allocation, block by block. The first block is the entry.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub(crate) insts: PrimaryMap<Id, Inst>,
    pub(crate) positions: PrimaryMap<Id, u32>,
    blocks: PrimaryMap<Block, BlockData>,
    succs: Vec<Block>,
}

impl Listing {
    /// A listing with no instructions, whose first block has begun.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an instruction to the current block. Hints call it by `position`: its offset, say, or
    /// its line. A role with a register above 30 counts as [`Role::Other`].
    pub fn push(&mut self, position: u32, Inst { role, reads, writes }: Inst) {
        let (base, result) = (role.base(), role.result());
        let is_general = base.into_iter().chain(result).all(|reg| reg <= 30);
        let mask =
            |reg: Option<u8>| reg.filter(|_| is_general).map_or(RegMask::EMPTY, RegMask::single);
        self.insts.push(Inst {
            role: if is_general { role } else { Role::Other },
            reads: (reads | mask(base)) & GENERAL,
            writes: (writes | mask(result)) & GENERAL,
        });
        self.positions.push(position);
    }

    /// The block that will follow the current one.
    pub fn next_block(&self) -> Block {
        Block::new(self.blocks.len() + 1)
    }

    /// Ends the current block, which may be empty, and begins the next. `succs` are all the blocks
    /// that can run after it.
    pub fn end_block(&mut self, succs: impl IntoIterator<Item = Block>) {
        let start = (self.blocks.last().map_or(0, |(_, last)| last.insts.end), self.succs.len());
        self.succs.extend(succs);
        let (insts, succs) = (start.0..self.insts.len(), start.1..self.succs.len());
        self.blocks.push(BlockData { insts, succs });
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = Block> + use<> {
        self.blocks.keys()
    }

    pub(crate) fn ids(&self, block: Block) -> impl DoubleEndedIterator<Item = Id> + use<> {
        self.blocks[block].insts.clone().map(Id::new)
    }

    pub(crate) fn succs(&self, block: Block) -> &[Block] {
        &self.succs[self.blocks[block].succs.clone()]
    }
}
