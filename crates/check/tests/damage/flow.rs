//! Copies, block parameters, joins and loops.

use regsplit_check::{Cause, check};
use regsplit_machine_ir::{Block, Operand};

use crate::case::{Case, cause, inst, x};

#[test]
fn one_register_holds_a_value_and_its_copy_until_either_changes() {
    let cause = cause(|case, damaged| {
        let [a, b] = case.ints();
        case.def(a, x(0));
        case.copy(b, a);
        case.inst(&[(Operand::read(a), x(0)), (Operand::read(b), x(0))]);
        case.def(a, x(1));
        case.read(b, x(damaged.into()));
    });
    assert!(matches!(cause, Cause::Overwritten(..)));
}

#[test]
fn value_must_arrive_on_every_path() {
    let cause = cause(|case, damaged| {
        let [a] = case.ints();
        case.def(a, x(0));
        case.branch(&[(1, &[]), (2, &[])]);
        case.mov(x(0), x(1));
        case.branch(&[(3, &[])]);
        if !damaged {
            case.mov(x(0), x(1));
        }
        case.branch(&[(3, &[])]);
        case.read(a, x(1));
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(0), x(0), x(1)));
}

#[test]
fn loop_must_not_overwrite_what_its_next_turn_reads() {
    let cause = cause(|case, damaged| {
        let [a, b] = case.ints();
        case.def(a, x(0));
        case.branch(&[(1, &[])]);
        case.read(a, x(0));
        case.def(b, x(if damaged { 0 } else { 1 }));
        case.branch(&[(1, &[]), (2, &[])]);
    });
    assert!(matches!(cause, Cause::Overwritten(..)));
}

#[test]
fn slot_goes_stale_when_a_loop_redefines_its_value() {
    let cause = cause(|case, damaged| {
        let ([a], slot) = (case.ints(), case.slot(8));
        case.def(a, x(0));
        case.mov(x(0), slot);
        case.branch(&[(1, &[])]);
        case.mov(slot, x(1));
        case.inst(&[(Operand::modify(a), x(1))]);
        if !damaged {
            case.mov(x(1), slot);
        }
        case.branch(&[(1, &[]), (2, &[])]);
    });
    assert!(matches!(cause, Cause::DefinedElsewhere(..)));
}

#[test]
fn block_arguments_pass_all_at_once() {
    let cause = cause(|case, damaged| {
        let [a, b, p, q] = case.ints();
        case.def(a, x(0));
        case.def(b, x(1));
        case.branch(&[(1, &[a, b])]);
        case.builder.add_params([p, q]);
        case.inst(&[(Operand::read(p), x(0)), (Operand::read(q), x(1))]);
        case.mov(x(0), x(2));
        case.mov(x(1), x(0));
        case.mov(x(if damaged { 0 } else { 2 }), x(1));
        case.branch(&[(1, &[q, p]), (2, &[])]);
    });
    assert!(matches!(cause, Cause::Overwritten(..)));
}

#[test]
fn dead_copies_and_parameters_need_no_moves() {
    let cause = cause(|case, damaged| {
        let [a, b, p] = case.ints();
        case.def(a, x(0));
        case.call(&[]);
        case.copy(b, a);
        case.branch(&[(1, &[b])]);
        case.builder.add_params([p]);
        if damaged {
            case.read(p, x(0));
        }
    });
    assert!(matches!(cause, Cause::Clobbered(..)));
}

#[test]
fn result_of_a_terminator_is_moved_on_each_edge() {
    let cause = cause(|case, damaged| {
        let [a, p] = case.ints();
        case.def(a, x(0));
        case.builder.add_edge(Block::from_u32(1), [a]);
        case.builder.add_edge(Block::from_u32(2), []);
        case.builder.end_block();
        case.builder.add_params([p]);
        case.mov(x(0), x(1));
        case.read(p, x(1));
        case.branch(&[]);
        case.read(a, x(damaged.into()));
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(0), x(0), x(1)));
}

#[test]
fn fault_is_found_through_a_long_row_of_blocks_on_a_small_stack() {
    const BLOCKS: u32 = 200_000;
    let mut case = Case::new();
    let [mut value] = case.ints();
    case.def(value, x(1));
    for block in 1..BLOCKS {
        case.branch(&[(block, &[value])]);
        [value] = case.ints();
        case.builder.add_params([value]);
    }
    case.read(value, x(0));
    let (function, allocation) = case.finish();
    let thread = std::thread::Builder::new().stack_size(64 << 10);
    let verdict = thread.spawn(move || check(&function, &allocation)).unwrap().join().unwrap();
    assert!(verdict.unwrap_err().to_string().contains("inst0 writes it to x1"));
}

#[test]
fn write_in_any_arm_of_a_long_row_is_seen() {
    for guilty in 0..20 {
        let cause = cause(|case, damaged| {
            let [a, b] = case.ints();
            case.def(a, x(0));
            for arm in 0..20 {
                case.branch(&[(2 * arm + 1, &[]), (2 * arm + 2, &[])]);
                case.def(b, x(if damaged && arm == guilty { 0 } else { 1 }));
                case.branch(&[(2 * arm + 2, &[])]);
            }
            case.read(a, x(0));
        });
        assert!(matches!(cause, Cause::Overwritten(..)));
    }
}

