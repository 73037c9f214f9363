//! Each condition of a hint has a function that breaks only that one. The hint must be refused for
//! that reason, and applying it all the same must change what the function computes.

use regsplit_loh::{Hint, Kind, Reason};
use regsplit_sim::{Arg, Protection};

use crate::common::{BASE, Built, build, load, unhinted};

/// Where `@near`, `@other` and `@far` are, and where the table puts `@remote`.
const PLACES: [(&str, u64); 4] = [
    ("near", BASE - 0x8000 + 16),
    ("other", BASE - 0x4000 + 32),
    ("far", 2 * BASE + 48),
    ("remote", 1 << 40),
];

fn function(body: &str) -> Built {
    let externs = PLACES.map(|(name, _)| format!("extern @{name}\n")).concat();
    build(&format!("target aarch64-macos\n{externs}extern @add_one\nfunction @f {{\n{body}\n}}"))
}

/// What the function gives for each first argument, and what it leaves at the symbols.
fn behaviour(built: &Built, hints: &[Hint]) -> Vec<(Option<u64>, Vec<u8>)> {
    let resolve = |name: &str| PLACES.iter().find(|place| place.0 == name).map(|place| place.1);
    let resolve = |name: &str| resolve(name).or(Some(crate::common::ADD_ONE));
    let image = built.program.link(BASE, resolve, &unhinted()).unwrap();
    let run = |first: i64| {
        let mut simulator = load(&image);
        let mut code = simulator.unmap(BASE).unwrap();
        regsplit_loh::apply(&mut code, BASE, hints);
        simulator.map(BASE, code, Protection::Execute).unwrap();
        for (_, place) in PLACES {
            let words = (0..32).flat_map(|index| (place ^ index << 52).to_le_bytes());
            simulator.map(place & !0xff, Vec::from_iter(words), Protection::ReadWrite).unwrap();
        }
        let result =
            simulator.call(BASE, &[Arg::I64(first), Arg::I64(77)]).ok().map(|cpu| cpu.x(0));
        (result, PLACES.map(|(_, place)| simulator.unmap(place & !0xff).unwrap()).concat())
    };
    [0, 1, 2].map(run).into()
}

#[track_caller]
fn assert_gives(kinds: &[Kind], body: &str) -> Built {
    let built = function(body);
    let hints = built.code().hints().hints;
    assert_eq!(Vec::from_iter(hints.iter().map(Hint::kind)), kinds);
    let expected = behaviour(&built, &[]);
    assert!(expected.iter().all(|run| run.0.is_some()), "the function must not fault");
    assert!(behaviour(&built, &hints) == expected);
    built
}

/// `given` are the hints that are left.
#[track_caller]
fn assert_refuses(kind: Kind, reason: Reason, given: &[Kind], body: &str) {
    let built = assert_gives(given, body);
    let report = built.code().hints();
    let refusal = report.refusals.iter().find(|it| (it.hint.kind(), it.reason) == (kind, reason));
    let refused = refusal.unwrap_or_else(|| panic!("{:?}", report.refusals)).hint;
    let forced = [&[refused], &report.hints[..]].concat();
    assert!(behaviour(&built, &forced) != behaviour(&built, &[]), "the hint would do no harm");
}

/// For sequences that do not even have the shape of a hint. Instructions are counted from 0.
#[track_caller]
fn assert_withholds(kind: Kind, insts: &[u32], given: &[Kind], body: &str) {
    let built = assert_gives(given, body);
    let hint = Hint::new(kind, &Vec::from_iter(insts.iter().map(|inst| 4 * inst))).unwrap();
    let forced = [&[hint], &built.code().hints().hints[..]].concat();
    assert!(behaviour(&built, &forced) != behaviour(&built, &[]), "the hint would do no harm");
}

