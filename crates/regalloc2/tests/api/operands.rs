//! Each kind of operand gets what it asks for.

use regalloc2::OperandConstraint::{Any, Limit, Stack};
use regalloc2::{Allocation, Edit, Inst, Operand, PReg, RegClass};

use crate::client::{Client, at, def, machine, p, read, under, v};

#[test]
fn one_value_reaches_several_fixed_registers_at_once() {
    let uses = [1, 2, 3].map(|number| Operand::reg_fixed_use(v(0), p(number)));
    let client = Client::straight(&[&[Operand::reg_fixed_def(v(0), p(0))], &uses]);
    assert_eq!(client.allocate(&machine(4)).inst_allocs(Inst(1)), [at(1), at(2), at(3)]);
}

#[test]
fn reuse_counts_the_operands_that_the_core_never_sees() {
    let sp = Operand::fixed_nonallocatable(p(31));
    let add = [sp, Operand::reg_reuse_def(v(2), 4), read(0), sp, read(1), sp];
    let client = Client::straight(&[&[def(0), def(1)], &add, &[read(1), read(2)]]);
    let output = client.allocate(&machine(3));
    let places = output.inst_allocs(Inst(1));
    assert_eq!([places[0], places[3], places[5]], [at(31); 3]);
    assert_eq!(places[1], places[4]);
    assert_ne!(places[1], places[2]);
}

#[test]
fn reused_input_that_could_be_anywhere_is_in_a_register() {
    let add = [Operand::reg_reuse_def(v(1), 1), under(Any, read(0))];
    let client = Client::straight(&[&[under(Stack, def(0))], &add, &[read(1)]]);
    let output = client.allocate(&machine(2));
    let places = output.inst_allocs(Inst(1));
    assert!(places[0].is_reg() && places[0] == places[1]);
}

#[test]
fn limits_are_met_in_any_order() {
    let defs = [0, 1, 2].map(|number| Operand::reg_fixed_def(v(number), p(5 + number)));
    let uses = [under(Limit(4), read(0)), under(Limit(2), read(1)), under(Limit(1), read(2))];
    let wide = [under(Limit(1 << 15), read(0))];
    let output = Client::straight(&[&defs, &uses, &wide]).allocate(&machine(8));
    let places = output.inst_allocs(Inst(1));
    assert!([at(2), at(3)].contains(&places[0]));
    assert_eq!(places[1..], [at(1), at(0)]);
}

#[test]
fn one_value_is_read_from_the_stack_and_a_register() {
    let client = Client::straight(&[&[def(0)], &[under(Stack, read(0)), read(0)]]);
    let output = client.allocate(&machine(1));
    let places = output.inst_allocs(Inst(1));
    assert!(places[0].is_stack() && places[1].is_reg());
}

#[test]
fn early_defs_and_late_uses_share_with_nothing() {
    let inst = [Operand::reg_temp(v(2)), Operand::reg_use_at_end(v(0)), read(1), def(3)];
    let output = Client::straight(&[&[def(0), def(1)], &inst, &[read(3)]]).allocate(&machine(3));
    let &[temp, late, early, result] = output.inst_allocs(Inst(1)) else { panic!() };
    assert!(temp != late && temp != early && late != early && result == early);
}

#[test]
fn value_survives_a_clobber_of_every_register() {
    let mut client = Client::straight(&[&[def(0)], &[], &[read(0)]]);
    client.clobbers = vec![(1, p(0)), (1, p(1))];
    assert_eq!(client.allocate(&machine(2)).num_spillslots, 1);
}

#[test]
fn fixed_stack_slots_are_joined_through_a_register() {
    let mut env = machine(1);
    env.fixed_stack_slots = vec![p(40), p(41)];
    let (from, to) = (Operand::reg_fixed_def(v(0), p(40)), Operand::reg_fixed_use(v(0), p(41)));
    let output = Client::straight(&[&[from], &[to]]).allocate(&env);
    assert!(output.edits.len() >= 2);
    for (_, Edit::Move { from, to }) in &output.edits {
        assert!([from, to].contains(&&at(0)));
    }
}

#[test]
fn registers_swap_with_and_without_a_scratch_register() {
    let defs = [0, 1].map(|number| Operand::reg_fixed_def(v(number), p(number)));
    let uses = [0, 1].map(|number| Operand::reg_fixed_use(v(number), p(1 - number)));
    let (client, mut env) = (Client::straight(&[&defs, &uses]), machine(2));
    assert_eq!(client.allocate(&env).num_spillslots, 1);
    env.scratch_by_class[0] = Some(p(9));
    assert_eq!(client.allocate(&env).edits.len(), 3);
}

#[test]
fn repeated_definitions_share_the_strictest_place() {
    let defs = [under(Any, def(0)), def(1), Operand::reg_fixed_def(v(0), p(2)), def(0)];
    let mut client = Client::straight(&[&defs, &[read(0), read(1)]]);
    client.multiple_defs = true;
    let output = client.allocate(&machine(3));
    let places = output.inst_allocs(Inst(0));
    assert_eq!([places[0], places[2], places[3]], [at(2); 3]);
}

#[test]
fn naming_a_vector_register_does_not_ask_for_its_slot_size() {
    let reg = PReg::new(7, RegClass::Vector);
    let mut client = Client::straight(&[&[Operand::fixed_nonallocatable(reg)]]);
    client.clobbers.push((0, PReg::new(0, RegClass::Vector)));
    assert_eq!(client.allocate(&machine(1)).allocs, [Allocation::reg(reg)]);
}

#[test]
fn non_preferred_registers_come_last() {
    let mut env = machine(4);
    env.preferred_regs_by_class[0] = [p(3)].into_iter().collect();
    env.non_preferred_regs_by_class[0] = [p(0), p(1)].into_iter().collect();
    assert_eq!(Client::straight(&[&[def(0)], &[read(0)]]).allocate(&env).allocs, [at(3); 2]);
}

#[test]
fn branch_defines_an_argument_of_both_its_edges() {
    let mut client = Client::default()
        .block(
            &[],
            &[&[def(0)], &[Operand::reg_fixed_def(v(1), p(0))]],
            &[(1, &[v(1)]), (2, &[v(1)])],
        )
        .block(&[v(2)], &[&[read(0), read(2)]], &[])
        .block(&[v(3)], &[&[read(0), Operand::reg_fixed_use(v(3), p(1))]], &[]);
    client.clobbers.push((1, p(1)));
    let output = client.allocate(&machine(2));
    assert_eq!(output.inst_allocs(Inst(3)), [at(0), at(1)]);
}
