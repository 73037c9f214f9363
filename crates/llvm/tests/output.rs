//! What LLVM's later passes need to find in the allocated MIR.

mod common;

use common::{SAMPLE, allocate};

const CALL: &str = "BL @g, csr_aarch64_aapcs, implicit-def dead $lr, implicit $sp";

/// Allocates a function with one block of these instructions, and more `keys` in its header.
fn function(keys: &str, insts: &[&str], regs: Option<usize>) -> String {
    let body = insts.join("\n    ");
    allocate(&format!("---\nname: f\n{keys}\nbody: |\n  bb.0:\n    {body}\n...\n"), regs).unwrap()
}

/// The lines of `text` that hold `part`.
fn lines<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
    text.lines().filter(|line| line.contains(part)).map(str::trim).collect()
}

#[test]
fn allocated_file_has_no_virtual_registers_and_allocates_again_unchanged() {
    for regs in [None, Some(4)] {
        let out = allocate(SAMPLE, regs).unwrap();
        let functions = out.split_once("\nname:").unwrap().1;
        assert!(functions.split('%').all(|rest| !rest.starts_with(|c: char| c.is_ascii_digit())));
        assert_eq!(lines(&out, "spill-slot").is_empty(), regs.is_none());
        let again = allocate(&out, regs).unwrap();
        assert_eq!(
            lines(&again.replace("renamable ", ""), " = "),
            lines(&out.replace("renamable ", ""), " = ")
        );
    }
}

#[test]
fn blocks_list_their_live_registers() {
    let out = allocate(SAMPLE, None).unwrap();
    let live_ins = lines(&out, "    liveins:");
    assert_eq!(live_ins[0], "liveins: $x0, $w1");
    // The loop needs the pointer, the count and the total, at their full width.
    assert!(live_ins[live_ins.len() - 2].matches("$x").count() >= 3, "{out}");
}

#[test]
fn copy_that_zeroes_an_upper_half_stays() {
    let insts = [
        "%0:gpr64 = COPY $x0",
        "undef %1.sub_32:gpr64 = COPY %0.sub_32",
        "$x0 = COPY %1",
        "RET_ReallyLR implicit $x0",
    ];
    let out = function("", &insts, None);
    assert_eq!(lines(&out, "ORRWrs $wzr").len(), 1, "{out}");
}

#[test]
fn widening_of_a_computed_word_needs_no_copy() {
    let insts = [
        "%0:gpr32 = ADDWrr $w0, $w1",
        "undef %1.sub_32:gpr64 = COPY %0",
        "$x0 = COPY %1",
        "RET_ReallyLR implicit $x0",
    ];
    let add = "renamable $w0 = ADDWrr killed $w0, killed $w1, implicit-def $x0";
    assert_eq!(lines(&function("", &insts, None), " = "), [add]);
}

#[test]
fn call_keeps_a_double_in_its_register_but_not_a_vector() {
    let across = |class, reg| {
        let (def, read) = (format!("%0:{class} = COPY {reg}"), format!("{reg} = COPY %0"));
        function("", &[&def, CALL, &read, &format!("RET_ReallyLR implicit {reg}")], None)
    };
    assert_eq!(lines(&across("fpr128", "$q0"), "STRQui").len(), 1);
    assert_eq!(lines(&across("fpr128", "$q0"), "size: 16, alignment: 16").len(), 1);
    assert!(lines(&across("fpr64", "$d0"), "Qui").is_empty());
}

#[test]
fn constant_is_repeated_in_place_of_a_spill() {
    let insts = ["%0:gpr64 = MOVi64imm 7", CALL, "$x0 = COPY %0", "RET_ReallyLR implicit $x0"];
    let out = function("", &insts, Some(3));
    assert_eq!(lines(&out, " = "), ["renamable $x0 = MOVi64imm 7"]);
}

#[test]
fn spill_slots_are_numbered_after_the_stack_objects() {
    let insts = ["%0:gpr64 = COPY $x0", CALL, "$x0 = COPY %0", "RET_ReallyLR implicit $x0"];
    let out = function("stack:\n  - { id: 4, size: 8, alignment: 8 }", &insts, Some(3));
    assert_eq!(lines(&out, "id: 5, type: spill-slot").len(), 1, "{out}");
    assert_eq!(lines(&out, "%stack.5, 0").len(), 2, "{out}");
}

#[test]
fn debug_instructions_change_no_code() {
    let with_debug = SAMPLE.replace("ADJCALLSTACKUP", "DBG_VALUE %16, $noreg, !1, !DIExpression()\n    DBG_VALUE %25, $noreg, !2, !DIExpression()\n    ADJCALLSTACKUP");
    for regs in [None, Some(4)] {
        let (plain, debug) =
            (allocate(SAMPLE, regs).unwrap(), allocate(&with_debug, regs).unwrap());
        assert!(debug.lines().filter(|line| !line.contains("DBG_VALUE")).eq(plain.lines()));
        // The call has destroyed the argument, and the count is still wanted.
        let places = lines(&debug, "DBG_VALUE");
        assert!(places[0].starts_with("DBG_VALUE $noreg"), "{debug}");
        assert!(!places[1].starts_with("DBG_VALUE $noreg"), "{debug}");
    }
}

