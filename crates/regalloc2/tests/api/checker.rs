//! The checker objects to wrong outputs, also where the published one does not.

use regalloc2::OperandConstraint::{Limit, Stack};
use regalloc2::checker::Checker;
use regalloc2::{Allocation, Edit, Function, Inst, Operand, Output, ProgPoint, SpillSlot};

use crate::client::{Client, at, def, float, machine, p, read, under, v};

fn slot(index: usize) -> Allocation {
    Allocation::stack(SpillSlot::new(index))
}

fn output(client: &Client, allocs: &[Allocation]) -> Output {
    let mut output = Output { allocs: allocs.to_vec(), num_spillslots: 4, ..Output::default() };
    let mut offset = 0;
    for inst in (0..client.num_insts()).map(Inst::new) {
        output.inst_alloc_offsets.push(offset);
        offset += client.inst_operands(inst).len() as u32;
    }
    output
}

/// `right` passes, and `wrong` fails with a message that contains `complaint`.
#[track_caller]
fn assert_tells_apart(
    client: &Client,
    right: &[Allocation],
    wrong: &[Allocation],
    complaint: &str,
) {
    client.check(&machine(4), &output(client, right)).unwrap();
    let message = client.check(&machine(4), &output(client, wrong)).unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn wrong_missing_and_surplus_places_are_caught() {
    let client = Client::straight(&[&[def(0)], &[read(0)]]);
    assert_tells_apart(&client, &[at(1); 2], &[at(1), at(2)], "UnknownValueInAllocation");
    assert_tells_apart(&client, &[at(1); 2], &[at(1), Allocation::none()], "MissingAllocation");
    assert_tells_apart(&client, &[at(1); 2], &[at(1); 3], "one allocation for each operand");
}

#[test]
fn broken_tie_limit_and_echo_are_caught() {
    let client = Client::straight(&[&[def(0)], &[Operand::reg_reuse_def(v(1), 1), read(0)]]);
    assert_tells_apart(&client, &[at(0); 3], &[at(0), at(1), at(0)], "ConstraintViolated");
    let client = Client::straight(&[&[under(Limit(2), def(0))]]);
    assert_tells_apart(&client, &[at(1)], &[at(2)], "ConstraintViolated");
    let client = Client::straight(&[&[Operand::fixed_nonallocatable(p(31))]]);
    assert_tells_apart(&client, &[at(31)], &[at(30)], "must be in p31i");
}

#[test]
fn overlapping_misaligned_and_outlying_slots_are_caught() {
    let client =
        Client::straight(&[&[under(Stack, def(0)), under(Stack, Operand::reg_def(float(1)))]]);
    let right = [slot(1), slot(2)];
    assert_tells_apart(&client, &right, &[slot(3), slot(2)], "overlaps");
    assert_tells_apart(&client, &right, &[slot(0), slot(1)], "multiple");
    assert_tells_apart(&client, &right, &[slot(4), slot(2)], "outside the spill area");
}

#[test]
fn edit_may_follow_an_instruction_but_not_a_terminator() {
    let client = Client::straight(&[&[def(0)], &[read(0)]]);
    let verdict = |point, from, to| {
        let mut output = output(&client, &[at(0), at(1)]);
        output.edits.push((point, Edit::Move { from, to }));
        client.check(&machine(2), &output).map_err(|error| error.to_string())
    };
    assert_eq!(verdict(ProgPoint::after(Inst(0)), at(0), at(1)), Ok(()));
    assert!(
        verdict(ProgPoint::after(Inst(1)), at(0), at(1)).unwrap_err().contains("follows the end")
    );
    assert!(
        verdict(ProgPoint::after(Inst(0)), slot(0), slot(1)).unwrap_err().contains("StackToStack")
    );
}

#[test]
fn checker_that_saw_no_output_does_not_pass() {
    assert!(Checker::new(&Client::straight(&[&[]]), &machine(1)).run().is_err());
}
