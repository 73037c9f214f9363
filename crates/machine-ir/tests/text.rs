//! The `.rir` format: round trips, harmless differences, and errors.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::{Abi, Control, GPR64, Opcode, x};
use regsplit_machine_ir::editable::{Definition, InstData, Module};
use regsplit_machine_ir::text::{self, TextError};
use regsplit_machine_ir::{
    Access, Bank, ClassInfo, EditKind, FunctionBuilder, Inst, Location, Place, RegFile, RegMask,
    Value,
};
use regsplit_testgen::Dice;

const TOUR: &str = include_str!("rir/tour.rir");
const ALLOCATED: &str = include_str!("rir/allocated.rir");

/// Parses, freezes every function, and prints what was parsed.
fn reprint(source: &str) -> Result<String, TextError> {
    let document = text::parse(source)?;
    for (symbol, _) in document.module.functions() {
        document.allocation(symbol, &document.freeze(symbol)?);
    }
    Ok(text::print(&document.module))
}

/// A file in which `lines` start on line 4.
fn in_function(lines: &str) -> String {
    format!("rir 1\nextern @g\nfunction @f {{\n{lines}\n}}\n")
}

#[track_caller]
fn assert_refused(source: &str, start: &str) {
    let message = reprint(source).expect_err(source).to_string();
    assert!(message.starts_with(start), "{source}\ngives {message}");
}

#[test]
fn every_construct_prints_as_it_was_written() {
    assert_eq!(reprint(TOUR).unwrap(), TOUR);
}

#[test]
fn allocated_text_gives_its_allocation_and_prints_as_it_was_written() {
    let document = text::parse(ALLOCATED).unwrap();
    let (module, symbol) = (&document.module, document.module.symbol_named("f").unwrap());
    let frozen = document.freeze(symbol).unwrap();
    let allocation = document.allocation(symbol, &frozen).unwrap();
    assert_eq!(allocation.deleted, [1, 2].map(Inst::new));
    let load = allocation.locations_of(frozen.function(), Inst::new(4));
    assert_eq!(load, [x(0), x(1), x(1)].map(Location::from));
    let remat = EditKind::Remat { inst: Inst::new(1), to: x(2), inputs: [None; 2] };
    assert_eq!(allocation.edits_before(Inst::new(4))[1].kind, remat);

    let printed = text::print_allocated(module, symbol, &frozen, &allocation);
    assert_eq!(text::print_declarations(module) + &printed, ALLOCATED);
    let flat = text::print_function(frozen.function(), Some(&allocation));
    assert_eq!(text::parse_function(&flat), Ok((frozen.into_function(), Some(allocation))));
}

#[test]
fn stored_files_of_version_1_keep_their_meaning() {
    let printed = include_str!("rir/version1/printed.rir");
    assert_eq!(reprint(include_str!("rir/version1/written.rir")).unwrap(), printed);
    assert_eq!(reprint(printed).unwrap(), printed);
}

#[test]
fn a_flat_function_reads_back_equal() {
    let (function, _) = text::parse_function(TOUR).unwrap();
    assert_eq!(text::parse_function(&text::print_function(&function, None)), Ok((function, None)));
}

#[test]
fn classes_with_any_names_and_unused_values_read_back_equal() {
    let (mut file, mut builder) = (RegFile::default(), FunctionBuilder::new());
    for name in ["twice", "twice", "", "0", "two words", "\"\n\\é", "gpr64"] {
        let info = ClassInfo::new(name, Bank::VECTOR, 32, RegMask(1 << 63 | 0b1101)).with_lanes(2);
        builder.new_value(file.add_class(info).unwrap());
    }
    file.memory[Bank::INT] = RegMask::ALL;
    builder.push_inst([]);
    builder.end_block();
    let function = builder.finish(file.into()).unwrap();
    assert_eq!(text::parse_function(&text::print_function(&function, None)), Ok((function, None)));
}

#[test]
fn every_opcode_reads_back_equal() {
    let mut module = Module::new(Abi::Aapcs64);
    let mut b = module.function("all");
    for opcode in Opcode::all().filter(|opcode| opcode.desc().control() == Control::Next) {
        let desc = opcode.desc();
        let mut fresh = |has: fn(Access) -> bool| {
            let fields = desc.regs().iter().filter(|field| has(field.access()));
            Vec::from_iter(fields.map(|field| b.variable(field.class())))
        };
        let (results, inputs) = (fresh(Access::writes), fresh(Access::reads));
        let imms = Vec::from_iter(desc.imms().iter().map(|field| field.values().last().unwrap()));
        b.push(InstData::machine(opcode, &results, &inputs, &imms));
        b.last().symbol = desc.target().map(|_| b.symbol().into());
    }
    let symbol = b.finish();
    let parsed = text::parse(&text::print(&module)).unwrap().module;
    let (before, after) = (module.body(symbol).unwrap(), parsed.body(symbol).unwrap());
    assert!(before.values().all(|value| before.class(value) == after.class(value)));
    before.all_insts().for_each(|inst| assert_eq!(before[inst], after[inst]));
}