#[test]
fn stack_object_of_two_variables_keeps_the_first() {
    let object = "stack:\n  - { id: 0, debug-info-variable: '!7!9',\n      \
                  debug-info-location: '!DILocation(scope: !3)!DILocation(scope: !4)' }";
    let out = function(object, &["RET_ReallyLR"], None);
    assert!(out.contains("'!7',") && out.contains("'!DILocation(scope: !3)' }"), "{out}");
}

#[test]
fn lanes_of_three_tuples_meet_in_eight_registers() {
    let insts = [
        "%0:qqqq = LD4Fourv16b $x0",
        "%1:qqqq = LD4Fourv16b $x1",
        "%2:qq = LD2Twov16b $x2",
        "%2.qsub1:qq = EORv16i8 %0.qsub2, %1.qsub3",
        "ST2Twov16b %2, $x2",
        "RET_ReallyLR",
    ];
    assert_eq!(lines(&function("", &insts, Some(8)), "EORv16i8").len(), 1);
    assert_eq!(lines(&function("", &insts, None), " = ").len(), 4);
}

#[test]
fn value_that_is_read_after_its_copy_stays_in_the_result_register() {
    let insts = [
        "%0:gpr64sp = COPY $x0",
        "$x0 = COPY %0",
        "STRXui $xzr, %0, 0",
        "RET_ReallyLR implicit $x0",
    ];
    let out = function("", &insts, None);
    assert!(lines(&out, "COPY").is_empty(), "{out}");
}

#[test]
fn argument_of_a_tail_call_after_a_branch_is_still_copied() {
    let insts = [
        "%0:gpr64 = COPY $x1",
        "$x0 = COPY %0",
        "CBZX $x2, %bb.1",
        "TCRETURNdi @g, 0, csr_aarch64_aapcs, implicit $sp, implicit $x0\n  bb.1:",
        "$x0 = COPY $x3",
        "RET_ReallyLR implicit $x0",
    ];
    let out = function("", &insts, None);
    assert_eq!(lines(&out, "$x0 = COPY").len(), 2, "{out}");
}

#[test]
fn argument_is_copied_before_its_value_changes() {
    let call = format!("{CALL}, implicit $x0, implicit $x1");
    let insts = [
        "%0:gpr64sp = COPY $x0",
        "$x1 = COPY %0",
        "%0:gpr64sp = ADDXri %0, 1, 0",
        "$x0 = COPY %0",
        &call,
    ];
    let out = function("", &insts, None);
    assert!(out.find("$x1 = COPY").unwrap() < out.find("ADDXri").unwrap(), "{out}");
}

#[test]
fn zero_extension_stays_only_if_some_definition_may_set_the_upper_half() {
    let extends = |source: &str| {
        let insts = [
            source,
            "%1:gpr32 = COPY %0",
            "undef %2.sub_32:gpr64 = ORRWrs $wzr, %1, 0",
            "$x0 = COPY %2",
            "RET_ReallyLR implicit $x0",
        ];
        function("", &insts, None).contains("ORRWrs")
    };
    assert!(!extends("%0:gpr32 = ADDWrr $w0, $w1"));
    assert!(extends("%0:gpr32 = COPY $w0"));
    assert!(extends("%9:gpr64 = ADDXrr $x0, $x1\n    %0:gpr32 = COPY %9.sub_32"));
}

#[test]
fn addition_sinks_to_its_copy_unless_an_input_changes() {
    let order = |between: &str| {
        let insts = [
            "%0:gpr64sp = COPY $x0",
            "%1:gpr64sp = ADDXri %0, 8, 0",
            between,
            "%0:gpr64sp = COPY %1",
            "STRXui $xzr, %0, 1",
            "RET_ReallyLR",
        ];
        let out = function("", &insts, None);
        (out.find("ADDXri") < out.find("STR"), lines(&out, "COPY").len())
    };
    assert_eq!(order("STRXui $xzr, %0, 0"), (false, 0));
    assert!(order("early-clobber %0:gpr64sp = STRXpost $xzr, %0, 16").0);
}

#[test]
fn comparison_sinks_with_its_input_unless_the_flags_are_read() {
    let sinks = |last_use: &str| {
        let insts = [
            "%0:gpr64common = COPY $x0",
            "%1:gpr64common = ADDXri %0, 8, 0",
            "$xzr = SUBSXri %1, 64, 0, implicit-def $nzcv",
            last_use,
            "%0:gpr64common = COPY %1",
            "$x0 = CSELXr %0, $xzr, 0, implicit $nzcv",
            "RET_ReallyLR implicit $x0",
        ];
        let out = function("", &insts, None);
        assert!(out.find("ADDXri") < out.find("SUBSXri"), "{out}");
        out.find("SUBSXri") > out.rfind("$x1")
    };
    assert!(sinks("STRXui $x1, %0, 0"));
    assert!(!sinks("$x1 = CSELXr %0, $xzr, 1, implicit $nzcv"));
}