#[test]
fn all_eight_kinds_are_found_near_and_far() {
    for symbol in ["near", "far", "remote"] {
        let got = format!("x8 = adrp_got @{symbol}\nx9 = ldr_got x8, @{symbol}");
        assert_gives(&[Kind::AdrpLdrGot], &format!("{got}\nx0 = mov_x x9\nreturn x0"));
        assert_gives(&[Kind::AdrpLdrGotLdr], &format!("{got}\nx0 = ldr_x x9, 8\nreturn x0"));
        assert_gives(&[Kind::AdrpLdrGotStr], &format!("{got}\nstr_x x1, x9, 8\nreturn x0"));
    }
    for symbol in ["near", "far"] {
        let add = format!("x8 = adrp @{symbol}\nx9 = add_lo12 x8, @{symbol}");
        assert_gives(&[Kind::AdrpAdd], &format!("{add}\nx0 = mov_x x9\nreturn x0"));
        assert_gives(&[Kind::AdrpAddLdr], &format!("{add}\nx0 = ldrb x9, 7\nreturn x0"));
        let store = format!("{add}\nstr_x x1, x9, 8\nreturn x0");
        assert_gives(&[Kind::AdrpAddStr], &store.replace("x9", "x8"));
        let load =
            |to, at| format!("x8 = adrp @{symbol}+{at}\n{to} = ldr_x_lo12 x8, @{symbol}+{at}");
        let both = format!("{}\n{}\nx0 = add_x x0, x1\nreturn x0", load("x0", 0), load("x1", 8));
        assert_gives(&[Kind::AdrpLdr, Kind::AdrpAdrp, Kind::AdrpLdr], &both);
    }
}

#[test]
fn chain_crosses_a_diamond_a_call_a_jump_table_and_a_loop() {
    assert_gives(
        &[Kind::AdrpAddLdr],
        "x19 = adrp @far
        cbz_x x0 -> join, calls
    calls:
        x0 = call @add_one(x0)
        jump -> join
    join:
        %i = and_x_imm x0, 1
        switch %i -> again, bump
    bump:
        x0 = add_x_imm x0, 4
        jump -> again
    again:
        x20 = add_lo12 x19, @far
        x1 = ldr_x x20, 0
        x0 = subs_x_imm x0, 1
        b_cond gt -> again, done
    done:
        x0 = mov_x x1
        return x0",
    );
}

#[test]
fn page_overwritten_before_the_access_leaves_two_instructions() {
    assert_refuses(
        Kind::AdrpAddLdr,
        Reason::PageOverwritten,
        &[Kind::AdrpAdd],
        "x8 = adrp @far\nx9 = add_lo12 x8, @far\nx8 = movz_w 0, 0\nx0 = ldr_x x9, 0\nreturn x0",
    );
}

#[test]
fn call_overwrites_the_page() {
    assert_refuses(
        Kind::AdrpAddLdr,
        Reason::PageOverwritten,
        &[Kind::AdrpAdd],
        "x9 = adrp @far\nx19 = add_lo12 x9, @far\ncall @add_one(x0)\nx0 = ldr_x x19, 0\nreturn x0",
    );
}

#[test]
fn two_pages_that_reach_one_got_load_give_no_hint() {
    assert_refuses(
        Kind::AdrpLdrGot,
        Reason::SeveralDefinitions,
        &[],
        "cbz_x x0 -> left, right
    left:
        x8 = adrp_got @near
        jump -> join
    right:
        x8 = adrp_got @near
        jump -> join
    join:
        x0 = ldr_got x8, @near
        return x0",
    );
}

#[test]
fn page_that_does_not_dominate_its_load_gives_no_hint() {
    assert_refuses(
        Kind::AdrpLdr,
        Reason::SeveralDefinitions,
        &[],
        "x8 = adrp @other
        x8 = add_x_imm x8, 0
        cbz_x x0 -> join, sets
    sets:
        x8 = adrp @near
        jump -> join
    join:
        x0 = ldr_x_lo12 x8, @near
        return x0",
    );
}