#[test]
fn names_that_collide_or_are_no_words_are_mended() {
    let mut module = Module::new(Abi::Aapcs64);
    let mut b = module.function("</script> f");
    let values = b.args([GPR64; 6]);
    for (&value, name) in values.iter().zip(["same", "same", "5", "a b", ""]) {
        b.body().set_value_name(value, name);
    }
    let exit = b.block();
    b.body()[exit].name = Some("block0".into());
    b.jump(exit);
    b.enter(exit);
    b.ret(&values);
    b.finish();
    let printed = text::print(&module);
    assert_eq!(reprint(&printed).unwrap(), printed);
    assert_eq!(text::parse_function(&printed).unwrap().0.value_count(), 6);
}

#[test]
fn line_ends_marks_of_byte_order_spacing_and_comments_change_nothing() {
    for variant in [
        TOUR.replace('\n', "\r\n"),
        TOUR.replace('\n', "\r"),
        format!("\u{feff}{TOUR}"),
        TOUR.replace("    ", "\t").replace(", ", "\t,\u{a0}"),
        format!("\n\n{}", TOUR.replace('\n', "  \n \t\n\n")),
        format!("; \"first\n{}", TOUR.replace('\n', " ; a } comment\n// another\n#1 more\n")),
        TOUR.trim_end().to_owned(),
    ] {
        assert_eq!(reprint(&variant).unwrap(), TOUR);
    }
}

#[test]
fn the_convention_places_operands_that_have_no_constraints() {
    let lines = "%f:gpr64, %d:fpr64 = args\n%r:gpr32 = call @g(%f, ..., %d)\nreturn %d, %r";
    let linux = reprint(&in_function(lines)).unwrap();
    assert!(linux.contains("%r:gpr32[x0] = call @g(%f[x0], %d[v0])\n    return %d[v0], %r[x0]"));
    let apple =
        reprint(&in_function(lines).replace("rir 1", "rir 1\ntarget aarch64-macos")).unwrap();
    assert!(apple.contains("frame_store.8 %d, outgoing\n    %r:gpr32[x0] = call @g(%f[x0])"));
}

#[test]
fn data_may_be_written_as_numbers() {
    let module =
        text::parse("rir 1\ndata @d size 16 = i16 -2, 0xabcd,\n  f32 1, \"é\\0\"").unwrap().module;
    let Definition::Data(data) = module.definition(module.symbol_named("d").unwrap()) else {
        panic!()
    };
    assert_eq!(data.bytes, [0xfe, 0xff, 0xcd, 0xab, 0, 0, 0x80, 0x3f, 0xc3, 0xa9, 0]);
    assert_eq!((data.size, data.writable), (16, true));
}

#[test]
fn huge_numbers_are_only_names() {
    let lines = "%99999999999999999999:gpr64, %4000000000:gpr64 = args\njump -> block4000000000\nblock4000000000:\nreturn";
    let (function, _) = text::parse_function(&in_function(lines)).unwrap();
    assert_eq!((function.value_count(), function.block_count()), (2, 2));
    assert_eq!(function.operands(Inst::new(0))[1].value(), Some(Value::new(0)));
}

#[test]
fn mistakes_in_the_file_name_their_place_and_cause() {
    for (source, start) in [
        ("", "1:1: expected `rir 1`"),
        ("\n--- |\n", "2:1: expected `rir 1`"),
        ("rir 2", "1:5: expected version 1"),
        ("rir 1\ntarget x86_64-linux", "2:8: expected the target `aarch64-linux`"),
        ("rir 1\ntarget aarch64-windows", "2:16: expected `linux` or `macos`"),
        ("rir 1\nextern @a\r\ndata @a", "3:6: `@a` is declared twice"),
        ("rir 1\ndata @a = \"open", "2:11: the string has no closing"),
        ("rir 1\ndata @a = \"\\q\"", "2:11: the string has an unknown escape"),
        ("rir 1\ndata @a = i8 256", "2:14: expected a number that fits in 1 byte"),
        ("rir 1\ndata @a size 1 = \"ab\"", "2:9: the contents take 2 bytes"),
        ("rir 1\ndata @a size 4000000000", "2:9: data has at most"),
        ("rir 1\ndata @a align 3", "2:9: the alignment"),
        ("rir 1\nfunction @é {\nreturn", "3:7: expected the `}` of the function on line 2"),
        ("rir 1\nfunction @é {} ?", "2:16: unexpected character '?'"),
        ("rir 1\nfunction @f {}", "2:10: a function needs a block"),
    ] {
        assert_refused(source, start);
    }
}

