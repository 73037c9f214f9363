//! Callee-saved registers, and the moves around calls.

use regsplit_machine_ir::Block;

use crate::outcome::{Inserted, allocate_text};

#[test]
fn early_exit_behind_an_even_branch_uses_no_callee_saved_register() {
    let source = "rir 1
extern @g
function @early {
entry:
    %a:gpr64, %b:gpr64 = args
    cbz_x %a -> out, slow
slow:
    %r:gpr64 = call @g(%a)
    %s:gpr64 = call @g(%r)
    %t = add_x %s, %b
    return %t
out:
    return %b
}";
    let outcome = allocate_text(source);
    assert_eq!(outcome.inserted_in(|block| block == Block::ENTRY), Inserted::NOTHING);
    assert_eq!(outcome.numbers(outcome.function.insts(Block::ENTRY).start()), [0, 1]);
    assert_eq!(outcome.inserted(), Inserted { moves: 2, ..Inserted::NOTHING });
}

#[test]
fn call_that_leads_to_an_exit_without_a_result_is_taken_for_cold() {
    let source = r#"rir 1
function @checked {
entry:
    %a:gpr64[x0] = "start"
    "branch" %a -> fine, fail
fail:
    "call" !clobbers(x0-x18)
    "use" %a
    "trap"
fine:
    "return" %a[x0]
}"#;
    let outcome = allocate_text(source);
    let fail = Block::from_u32(1);
    assert_eq!(outcome.inserted_in(|block| block != fail), Inserted::NOTHING);
    assert_eq!(outcome.callee_saved(), []);
}

#[test]
fn argument_is_not_moved_back_into_its_register_after_a_join() {
    let source = r#"rir 1
function @joined {
entry:
    %a:gpr64[x0] = "start"
    "branch" %a -> left, right
left:
    "jump" -> join
right:
    "jump" -> join
join:
    "call" %a[x0] !clobbers(x0-x18)
    "use" %a
    "return"
}"#;
    assert_eq!(allocate_text(source).inserted(), Inserted { moves: 1, ..Inserted::NOTHING });
}
