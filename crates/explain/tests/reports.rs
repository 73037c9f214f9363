//! The data on a page. `scripts/external/explain-page` tests what a browser makes of it.

use regsplit_explain::{Listing, MAX_ROWS, Report, TooLong, page};
use regsplit_greedy::{Allocator, Options};
use regsplit_machine_ir::{Function, FunctionBuilder, aarch64, text};
use regsplit_testgen::{Dice, Sample};
use serde_json::Value as Json;

/// `%hot` comes last, and outweighs `%early`, which has taken the only register that it could use.
const CROWDED: &str = r#"rir 1
function @f {
    allocatable x0-x1
entry:
    %early:gpr64 = "def"
    %other:gpr64 = "def"
    jump -> loop
loop:
    %hot:gpr64 = "def"
    "use" %other
    "use" %hot
    "branch" -> loop, done
done:
    "return" %early, %other
}"#;

fn report(listing: &Listing, function: &Function) -> Result<Report, TooLong> {
    let (mut allocator, mut options) = (Allocator::new(), Options::default());
    let unrecorded = allocator.allocate(function, &options).unwrap().clone();
    assert!(allocator.history().pieces().is_empty() && allocator.history().events().is_empty());
    options.record = true;
    let allocation = allocator.allocate(function, &options).unwrap().clone();
    assert_eq!(allocation, unrecorded, "recording changes no decision");
    regsplit_check::check(function, &allocation).unwrap();
    Report::new(listing, function, &allocation, allocator.history())
}

fn page_of(source: &str) -> String {
    let document = text::parse(source).unwrap();
    let reports = document.module.functions().map(|(symbol, _)| {
        let frozen = document.freeze(symbol).unwrap();
        report(&Listing::of_frozen(&document.module, symbol, &frozen), frozen.function()).unwrap()
    });
    page(&Vec::from_iter(reports))
}

fn numbered(function: &Function) -> Listing {
    Listing::new("f", function, |v| v.to_string(), |b| b.to_string(), |i| i.to_string())
}

/// The first function on a page.
fn data(page: &str) -> Json {
    let (_, rest) = page.split_once("class=\"report\">").unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], |items| items)
}

fn variable<'a>(data: &'a Json, name: &str) -> &'a Json {
    items(&data["variables"]).iter().find(|variable| variable["name"] == name).unwrap()
}

fn story(data: &Json, name: &str) -> String {
    let words = |phrase: &Json| {
        let linked = phrase["variable"].as_u64().map(|id| &data["variables"][id as usize]["name"]);
        phrase.as_str().or(linked.unwrap_or(&phrase["text"]).as_str()).unwrap().to_owned()
    };
    let sentences = items(&variable(data, name)["story"]).iter();
    sentences.map(|sentence| String::from_iter(items(sentence).iter().map(words)) + "\n").collect()
}

fn row<'a>(data: &'a Json, start: &str) -> &'a Json {
    items(&data["rows"])
        .iter()
        .find(|row| row["text"].as_str().unwrap().starts_with(start))
        .unwrap()
}

#[test]
fn a_story_names_the_evictor_the_shortage_and_both_costs() {
    let data = data(&page_of(CROWDED));
    let early = story(&data, "%early");
    for part in [
        "It was evicted from x",
        "by %hot",
        "need 3 registers and have 2",
        "It was split",
        "waits on the stack",
        ", against 6 for",
    ] {
        assert!(early.contains(part), "{part}\n{early}");
    }
    assert!(story(&data, "%hot").contains(" from %early (weight "));
    assert!(
        variable(&data, "%other")["summary"]
            .as_str()
            .unwrap()
            .ends_with("No code was inserted for it.")
    );
}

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
fn random_functions_have_stories_and_lanes_without_overlap() {
    for seed in 0..300 {
        let Sample { function, unsolvable: None, .. } =
            Sample::generate(&mut Dice::from_seed(seed))
        else {
            continue;
        };
        let data = data(&page(&[report(&numbered(&function), &function).unwrap()]));
        let mut bars = Vec::new();
        for (id, variable) in items(&data["variables"]).iter().enumerate() {
            assert!(!items(&variable["story"]).is_empty(), "seed {seed}");
            let height = |bar: &Json, end: &str| bar[end].as_f64().unwrap();
            bars.extend(items(&variable["bars"]).iter().map(|bar| {
                (id, variable["lane"].as_u64(), height(bar, "from"), height(bar, "to"))
            }));
        }
        for &(id, lane, from, to) in &bars {
            let overlaps = |other: &(_, _, f64, f64)| {
                other.0 != id && other.1 == lane && other.2 < to && from < other.3
            };
            assert!(from < to && !bars.iter().any(overlaps), "seed {seed}");
        }
    }
}
