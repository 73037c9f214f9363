//! Decides which hints are safe. These are the things that a linker may do with them:
//!
//! ```text
//!     adrp xA, s@PAGE            nop             adr xB, s       adrp xA, s@PAGE
//!     add  xB, xA, s@PAGEOFF     nop             nop             nop
//!     ldr  xC, [xB]              ldr xC, s       ldr xC, [xB]    ldr xC, [xA, s@PAGEOFF]
//! ```
//!
//! So neither xA nor xB may have another reader, xB may be written early, and xA may be read late.
//! The last two can also set hints against one another that are each safe alone. The pass therefore
//! finds the chains in the code as it is, and then looks at the registers once more, in code where
//! all of the early writes have happened.
//!
//! For `AdrpAddStr`, ld64 makes the last rewrite without changing the base, so xA must be xB.

use alloc::vec::Vec;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::RegMask;

use crate::flow::Flow;
use crate::listing::Id;
use crate::liveness::Liveness;
use crate::reaching::{Links, Reaching, Sources};
use crate::{Hint, Kind, Listing, Reason, Refusal, Report, Role};

/// Finds the longest safe hint for each `adrp`, within blocks and across them, in linear time.
///
/// # Panics
/// If an edge leads to a block that the listing does not have.
pub fn find(listing: &Listing) -> Report {
    let has_pages = listing.insts.values().any(|inst| matches!(inst.role, Role::Page { .. }));
    if !has_pages || listing.blocks().next().is_none() {
        return Report::default();
    }
    let flow = Flow::new(listing);
    let liveness = Liveness::new(listing, &flow);
    let as_written = |id, sources: &mut Sources| sources.define(listing.insts[id].writes, id);
    let links = Reaching::new(listing, &flow, as_written).links(&liveness);

    let mut finder =
        Finder { listing, liveness, links, chains: SecondaryMap::new(), report: Report::default() };
    listing.insts.keys().for_each(|id| finder.start_chain(id));
    listing.insts.keys().for_each(|id| finder.extend_chain(id));
    finder.check_registers(&flow);
    finder.report.hints.sort_unstable();
    finder.report.refusals.sort_unstable();
    finder.report
}

/// An `adrp`, the instruction that completes its address, and perhaps the access through that.
#[derive(Clone, Copy, Debug)]
struct Chain {
    first: Id,
    second: Id,
    access: Option<Id>,
    /// The registers xA and xB.
    page_reg: u8,
    address_reg: u8,
    got: bool,
}

struct Finder<'a> {
    listing: &'a Listing,
    liveness: Liveness,
    links: Links,
    /// The chains that are safe so far, each at its `adrp`.
    chains: SecondaryMap<Id, Option<Chain>>,
    report: Report,
}

