//! Slots, edits, debug locations and contexts.

use regalloc2::OperandConstraint::Stack;
use regalloc2::{Block, Ctx, Edit, Inst, InstOrEdit, Operand, Output, ProgPoint, RegallocOptions};

use crate::client::{Client, at, def, float, machine, p, read, under, v};

#[test]
fn slots_are_aligned_and_named_as_the_client_wishes() {
    let values = [v(0), float(1), v(2), float(3)];
    let defs = values.map(|value| under(Stack, Operand::reg_def(value)));
    let uses = values.map(|value| under(Stack, Operand::reg_use(value)));
    let mut client = Client::straight(&[&defs, &uses]);
    for by_last in [false, true] {
        client.named_by_last_slot = by_last;
        let output = client.allocate(&machine(1));
        let slots: Vec<_> = output.allocs.iter().map(|a| a.as_stack().unwrap().index()).collect();
        assert_eq!([slots[1] % 2, slots[3] % 2], [usize::from(by_last); 2]);
        assert!((6..=8).contains(&output.num_spillslots));
    }
}

#[test]
fn edits_interleave_with_their_own_blocks_instructions() {
    let client = Client::default().block(&[], &[&[], &[]], &[(1, &[])]).block(&[], &[&[]], &[]);
    let points =
        [ProgPoint::before(Inst(0)), ProgPoint::after(Inst(0)), ProgPoint::before(Inst(2))];
    let edit = |(index, point)| (point, Edit::Move { from: at(index), to: at(9) });
    let edits = points.into_iter().enumerate().map(edit).collect();
    let output = Output { edits, ..Output::default() };
    let steps = |block| {
        let steps = output.block_insts_and_edits(&client, Block(block)).map(|step| match step {
            InstOrEdit::Inst(inst) => format!("inst{}", inst.0),
            InstOrEdit::Edit(Edit::Move { from, .. }) => from.to_string(),
        });
        steps.collect::<Vec<_>>().join(" ")
    };
    assert_eq!([steps(0), steps(1)], ["p0i inst0 p1i inst1", "p2i inst2"]);
}

#[test]
fn debug_locations_follow_a_value_to_the_stack() {
    let mut client = Client::straight(&[&[def(0)], &[], &[def(1)], &[read(1)], &[], &[read(0)]]);
    client.labels = vec![(v(0), Inst(0), Inst(99), 1), (v(50), Inst(0), Inst(6), 2)];
    let output = client.allocate(&machine(1));
    let place_at = |inst| {
        let point = ProgPoint::before(Inst(inst));
        let found = output.debug_locations.iter().find(|range| (range.1..range.2).contains(&point));
        found.map(|range| (range.0, range.3.is_stack()))
    };
    assert_eq!([place_at(0), place_at(3), place_at(6)], [None, Some((1, true)), None]);
}

#[test]
fn debug_location_ends_before_the_edit_that_overwrites_it() {
    let defs = [0, 1].map(|number| Operand::reg_fixed_def(v(number), p(number)));
    let uses = [0, 1].map(|number| Operand::reg_fixed_use(v(number), p(1 - number)));
    let mut client = Client::straight(&[&defs, &[], &uses]);
    client.labels.push((v(0), Inst(2), Inst(3), 1));
    let output = client.allocate(&machine(2));
    assert!(output.debug_locations.iter().all(|range| range.3 != at(0)));
}

#[test]
fn overlapping_requests_give_disjoint_locations() {
    let mut client = Client::straight(&[&[def(0), def(1)], &[], &[], &[], &[read(0), read(1)]]);
    client.labels = vec![(v(0), Inst(1), Inst(4), 1), (v(1), Inst(2), Inst(5), 1)];
    let ranges = client.allocate(&machine(2)).debug_locations;
    assert_eq!(ranges.len(), 2);
    assert_eq!(ranges[0].2, ranges[1].1);
}

#[test]
fn context_follows_a_change_of_machine_and_of_thread() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let client = Client::straight(&[&[def(0)], &[def(1)], &[read(1)], &[read(0)]]);
    let mut ctx = shareable(Ctx::default());
    for (registers, slots) in [(2, 0), (1, 1), (2, 0)] {
        let env = machine(registers);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                regalloc2::run_with_ctx(&client, &env, &RegallocOptions::default(), &mut ctx)
                    .unwrap();
            });
        });
        let output = std::mem::take(&mut ctx.output);
        client.check(&env, &output).unwrap();
        assert_eq!(output.num_spillslots, slots);
    }
}

#[test]
fn spill_goes_to_the_cold_block() {
    let mut client = Client::default()
        .block(&[], &[&[def(0)], &[]], &[(1, &[]), (2, &[])])
        .block(&[], &[&[], &[]], &[(3, &[])])
        .block(&[], &[&[]], &[(3, &[])])
        .block(&[], &[&[read(0)]], &[]);
    (client.clobbers, client.cold) = (vec![(2, p(0))], vec![1]);
    let points: Vec<_> =
        client.allocate(&machine(1)).edits.iter().map(|edit| edit.0.inst()).collect();
    assert_eq!(points, [Inst(2), Inst(3)]);
}
