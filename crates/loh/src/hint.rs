//! Hints, and the reasons for withholding them.

use alloc::vec::Vec;
use core::fmt;

/// The sequences that a linker can shorten, numbered as in Mach-O.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Two `adrp` to one register. The second is needless if the page is the same.
    AdrpAdrp = 1,
    /// `adrp`, and a load from its page that has a literal form.
    AdrpLdr,
    /// `adrp`, `add`, and a load.
    AdrpAddLdr,
    /// `adrp`, a load from the global offset table, and a load.
    AdrpLdrGotLdr,
    /// `adrp`, `add`, and a store.
    AdrpAddStr,
    /// `adrp`, a load from the global offset table, and a store.
    AdrpLdrGotStr,
    /// `adrp` and `add`.
    AdrpAdd,
    /// `adrp`, and a load from the global offset table.
    AdrpLdrGot,
}

impl Kind {
    /// Every kind, by ascending number.
    pub const ALL: [Self; 8] = [
        Self::AdrpAdrp,
        Self::AdrpLdr,
        Self::AdrpAddLdr,
        Self::AdrpLdrGotLdr,
        Self::AdrpAddStr,
        Self::AdrpLdrGotStr,
        Self::AdrpAdd,
        Self::AdrpLdrGot,
    ];

    /// Its number in `LC_LINKER_OPTIMIZATION_HINT`.
    pub const fn id(self) -> u8 {
        self as u8
    }

    /// How many instructions it names.
    pub const fn inst_count(self) -> usize {
        match self {
            Self::AdrpAdrp | Self::AdrpLdr | Self::AdrpAdd | Self::AdrpLdrGot => 2,
            _ => 3,
        }
    }
}

/// The name in a `.loh` directive.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A sequence of instructions that a linker may shorten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hint {
    positions: [u32; 3],
    kind: Kind,
}

impl Hint {
    /// A hint on the instructions at `positions`; `None` if they are not as many as `kind` has.
    pub fn new(kind: Kind, positions: &[u32]) -> Option<Self> {
        let mut hint = Self { positions: [0; 3], kind };
        let own = &mut hint.positions[..kind.inst_count()];
        (own.len() == positions.len()).then(|| own.copy_from_slice(positions))?;
        Some(hint)
    }

    /// What the instructions are.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Where they are, as [`Listing::push`](crate::Listing::push) was told, in the order in which
    /// they run.
    pub fn positions(&self) -> &[u32] {
        &self.positions[..self.kind.inst_count()]
    }

    /// The hint for the same code, `distance` further on.
    #[must_use]
    pub fn moved_by(mut self, distance: u32) -> Self {
        let own = &mut self.positions[..self.kind.inst_count()];
        own.iter_mut().for_each(|position| *position = position.wrapping_add(distance));
        self
    }
}

/// Why a sequence gets no hint. The *page* is the result of the `adrp`, and the *address* that of
/// the `add` or of the load from the global offset table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The page also comes from elsewhere, on some path to the second instruction.
    SeveralDefinitions,
    /// The two instructions refer to different addresses.
    SymbolsDiffer,
    /// Something else reads the page, which the linker may not compute.
    PageHasOtherReaders,
    /// The load has no literal form.
    NoLiteralForm,
    /// The linker may write the address at the `adrp`, where its register still holds something.
    RegisterInUse,
    /// The linker may write the address at the `adrp`, and an instruction or another hint may
    /// overwrite it before it is due.
    AddressOverwritten,
    /// Something else reads the address, which the linker may not compute.
    AddressHasOtherReaders,
    /// The store's data is its base, which the linker may not compute.
    StoresItsBase,
    /// The linker may use the page in the access, and an instruction or another hint may overwrite
    /// it before then.
    PageOverwritten,
    /// The page and the address are in different registers. Apple's linker may drop the `add`
    /// before a store, and leave the store's base as it is.
    RegistersDiffer,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SeveralDefinitions => "the page has another definition on some path",
            Self::SymbolsDiffer => "the instructions refer to different addresses",
            Self::PageHasOtherReaders => "the page has other readers",
            Self::NoLiteralForm => "the load has no literal form",
            Self::RegisterInUse => "the address's register is in use at the adrp",
            Self::AddressOverwritten => "the address's register may be written after the adrp",
            Self::AddressHasOtherReaders => "the address has other readers",
            Self::StoresItsBase => "the store stores its own base",
            Self::PageOverwritten => "the page's register may be written before the access",
            Self::RegistersDiffer => "the page and the address are in different registers",
        })
    }
}

/// A hint that was withheld.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Refusal {
    /// The hint. One on its first two instructions may still be given.
    pub hint: Hint,
    /// The first condition that it fails.
    pub reason: Reason,
}

/// What [`find`](crate::find) found, by ascending position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The hints. A linker may apply any of them, as long as it does [`Kind::AdrpAdrp`] last.
    pub hints: Vec<Hint>,
    /// The sequences that have the shape of a hint, and get none.
    pub refusals: Vec<Refusal>,
}
