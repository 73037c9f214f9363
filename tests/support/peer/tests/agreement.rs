//! The drop-in beside the published crate, on whole functions.

use regsplit_machine_ir::aarch64::{self, x};
use regsplit_machine_ir::{Block, Clobbers, FunctionBuilder, Operand, RegSet};
use regsplit_peer::dropin::{Allocation, Edit, Inst, Output, PReg, ProgPoint, RegClass, SpillSlot};
use regsplit_peer::{Case, Contender, Cost, Runner, Tally, block_weights};

/// A loop around a call, with `live` values through it. Its back edge is critical.
fn call_in_a_loop(live: usize) -> Case {
    let file = aarch64::reg_file(aarch64::Abi::Aapcs64);
    let clobbers = Clobbers::new(file.allocatable - file.callee_saved, RegSet::EMPTY);
    let (header, exit) = (Block::from_u32(1), Block::from_u32(2));
    let mut builder = FunctionBuilder::new();
    let [first, counter, next] = [(); 3].map(|()| builder.new_value(aarch64::GPR64));
    let values: Vec<_> = (0..live).map(|_| builder.new_value(aarch64::GPR64)).collect();

    for &value in values.iter().chain([&first]) {
        builder.push_inst([Operand::def(value)]);
    }
    builder.push_inst([]);
    builder.add_edge(header, [first]);
    builder.end_block();

    builder.add_params([counter]);
    let call = [Operand::def(next).fixed(x(0)), Operand::read(counter).fixed(x(1))];
    builder.push_clobbering_inst(call, clobbers);
    builder.push_inst([Operand::read(next)]);
    builder.add_edge(header, [next]);
    builder.add_edge(exit, []);
    builder.end_block();

    for &value in &values {
        builder.push_inst([Operand::read(value)]);
    }
    builder.push_inst([]);
    builder.end_block();
    Case::from_flat(&builder.finish(file.into()).unwrap()).unwrap()
}

fn small_synthetic_functions() -> impl Iterator<Item = Case> {
    let groups = regsplit_peer::synthetic::variations().into_iter();
    groups.map(|mut group| group.1.remove(0)).filter(|case| case.inst_count() < 2000)
}

#[test]
fn every_contender_passes_both_checkers() {
    for contender in Contender::ALL {
        let mut runner = Runner::new(contender);
        for case in [0, 5, 40].map(call_in_a_loop) {
            case.check(&runner.output(&case).unwrap()).unwrap();
        }
    }
}

#[test]
fn both_checkers_notice_a_dropped_edit() {
    let case = call_in_a_loop(0);
    let mut output = Runner::new(Contender::Regsplit).output(&case).unwrap();
    output.edits.pop().unwrap();
    assert!(case.check_ours(&output).is_err() && case.check_theirs(&output).is_err());
}

#[test]
fn warm_context_allocates_no_memory() {
    let mut cases = Vec::from([40, 0, 5].map(call_in_a_loop));
    cases.extend(small_synthetic_functions());
    for contender in [Contender::Regsplit, Contender::RegsplitLow] {
        let mut runner = Runner::new(contender);
        let mut pass = || cases.iter().for_each(|case| runner.run(case).unwrap());
        pass();
        assert_eq!(allocation_counter::measure(pass).count_total, 0, "{contender}");
    }
}

#[test]
fn overhead_weighs_edits_by_their_loops() {
    // Two instructions before the loop, two in it, one on its back edge, and one after it.
    let case = call_in_a_loop(0);
    assert_eq!(block_weights(&case.ours), [1.0, 4.0, 4.0, 1.0]);
    let reg = |number| Allocation::reg(PReg::new(number, RegClass::Int));
    let slot = Allocation::stack(SpillSlot::new(0));
    let edits = [(1, reg(0), slot), (2, slot, reg(19)), (4, reg(19), reg(1))];
    let edits =
        edits.map(|(inst, from, to)| (ProgPoint::before(Inst(inst)), Edit::Move { from, to }));
    let cost = Cost::of(&case, &Output { edits: edits.into(), ..Output::default() });

    assert_eq!(cost.counts, Tally { moves: 1.0, spills: 1.0, reloads: 1.0, saved: 1.0 });
    for (part, expected) in cost.overhead().parts().into_iter().zip([4.0, 3.0, 12.0, 3.0]) {
        assert!((part - expected / 15.0).abs() < 1e-12, "{:?}", cost.overhead());
    }
}

#[test]
fn small_synthetic_functions_pass_both_checkers() {
    let mut runner = Runner::new(Contender::Regsplit);
    for case in small_synthetic_functions() {
        case.check(&runner.output(&case).unwrap()).unwrap();
    }
}
