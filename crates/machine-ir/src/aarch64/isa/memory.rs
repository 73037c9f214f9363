//! What an instruction does to memory.

/// The direction of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemKind {
    /// Reads.
    Load,
    /// Writes.
    Store,
    /// Reads, and may write, in one step.
    Atomic,
    /// Accesses nothing, but orders other accesses.
    Barrier,
}

/// How an address is formed. The offset or shift of a mode is the instruction's immediate 0, and an
/// index is the register after the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddrMode {
    /// No address: a barrier.
    None,
    /// The base alone.
    Base,
    /// The base plus a multiple of the size of one register; signed for pairs, else unsigned.
    Offset,
    /// The base plus -256 to 255.
    Unscaled,
    /// The base plus an offset, which is also added to the base.
    PreIndex,
    /// The base, to which an offset is then added.
    PostIndex,
    /// The base plus an X register, shifted left by 0 or by the logarithm of the size.
    Index,
    /// As [`AddrMode::Index`], with an unsigned W register.
    IndexUxtw,
    /// As [`AddrMode::Index`], with a signed W register.
    IndexSxtw,
    /// The base, which is a page, plus the target's place in its page.
    Lo12,
    /// The target itself, relative to the instruction.
    Literal,
}

impl AddrMode {
    /// Whether the instruction changes its base register.
    pub const fn writes_back(self) -> bool {
        matches!(self, Self::PreIndex | Self::PostIndex)
    }
}

/// The memory access of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MemEffect {
    /// Its direction.
    pub kind: MemKind,
    /// How its address is formed.
    pub mode: AddrMode,
    /// The position of the base among the register fields. Those before it hold the data.
    pub base: Option<u8>,
    /// How many consecutive bytes it touches, for all of its registers together.
    pub bytes: u8,
    /// Whether a load extends the sign.
    pub signed: bool,
    /// Whether it acquires, releases or is a barrier, so that other accesses may not cross it.
    pub ordered: bool,
    /// Whether it is an exclusive load, or an exclusive store, whose register 0 is its status.
    pub exclusive: bool,
}

impl MemEffect {
    pub(super) const fn new(kind: MemKind, mode: AddrMode, base: u8, bytes: u8) -> Self {
        let base =
            if matches!(mode, AddrMode::None | AddrMode::Literal) { None } else { Some(base) };
        Self { kind, mode, base, bytes, signed: false, ordered: false, exclusive: false }
    }

    /// Whether the instruction reads memory.
    pub const fn reads(self) -> bool {
        matches!(self.kind, MemKind::Load | MemKind::Atomic)
    }

    /// Whether the instruction may write memory.
    pub const fn writes(self) -> bool {
        matches!(self.kind, MemKind::Store | MemKind::Atomic)
    }
}
