use crate::harness::{piped, regsplit};

const RIR: &str = "rir 1
data @cell size 8
function @\"f\\n\" {
    x8 = adrp @cell
    x0 = add_lo12 x8, @cell
    x1 = ldr_x x0, 0
    return x0, x1
}";

const MIR: &str = "---
name: f
body: |
  bb.0:
    $x8 = ADRP target-flags(aarch64-page) @cell
    $x0 = LDRXui $x8, target-flags(aarch64-pageoff, aarch64-nc) @cell
    RET undef $lr, implicit $x0
...
";

#[test]
fn hints_are_one_a_line_and_why_adds_the_withheld() {
    let hint = "AdrpAdd in f\\n at offsets 0x0, 0x4\n";
    assert_eq!(piped(&["loh", "-"], RIR).ok().stdout, hint);
    let withheld =
        "# no AdrpAddLdr in f\\n at offsets 0x0, 0x4, 0x8: the address has other readers\n";
    assert_eq!(piped(&["loh", "-", "--why"], RIR).ok().stdout, [hint, withheld].concat());
}

#[test]
fn hints_of_mir_name_its_lines() {
    assert_eq!(piped(&["loh", "-"], MIR).ok().stdout, "AdrpLdr in f at lines 5, 6\n");
    piped(&["loh", "-"], MIR.replace("$x8 =", "%0:gpr64 ="))
        .assert_refused("<stdin>:5:5: error: hints are found after register allocation");
}

#[test]
fn toy_program_has_as_many_hints_as_its_assembly() {
    let listed = regsplit(&["loh", "examples/nbody.toy", "--stats"]).ok();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("nbody.s");
    let path = path.to_str().unwrap();
    regsplit(&["compile", "examples/nbody.toy", "--target", "aarch64-macos", "-o", path]).ok();
    let directives = std::fs::read_to_string(path).unwrap().matches("\t.loh Adrp").count();
    assert!(directives > 0 && listed.stdout.lines().all(|line| line.starts_with("Adrp")));
    assert_eq!(
        (listed.stdout.lines().count(), listed.counter("hints")),
        (directives, directives as u64)
    );
}
