//! A wrong function gets the error that the published crate documents.

use regalloc2::OperandConstraint::Stack;
use regalloc2::{Block, Ctx, Inst, InstRange, Operand, RegallocOptions};

use crate::client::{Client, def, float, machine, p, read, under, v};

#[track_caller]
fn assert_refused(client: &Client, expected: &str) {
    for validate_ssa in [false, true] {
        assert_eq!(client.refusal(validate_ssa).to_string(), expected);
    }
}

#[test]
fn critical_edge_is_named() {
    let client = Client::default()
        .block(&[], &[&[]], &[(1, &[]), (2, &[])])
        .block(&[], &[&[]], &[(2, &[])])
        .block(&[], &[&[]], &[]);
    assert_refused(&client, "CritEdge(Block(0), Block(2))");
}

#[test]
fn branch_with_operands_into_a_join_is_named() {
    let client = Client::default().block(&[], &[&[def(0)], &[read(0)]], &[(1, &[])]).block(
        &[],
        &[&[]],
        &[(1, &[])],
    );
    assert_refused(&client, "DisallowedBranchArg(Inst(1))");
}

#[test]
fn missing_argument_names_the_branch() {
    let client = Client::default().block(&[], &[&[], &[]], &[(1, &[])]).block(&[v(0)], &[&[]], &[]);
    assert_refused(&client, "Branch(Inst(1))");
}

#[test]
fn undefined_read_is_live_on_entry_or_not_ssa() {
    let client = Client::straight(&[&[def(3)], &[read(7)]]);
    assert_eq!(client.refusal(false).to_string(), "EntryLivein");
    assert_eq!(client.refusal(true).to_string(), "SSA(VReg(vreg = 7, class = Int), Inst(1))");
}

#[test]
fn validation_finds_a_second_definition_and_one_that_does_not_dominate() {
    let twice = Client::straight(&[&[def(5)], &[def(5)], &[read(5)]]);
    assert_eq!(twice.refusal(true).to_string(), "SSA(VReg(vreg = 5, class = Int), Inst(1))");
    let aside = Client::default()
        .block(&[], &[&[]], &[(1, &[]), (2, &[])])
        .block(&[], &[&[def(5)], &[]], &[])
        .block(&[], &[&[read(5)]], &[]);
    let error = regalloc2::ssa::validate_ssa(&aside, &Default::default()).unwrap_err();
    assert_eq!(error.to_string(), "SSA(VReg(vreg = 5, class = Int), Inst(3))");
}

#[test]
fn validation_finds_a_return_inside_a_block() {
    let client = Client::straight(&[&[], &[]]).returning_at(0);
    assert_eq!(client.refusal(true).to_string(), "BB(Block(0))");
}

#[test]
fn vreg_with_two_classes_or_two_definitions_at_once_is_not_ssa() {
    let client = Client::straight(&[&[def(0)], &[Operand::reg_use(float(0))]]);
    assert_refused(&client, "SSA(VReg(vreg = 0, class = Float), Inst(1))");
    let client = Client::straight(&[&[def(0), def(0)]]);
    assert_refused(&client, "SSA(VReg(vreg = 0, class = Int), Inst(0))");
}

#[test]
fn malformed_blocks_are_named() {
    let jump = Client::default().block(&[], &[&[]], &[(1, &[])]);
    assert_refused(&jump, "BB(Block(0))");
    assert_refused(&jump.clone().block(&[], &[], &[]), "BB(Block(1))");
    assert_refused(&jump.clone().block(&[], &[&[def(Client::VREGS)]], &[]), "BB(Block(1))");
    assert_refused(&Client::default().block(&[v(0)], &[&[]], &[]), "BB(Block(0))");
    assert_refused(&Client::default(), "BB(Block(0))");
    for (from, to) in [(0, 2), (1, 3), (2, 1)] {
        let mut client = jump.clone().block(&[], &[&[]], &[]);
        client.blocks[1].insts = InstRange::new(Inst(from), Inst(to));
        assert_refused(&client, &format!("BB({:?})", Block(1)));
    }
}

#[test]
fn impossible_operands_are_too_many_live_registers() {
    let fixed = |number| Operand::reg_fixed_use(v(number), p(0));
    let reuse = |input| Operand::reg_reuse_def(v(3), input);
    let impossible: [&[Operand]; 6] = [
        &[read(0), read(1), read(2)],
        &[fixed(0), fixed(1)],
        &[reuse(0)],
        &[reuse(9), read(0)],
        &[reuse(1), under(Stack, read(0))],
        &[reuse(1), Operand::fixed_nonallocatable(p(31))],
    ];
    for operands in impossible {
        let client = Client::straight(&[&[def(0)], &[def(1)], &[def(2)], operands, &[]]);
        assert_refused(&client, "TooManyLiveRegs");
    }
}

#[test]
fn clobbering_a_fixed_result_is_refused() {
    let mut client = Client::straight(&[&[Operand::reg_fixed_def(v(0), p(0))], &[read(0)]]);
    client.clobbers.push((0, p(0)));
    assert_refused(&client, "TooManyLiveRegs");
}

#[test]
fn operands_past_the_limit_are_refused() {
    let client = Client::straight(&[&[def(0)], &vec![Operand::any_use(v(0)); 1 << 16]]);
    assert_refused(&client, "TooManyOperands");
}

#[test]
fn context_works_after_an_error() {
    let (mut ctx, env, options) = (Ctx::default(), machine(2), RegallocOptions::default());
    let good = Client::straight(&[&[def(0)], &[read(0)]]);
    for bad in [read(1), def(Client::VREGS), Operand::reg_reuse_def(v(1), 0)] {
        let bad = Client::straight(&[&[def(0)], &[bad]]);
        regalloc2::run_with_ctx(&bad, &env, &options, &mut ctx).unwrap_err();
        let output = regalloc2::run_with_ctx(&good, &env, &options, &mut ctx).unwrap();
        good.check(&env, output).unwrap();
    }
}
