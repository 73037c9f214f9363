//! What the hint pass learns from allocated MIR.

use regsplit_llvm::{Error, hint_listing, mir::Module};
use regsplit_loh::{Kind, find};

const PAGE: &str = "target-flags(aarch64-page)";
const OFFSET: &str = "target-flags(aarch64-pageoff, aarch64-nc)";

fn try_kinds(name: &str, body: &str) -> Result<Vec<Kind>, Error> {
    let body = body.replace("PAGE", PAGE).replace("OFFSET", OFFSET).replace('\n', "\n  ");
    let text = format!("---\nname: {name}\nbody: |\n  bb.0:\n  {body}\n...\n");
    let module = Module::parse(&text)?;
    let listing = hint_listing(&module.functions()[0].parse()?)?;
    Ok(find(&listing).hints.iter().map(|hint| hint.kind()).collect())
}

fn kinds(body: &str) -> Vec<Kind> {
    try_kinds("f", body).unwrap()
}

#[test]
fn each_role_is_read() {
    let body = "$x8 = ADRP PAGE %const.0
        $q0 = LDRQui killed $x8, OFFSET %const.0
        $x8 = ADRP PAGE @a + 8
        $x8 = ADDXri $x8, OFFSET @a + 8, 0
        STRBBui $wzr, $x8, 3
        $x9 = ADRP target-flags(aarch64-page, aarch64-got) @b
        DBG_VALUE $x9, $noreg
        $x9 = LDRXui $x9, target-flags(aarch64-pageoff, aarch64-got, aarch64-nc) @b
        $w0 = LDRSHWui $x9, 0
        RET undef $lr, implicit $w0";
    assert_eq!(kinds(body), [Kind::AdrpLdr, Kind::AdrpAdrp, Kind::AdrpAddStr, Kind::AdrpLdrGotLdr]);
}

#[test]
fn other_addends_and_thread_local_addresses_give_no_hint() {
    assert_eq!(kinds("$x8 = ADRP PAGE @a\n$x8 = ADDXri $x8, OFFSET @a + 8, 0\nRET undef $lr"), []);
    let body = "$x0 = ADRP target-flags(aarch64-page, aarch64-tls) @t
        $x0 = LDRXui $x0, target-flags(aarch64-pageoff, aarch64-nc, aarch64-tls) @t
        RET undef $lr, implicit $x0";
    assert_eq!(kinds(body), []);
}

#[test]
fn mask_of_a_call_decides_what_lasts() {
    let across = |reg| {
        kinds(&format!(
            "$x20 = ADRP PAGE @a
            BL @g, csr_darwin_aarch64_aapcs, implicit-def $lr
            {reg} = ADDXri $x20, OFFSET @a, 0
            BRK 1, implicit {reg}"
        ))
    };
    assert_eq!((across("$x19"), across("$x0")), (vec![Kind::AdrpAdd], vec![]));
}

#[test]
fn return_reads_the_registers_that_the_caller_keeps() {
    let body = "$x8 = ADRP PAGE @a
        CBZX $x0, %bb.2
      bb.1:
        successors:
        REG = ADDXri $x8, OFFSET @a, 0
        BRK 1, implicit REG
      bb.2:
        RET undef $lr";
    assert_eq!(kinds(&body.replace("REG", "$x9")), [Kind::AdrpAdd]);
    assert_eq!(kinds(&body.replace("REG", "$x19")), []);
}

#[test]
fn landing_pad_reads_what_was_there_at_the_call() {
    let body = "successors: %bb.1, %bb.2
        $x20 = ADRP PAGE @a
        BL @g, csr_darwin_aarch64_aapcs, implicit-def $lr
        $x19 = ADDXri $x20, OFFSET @a, 0
      bb.1:
        successors:
        BRK 1
      bb.2 (landing-pad):
        BRK 1, implicit $x19";
    assert_eq!(kinds(body), []);
    assert_eq!(kinds(&body.replace(" (landing-pad)", "")), [Kind::AdrpAdd]);
}

#[test]
fn outlined_code_may_hand_back_any_register() {
    let body = "$x8 = ADRP PAGE @a\n$x0 = LDRXui $x8, OFFSET @a\nRET $lr";
    assert_eq!(kinds(body), [Kind::AdrpLdr]);
    assert_eq!(try_kinds("OUTLINED_FUNCTION_0", body), Ok(vec![]));
}

#[test]
fn unallocated_code_and_unknown_masks_are_refused() {
    let error = try_kinds("f", "%0:gpr64 = ADRP PAGE @a").unwrap_err();
    assert!(error.line == 5 && error.cause.contains("aarch64-collect-loh"), "{error}");
    assert!(try_kinds("f", "BL @g, csr_mystery").unwrap_err().cause.contains("csr_mystery"));
}
