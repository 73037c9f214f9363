//! Describes finished code to the pass that finds linker optimization hints.

use cranelift_entity::EntityRef;
use regsplit_loh::{Address, Inst, Listing};
use regsplit_machine_ir::aarch64::Control;
use regsplit_machine_ir::{Bank, Block, RegMask, RegSet};

use crate::item::{AsmInst, Item, Label, Labels, Target, with_offsets};

/// A block starts at each label and after each branch, so some are empty or only hold data.
pub(crate) fn describe(items: &[Item], labels: &Labels, pinned: RegSet) -> Listing {
    let (mut blocks, mut current) = (vec![Block::ENTRY; labels.count], 0);
    for item in items {
        current += usize::from(ends_block(item));
        if let Item::Label(label) = item {
            blocks[label.index()] = Block::new(current);
        }
    }

    let mut listing = Listing::new();
    for (offset, item) in with_offsets(items) {
        if let Item::Inst(asm) = item {
            listing.push(offset, inst(asm, pinned));
        }
        if ends_block(item) {
            let next = falls_through(item).then(|| listing.next_block());
            listing.end_block(
                targets(item, labels).iter().map(|label| blocks[label.index()]).chain(next),
            );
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

fn targets<'a>(item: &'a Item, labels: &'a Labels) -> &'a [Label] {
    match item {
        Item::Inst(AsmInst { target: Target::Label(label), .. }) => std::slice::from_ref(label),
        Item::Table(cases) | Item::Successors(cases) => labels.list(*cases),
        _ => &[],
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
