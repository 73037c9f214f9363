//! Describes allocated MIR to the pass that finds linker optimization hints.

use std::collections::HashMap;

use cranelift_entity::EntityRef;
use regsplit_loh::{Address, Listing, Role};
use regsplit_machine_ir::{Bank, Block, RegMask};

use super::error::{Error, Fault, Parsed, quoted};
use super::names::masks;
use super::names::registers::units;
use super::syntax::function::{self as mir, Operand, OperandKind, ParsedFunction, Register};
use crate::opcodes;

const NOT_ALLOCATED: &str = "hints are found after register allocation; write the MIR with \
    `llc -O2 -mtriple=arm64-apple-macosx -stop-before=aarch64-collect-loh`";

/// Reads a function as `llc -stop-before=aarch64-collect-loh` writes it, for
/// [`regsplit_loh::find`]. Its positions are lines of the file.
pub fn hint_listing(function: &ParsedFunction<'_>) -> Result<Listing, Error> {
    let is_outlined = function.name().starts_with("OUTLINED_FUNCTION");
    let mut reader = Reader { function, is_outlined, symbols: HashMap::new() };
    reader.listing().map_err(|fault| fault.locate(function.source.file))
}

struct Reader<'f, 'a> {
    function: &'f ParsedFunction<'a>,
    /// Code that the machine outliner cut out follows no calling convention.
    is_outlined: bool,
    symbols: HashMap<&'a str, u32>,
}

/// The part of an address that an operand stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Page,
    Offset,
    GotPage,
    GotOffset,
}