#[test]
fn load_moves_up_to_its_neighbour_unless_that_changes_what_it_reads_or_overwrites() {
    let is_hoisted = |between: &str| {
        let insts = [
            "%0:gpr64sp = COPY $x0",
            "%2:gpr64 = COPY $x1",
            "%1:gpr64 = LDRXui %0, 0",
            between,
            "%2:gpr64 = LDRXui %0, 1",
            "STPXi %1, %2, %0, 4",
            "RET_ReallyLR",
        ];
        let out = function("", &insts, None);
        out.lines().skip_while(|line| !line.contains("LDRXui")).nth(1).unwrap().contains("LDRXui")
    };
    assert!(is_hoisted("%1:gpr64 = UMULHrr %1, %1"));
    assert!(!is_hoisted("%1:gpr64 = UMULHrr %1, %2"));
    assert!(!is_hoisted("%0:gpr64sp = ADDXri %0, 8, 0"));
    assert!(!is_hoisted("STRXui %1, $x2, 0"));
    assert!(!is_hoisted("%3:gpr32 = LDRWui $x2, 0 :: (volatile load (s32))"));
    assert!(!is_hoisted("%3:gpr32 = LDRWui $x2, 0 :: (load monotonic (s32))"));
}

#[test]
fn slots_that_are_reloaded_together_are_neighbours() {
    let defs = (0..4).map(|n| format!("%{n}:gpr64 = LDRXui $sp, {n}\n    {CALL}"));
    let reads = ["STPXi %0, %2, $sp, 0", CALL, "STPXi %1, %3, $sp, 2", "RET_ReallyLR"];
    let insts = Vec::from_iter(defs.chain(reads.map(String::from)));
    let out = function("", &[&insts.join("\n    ")], Some(3));
    let slot = |line: &str| line.split("%stack.").nth(1).unwrap().as_bytes()[0];
    let reloaded = Vec::from_iter(lines(&out, "LDRXui %stack").into_iter().map(slot));
    assert_eq!(reloaded.len(), 4, "{out}");
    assert!(reloaded.chunks(2).all(|pair| pair[0].abs_diff(pair[1]) == 1), "{out}");
}

#[test]
fn locals_are_listed_by_offset_behind_fillers() {
    let stack = "frameInfo:\n  stackProtector: '%stack.2'\nstack:
  - { id: 0, size: 8, alignment: 8, local-offset: -136 }
  - { id: 1, size: 64, alignment: 64,\n      local-offset: -128 }
  - { id: 2, size: 8, alignment: 8, local-offset: -8 }";
    let out = function(stack, &["RET_ReallyLR"], None);
    let ids = lines(&out, "{ id:").into_iter().map(|line| &line[8..9]);
    assert_eq!(String::from_iter(ids), "34210", "{out}");
    assert!(out.contains("size: 1, alignment: 64") && out.contains("stackProtector: ''"), "{out}");
}

#[test]
fn target_of_a_tail_call_avoids_what_the_epilogue_restores() {
    let target = |convention: &str| {
        let text = format!(
            "--- |\n  target triple = \"aarch64-linux-gnu\"\n  define {convention} void @f() {{\n  }}\n...
---\nname: f\nbody: |\n  bb.0:
    %0:tcgpr64 = COPY $x9
    TCRETURNri %0, 0, csr_aarch64_rt_mostregs, implicit $sp\n...\n"
        );
        lines(&allocate(&text, None).unwrap(), "TCRETURNri killed $x9").len()
    };
    assert_eq!((target("ccc"), target("preserve_mostcc")), (1, 0));
}

#[test]
fn reload_for_an_exclusive_store_comes_before_the_load() {
    let insts = [
        "%0:gpr64sp = COPY $x0",
        "%1:gpr64 = COPY $x1",
        CALL,
        "%2:gpr64 = LDAXRX %0",
        "early-clobber %3:gpr32 = STLXRX %1, %0",
        "RET_ReallyLR",
    ];
    let out = function("", &insts, Some(3));
    assert!(out.rfind("LDRXui").unwrap() < out.find("LDAXRX").unwrap(), "{out}");
}

#[test]
fn variable_follows_its_value_into_blocks_that_only_its_binding_reaches() {
    let told = |other_arm: &str| {
        let insts = [
            "%0:gpr64 = COPY $x0",
            "DBG_VALUE %0, $noreg, !1, !DIExpression()",
            "CBZX %0, %bb.2\n  bb.1:",
            &format!("{other_arm}\n  bb.2:"),
            CALL,
            "$x0 = COPY %0",
            "RET_ReallyLR implicit $x0",
        ];
        let out = function("", &insts, Some(3));
        assert!(lines(&out, "DBG_VALUE")[0].starts_with("DBG_VALUE $x0,"), "{out}");
        out.split_once("bb.2:").unwrap().1.contains("DBG_VALUE %stack.0")
    };
    assert!(told("HINT 0"));
    assert!(!told("DBG_VALUE 7, $noreg, !1, !DIExpression()"));
}