#[test]
fn write_in_a_late_block_that_jumps_back_into_a_quiet_row_is_seen() {
    let cause = cause(|case, damaged| {
        let [a, b] = case.ints();
        case.def(a, x(0));
        case.branch(&[(1, &[]), (4, &[])]);
        case.branch(&[(2, &[])]);
        case.branch(&[(3, &[])]);
        case.read(a, x(0));
        case.branch(&[(5, &[])]);
        case.def(b, x(if damaged { 0 } else { 1 }));
        case.branch(&[(2, &[])]);
    });
    assert!(matches!(cause, Cause::Overwritten(..)));
}

#[test]
fn write_in_a_loop_between_a_definition_and_its_read_is_seen() {
    let cause = cause(|case, damaged| {
        let [a, b] = case.ints();
        case.def(a, x(0));
        case.branch(&[(1, &[])]);
        case.branch(&[(2, &[]), (3, &[])]);
        case.def(b, x(if damaged { 0 } else { 1 }));
        case.branch(&[(1, &[])]);
        case.read(a, x(0));
    });
    assert!(matches!(cause, Cause::Overwritten(..)));
}

#[test]
fn copy_in_a_loop_takes_what_the_last_turn_left() {
    let cause = cause(|case, damaged| {
        let [a, b] = case.ints();
        case.def(a, x(0));
        case.mov(x(0), x(1));
        case.branch(&[(1, &[])]);
        case.copy(b, a);
        if !damaged {
            case.mov(x(0), x(1));
        }
        case.def(a, x(0));
        case.branch(&[(1, &[]), (2, &[])]);
        case.read(b, x(1));
    });
    assert!(matches!(cause, Cause::DefinedElsewhere(..)));
}

#[test]
fn right_read_in_one_arm_proves_nothing_of_the_other() {
    let cause = cause(|case, damaged| {
        let [a] = case.ints();
        case.def(a, x(0));
        case.branch(&[(1, &[]), (2, &[])]);
        case.mov(x(0), x(1));
        case.read(a, x(1));
        case.branch(&[]);
        case.read(a, x(damaged.into()));
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(0), x(0), x(1)));
}

#[test]
fn write_after_the_read_in_any_loop_of_a_deep_nest_is_seen() {
    const DEPTH: u32 = 20;
    for guilty in 1..=DEPTH {
        let cause = cause(|case, damaged| {
            let [a, b] = case.ints();
            case.def(a, x(0));
            (1..=DEPTH).for_each(|header| case.branch(&[(header, &[])]));
            case.read(a, x(0));
            case.branch(&[(DEPTH + 1, &[])]);
            for (header, next) in (1..=DEPTH).rev().zip(DEPTH + 2..) {
                case.def(b, x(if damaged && header == guilty { 0 } else { 1 }));
                case.branch(&[(header, &[]), (next, &[])]);
            }
            case.def(b, x(0));
        });
        assert!(matches!(cause, Cause::Overwritten(..)));
    }
}

/// A value is reloaded after a row of blocks. Each of those has a cold block that comes last in
/// the layout, and jumps to what `target` makes of the next in the row.
fn assert_write_in_any_cold_block_is_seen(target: fn(u32) -> u32) {
    const STEPS: u32 = 20;
    for guilty in 1..=STEPS {
        let cause = cause(|case, damaged| {
            let ([a, b], slot) = (case.ints(), case.slot(8));
            case.def(a, x(0));
            case.mov(x(0), slot);
            case.branch(&[(1, &[])]);
            for step in 1..=STEPS {
                case.branch(&[(step + 1, &[]), (STEPS + 1 + step, &[])]);
            }
            case.mov(slot, x(0));
            case.read(a, x(0));
            case.branch(&[(2 * STEPS + 2, &[])]);
            for step in 1..=STEPS {
                case.def(b, x(1));
                if damaged && step == guilty {
                    case.mov(x(1), slot);
                }
                case.branch(&[(target(step + 1), &[])]);
            }
        });
        assert!(matches!(cause, Cause::Overwritten(..)));
    }
}

#[test]
fn write_on_any_of_many_slow_paths_is_seen() {
    assert_write_in_any_cold_block_is_seen(|next| next);
}

#[test]
fn write_in_any_of_many_latches_is_seen() {
    assert_write_in_any_cold_block_is_seen(|_| 1);
}

#[test]
fn parameter_must_arrive_whole_on_every_edge() {
    for guilty in 0..3 {
        let cause = cause(|case, damaged| {
            let [a, p] = case.ints();
            case.def(a, x(0));
            case.branch(&[(1, &[]), (2, &[]), (3, &[])]);
            for arm in 0..3 {
                case.move_bytes(x(0), x(1), if damaged && arm == guilty { 4 } else { 8 });
                case.branch(&[(4, &[a])]);
            }
            case.builder.add_params([p]);
            case.read(p, x(1));
        });
        assert!(matches!(cause, Cause::Truncated(_, 4)));
    }
}

#[test]
fn parameter_must_arrive_on_the_back_edge_where_it_did_at_first() {
    let cause = cause(|case, damaged| {
        let [a, b, p] = case.ints();
        case.def(a, x(0));
        case.branch(&[(1, &[a])]);
        case.builder.add_params([p]);
        case.read(p, x(0));
        case.def(b, x(damaged.into()));
        case.branch(&[(1, &[b]), (2, &[])]);
    });
    assert_eq!(cause, Cause::DefinedElsewhere(inst(3), x(1), x(0)));
}
