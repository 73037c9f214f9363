//! An instruction drawn blindly, and the exhaustive search that says whether it is solvable.

use regsplit_machine_ir::{Access, Clobbers, Constraint, InstKind, Operand, PReg, RegMask, Value};

use super::draft::DraftInst;
use super::filler::Filler;
use super::inst::alike_class;

/// The placements that the search tries before it gives up, and the instruction is dropped. More
/// slows down the generator on large register files; fewer loses the hardest instructions.
const MAX_STEPS: usize = 20_000;

/// Adds the instruction. Its values are its own, so that no copy can make two of them equal.
pub(super) fn add_inst(filler: &mut Filler) {
    let mut operands: Vec<Operand> = Vec::new();
    for _ in 0..filler.dice.within(2..=7) {
        let operand = draw_operand(filler, &operands);
        operands.push(operand);
    }
    let clobbers = filler.dice.chance(30).then(|| filler.clobbers());
    let mut search = Search { filler, clobbers, placed: Vec::new(), steps: 0 };
    let is_solvable = search.extend(&operands);
    if is_solvable || search.steps <= MAX_STEPS {
        let inst = DraftInst::new(InstKind::Plain, operands);
        filler.push(DraftInst { clobbers, is_unsolvable: !is_solvable, ..inst });
    }
}

fn draw_operand(filler: &mut Filler, earlier: &[Operand]) -> Operand {
    use Access::{Def, EarlyDef, LateRead, Modify, Read, Undef};
    let access =
        filler.dice.one_of([Read, Read, Read, Def, Def, Def, LateRead, EarlyDef, Modify, Undef]);
    let position = filler.dice.below(earlier.len());
    let other =
        earlier.get(position).filter(|other| other.access() == Read).and_then(|o| o.value());
    let tie = Constraint::Tied(position as u8);
    let value = match (access, other.filter(|_| filler.dice.chance(50))) {
        (Def, Some(input)) if earlier.iter().all(|operand| operand.constraint() != tie) => {
            let class = filler.class_shaped_like(input);
            return Operand::new(filler.classes.push(class), Def, tie);
        }
        (Read | LateRead, Some(value)) => value,
        _ => {
            let class = filler.any_class();
            if access.reads() { filler.define(class) } else { filler.classes.push(class) }
        }
    };
    let info = filler.info(value);
    let fixed =
        filler.dice.pick_reg(filler.shape(value).starts(filler.file.allocatable[info.bank]));
    let constraint = match (filler.dice.below(4), fixed) {
        (0, Some(number)) => Constraint::Fixed(PReg::new(info.bank, number)),
        (1, _) => Constraint::Class(alike_class(filler, value)),
        _ => Constraint::Reg,
    };
    Operand::new(value, access, constraint)
}

struct Search<'f, 'a, 'd> {
    filler: &'f Filler<'a, 'd>,
    clobbers: Option<Clobbers>,
    /// The operands so far, each with its value and its first register's number.
    placed: Vec<(Operand, Value, u8)>,
    steps: usize,
}

impl Search<'_, '_, '_> {
    /// Whether the operands after those placed can be placed too.
    fn extend(&mut self, operands: &[Operand]) -> bool {
        let Some(&operand) = operands.get(self.placed.len()) else { return true };
        let value = operand.value().expect("no operand here is physical");
        for number in self.candidates(operand, value).iter() {
            self.steps += 1;
            if self.steps <= MAX_STEPS && self.fits(operand, value, number) {
                self.placed.push((operand, value, number));
                if self.extend(operands) {
                    return true;
                }
                self.placed.pop();
            }
        }
        false
    }

    fn candidates(&self, operand: Operand, value: Value) -> RegMask {
        let (file, info) = (self.filler.file, self.filler.info(value));
        let own = file.allocatable_starts(self.filler.classes[value]);
        let (starts, is_fixed) = match operand.constraint() {
            Constraint::Fixed(reg) => (RegMask::single(reg.number()), true),
            Constraint::Class(class) => (file.allocatable_starts(class), false),
            Constraint::Tied(input) => {
                let (input, _, number) = self.placed[usize::from(input)];
                let is_fixed = matches!(input.constraint(), Constraint::Fixed(_));
                (RegMask::single(number) & if is_fixed { RegMask::ALL } else { own }, is_fixed)
            }
            _ => (own, false),
        };
        let access = operand.access();
        match self.clobbers {
            Some(clobbers) if access.is_late() && !(is_fixed && access.writes()) => {
                let spared = RegMask::ALL - clobbers.destroying(info.lane_bytes)[info.bank];
                starts & self.filler.shape(value).starts(spared)
            }
            _ => starts,
        }
    }

    fn fits(&self, operand: Operand, value: Value, number: u8) -> bool {
        let info = self.filler.info(value);
        let units = self.filler.shape(value).units(RegMask::single(number));
        self.placed.iter().all(|&(other, other_value, other_number)| {
            let (a, b, other_info) =
                (operand.access(), other.access(), self.filler.info(other_value));
            let other_units = self.filler.shape(other_value).units(RegMask::single(other_number));
            let meet_in_space = info.bank == other_info.bank && !(units & other_units).is_empty();
            let meet_in_time = a.is_early() && b.is_early() || a.is_late() && b.is_late();
            // Only reads use a value twice.
            !(meet_in_space && meet_in_time) || (value, number) == (other_value, other_number)
        })
    }
}
