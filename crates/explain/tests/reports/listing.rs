//! The rows and the chart.

use regsplit_explain::{Listing, MAX_ROWS, SourceFile, page};
use regsplit_machine_ir::{FunctionBuilder, aarch64, text};
use regsplit_testgen::{Dice, Sample};
use serde_json::{Value as Json, json};

use crate::harness::{CROWDED, data, items, numbered, page_of, report, row, variable};

#[test]
fn bars_change_place_at_the_spill_and_at_the_reload() {
    let data = data(&page_of(CROWDED));
    let height = |start| {
        items(&data["rows"]).iter().position(|r| r == row(&data, start)).unwrap() as f64 + 0.5
    };
    let early = variable(&data, "%early");
    let stack = items(&early["bars"]).iter().find(|bar| bar["place"] == "stack").unwrap();
    assert_eq!([&stack["from"], &stack["to"]], [height("spill %early"), height("reload %early")]);
    assert_eq!(items(&early["cuts"]).len(), 2);
}

#[test]
fn a_reload_that_stands_for_a_copy_belongs_to_the_spilled_side() {
    let source = r#"rir 1
        function @f {
            allocatable x0-x1
            %old:gpr64 = "def"
            "call" !clobbers(call)
            %new = copy %old
            "update" %new[modify]
            "use" %new
            "call" !clobbers(call)
            "return" %old
        }"#;
    let data = data(&page_of(source));
    assert_eq!(items(&variable(&data, "%new")["inserted"]).len(), 0);
    assert_eq!(items(&variable(&data, "%old")["inserted"]).len(), 3);
}

#[test]
fn pressure_at_a_call_counts_what_lives_across_it() {
    let source = "rir 1\nextern @g\nfunction @f {\n%a:gpr64, %b:gpr64, %q:fpr128, %d:fpr64 = args\ncall @g(%b)\nreturn %a, %q, %d\n}";
    let data = data(&page_of(source));
    let pressure = |start, bank: usize| {
        ["live", "available"].map(|key| row(&data, start)["pressure"][bank][key].as_u64().unwrap())
    };
    assert_eq!([pressure("call", 0), pressure("call", 1)], [[1, 10], [2, 1]]);
    assert_eq!([pressure("return", 0), pressure("return", 1)], [[1, 29], [2, 32]]);
}

#[test]
fn the_costliest_function_and_spill_come_first() {
    let hotter =
        CROWDED.replace("@f", "@hotter").replace("\"use\" %other", "\"call\" !clobbers(call)");
    let data = data(&page_of(&format!("{CROWDED}\n{}", hotter.replace("rir 1", ""))));
    let first = &data["variables"][data["costliest"][0].as_u64().unwrap() as usize];
    assert_eq!([&data["name"], &first["name"]], ["hotter", "%hot"]);
}

#[test]
fn markup_in_a_name_never_reaches_the_page() {
    let page = page_of(&CROWDED.replace("@f", "@\"</script><b>\"").replace("\"use\"", "\"<!--\""));
    assert!(!page.contains("<b>") && !page.contains("<!--"));
    assert_eq!(data(&page)["name"], "</script><b>");
}

#[test]
fn a_function_with_too_many_rows_is_refused() {
    let mut builder = FunctionBuilder::new();
    (0..MAX_ROWS).for_each(|_| _ = builder.push_inst([]));
    builder.end_block();
    let function = builder.finish(aarch64::reg_file(aarch64::Abi::Aapcs64).into()).unwrap();
    assert_eq!(report(&numbered(&function), &function).unwrap_err().rows, MAX_ROWS + 1);
}

#[test]
fn random_functions_have_columns_without_overlap() {
    for seed in 0..300 {
        let Sample { function, unsolvable: None, .. } =
            Sample::generate(&mut Dice::from_seed(seed))
        else {
            continue;
        };
        let data = data(&page(&[report(&numbered(&function), &function).unwrap()]));
        let mut bars = Vec::new();
        for (id, variable) in items(&data["variables"]).iter().enumerate() {
            let height = |bar: &Json, end: &str| bar[end].as_f64().unwrap();
            bars.extend(items(&variable["bars"]).iter().map(|bar| {
                (id, variable["column"].as_u64(), height(bar, "from"), height(bar, "to"))
            }));
        }
        for &(id, column, from, to) in &bars {
            let overlaps = |other: &(_, _, f64, f64)| {
                other.0 != id && other.1 == column && other.2 < to && from < other.3
            };
            assert!(from < to && !bars.iter().any(overlaps), "seed {seed}");
        }
    }
}

#[test]
fn a_spill_that_stands_for_a_block_argument_belongs_to_the_parameter() {
    let source = r#"rir 1
        function @f {
            %a:gpr64, %b:gpr64 = "def"
            "branch" -> left, right
        left:
            jump -> join(%a)
        right:
            jump -> join(%b)
        join(%p:gpr64):
            "use" %p[stack], %a, %b
            "return"
        }"#;
    let data = data(&page_of(source));
    let inserted = |name| items(&variable(&data, name)["inserted"]).len();
    assert_eq!(["%a", "%b", "%p"].map(inserted), [0, 0, 2]);
}

#[test]
fn a_page_has_only_the_lines_of_source_that_its_code_came_from() {
    let source = "rir 1\nfunction @f {\n%a:gpr64 = args !loc(3:1)\nreturn %a !loc(9:1)\n}";
    let document = text::parse(source).unwrap();
    let symbol = document.module.symbol_named("f").unwrap();
    let frozen = document.freeze(symbol).unwrap();
    let mut listing = Listing::of_frozen(&document.module, symbol, &frozen);
    listing.set_source(&SourceFile::new("f.c", "one\r\ntwo\r\n\tthree \r\nfour"));
    let data = data(&page(&[report(&listing, frozen.function()).unwrap()]));
    assert_eq!(data["lines"], json!({ "3": "three" }));
    let last = row(&data, "return");
    assert_eq!([&last["text"], &last["line"]], [&json!("return %a[x0]"), &json!(9)]);
}