impl<'a> Reader<'_, 'a> {
    /// A block is cut after each instruction that can leave it early: by throwing, or by `asm goto`.
    fn listing(&mut self) -> Parsed<'a, Listing> {
        let function = self.function;
        let insts = |block: &mir::Block<'_>| function.insts()[block.insts.clone()].iter();
        let side_exits = Vec::from_iter(function.blocks().iter().map(|it| self.side_exits(it)));
        let cuts = |exits: &[usize], inst: &mir::Inst<'a>| {
            !exits.is_empty() && (inst.opcode == "INLINEASM_BR" || has_mask(function, inst))
        };
        let mut starts = vec![0];
        for (block, exits) in function.blocks().iter().zip(&side_exits) {
            let pieces = 1 + insts(block).filter(|inst| cuts(exits, inst)).count();
            starts.push(starts[starts.len() - 1] + pieces);
        }
        let start = |block: usize| Block::new(starts[block]);

        let mut listing = Listing::new();
        for (block, exits) in function.blocks().iter().zip(&side_exits) {
            for inst in insts(block).filter(|inst| !inst.is_debug()) {
                let leaves = block.successors.is_empty() && opcodes::is_barrier(inst.opcode);
                listing.push(inst.line as u32, self.inst(inst, leaves)?);
                if cuts(exits, inst) {
                    let next = listing.next_block();
                    listing.end_block(exits.iter().copied().map(start).chain([next]));
                }
            }
            listing.end_block(block.successors.iter().map(|succ| start(succ.block)));
        }
        Ok(listing)
    }

    fn side_exits(&self, block: &mir::Block<'_>) -> Vec<usize> {
        let is_side_entry = |&succ: &usize| {
            let label = self.function.blocks()[succ].label;
            label.contains("landing-pad") || label.contains("inlineasm-br-indirect-target")
        };
        block.successors.iter().map(|succ| succ.block).filter(is_side_entry).collect()
    }

    fn inst(&mut self, inst: &mir::Inst<'a>, leaves: bool) -> Parsed<'a, regsplit_loh::Inst> {
        let operands = self.function.operands(inst);
        let to_outlined = operands.iter().any(|it| it.text.starts_with("@OUTLINED_FUNCTION"));
        let mut reads = match leaves {
            _ if to_outlined => RegMask::ALL,
            true if self.is_outlined => RegMask::ALL,
            true => regsplit_loh::Inst::KEPT,
            false => RegMask::EMPTY,
        };
        let mut writes = RegMask::EMPTY;
        for operand in operands {
            let regs = general_regs(operand)?;
            match operand.register().map(|register| register.flags) {
                Some(flags) if !flags.def && flags.undef => {}
                Some(flags) if !flags.def => reads |= regs,
                _ => writes |= regs,
            }
        }
        let role = self.role(inst.opcode, operands).filter(|_| !inst.bundled);
        Ok(regsplit_loh::Inst { role: role.unwrap_or(Role::Other), reads, writes })
    }

    fn role(&mut self, opcode: &str, operands: &[Operand<'a>]) -> Option<Role> {
        let reg = |index| general_regs(operands.get(index)?).ok()?.first().filter(|&reg| reg <= 30);
        if opcode == "ADRP" {
            let (part, address) = self.address(operands.get(1)?)?;
            let (to, got) = (reg(0)?, part == Part::GotPage);
            return (got || part == Part::Page).then_some(Role::Page { to, address, got });
        }
        let access = opcode.strip_suffix("ui").and_then(|opcode| opcode.split_at_checked(3));
        if opcode != "ADDXri" && access.is_none() {
            return None;
        }
        let (base, offset) = (reg(1)?, operands.get(2)?);
        if offset.text.parse::<u32>().is_ok() {
            return match access? {
                ("LDR", _) => Some(Role::Load { base }),
                ("STR", _) => Some(Role::Store { base, data: reg(0) }),
                _ => None,
            };
        }
        let (part, address) = self.address(offset)?;
        match (part, access) {
            (Part::Offset, None) => Some(Role::Complete { to: reg(0)?, base, address, got: false }),
            (Part::GotOffset, Some(("LDR", "X"))) => {
                Some(Role::Complete { to: reg(0)?, base, address, got: true })
            }
            (Part::Offset, Some(("LDR", size))) => {
                let has_literal_form = matches!(size, "W" | "X" | "SW" | "S" | "D" | "Q");
                Some(Role::PageLoad { base, address, has_literal_form })
            }
            _ => None,
        }
    }

    /// Reads `target-flags(aarch64-page) @name + 8`. Thread-local and tagged addresses give `None`.
    fn address(&mut self, operand: &Operand<'a>) -> Option<(Part, Address)> {
        let (flags, name) = operand.text.strip_prefix("target-flags(")?.split_once(')')?;
        let flags = flags.split(',').map(str::trim_ascii).filter(|&flag| flag != "aarch64-nc");
        let part = match Vec::from_iter(flags)[..] {
            ["aarch64-page"] => Part::Page,
            ["aarch64-pageoff"] => Part::Offset,
            ["aarch64-page", "aarch64-got"] => Part::GotPage,
            ["aarch64-pageoff", "aarch64-got"] => Part::GotOffset,
            _ => return None,
        };
        // Addresses are only compared, so the addend can stay a part of the name.
        let next = self.symbols.len() as u32;
        let symbol = *self.symbols.entry(name.trim_ascii()).or_insert(next);
        Some((part, Address { symbol, addend: 0 }))
    }
}

fn has_mask<'a>(function: &ParsedFunction<'a>, inst: &mir::Inst<'a>) -> bool {
    function.operands(inst).iter().any(|operand| matches!(operand.kind, OperandKind::RegisterMask))
}

/// The general-purpose registers that an operand names, or that a mask does not preserve.
fn general_regs<'a>(operand: &Operand<'a>) -> Parsed<'a, RegMask> {
    let unknown = || Fault::new(operand.text, format!("unknown register {}", quoted(operand.text)));
    let regs = match operand.kind {
        OperandKind::RegisterMask => masks::preserved(operand.text)?.clobbers(false).whole,
        OperandKind::Register(named) => match named.register {
            Register::Physical(name) => units(name).ok_or_else(unknown)?,
            Register::Virtual(_) => return Err(Fault::new(operand.text, NOT_ALLOCATED)),
        },
        _ => return Ok(RegMask::EMPTY),
    };
    Ok(regs[Bank::INT])
}
