use regsplit_emit::{LinkOptions, OutputError, Program, SegmentKind};
use regsplit_machine_ir::aarch64::{Abi, Reloc};
use regsplit_machine_ir::editable::{Data, Module};
use regsplit_sim::{Arg, Protection};

use crate::common::{BASE, build, load, unhinted};

pub(crate) const DATA: &str = "
    extern @add_one
    extern @unused
    rodata @constant = i64 1, 20
    export data @variable size 64 align 64 = i64 300
    data @empty size 0
    export data @zeros size 20000000 align 4096
    export function @f {
        %c:gpr64 = address @constant+8
        %v:gpr64 = address @variable
        %z:gpr64 = address @zeros+19999992
        %page = adrp @variable+8
        %s = ldr_x %c, 0
        str_x_lo12 %s, %page, @variable+8
        %t, %u = ldp_x %v, 0
        %nothing = ldr_x %z, 0
        %s = add_x %t, %u
        %s = add_x %s, %nothing
        %to:gpr64 = address @add_one
        %s = call %to(%s)
        %s = call @add_one(%s)
        return %s
    }";

#[test]
fn data_of_each_kind_and_far_functions_are_reached() {
    let built = build(DATA);
    assert_eq!(built.run(&[]), 322);
    let image = built.image();
    let kinds = Vec::from_iter(image.segments().iter().map(|segment| segment.kind));
    assert_eq!(kinds, [SegmentKind::Code, SegmentKind::ReadOnly, SegmentKind::Writable]);
    assert!(image.segments().iter().all(|segment| segment.address % Program::PAGE == 0));
    let last = &image.segments()[2];
    assert!(last.bytes.len() < 100, "zeros take no room");
    assert!(last.address + last.size as u64 <= BASE + built.program.image_bytes() as u64);
    assert_eq!(image.address(built.module.symbol_named("zeros").unwrap()).unwrap() % 4096, 0);
}

#[test]
fn relocations_name_field_symbol_and_addend() {
    let built = build(DATA);
    let first = built.code().relocations()[0];
    assert_eq!((first.kind, first.target.addend), (Reloc::Page21, 8));
    assert_eq!(built.module.name(first.target.symbol), "constant");
}

#[test]
fn near_symbols_need_neither_stub_nor_table() {
    let built = build(
        "extern @cell
        extern @g
        function @f {\n%p:gpr64 = address @cell+8\n%v = ldr_x %p, 0\ntail_call @g(%v)\n}",
    );
    let executed = |place: u64, options: &LinkOptions| {
        let resolve = |name: &str| Some(if name == "g" { place - 4 } else { place });
        let mut simulator = load(&built.program.link(BASE, resolve, options).unwrap());
        simulator.map(place, [7; 16], Protection::ReadOnly).unwrap();
        simulator.define_host(place - 4, |call| Ok(Some(Arg::I64(call.next_i64()?)))).unwrap();
        assert_eq!(simulator.call(BASE, &[]).unwrap().x(0), 0x0707_0707_0707_0707);
        (simulator.counts().instructions, simulator.counts().loads)
    };
    for options in [unhinted(), LinkOptions::default()] {
        assert_eq!(executed(BASE - 0x1000, &options), (5, 1));
        assert_eq!(executed(1 << 40, &options), (8, 3));
    }
}

#[test]
fn link_errors_name_the_symbol() {
    let built = build("extern @g\nfunction @f {\n%p = adrp @g\nreturn %p\n}");
    let link = |base, address| built.program.link(base, |_| address, &unhinted()).unwrap_err();
    assert_eq!(link(BASE, None), OutputError::Unresolved("g".into()));
    assert!(
        matches!(link(BASE, Some(1 << 40)), OutputError::OutOfReach { symbol, .. } if symbol == "g")
    );
    assert_eq!(link(BASE + 4096, Some(0)), OutputError::BadBase(BASE + 4096));
    assert_eq!(link(!0xffff, Some(0)), OutputError::BadBase(!0xffff));
}

#[test]
fn modules_past_a_limit_are_refused() {
    let error = |data: &[Data]| {
        let mut module = Module::new(Abi::Aapcs64);
        for (data, name) in data.iter().zip(["a", "b"]) {
            module.define(name, data.clone());
        }
        Program::new(&module, []).unwrap_err()
    };
    assert_eq!(error(&[Data::zeroed(8, 3)]), OutputError::BadData("a".into()));
    assert_eq!(error(&[Data::zeroed(8, 1 << 15)]), OutputError::BadData("a".into()));
    let half = Data::zeroed(1 << 30, 8);
    assert_eq!(error(&[half.clone(), half]), OutputError::TooLarge("b".into()));

    let built = build("function @f {\nreturn\n}");
    assert_eq!(Program::new(&built.module, []).unwrap_err(), OutputError::MissingCode("f".into()));
}

#[test]
fn names_cannot_turn_into_assembly() {
    for name in [r#"a\"\n.byte 1"#, r"a\\", ".text", "a@plt"] {
        let program = build(&format!("data @\"{name}\" size 8")).program;
        assert!(matches!(program.assembly(), Err(OutputError::BadName(_))), "{name}");
        assert!(program.object().is_ok());
    }
    assert!(matches!(
        build(r#"data @"a\0" size 8"#).program.object(),
        Err(OutputError::BadName(_))
    ));
}

#[test]
fn mach_o_refuses_relocations_that_it_lacks() {
    for line in ["%p = adr @cell", "%p = adrp @cell-8", "%p = adrp @cell+8388608"] {
        let source = format!(
            "target aarch64-macos\ndata @cell size 8\nfunction @f {{\n{line}\nreturn %p\n}}"
        );
        let program = build(&source).program;
        assert!(matches!(program.object(), Err(OutputError::NoRelocation { .. })));
        assert!(matches!(program.assembly(), Err(OutputError::NoRelocation { .. })));
    }
}
