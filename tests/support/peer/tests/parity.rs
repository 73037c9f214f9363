//! The drop-in's types behave like the published crate's: the same code gives the same text.

use std::fmt::Write;

use regsplit_peer::{cross, dropin, published};

/// Exercises the types of `$api`, and returns all that they printed.
macro_rules! transcript {
    ($api:ident) => {{
        use $api::{
            Allocation, Block, Inst, InstRange, Operand, OperandConstraint, OperandKind,
            OperandPos, PReg, PRegSet, ProgPoint, RegAllocError, RegClass, SpillSlot, VReg,
            indexset::IndexSet,
        };
        let mut text = String::new();
        let mut say = |item: &dyn std::fmt::Debug| writeln!(text, "{item:?}").unwrap();

        say(&(PReg::MAX_BITS, PReg::MAX, PReg::NUM_INDEX, PReg::INVALID, PReg::default()));
        say(&(VReg::MAX_BITS, VReg::MAX, VReg::invalid(), SpillSlot::MAX, SpillSlot::invalid()));
        say(&(Inst::invalid(), Block::invalid().is_valid(), ProgPoint::invalid().to_index()));
        say(&(Allocation::none(), Allocation::none().bits(), Allocation::none().kind()));
        let mut set = PRegSet::empty();
        for class in [RegClass::Int, RegClass::Float, RegClass::Vector] {
            for number in [0, 5, 63] {
                let (reg, vreg) = (PReg::new(number, class), VReg::new(number * 99_991, class));
                say(&(reg, reg.to_string(), reg.as_valid(), PReg::from_index(reg.index())));
                say(&(vreg, vreg.to_string(), vreg.bits(), VReg::from(vreg.bits() as u32)));

                let mut below = PRegSet::empty();
                below.add_up_to(reg);
                set = set.with(reg);
                say(&(set, set.to_string(), set.len(), set.max_preg(), set.invert(), below));
                say(&(set & below, set | below, below.is_empty(class), below.contains(reg)));

                let slot = SpillSlot::new(number).plus(1000);
                for place in [Allocation::reg(reg), Allocation::stack(slot)] {
                    say(&(place, place.bits(), place.index(), place.as_reg(), place.as_stack()));
                }

                let mut operands = vec![
                    Operand::reg_use(vreg),
                    Operand::reg_use_at_end(vreg),
                    Operand::reg_def(vreg),
                    Operand::reg_def_at_start(vreg),
                    Operand::reg_temp(vreg),
                    Operand::reg_reuse_def(vreg, number % 32),
                    Operand::reg_fixed_use(vreg, reg),
                    Operand::reg_fixed_def(vreg, reg),
                    Operand::reg_fixed_use_at_end(vreg, reg),
                    Operand::reg_fixed_def_at_start(vreg, reg),
                    Operand::any_use(vreg),
                    Operand::any_def(vreg),
                    Operand::fixed_nonallocatable(reg),
                ];
                for constraint in
                    [OperandConstraint::Stack, OperandConstraint::Limit(1 << (number % 7))]
                {
                    operands.push(Operand::new(
                        vreg,
                        constraint,
                        OperandKind::Use,
                        OperandPos::Late,
                    ));
                }
                for op in operands {
                    say(&(op, op.bits(), op.vreg(), op.kind(), op.pos(), op.constraint()));
                    say(&(op.as_fixed_nonallocatable(), Operand::from_bits(op.bits())));
                }
            }
        }

        let range = InstRange::new(Inst::new(3), Inst::new(6));
        say(&(range, range.first(), range.last(), range.rest(), range.len()));
        for point in range.iter().rev().flat_map(|i| [ProgPoint::before(i), ProgPoint::after(i)]) {
            say(&(point, point.to_index(), point.inst(), point.pos(), point.next(), point.prev()));
        }
        say(&RegAllocError::CritEdge(Block::new(1), Block::new(2).next()).to_string());
        say(&($api::RegallocOptions::default(), $api::Output::default()));

        let (mut few, mut more) = (IndexSet::new(), IndexSet::new());
        [3, 9, 60].into_iter().for_each(|index| few.set(index, true));
        more.assign(&few);
        few.set(9, false);
        say(&(more.union_with(&few), few.get(9), few.union_with(&more), &few));
        text
    }};
}

#[test]
fn types_print_and_encode_as_the_published_ones_do() {
    let (ours, theirs) = (transcript!(dropin), transcript!(published));
    for (ours, theirs) in ours.lines().zip(theirs.lines()) {
        assert_eq!(ours, theirs);
    }
    assert_eq!(ours.len(), theirs.len());
}

#[test]
fn errors_serialise_as_the_published_ones_do() {
    use dropin::{Block, Inst, RegAllocError, VReg};
    for ours in [
        RegAllocError::CritEdge(Block(1), Block(2)),
        RegAllocError::SSA(VReg::invalid(), Inst(3)),
        RegAllocError::BB(Block(4)),
        RegAllocError::Branch(Inst(5)),
        RegAllocError::EntryLivein,
        RegAllocError::DisallowedBranchArg(Inst(6)),
        RegAllocError::TooManyLiveRegs,
        RegAllocError::TooManyOperands,
    ] {
        assert_eq!(cross::<published::RegAllocError>(&ours).to_string(), ours.to_string());
    }
}
