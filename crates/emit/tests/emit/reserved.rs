//! Copies of registers that the allocator does not hand out.

use crate::common::build;

#[test]
fn copy_that_is_only_read_is_not_made() {
    let source = include_str!("cases/copy_of_reserved_register.rir").replace("rir 1", "");
    let insts = build(&source).insts();
    let functions = Vec::from_iter(insts.split(|inst| inst == "bti c").skip(1));
    let copies = |insts: &[String]| insts.iter().filter(|inst| inst.starts_with("mov ")).count();
    assert_eq!([copies(functions[0]), copies(functions[1])], [0, 1], "{insts:#?}");
    assert_eq!(functions[0].iter().filter(|inst| inst.contains("[x28, ")).count(), 2);
}

/// How often x28 is copied, if `before` runs in a loop ahead of the copy's reader and `after` behind it.
fn copies(before: &str, after: &str) -> usize {
    let built = build(&format!(
        "extern @add_one
        function @f {{
            allocatable x0-x15, x19-x27
            %n:gpr64 = args
            x28 = movz_x 5, 0
            %sum:gpr64 = const 0
            %kept:gpr64 = copy x28
            jump -> head
        head:
            {before}
            %sum = add_x %sum, %kept
            {after}
            %n = sub_x_imm %n, 1
            cbnz_x %n -> head, done
        done:
            x28 = movz_x 9, 0
            return %sum
        }}"
    ));
    built.run(&[3]);
    built.insts().iter().filter(|inst| inst.starts_with("mov ") && inst.ends_with("x28")).count()
}

#[test]
fn copy_stays_if_the_register_may_change_while_it_is_live() {
    assert_eq!(copies("", ""), 0);
    for change in ["x28 = add_x_imm x28, 1", "%sum = call @add_one(%sum)"] {
        assert_eq!([copies(change, ""), copies("", change)], [1, 1], "{change}");
    }
}

#[test]
fn copy_stays_if_it_is_assigned_again_or_a_reader_needs_a_value() {
    for other in
        ["%kept = add_x_imm %kept, 1", "%more = movk_x %kept, 1, 16\n%sum = add_x %sum, %more"]
    {
        assert_eq!(copies("", other), 1, "{other}");
    }
}
