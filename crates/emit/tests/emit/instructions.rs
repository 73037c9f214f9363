use regsplit_emit::{Code, Obstacle};
use regsplit_machine_ir::editable::Site;
use regsplit_machine_ir::{Allocation, text};

use crate::common::{build, try_build};

#[test]
fn float_constants_take_one_instruction_and_keep_their_bits() {
    for number in [0.0, -0.0, 1.5, 0.1, f64::NAN, f64::from_bits(0xff00), f64::NEG_INFINITY] {
        let (double, single) = (number.to_bits(), (number as f32).to_bits());
        let built = build(&format!(
            "function @f {{
                %d:fpr64 = const {double:#x}
                %s:fpr32 = const {single:#x}
                %x = fmov_x_d %d
                %w:gpr64 = fmov_w_s %s
                %r = eor_x %x, %w
                return %r
            }}"
        ));
        assert_eq!((built.insts().len(), built.code().frame_bytes()), (6, 0));
        assert_eq!(built.run(&[]) as u64, double ^ u64::from(single));
    }
}

#[test]
fn move_to_the_same_register_stays_only_if_it_clears_the_rest() {
    let function = |class| {
        format!(
            "function @f allocated {{\n%a:gpr64[x0] = args\n%b:{class}@x0 = mov_w %a@x0\nreturn %b[x0]\n}}"
        )
    };
    assert_eq!(build(&function("gpr32")).insts(), ["ret"]);
    assert_eq!(build(&function("gpr64")).run(&[-1]), 0xffff_ffff);
}

#[test]
fn lanes_of_a_tuple_name_their_own_registers() {
    let built = build(
        "rodata @table align 16 = i32 1, 2, 3, 4, 5, 6, 7, 8
        function @f {
            %p:gpr64 = address @table
            %pair = ld2_4s %p
            %odd:fpr128 = move %pair[lane 1]
            %product = mul_4s %pair[lane 0], %odd
            %r:gpr64 = umov_s %product, 3
            return %r
        }",
    );
    assert_eq!(built.run(&[]), 56);
}

#[test]
fn rematerialised_constants_and_addresses_are_emitted_again() {
    let built = build(
        "data @cell = i64 40
        function @f allocated {
          - %k:gpr64 = const 0x123456789
          - %p:gpr64 = address @cell
          + remat %p -> x4
            %v@x0 = ldr_x %p@x4, 0
          + remat %k -> x19
            %r@x0 = add_x %v@x0, %k@x19
            return %r[x0]
        }",
    );
    assert_eq!(built.run(&[]), 0x1_2345_6789 + 40);
}

#[test]
fn code_knows_the_instruction_that_it_came_from() {
    let built = build("function @f {\n%a:gpr64 = const 0x10001\nbrk 3 !loc(7:2)\n}");
    let body = built.module.body(built.f()).unwrap();
    let trap = built.code().origin(built.code().bytes().len() as u32 - 4).unwrap();
    assert_eq!(body[trap].loc.map(|loc| loc.line), Some(7));
}

#[test]
fn what_has_no_encoding_is_refused_at_its_instruction() {
    let obstacle = |lines: &str| {
        let error = try_build(&format!("function @f {{\n{lines}\n}}")).err().unwrap();
        assert!(matches!(error.site, Site::Inst(_)), "{error}");
        error.obstacle
    };
    assert_eq!(obstacle("\"mystery\"\nreturn"), Obstacle::Opaque);
}

#[test]
fn allocation_of_another_function_is_refused() {
    let document = text::parse("rir 1\nfunction @f {\n%a:gpr64 = args\nreturn %a\n}").unwrap();
    let frozen = document.freeze(document.module.symbol_named("f").unwrap()).unwrap();
    let error = Code::new(&document.module, &frozen, &Allocation::default()).unwrap_err();
    assert_eq!(error.obstacle, Obstacle::ForeignAllocation);
}
