//! Pairs the program's own loads and stores, where it allows that.
//!
//! ```text
//!     ldr x1, [x0]              ldp x1, x3, [x0]
//!     add x2, x1, #1      =>    add x2, x1, #1
//!     ldr x3, [x0, #8]
//! ```
//!
//! The later of two loads moves up, or else the earlier of two accesses down. Neither passes a site. A
//! load passes no access but loads that may be paired too, and a store passes none.

use regsplit_machine_ir::RegSet;
use regsplit_machine_ir::aarch64::{Control, MachineInst, Opcode};
use regsplit_machine_ir::editable::{InstData, MemoryRole};

use super::Lowering;
use crate::item::{AsmInst, Item};

/// How many instructions back an access looks for its neighbour. More find few further pairs, since
/// the registers are seldom free for so long, and take time for each access.
const WINDOW: usize = 8;
/// The bits in which every load and store has its base.
const BASE_FIELD: u32 = 31 << 5;

/// Where an access joins the earlier one at this position among the items.
enum Meeting {
    /// It moves up to that.
    Up(usize),
    /// That moves down to it.
    Down(usize),
}

/// The instruction that does two of `single`.
pub(super) fn pair_of(single: Opcode) -> Option<Opcode> {
    use Opcode as O;
    Some(match single {
        O::LDR_W | O::LDUR_W => O::LDP_W,
        O::LDR_X | O::LDUR_X => O::LDP_X,
        O::LDRSW | O::LDURSW => O::LDPSW,
        O::LDR_S | O::LDUR_S => O::LDP_S,
        O::LDR_D | O::LDUR_D => O::LDP_D,
        O::LDR_Q | O::LDUR_Q => O::LDP_Q,
        O::STR_W | O::STUR_W => O::STP_W,
        O::STR_X | O::STUR_X => O::STP_X,
        O::STR_S | O::STUR_S => O::STP_S,
        O::STR_D | O::STUR_D => O::STP_D,
        O::STR_Q | O::STUR_Q => O::STP_Q,
        _ => return None,
    })
}

/// The instruction `pair` that does both `a` and `b`, if they are neighbours within its reach.
fn merge(pair: Opcode, a: MachineInst, b: MachineInst) -> Option<AsmInst> {
    let bytes = i64::from(a.desc().memory()?.bytes);
    let [low, high] = if a.imms()[0] < b.imms()[0] { [a, b] } else { [b, a] };
    let (base, offset) = (low.regs()[1], low.imms()[0]);
    let are_neighbours = high.regs()[1] == base && high.imms()[0] == offset + bytes;
    let regs = [low.regs()[0], high.regs()[0], base];
    are_neighbours.then(|| AsmInst::new(pair, &regs, &[offset]).ok())?
}

fn may_be_passed(asm: AsmInst, by_load: bool) -> bool {
    let desc = asm.opcode.desc();
    match desc.memory() {
        Some(effect) => by_load && asm.may_pair && !effect.writes(),
        // What has no register is raw, or a hint.
        None => desc.control() == Control::Next && !desc.regs().is_empty(),
    }
}

/// The registers that `items` touch, and those of them that they write.
fn registers_of(items: &[Item]) -> (RegSet, RegSet) {
    let (mut touched, mut written) = (RegSet::EMPTY, RegSet::EMPTY);
    for item in items {
        let Item::Inst(asm) = item else { continue };
        for (reg, access) in asm.decoded().reg_accesses() {
            touched.insert(reg);
            if access.writes() {
                written.insert(reg);
            }
        }
    }
    (touched, written)
}

impl Lowering<'_> {
    /// Whether the marks or the promises of the program let the access `data` be paired.
    #[inline]
    pub(super) fn may_pair(&self, data: &InstData) -> bool {
        let is_constant = data.memory.read_only && data.memory.cannot_fault;
        (is_constant || self.frozen.body().allows_pairing)
            && match data.memory_role() {
                Some(MemoryRole::Load) => true,
                Some(MemoryRole::Store) => self.frozen.body().allows_pairing,
                _ => false,
            }
    }

    /// Appends such an access, or makes it half of an earlier one.
    pub(super) fn push_or_pair(&mut self, asm: AsmInst) {
        self.flush_accesses();
        let asm = AsmInst { may_pair: true, ..asm };
        match self.find_neighbour(asm) {
            Some((Meeting::Up(position), pair)) => self.items[position] = Item::Inst(pair),
            Some((Meeting::Down(position), pair)) => {
                self.items.remove(position);
                self.push(pair);
            }
            None => self.push(asm),
        }
    }

    /// An access that `asm` can join, and the instruction for both.
    fn find_neighbour(&self, asm: AsmInst) -> Option<(Meeting, AsmInst)> {
        let (pair, loads) = (pair_of(asm.opcode)?, asm.opcode.desc().memory()?.reads());
        for position in (self.pairing_start..self.items.len()).rev().take(WINDOW) {
            let Item::Inst(earlier) = self.items[position] else { return None };
            if earlier.may_pair
                && pair_of(earlier.opcode) == Some(pair)
                && (earlier.word ^ asm.word) & BASE_FIELD == 0
                && let (other, own) = (earlier.decoded(), asm.decoded())
                && let Some(both) = merge(pair, other, own)
            {
                let (touched, written) = registers_of(&self.items[position + 1..]);
                let ([data, base], other_data) = ([0, 1].map(|it| own.regs()[it]), other.regs()[0]);
                let meeting = match loads {
                    _ if written.contains(base) || loads && other_data == base => None,
                    true if !touched.contains(data) => Some(Meeting::Up(position)),
                    true => (!touched.contains(other_data)).then_some(Meeting::Down(position)),
                    false => (!written.contains(other_data)).then_some(Meeting::Down(position)),
                };
                return Some((
                    meeting?,
                    AsmInst { may_pair: true, origin: earlier.origin, ..both },
                ));
            } else if !may_be_passed(earlier, loads) {
                return None;
            }
        }
        None
    }
}