fn require(holds: bool, otherwise: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Finder<'_> {
    fn role(&self, id: Id) -> Role {
        self.listing.insts[id].role
    }

    /// Links `second` to the `adrp` that it reads, if there is one.
    fn start_chain(&mut self, second: Id) {
        let Some(link) = self.links.definition[second] else { return };
        let first = link.from;
        let Role::Page { to: page_reg, address: page, got: is_got_page } = self.role(first) else {
            return;
        };
        let has_one_reader = self.links.readers[first] == 1;
        let check_link = |address, got| {
            require(link.is_sole, Reason::SeveralDefinitions)?;
            require((address, got) == (page, is_got_page), Reason::SymbolsDiffer)?;
            require(has_one_reader, Reason::PageHasOtherReaders)
        };
        match self.role(second) {
            Role::PageLoad { address, has_literal_form, .. } => {
                let verdict = check_link(address, false);
                let verdict = verdict.and(require(has_literal_form, Reason::NoLiteralForm));
                self.decide(self.hint(Kind::AdrpLdr, &[first, second]), verdict);
            }
            Role::Complete { to: address_reg, address, got, .. } => {
                let chain = Chain { first, second, access: None, page_reg, address_reg, got };
                let is_free =
                    address_reg == page_reg || !self.liveness.after[first].contains(address_reg);
                match check_link(address, got).and(require(is_free, Reason::RegisterInUse)) {
                    Ok(()) => self.chains[first] = Some(chain),
                    refusal => self.decide(self.hint_for(chain), refusal),
                }
            }
            _ => {}
        }
    }

    /// The chain whose second instruction is `second`.
    fn chain_through(&self, second: Id) -> Option<Chain> {
        self.chains[self.links.definition[second]?.from].filter(|chain| chain.second == second)
    }

    /// The chain whose address `access` uses, if it has no other source.
    fn chain_before(&self, access: Id) -> Option<Chain> {
        self.chain_through(self.links.definition[access].filter(|link| link.is_sole)?.from)
    }

    /// Adds `access` to the chain whose address it uses, if there is one.
    fn extend_chain(&mut self, access: Id) {
        let stores_base = match self.role(access) {
            Role::Load { .. } => false,
            Role::Store { base, data } => data == Some(base),
            _ => return,
        };
        let Some(chain) = self.chain_before(access) else { return };
        let longer = Chain { access: Some(access), ..chain };
        let keeps_base = self.hint_for(longer).kind() == Kind::AdrpAddStr;
        let verdict =
            require(self.links.readers[chain.second] == 1, Reason::AddressHasOtherReaders)
                .and(require(!stores_base, Reason::StoresItsBase))
                .and(require(
                    !keeps_base || chain.page_reg == chain.address_reg,
                    Reason::RegistersDiffer,
                ));
        match verdict {
            Ok(()) => self.chains[chain.first] = Some(longer),
            refusal => self.decide(self.hint_for(longer), refusal),
        }
    }

    /// Gives the hints whose registers last for as long as the linker may need them to. That
    /// includes `AdrpAdrp`, for which the second `adrp` is a use of the first.
    fn check_registers(&mut self, flow: &Flow) {
        let mut found = SecondaryMap::<Id, Found>::new();
        let step = |id, sources: &mut Sources| self.write_early(id, sources);
        Reaching::new(self.listing, flow, step).for_each(|id, sources| {
            if let Role::Page { to, .. } = self.role(id) {
                found[id].earlier_page = sources.sole(to).into();
            } else if let Some(chain) = self.chain_through(id) {
                found[chain.first].address_lasts =
                    sources.sole(chain.address_reg) == Some(chain.first);
            } else if let Some(chain) = self.chain_before(id).filter(|it| it.access == Some(id)) {
                found[chain.first].page_lasts = sources.sole(chain.page_reg) == Some(chain.first);
            }
        });
        for (id, found) in self.listing.insts.keys().map(|id| (id, found[id])) {
            if let Some(earlier) = found.earlier_page.expand() {
                self.pair_pages(earlier, id);
            }
            if let Some(chain) = self.chains[id] {
                self.settle(chain, found);
            }
        }
    }

    /// What `id` defines if every chain's address is written at its `adrp`. The second instruction
    /// may still write it again, but that is the same address, so it counts as the same definition.
    fn write_early(&self, id: Id, sources: &mut Sources) {
        let writes = self.listing.insts[id].writes;
        match (self.chains[id], self.chain_through(id)) {
            (Some(chain), _) => sources.define(writes | RegMask::single(chain.address_reg), id),
            (_, Some(chain)) => sources.define(writes, chain.first),
            _ => sources.define(writes, id),
        }
    }

    /// `earlier` is the sole source of the register that the `adrp` at `later` writes.
    fn pair_pages(&mut self, earlier: Id, later: Id) {
        let Role::Page { to, .. } = self.role(earlier) else { return };
        let is_completed = self.chains[earlier].is_some_and(|chain| chain.address_reg == to);
        if self.role(later).result() == Some(to) && !is_completed {
            self.decide(self.hint(Kind::AdrpAdrp, &[earlier, later]), Ok(()));
        }
    }

    /// Gives the whole of `chain` as a hint, or its first two instructions, or nothing.
    fn settle(&mut self, chain: Chain, found: Found) {
        if found.address_lasts && chain.access.is_some() {
            let verdict = require(found.page_lasts, Reason::PageOverwritten);
            self.decide(self.hint_for(chain), verdict);
            if verdict.is_ok() {
                return;
            }
        }
        let short = self.hint_for(Chain { access: None, ..chain });
        self.decide(short, require(found.address_lasts, Reason::AddressOverwritten));
    }

    fn hint_for(&self, Chain { first, second, access, got, .. }: Chain) -> Hint {
        let Some(access) = access else {
            return self.hint(if got { Kind::AdrpLdrGot } else { Kind::AdrpAdd }, &[first, second]);
        };
        let kind = match (self.role(access), got) {
            (Role::Load { .. }, false) => Kind::AdrpAddLdr,
            (Role::Load { .. }, true) => Kind::AdrpLdrGotLdr,
            (_, false) => Kind::AdrpAddStr,
            (_, true) => Kind::AdrpLdrGotStr,
        };
        self.hint(kind, &[first, second, access])
    }

    fn hint(&self, kind: Kind, insts: &[Id]) -> Hint {
        let positions = Vec::from_iter(insts.iter().map(|&id| self.listing.positions[id]));
        Hint::new(kind, &positions).expect("the kind has as many instructions")
    }

    fn decide(&mut self, hint: Hint, verdict: Result<(), Reason>) {
        match verdict {
            Ok(()) => self.report.hints.push(hint),
            Err(reason) => self.report.refusals.push(Refusal { hint, reason }),
        }
    }
}

/// What the registers of an `adrp` and of its chain hold, once all early writes have happened.
#[derive(Clone, Copy, Debug, Default)]
struct Found {
    /// The sole definition of xA before the `adrp` itself.
    earlier_page: PackedOption<Id>,
    /// Whether xB comes from the `adrp` on every path to the second instruction.
    address_lasts: bool,
    /// Whether xA comes from the `adrp` on every path to the access.
    page_lasts: bool,
}