#[test]
fn address_that_does_not_dominate_the_access_leaves_two_instructions() {
    assert_withholds(
        Kind::AdrpAddLdr,
        &[3, 4, 5],
        &[Kind::AdrpAdd, Kind::AdrpAdd],
        "x9 = adrp @other
        x9 = add_lo12 x9, @other
        cbz_x x0 -> join, sets
    sets:
        x9 = adrp @near
        x9 = add_lo12 x9, @near
        jump -> join
    join:
        x0 = ldr_x x9, 0
        return x0",
    );
}

#[test]
fn result_that_a_side_exit_returns_is_not_written_early() {
    assert_refuses(
        Kind::AdrpAdd,
        Reason::RegisterInUse,
        &[],
        "x8 = adrp @near
        cbz_x x0 -> leave, stay
    leave:
        return x0
    stay:
        x0 = add_lo12 x8, @near
        return x0",
    );
}

#[test]
fn argument_of_a_call_on_a_side_exit_is_not_written_early() {
    assert_refuses(
        Kind::AdrpAdd,
        Reason::RegisterInUse,
        &[],
        "x8 = adrp @near
        cbz_x x0 -> leave, stay
    leave:
        tail_call @add_one(x0)
    stay:
        x0 = add_lo12 x8, @near
        return x0",
    );
}

#[test]
fn register_read_as_w_before_the_add_is_not_written_early() {
    assert_refuses(
        Kind::AdrpAdd,
        Reason::RegisterInUse,
        &[],
        "x8 = adrp @near\nx0 = add_w x1, x1\nx1 = add_lo12 x8, @near\nx0 = add_x x0, x1\nreturn x0",
    );
}

#[test]
fn write_between_the_adrp_and_the_add_gives_no_hint() {
    assert_refuses(
        Kind::AdrpAdd,
        Reason::AddressOverwritten,
        &[],
        "x8 = adrp @near\nx0 = movz_w 5, 0\nx0 = add_lo12 x8, @near\nreturn x0",
    );
}

#[test]
fn loop_that_overwrites_the_address_gives_no_hint() {
    assert_refuses(
        Kind::AdrpAdd,
        Reason::AddressOverwritten,
        &[],
        "x8 = adrp @near
        jump -> again
    again:
        x9 = add_lo12 x8, @near
        x9 = add_x_imm x9, 1
        x0 = subs_x_imm x0, 1
        b_cond gt -> again, done
    done:
        x0 = mov_x x9
        return x0",
    );
}

#[test]
fn page_with_a_second_reader_gives_no_hint() {
    assert_refuses(
        Kind::AdrpLdr,
        Reason::PageHasOtherReaders,
        &[],
        "x8 = adrp @near\nx0 = ldr_x_lo12 x8, @near\nx0 = add_x x0, x8\nreturn x0",
    );
}

#[test]
fn page_whose_second_reader_has_other_definitions_too_gives_no_hint() {
    assert_refuses(
        Kind::AdrpLdr,
        Reason::PageHasOtherReaders,
        &[],
        "x8 = adrp @near
        x1 = ldr_x_lo12 x8, @near
        cbz_x x0 -> join, sets
    sets:
        x8 = movz_x 1, 0
        jump -> join
    join:
        x0 = add_x x1, x8
        return x0",
    );
}

#[test]
fn address_with_a_second_reader_leaves_two_instructions() {
    assert_refuses(
        Kind::AdrpAddLdr,
        Reason::AddressHasOtherReaders,
        &[Kind::AdrpAdd],
        "x8 = adrp @near\nx0 = add_lo12 x8, @near\nx1 = ldr_x x0, 0\nreturn x0",
    );
}

#[test]
fn store_of_its_own_base_leaves_two_instructions() {
    assert_refuses(
        Kind::AdrpAddStr,
        Reason::StoresItsBase,
        &[Kind::AdrpAdd],
        "x8 = adrp @far\nx8 = add_lo12 x8, @far\nstr_x x8, x8, 0\nreturn x0",
    );
}

#[test]
fn store_through_another_register_than_the_page_leaves_two_instructions() {
    assert_refuses(
        Kind::AdrpAddStr,
        Reason::RegistersDiffer,
        &[Kind::AdrpAdd],
        "x8 = adrp @far\nx9 = add_lo12 x8, @far\nstr_x x1, x9, 0\nreturn x0",
    );
}

