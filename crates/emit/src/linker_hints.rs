//! Describes finished code to the pass that finds linker optimization hints.

use cranelift_entity::EntityRef;
use regsplit_loh::{Address, Inst, Listing};
use regsplit_machine_ir::aarch64::Control;
use regsplit_machine_ir::{Bank, Block, RegMask, RegSet};

use crate::item::{AsmInst, Item, Target, with_offsets};

/// A block starts at each label and after each branch, so some are empty or only hold data.
pub(crate) fn describe(items: &[Item], label_count: usize, pinned: RegSet) -> Listing {
    let (mut blocks, mut current) = (vec![Block::ENTRY; label_count], 0);
    for item in items {
        current += usize::from(ends_block(item));
        if let Item::Label(label) = item {
            blocks[label.index()] = Block::new(current);
        }
    }

    let mut listing = Listing::new();
    for (offset, item) in with_offsets(items) {
        let mut succs = Vec::new();
        match item {
            Item::Inst(asm) => {
                listing.push(offset, inst(asm, pinned));
                if let (Target::Label(label), true) = (asm.target, ends_block(item)) {
                    succs.push(blocks[label.index()]);
                }
            }
            Item::Table(cases) | Item::Successors(cases) => {
                succs.extend(cases.iter().map(|case| blocks[case.index()]))
            }
            _ => {}
        }
        if ends_block(item) {
            succs.extend(falls_through(item).then(|| listing.next_block()));
            listing.end_block(succs);
        }
    }
    listing.end_block([]);
    listing
}

/// An indirect jump does not: it runs on into its table or its successors, which have the edges.
fn ends_block(item: &Item) -> bool {
    match item {
        Item::Inst(asm) => !matches!(
            asm.opcode.desc().control(),
            Control::Next | Control::Call | Control::IndirectJump
        ),
        Item::Label(_) | Item::Table(_) | Item::Successors(_) => true,
        _ => false,
    }
}

fn falls_through(item: &Item) -> bool {
    match item {
        Item::Inst(asm) => asm.opcode.desc().control() == Control::Branch,
        _ => matches!(item, Item::Label(_)),
    }
}

fn inst(asm: &AsmInst, pinned: RegSet) -> Inst {
    let address = match asm.target {
        Target::Symbol(to) => {
            Some(Address { symbol: to.symbol.as_u32(), addend: to.addend.into() })
        }
        _ => None,
    };
    let mut inst = Inst::of(&asm.decoded(), address);
    inst.reads |= RegMask(asm.implicit_uses.into());
    if asm.is_raw {
        (inst.reads, inst.writes) = (RegMask::ALL, RegMask::ALL);
    }
    if matches!(asm.opcode.desc().control(), Control::Call | Control::Trap) {
        inst.reads |= pinned[Bank::INT];
    }
    inst
}
