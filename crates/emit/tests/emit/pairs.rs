//! The program's own loads and stores, two at a time.

use crate::common::{Built, build_edited};

const BOTH: &str = "!read_only !cannot_fault";

/// Runs `body` with `%p` pointing to four numbers, and gives the count of pairs.
fn pairs(body: &str, allows_pairing: bool) -> usize {
    let source = format!(
        "data @numbers = i64 3, 50, 700, 9000
        function @f {{
            stack0 size 16 align 16
            %n:gpr64 = args
            %p:gpr64 = address @numbers
            {body}
            %r = sub_x %a, %b
            return %r
        }}"
    );
    let built: Built = build_edited(&source, |it| it.allows_pairing = allows_pairing).unwrap();
    built.run(&[11]);
    built.count("ldp") + built.count("stp")
}

#[test]
fn by_default_only_loads_of_constants_that_cannot_fault_are_paired() {
    let marks = ["", "!read_only", "!cannot_fault", BOTH, "!read_only !cannot_fault !volatile"];
    let loads = |marks| format!("%a = ldr_x %p, 8 {BOTH}\n%b = ldr_x %p, 0 {marks}");
    assert_eq!(marks.map(|marks| pairs(&loads(marks), false)), [0, 0, 0, 1, 0]);
    let stores = "str_x %n, %p, 0 !cannot_fault\nstr_x %n, %p, 8 !cannot_fault";
    assert_eq!(pairs(&format!("{stores}\n%a = ldr_x %p, 0\n%b = ldr_x %p, 8"), false), 0);
}

#[test]
fn promises_let_any_plain_neighbours_be_paired() {
    let cases = [
        ("%a = ldr_x %p, 0\n%c = add_x %a, %n\n%b = ldr_x %p, 8\n%a = add_x %a, %c", 1),
        ("%a = ldrsw %p, 12\n%c = ldr_x %p, 24\n%b = ldursw %p, 8\n%a = add_x %a, %c", 1),
        (
            "str_x %n, %p, 8\n%a = add_x %n, %n\nstr_x %a, %p, 0\n%b = ldr_x %p, 8\n%a = add_x %a, %n",
            1,
        ),
        (
            "frame_store.8 %n, stack0\nframe_store.8 %n, stack0+8\n%a:gpr64 = frame_load.8 stack0\n%b:gpr64 = frame_load.8 stack0+8",
            2,
        ),
    ];
    for (body, count) in cases {
        assert_eq!([pairs(body, false), pairs(body, true)], [0, count], "{body}");
    }
}

#[test]
fn no_access_passes_what_it_depends_on() {
    let cases = [
        "%a = ldr_x %p, 0\nstr_x %n, %p, 8\n%b = ldr_x %p, 8",
        "%a = ldr_x %p, 0\n%p = add_x_imm %p, 8\n%b = ldr_x %p, 8",
        "%a = ldr_x %p, 0 !tag(1)\n%b = ldr_x %p, 8",
        "%a = ldr_x %p, 0\n%b = ldr_x %p, 8 !tag(1)",
        "%a = ldr_x %p, 0\ndmb ish\n%b = ldr_x %p, 8",
        "%a = ldr_x %p, 0\n%b = ldr_x %p, 16",
        "str_x %n, %p, 0\n%a = ldr_x %p, 0\nstr_x %n, %p, 8\n%b = ldr_x %p, 24",
        "x9 = mov_x %n\nstr_x x9, %p, 0\nx9 = add_x x9, x9\nstr_x x9, %p, 8\n%a = ldr_x %p, 0\n%b = ldr_x %p, 24",
        "x9 = mov_x %n\n%a = ldr_x %p, 0\n%c = add_x x9, %a\nx9 = ldr_x %p, 8\n%b = add_x x9, %c",
        "str_x %p, %p, 0\nx9 = mov_x %p\nx9 = ldr_x x9, 0\n%a = ldr_x x9, 8\n%b = mov_x %n",
    ];
    for body in cases {
        assert_eq!(pairs(body, true), 0, "{body}");
    }
}