#[test]
fn two_hints_do_not_both_write_one_register_early() {
    assert_refuses(
        Kind::AdrpAdd,
        Reason::AddressOverwritten,
        &[Kind::AdrpAdd],
        "x2 = mov_x x0
        x8 = adrp @near
        x9 = adrp @other
        cbz_x x2 -> left, right
    left:
        x0 = add_lo12 x8, @near
        return x0
    right:
        x0 = add_lo12 x9, @other
        return x0",
    );
}

#[test]
fn early_write_of_one_hint_does_not_hit_the_page_of_another() {
    assert_refuses(
        Kind::AdrpAddLdr,
        Reason::PageOverwritten,
        &[Kind::AdrpAdd, Kind::AdrpAdd],
        "x8 = adrp @far
        x9 = add_lo12 x8, @far
        x10 = adrp @near
        x0 = ldr_x x9, 0
        x8 = add_lo12 x10, @near
        x0 = add_x x0, x8
        return x0",
    );
}

#[test]
fn second_adrp_stays_if_the_register_is_written_between() {
    assert_withholds(
        Kind::AdrpAdrp,
        &[0, 2],
        &[],
        "x0 = adrp @far\nx0 = add_x_imm x0, 1\nx0 = adrp @far\nreturn x0",
    );
}

#[test]
fn second_adrp_stays_if_the_first_was_completed_in_place() {
    assert_withholds(
        Kind::AdrpAdrp,
        &[0, 2],
        &[Kind::AdrpAdd],
        "x0 = adrp @far\nx0 = add_lo12 x0, @far\nx0 = adrp @far\nreturn x0",
    );
}

#[test]
fn second_adrp_stays_if_the_first_may_be_skipped() {
    assert_withholds(
        Kind::AdrpAdrp,
        &[1, 2],
        &[],
        "cbz_x x0 -> join, sets\nsets:\nx0 = adrp @far\njump -> join\njoin:\nx0 = adrp @far\nreturn x0",
    );
}

#[test]
fn second_adrp_stays_if_another_hint_writes_the_register_early() {
    assert_withholds(
        Kind::AdrpAdrp,
        &[1, 4],
        &[Kind::AdrpAdd],
        "x2 = mov_x x0
        x0 = adrp @far
        x9 = adrp @near
        cbz_x x2 -> right, left
    left:
        x0 = adrp @far
        return x0
    right:
        x0 = add_lo12 x9, @near
        return x0",
    );
}

/// These would not make our own rewrites go wrong, but linkers may assume them.
#[test]
fn mismatched_symbols_and_narrow_loads_give_no_hint() {
    let cases = [
        ("x0 = add_lo12 x8, @other", Reason::SymbolsDiffer),
        ("x0 = add_lo12 x8, @near+8", Reason::SymbolsDiffer),
        ("x0 = ldrh_lo12 x8, @near", Reason::NoLiteralForm),
    ];
    for (second, reason) in cases {
        let built = assert_gives(&[], &format!("x8 = adrp @near\n{second}\nreturn x0"));
        assert_eq!(built.code().hints().refusals[0].reason, reason);
    }
    let built = assert_gives(&[], "x8 = adrp_got @near\nx0 = add_lo12 x8, @near\nreturn x0");
    assert_eq!(built.code().hints().refusals[0].reason, Reason::SymbolsDiffer);
}

#[test]
fn assembly_and_images_carry_the_hints() {
    let built = build(
        "target aarch64-macos
        data @cell = i64 6
        function @f {\n%p:gpr64 = address @cell\n%v = ldr_x %p, 0\nreturn %v\n}",
    );
    assert!(
        built.program.assembly().unwrap().contains("\t.loh AdrpAddLdr Lloh1_0, Lloh1_4, Lloh1_8\n")
    );
    assert_eq!((built.image().applied_hints(), built.run(&[])), (1, 6));
}
