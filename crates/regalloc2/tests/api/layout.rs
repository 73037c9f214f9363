//! Functions that are not laid out as the core wants them.

use regalloc2::OperandConstraint::Stack;
use regalloc2::{Inst, Operand, ProgPoint};

use crate::client::{Client, at, def, machine, p, read, under, v};

/// Block 1 is the entry. It passes p0 to block 0, which wants it in p1.
fn entry_last() -> Client {
    let mut client = Client::default()
        .block(&[v(1)], &[&[], &[Operand::reg_fixed_use(v(1), p(1)), read(2)]], &[])
        .block(&[], &[&[Operand::reg_fixed_def(v(0), p(0))], &[def(2)], &[]], &[(0, &[v(0)])]);
    client.entry = 1;
    client
}

#[test]
fn entry_need_not_be_block_0() {
    let output = entry_last().allocate(&machine(3));
    assert_eq!(output.inst_allocs(Inst(1))[0], at(1));
    assert_eq!(output.inst_allocs(Inst(2)), [at(0)]);
    assert_eq!(output.edits.len(), 1);
}

#[test]
fn debug_locations_come_back_in_the_clients_order() {
    let mut client = entry_last();
    client.labels.push((v(2), Inst(0), Inst(5), 7));
    let output = client.allocate(&machine(3));
    let place = output.inst_allocs(Inst(3))[0];
    let [start, _, after_use, _, after_def, end] =
        [0, 1, 2, 3, 4, 5].map(|n| ProgPoint::before(Inst(n)));
    assert_eq!(output.debug_locations, [(7, start, after_use, place), (7, after_def, end, place)]);
}

#[test]
fn instructions_need_not_be_in_block_order() {
    let mut client = Client::default()
        .block(&[], &[&[Operand::reg_fixed_def(v(0), p(0))], &[]], &[(1, &[]), (2, &[])])
        .block(&[], &[&[Operand::reg_fixed_use(v(0), p(1))]], &[])
        .block(&[], &[&[Operand::reg_fixed_use(v(0), p(2))]], &[]);
    client.blocks.swap(1, 2);
    assert_eq!(client.allocate(&machine(3)).allocs, [at(0), at(1), at(2)]);
}

#[test]
fn entry_can_head_a_loop() {
    let client = Client::default()
        .block(&[], &[&[def(0)], &[read(0)]], &[(1, &[]), (2, &[])])
        .block(&[], &[&[]], &[(0, &[])])
        .block(&[], &[&[read(0)]], &[]);
    assert!(client.allocate(&machine(1)).edits.is_empty());
}

#[test]
fn unreachable_operands_meet_their_constraints() {
    let dead = [
        Operand::reg_reuse_def(v(9), 2),
        Operand::reg_fixed_use(v(0), p(1)),
        read(8),
        under(Stack, read(7)),
        Operand::fixed_nonallocatable(p(31)),
    ];
    let client = Client::default()
        .block(&[], &[&[def(0)], &[]], &[(2, &[v(0)])])
        .block(&[], &[&dead, &[]], &[(2, &[v(9)])])
        .block(&[v(1)], &[&[read(1)]], &[]);
    let output = client.allocate(&machine(2));
    let &[result, fixed, reused, stack, sp] = output.inst_allocs(Inst(2)) else { panic!() };
    assert_eq!([result, fixed, reused, sp], [at(0), at(1), at(0), at(31)]);
    assert!(stack.as_stack().unwrap().index() < output.num_spillslots);
    assert!(output.edits.is_empty());
}

#[test]
fn errors_use_the_clients_numbers() {
    let mut client =
        Client::default().block(&[], &[&[read(4)]], &[]).block(&[], &[&[], &[]], &[(0, &[])]);
    client.entry = 1;
    assert_eq!(client.refusal(true).to_string(), "SSA(VReg(vreg = 4, class = Int), Inst(0))");
}
