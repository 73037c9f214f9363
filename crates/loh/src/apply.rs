//! The linker's part: shortens hinted sequences once all addresses are known.
//!
//! Instructions become `nop` or change in place, so nothing moves. Like a linker, this trusts the
//! hints, and looks only at whether the instructions are what they say and the addresses are near.

use regsplit_machine_ir::PReg;
use regsplit_machine_ir::aarch64::{AddrMode, MachineInst, MemKind, Opcode, Reloc};

use crate::{Hint, Kind};

/// Applies `hints` to the relocated `code`, which will run at `base`, and says how many of them
/// changed it. Their positions are offsets into the code. A hint that does not fit is ignored.
///
/// A load from the global offset table may already have been turned into an `add`.
pub fn apply(code: &mut [u8], base: u64, hints: &[Hint]) -> usize {
    let mut text = Text { code, base };
    // The other kinds may take away the `adrp` that a later one would rely on.
    let (pages, chains) = (Kind::AdrpAdrp, hints.iter().filter(|it| it.kind() != Kind::AdrpAdrp));
    let in_order = chains.chain(hints.iter().filter(|hint| hint.kind() == pages));
    in_order.filter_map(|hint| text.shorten(hint)).count()
}

struct Text<'a> {
    code: &'a mut [u8],
    base: u64,
}

/// An instruction in the code.
#[derive(Clone, Copy)]
struct Placed {
    inst: MachineInst,
    offset: u32,
    address: u64,
}

impl Placed {
    /// The register and the page, if this is an `adrp`.
    fn page(self) -> Option<(PReg, u64)> {
        let page = (self.address & !0xfff).wrapping_add_signed(self.inst.target());
        (self.inst.opcode() == Opcode::ADRP).then(|| (self.inst.regs()[0], page))
    }

    /// The offset, if this is an `add` of one to `base`.
    fn added_to(self, base: PReg) -> Option<i64> {
        let is_add = self.inst.opcode() == Opcode::ADD_X_IMM && self.inst.regs()[1] == base;
        is_add.then(|| self.inst.imms()[0])
    }

    /// The offset, if this is a load or a store of one register at an offset from `base`.
    fn offset_from(self, base: PReg) -> Option<i64> {
        let effect = self.inst.desc().memory()?;
        let is_plain = (effect.mode, effect.base) == (AddrMode::Offset, Some(1));
        (is_plain && self.inst.regs()[1] == base).then(|| self.inst.imms()[0])
    }

    /// This load in its literal form, if it has one that reaches `address`.
    fn as_literal(self, address: u64) -> Option<u32> {
        self.inst.desc().memory().filter(|effect| effect.kind == MemKind::Load)?;
        let literal = self.inst.opcode().with_addr_mode(AddrMode::Literal)?;
        let load = MachineInst::new(literal, &self.inst.regs()[..1], &[]).ok()?;
        load.with_target(Reloc::Literal19.value(self.address, address)).encode().ok()
    }

    /// This access at `offset` from `base`, if that is aligned to its size and in reach.
    fn rebased(mut self, base: PReg, offset: i64) -> Option<u32> {
        (self.inst.regs_mut()[1], self.inst.imms_mut()[0]) = (base, offset);
        self.inst.encode().ok()
    }
}

impl Text<'_> {
    fn read(&self, offset: u32) -> Option<Placed> {
        let word = u32::from_le_bytes(*self.code.get(offset as usize..)?.first_chunk()?);
        let address = self.base.wrapping_add(offset.into());
        Some(Placed { inst: MachineInst::decode_general(word)?, offset, address })
    }

    fn write(&mut self, place: Placed, word: u32) {
        self.code[place.offset as usize..][..4].copy_from_slice(&word.to_le_bytes());
    }

    fn remove(&mut self, place: Placed) {
        const NOP: u32 = 0xd503_201f;
        self.write(place, NOP);
    }

    /// `None` if nothing changed.
    fn shorten(&mut self, hint: &Hint) -> Option<()> {
        let positions = hint.positions();
        let (first, second) = (self.read(positions[0])?, self.read(positions[1])?);
        let (page_reg, page) = first.page()?;
        if hint.kind() == Kind::AdrpAdrp {
            return (second.page()? == (page_reg, page)).then(|| self.remove(second));
        }
        let Some(within_page) = second.added_to(page_reg) else {
            let address = page.wrapping_add_signed(second.offset_from(page_reg)?);
            self.write(second, second.as_literal(address)?);
            self.remove(first);
            return Some(());
        };

        let (address, address_reg) = (page.wrapping_add_signed(within_page), second.inst.regs()[0]);
        let access = positions.get(2).and_then(|&position| self.read(position));
        let access = access.and_then(|access| Some((access, access.offset_from(address_reg)?)));
        if let Some((load, offset)) = access
            && let Some(literal) = load.as_literal(address.wrapping_add_signed(offset))
        {
            self.remove(first);
            self.write(load, literal);
        } else if let Some(adr) = adr(address_reg, first.address, address) {
            self.write(first, adr);
        } else {
            let (access, offset) = access?;
            // Like ld64, this takes the two registers of an `AdrpAddStr` to be the same.
            let base = if hint.kind() == Kind::AdrpAddStr { address_reg } else { page_reg };
            self.write(access, access.rebased(base, within_page + offset)?);
        }
        self.remove(second);
        Some(())
    }
}

/// The `adr` at `place` that gives `address`, if that is in reach.
fn adr(to: PReg, place: u64, address: u64) -> Option<u32> {
    let adr = MachineInst::new(Opcode::ADR, &[to], &[]).ok()?;
    adr.with_target(Reloc::Adr21.value(place, address)).encode().ok()
}
