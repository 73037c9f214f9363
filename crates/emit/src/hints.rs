//! Describes finished code to the pass that finds linker optimization hints.

use cranelift_entity::EntityRef;
use regsplit_loh::{Address, Inst, Listing};
use regsplit_machine_ir::Block;
use regsplit_machine_ir::aarch64::Control;

use crate::Code;
use crate::item::{Item, Line, Target, with_offsets};

/// A block starts at each label and after each branch, so some are empty or only hold data.
pub(crate) fn describe(code: &Code) -> Listing {
    let (mut blocks, mut current) = (vec![Block::ENTRY; code.label_count], 0);
    for item in &code.items {
        current += usize::from(ends_block(item));
        if let Item::Label(label) = item {
            blocks[label.index()] = Block::new(current);
        }
    }

    let mut listing = Listing::new();
    for (offset, item) in with_offsets(&code.items) {
        let mut succs = Vec::new();
        match item {
            Item::Line(line) => {
                listing.push(offset, inst(line));
                if let (Target::Label(label), true) = (line.target, ends_block(item)) {
                    succs.push(blocks[label.index()]);
                }
            }
            Item::Table(cases) => succs.extend(cases.iter().map(|case| blocks[case.index()])),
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

/// An indirect jump does not: it runs on into its table, which has the edges.
fn ends_block(item: &Item) -> bool {
    match item {
        Item::Line(line) => !matches!(
            line.inst.desc().control(),
            Control::Next | Control::Call | Control::IndirectJump
        ),
        Item::Label(_) | Item::Table(_) => true,
        _ => false,
    }
}

fn falls_through(item: &Item) -> bool {
    match item {
        Item::Line(line) => line.inst.desc().control() == Control::Branch,
        _ => matches!(item, Item::Label(_)),
    }
}

fn inst(line: &Line) -> Inst {
    let address = match line.target {
        Target::Symbol(to) => {
            Some(Address { symbol: to.symbol.as_u32(), addend: to.addend.into() })
        }
        _ => None,
    };
    let mut inst = Inst::of(&line.inst, address);
    inst.reads |= line.passes;
    inst
}
