//! State values, safepoints and references. A spill slot can hold any of them, so none makes an
//! instruction unsolvable.

use std::collections::BTreeSet;

use regsplit_machine_ir::{Access, Constraint, InstKind, Operand, Reference, RegFile};

use super::draft::{Draft, DraftInst};
use super::filler::Filler;
use crate::Dice;

/// Perhaps gives `inst` state values, and perhaps makes it a safepoint.
pub(super) fn add_state(filler: &mut Filler, inst: &mut DraftInst) {
    if inst.kind != InstKind::Plain || inst.has_remat {
        return;
    }
    // A root is modified, which no late read of it may meet.
    let reads_late = inst.operands.iter().any(|operand| operand.access() == Access::LateRead);
    inst.is_safepoint = !reads_late && filler.dice.chance(filler.style.safepoints);
    if !filler.dice.chance(filler.style.safepoints) {
        return;
    }
    for _ in 0..filler.dice.one_of([1, 3, 12]) {
        let is_written = |&value: &_| {
            inst.operands.iter().any(|it| it.value() == Some(value) && it.access().writes())
        };
        let Some(value) = filler.input(|info| info.lanes == 1).filter(|it| !is_written(it)) else {
            continue;
        };
        let access = filler.dice.one_of([Access::LateRead, Access::Read]);
        let constraint = filler.dice.one_of([Constraint::State, Constraint::StackState]);
        inst.operands.push(Operand::new(value, access, constraint));
    }
}

/// Declares references, and pointers that are derived from a value which nothing else uses.
pub(super) fn declare_references(dice: &mut Dice, file: &RegFile, draft: &mut Draft) {
    let singles =
        Vec::from_iter(draft.classes.keys().filter(|&it| file.class(draft.classes[it]).lanes == 1));
    let Some(like) = dice.pick(&singles) else { return };
    let base = draft.classes.push(draft.classes[like]);
    let definition = Operand::def(base).with_constraint(Constraint::Any);
    draft.blocks[0].insts.insert(0, DraftInst::new(InstKind::Plain, [definition]));

    // Each copy of a derived pointer would have to be declared too.
    let copies =
        draft.blocks.iter().flat_map(|block| &block.insts).filter(|it| it.kind == InstKind::Copy);
    let args = draft.blocks.iter().flat_map(|block| &block.edges).flat_map(|edge| &edge.1).copied();
    let copied =
        BTreeSet::from_iter(copies.filter_map(|copy| copy.operands[1].value()).chain(args));
    let share = dice.one_of([10, 50, 100]);
    for value in singles {
        if dice.chance(share) {
            let is_derived = !copied.contains(&value) && dice.chance(20);
            draft.references.push((
                value,
                if is_derived { Reference::Derived(base) } else { Reference::Object },
            ));
        }
    }
}
