//! Bad input gets a place and a cause, and other spellings of good input change nothing.

mod common;

use common::{SAMPLE, allocate};

/// Replaces the first `old` in the sample by `new`, in which `^` marks where the error must point.
#[track_caller]
fn refuses(old: &str, new: &str, cause: &str) {
    assert!(SAMPLE.contains(old), "the sample has no `{old}`");
    let marked = SAMPLE.replacen(old, new, 1);
    let before = marked.split('^').next().unwrap();
    let place = (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
    let error = allocate(&marked.replace('^', ""), None).unwrap_err();
    assert!(error.cause.contains(cause), "{error}");
    assert_eq!((error.line, error.column), place, "{error}");
}

#[test]
fn other_targets_are_refused() {
    let triple = "aarch64-unknown-linux-gnu";
    refuses(triple, "^x86_64-unknown-linux-gnu", "is not little-endian AArch64");
    refuses(triple, "^aarch64_be-unknown-linux-gnu", "is not little-endian AArch64");
    refuses(triple, "^aarch64-pc-windows-msvc", "Windows");
    refuses("COPY $w1", "COPY $^edi", "AArch64 has no register `edi`");
}

#[test]
fn malformed_instructions_are_refused() {
    refuses("%17, %19, %26", "%17 ^%19, %26", "expected a comma");
    refuses("SUBSXri %25, 1, 0", "SUBSXri 1 ^%25, 0", "expected a comma");
    refuses("%17:gpr64 = COPY", "%17:gpr64 ^COPY", "expected `=`");
    refuses("%17:gpr64 = COPY $x0", "%17:gpr64 = ^$x0", "expected an opcode");
    refuses("%17:gpr64 = COPY", "%17:^fpr64 = COPY", "already has the class `gpr64`");
    refuses("COPY %16", "COPY ^%99", "%99 has no register class");
    refuses("COPY %16", "COPY %16.^qsub1", "no sub-register `qsub1`");
    refuses("COPY %16", "COPY ^%stack.0", "there is no `%stack.0`");
    refuses("(load (s64) from %ir.lsr.iv1)", "^(load (s64) from %ir.lsr.iv1", "not closed");
    refuses("csr_aarch64_aapcs", "^csr_mystery", "unknown register mask `csr_mystery`");
    refuses("%17:gpr64 = COPY $x0", "%77:^gpr99 = COPY $x0", "no register class `gpr99`");
}

#[test]
fn malformed_control_flow_is_refused() {
    refuses("B %bb.3", "B ^%bb.9", "there is no bb.9");
    refuses("bb.3 (%ir-block.6):", "^bb.2:", "bb.2 appears twice");
    refuses("CBNZW %9, %bb.2", "CBNZW %9, ^%bb.3", "not among the block's successors");
    refuses("CBNZW %9, %bb.2", "^JUMP %9, %bb.2", "is no known branch");
    refuses("B %bb.3\n", "B %bb.3\n    ^$x0 = COPY %26\n", "only a terminator can follow");
}

#[test]
fn malformed_documents_are_refused() {
    refuses("--- |", "^define void @f() {", "expected `---`");
    refuses("name:            half", "name: ^third", "the IR defines no function `third`");
    refuses("name:            half", "name: ^sum", "`sum` appears twice");
    refuses("noPhis:", "^alignment: 4\nnoPhis:", "the key `alignment` appears twice");
    refuses("--- |\n", "--- |^\r", "not in CR alone");
    refuses("id: 7,", "id: ^seven,", "expected a number");
    assert_eq!(allocate("", None).unwrap_err().to_string(), "1:1: the file holds no MIR");
}

#[test]
fn unsupported_features_are_refused_by_name() {
    let copy = "%17:gpr64 = COPY $x0";
    refuses(copy, "%77:^zpr = IMPLICIT_DEF", "SVE and SME are not supported in MIR");
    refuses(copy, "^EH_LABEL <mcsymbol .Ltmp0>", "landing pads are not supported");
    refuses("(%ir-block.6)", "(%ir-block.6, ^landing-pad)", "landing pads are not supported");
    refuses(copy, "^INLINEASM_BR &\"\", 1", "`asm goto` is not supported");
    refuses(copy, "^STACKMAP 1, 0", "stack maps are not supported");
    refuses(copy, "%17:gpr64 = ^IRGstack $sp, $xzr", "stack tagging is not supported");
    refuses("define dso_local i64", "^define dso_local tailcc i64", "`tailcc`");
    refuses("define dso_local i64", "^define dso_local swiftasync i64", "`swiftasync`");
    refuses(copy, "^nomerge BRK 1", "`nomerge`");
    refuses(copy, "^MOPSMemorySetPseudo $x0, $x1, $xzr", "+mops");
    refuses("isSSA:           false", "isSSA: ^true", "-stop-before=greedy");
}

#[test]
fn jump_table_that_llvm_would_lose_is_refused() {
    let copy = "%17:gpr64 = COPY $x0";
    let table = "early-clobber %17:gpr64, early-clobber %15:gpr64sp = ^JumpTableDest32 %26, %26, \
                 %jump-table.0";
    assert!(allocate(&SAMPLE.replace(copy, &table.replace('^', "")), None).is_ok());
    refuses(copy, &format!("{table}\n    INLINEASM &\"\", 1"), "with inline assembly");
    refuses(copy, &(table.to_owned() + &"\n    HINT 0".repeat(40_000)), "over 40000 instructions");
    let constants = "\n    $x9 = MOVi64imm 81985529216486895".repeat(10_000);
    refuses(copy, &(table.to_owned() + &constants), "over 40000 instructions");
}

#[test]
fn too_few_registers_name_the_instruction() {
    let error = allocate(SAMPLE, Some(2)).unwrap_err();
    assert!(SAMPLE.lines().nth(error.line - 1).unwrap().contains("MADDXrrr"), "{error}");
}

#[test]
fn file_cut_anywhere_is_refused() {
    for length in 0..SAMPLE.trim_end().len() {
        let text = &SAMPLE[..length];
        let error = allocate(text, None).expect_err(text);
        assert!(error.line <= text.split('\n').count(), "{error}");
    }
}

#[test]
fn loss_of_any_character_or_line_is_allocated_or_refused() {
    let start = SAMPLE.find("\nname:").unwrap();
    let mut refused = 0;
    for at in start..SAMPLE.len() {
        let (before, after) = SAMPLE.split_at(at);
        for after in [&after[1..], after.split_once('\n').unwrap().1] {
            if let Err(error) = allocate(&[before, after].concat(), None) {
                assert!(error.line <= SAMPLE.lines().count(), "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 1000, "only {refused} were refused");
}

#[test]
fn spelling_changes_nothing() {
    let expected = allocate(SAMPLE, None).unwrap();
    let spellings = [
        ("CRLF", SAMPLE.replace('\n', "\r\n")),
        ("a byte-order mark", format!("\u{feff}{SAMPLE}")),
        ("tabs in front", SAMPLE.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t")),
        ("tabs between words", SAMPLE.replace("COPY ", "COPY\t").replace("gpr64 =", "gpr64\t=")),
        ("trailing blanks", SAMPLE.replace('\n', " \t\n")),
        ("blank lines", SAMPLE.replace('\n', "\n\n")),
        ("YAML comments", format!("# RUN: llc\n{}", SAMPLE.replace("\nno", " # a: b\n# c\nno"))),
        ("MIR comments", SAMPLE.replace("$x0\n", "$x0 ; %5 = COPY $x1\n    ; B %bb.9\n")),
        ("no final line break", SAMPLE.trim_end().to_owned()),
    ];
    for (name, text) in spellings {
        assert_ne!(text, SAMPLE, "{name}");
        assert_eq!(allocate(&text, None).as_ref(), Ok(&expected), "{name}");
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_refused_by_name() {
    let error = allocate(&SAMPLE.replace('\n', "\r"), None).unwrap_err();
    assert!(error.cause.contains("CR alone"), "{error}");
}
