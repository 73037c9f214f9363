//! Makes every branch and every load of a constant reach its target.
//!
//! ```text
//!     tbz x0, #3, far    =>    tbnz x0, #3, 1f        ldr d0, far    =>    ldr d0, 1f
//!                              b far                                       b 2f
//!                           1:                                          1: .quad ...
//!                                                                       2:
//! ```
//!
//! All start in the long form, and those that reach even so become short. That only brings targets
//! closer, so the code is right after any number of rounds.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::Control;

use crate::item::{AsmInst, Item, Label, Labels, Target};

/// Each round takes linear time, and after the second only branches at the very limit are left.
const MAX_ROUNDS: usize = 4;

/// How far every branch reaches, in bytes.
pub(crate) const SHORTEST_REACH: usize = (1 << 15) - 4;

/// Rewrites what does not reach, and puts the other constants in a pool after the code.
pub(crate) fn relax(items: Vec<Item>, labels: &mut Labels) -> Vec<Item> {
    let mut growths = Vec::from_iter(items.iter().map(growth));
    for _ in 0..MAX_ROUNDS {
        if growths.iter().all(|&growth| growth == 0) {
            break;
        }
        shorten(&items, &mut growths, labels.count);
    }

    let mut relaxed = Output { items: Vec::with_capacity(items.len()), bytes: 0 };
    let (mut shared, mut pool) = (BTreeMap::<u64, Label>::new(), Vec::new());
    for (item, growth) in items.into_iter().zip(growths) {
        let Item::Inst(asm) = item else {
            relaxed.extend([item]);
            continue;
        };
        match asm.target {
            Target::Literal(bits) | Target::OwnLiteral(bits, _) if growth > 0 => {
                let own =
                    if let Target::OwnLiteral(_, own) = asm.target { Some(own) } else { None };
                let (literal, after) = (own.unwrap_or_else(|| labels.fresh()), labels.fresh());
                relaxed.extend([asm.to(literal), AsmInst::jump(after)].map(Item::Inst));
                own.inspect(|_| relaxed.align());
                relaxed.extend([Item::Label(literal), Item::Literal(bits), Item::Label(after)]);
            }
            Target::Literal(bits) => {
                let literal = *shared.entry(bits).or_insert_with(|| labels.fresh());
                relaxed.extend([Item::Inst(asm.to(literal))]);
            }
            Target::OwnLiteral(bits, literal) => {
                pool.push((bits, literal));
                relaxed.extend([Item::Inst(asm.to(literal))]);
            }
            Target::Label(far) if growth > 0 => {
                let after = labels.fresh();
                relaxed.extend([asm.inverted().to(after), AsmInst::jump(far)].map(Item::Inst));
                relaxed.extend([Item::Label(after)]);
            }
            _ => relaxed.extend([item]),
        }
    }
    for (bits, literal) in pool.into_iter().chain(shared) {
        relaxed.align();
        relaxed.extend([Item::Label(literal), Item::Literal(bits)]);
    }
    relaxed.items
}

/// The items so far, and their size.
struct Output {
    items: Vec<Item>,
    bytes: usize,
}

impl Output {
    fn extend<const N: usize>(&mut self, items: [Item; N]) {
        self.bytes += items.iter().map(Item::bytes).sum::<usize>();
        self.items.extend(items);
    }

    /// Pads to a multiple of 8.
    fn align(&mut self) {
        if !self.bytes.is_multiple_of(8) {
            self.extend([Item::Padding]);
        }
    }
}

/// How many more bytes the long form of `item` has.
fn growth(item: &Item) -> u8 {
    match item {
        Item::Inst(AsmInst { target: Target::Literal(_), .. }) => 12,
        Item::Inst(AsmInst { target: Target::OwnLiteral(..), .. }) => 16,
        Item::Inst(asm) if asm.opcode.desc().control() == Control::Branch => 4,
        _ => 0,
    }
}

/// Clears the growth of each item that reaches its target.
fn shorten(items: &[Item], growths: &mut [u8], label_count: usize) {
    let mut places = vec![0; label_count];
    let (mut end, mut pool_bytes) = (0, 4);
    for (item, &growth) in items.iter().zip(&*growths) {
        match item {
            Item::Label(label) => places[label.index()] = end,
            Item::Inst(AsmInst { target: Target::Literal(_) | Target::OwnLiteral(..), .. }) => {
                pool_bytes += 8
            }
            _ => {}
        }
        end += item.bytes() as i64 + i64::from(growth);
    }
    let mut next = 0;
    for (item, growth) in items.iter().zip(growths) {
        let here = next;
        next += item.bytes() as i64 + i64::from(*growth);
        let (Item::Inst(asm), 1..) = (item, *growth) else { continue };
        let target = match asm.target {
            Target::Label(label) => places[label.index()],
            _ => end + pool_bytes,
        };
        if asm.opcode.desc().target().is_some_and(|reloc| reloc.field().accepts(target - here)) {
            *growth = 0;
        }
    }
}