#[test]
fn mistakes_in_a_function_name_their_place_and_cause() {
    for (lines, start) in [
        ("%a = add %a, %a", "4:6: there is no instruction `add`; there are `add_w`, `add_x`"),
        ("%a = add_x %a", "4:1: `add_x` has 1 result(s) and 2 register input(s)"),
        ("%a = add_x %a, %a[x0]", "4:16: the instruction table gives"),
        (
            "%a = add_x %a, %b:fpr64\nreturn",
            "4:16: input 1 of `add_x` needs a value of class gpr64",
        ),
        ("%a = add_x_imm %a, 5000\nreturn", "4:1: `add_x_imm` cannot take 5000"),
        ("%a = add_x_imm %a, #5", "4:20: write an immediate without `#`"),
        ("%a:gpr32 = const 4294967296", "4:18: expected a number that fits in 4 bytes"),
        ("%a:fpr32 = const 1e39", "4:18: expected a number that fits in 4 bytes"),
        ("%a:gpr65 = args", "4:4: expected a register class"),
        ("%a:gpr64 = args\nreturn %a:gpr32", "5:8: `%a` was given another class before"),
        ("return %typo", "4:8: `%typo` has no class"),
        ("jump -> nowhere", "4:9: there is no block `nowhere`"),
        ("a:\nreturn\na:", "6:1: block `a` already starts on line 4"),
        ("call @h()", "4:6: `@h` is not declared"),
        ("return !cold", "4:8: this instruction takes no mark `!cold`"),
        ("return !loc(1:1) !loc(2:2)", "4:18: `!loc` is given twice"),
        ("\"op\" %a:gpr64[any, x0]", "4:20: an operand has one access"),
        ("\"op\" !clobbers(x5-x1)", "4:16: a range goes upwards"),
        ("\"op\" %a:gpr64@x0", "4:14: `@x0` belongs in a function marked `allocated`"),
        ("stack4000000000 size 1 align 1", "4:1: expected `stack0`"),
        ("watch %a:gpr64 label 0 over 0..4000000000\nreturn", "4:29: the function has only 1"),
        ("%a = frame_address stack9\nreturn", "4:1: the access lies outside"),
        ("return\nreturn", "4:1: this ends its block"),
        // The validator's own, in the names of the text.
        ("a:\njump -> b\nb(%p:gpr64):\nreturn", "5:1: `b` takes 1 argument, but gets 0"),
        (
            "%w:gpr32, %x:gpr64 = args\njump -> b(%x)\nb(%p:gpr64):\ncbz_x %p -> b(%w), c\nc:\nreturn",
            "7:1: %w is gpr32, but the parameter %p is gpr64",
        ),
        ("\"op\" %a:gpr64[def], %a[late]", "4:21: %a is written twice"),
    ] {
        assert_refused(&in_function(lines), start);
    }
}

#[test]
fn mistakes_in_an_allocation_name_their_place_and_cause() {
    for (right, wrong, start) in [
        ("%k@x2", "%k", "19:28: the function is `allocated`, so this needs a location"),
        ("x0 -> slot0", "x0 -> slot4000000000", "14:19: expected a register or a declared slot"),
        ("+ spill", "+ reload", "14:5: from x0 to slot0 is a `spill`"),
        ("remat %k", "remat 7", "17:11: there is no instruction at this position"),
        ("%sum@x3 =", "%k@x3 =", "17:11: the value has no single definition"),
        ("    return %sum[x0]\n", "", "21:1: expected an instruction"),
    ] {
        let source = ALLOCATED.replace(right, wrong).replace("%sum[x0]", "%k[x0]");
        assert_refused(&source, start);
    }
}

#[test]
fn an_error_about_the_flat_function_finds_its_line_and_names() {
    let lines = "%p:gpr64 = args\ncbz_x %p -> out, out\ndead:\nreturn\nout:\nreturn %p, %q:gpr64";
    let document = text::parse(&in_function(lines)).unwrap();
    let symbol = document.module.symbol_named("f").unwrap();
    let frozen = document.freeze(symbol).unwrap();
    let place = Place::Operand(Inst::new(2), 1);
    let error =
        document.locate(symbol, &frozen, place, &format_args!("{place}: %1 of inst0 in block1"));
    assert_eq!(error.to_string(), "9:12: %q of line 4 in `out`");
}

#[test]
fn a_truncated_function_is_refused() {
    for source in [TOUR, ALLOCATED] {
        let (start, end) = (source.find("function").unwrap(), source.rfind('}').unwrap());
        assert!((start + 1..=end).all(|length| reprint(&source[..length]).is_err()));
    }
}

#[test]
fn damaged_text_is_refused_or_reads_back() {
    let (mut dice, mut accepted) = (Dice::from_seed(1), 0);
    for round in 0..6000 {
        let source = [TOUR, ALLOCATED][round % 2];
        let words =
            Vec::from_iter(source.split_inclusive([' ', '\n', ',', '[', ']', '(', ')', ':', '@']));
        let (mut damaged, at) = (words.clone(), dice.below(words.len()));
        match dice.below(3) {
            0 => _ = damaged.remove(at),
            1 => damaged[at] = words[dice.below(words.len())],
            _ => damaged.insert(at, words[dice.below(words.len())]),
        }
        if let Ok(printed) = reprint(&damaged.concat()) {
            assert_eq!(reprint(&printed).as_ref(), Ok(&printed));
            accepted += 1;
        }
    }
    assert!(accepted > 300);
}
