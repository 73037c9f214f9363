use regsplit_emit::{Code, Obstacle};
use regsplit_greedy::Allocator;
use regsplit_machine_ir::text;

use crate::common::{build, try_build};

#[test]
fn read_of_undefined_flags_is_an_error_at_its_line() {
    let document = text::parse(include_str!("cases/flags.rir")).unwrap();
    let errors = document.module.functions().map(|(symbol, _)| {
        let frozen = document.freeze(symbol).unwrap();
        let mut allocator = Allocator::new();
        let allocation = allocator.allocate(frozen.function(), &Default::default()).unwrap();
        regsplit_check::check(frozen.function(), allocation).unwrap();
        let error = Code::new(&document.module, &frozen, allocation).unwrap_err();
        (document.error_at(symbol, error.site, &error.obstacle).line, error.obstacle)
    });
    let expected = [(8, Obstacle::FlagsDestroyed), (18, Obstacle::FlagsUndefined)];
    assert_eq!(Vec::from_iter(errors), expected);
}

/// `reader` is in a loop, which is entered over two arms.
fn diamond_and_loop([left, right, latch]: [&str; 3], reader: &str) -> String {
    format!(
        "extern @add_one
        function @f {{
            %a:gpr64 = args
            cbz_x %a -> left, right
        left:
            {left}
            jump -> head
        right:
            {right}
            jump -> head
        head:
            {reader}
            cbz_x %a -> done, latch
        latch:
            %a = sub_x_imm %a, 1
            {latch}
            jump -> head
        done:
            return %r
        }}"
    )
}

#[test]
fn flags_must_be_set_on_every_path_to_any_reader() {
    let (set, call) = ("cmp_x_imm %a, 2", "call @add_one(%a)");
    let conditional = "ccmp_x %a, %a, 0, eq\n%r = cset_x eq";
    for reader in ["%r = cset_x eq", "%r = csel_x %a, %a, eq", "%r = adc_x %a, %a", conditional] {
        let obstacle =
            |arms: [&str; 3]| try_build(&diamond_and_loop(arms, reader)).err().map(|e| e.obstacle);
        assert_eq!(obstacle([set, set, ""]), None);
        assert_eq!(obstacle([set, set, &format!("{call}\n{set}")]), None);
        assert_eq!(obstacle([set, "", set]), Some(Obstacle::FlagsUndefined));
        assert_eq!(obstacle([set, set, call]), Some(Obstacle::FlagsDestroyed));
    }
    assert_eq!(build(&diamond_and_loop([set, set, ""], "%r = cset_x eq")).run(&[2]), 1);
}
