//! Makes pages, and reads their data back.

use regsplit_explain::{Listing, Report, TooLong, page};
use regsplit_greedy::{Allocator, Options};
use regsplit_machine_ir::{Function, text};
use serde_json::Value as Json;

/// `%hot` comes last, and outweighs `%early`, which has taken the only register that it could use.
pub(crate) const CROWDED: &str = r#"rir 1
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

pub(crate) fn report(listing: &Listing, function: &Function) -> Result<Report, TooLong> {
    let (mut allocator, mut options) = (Allocator::new(), Options::default());
    let unrecorded = allocator.allocate(function, &options).unwrap().clone();
    assert!(allocator.history().pieces().is_empty() && allocator.history().events().is_empty());
    options.record = true;
    let allocation = allocator.allocate(function, &options).unwrap().clone();
    assert_eq!(allocation, unrecorded, "recording changes no decision");
    regsplit_check::check(function, &allocation).unwrap();
    Report::new(listing, function, &allocation, allocator.history())
}

pub(crate) fn page_of(source: &str) -> String {
    let document = text::parse(source).unwrap();
    let reports = document.module.functions().map(|(symbol, _)| {
        let frozen = document.freeze(symbol).unwrap();
        report(&Listing::of_frozen(&document.module, symbol, &frozen), frozen.function()).unwrap()
    });
    page(&Vec::from_iter(reports))
}

pub(crate) fn numbered(function: &Function) -> Listing {
    Listing::new("f", function, |v| v.to_string(), |b| b.to_string(), |i| i.to_string())
}

/// The first function on a page.
pub(crate) fn data(page: &str) -> Json {
    let (_, rest) = page.split_once("class=\"report\">").unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

pub(crate) fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], |items| items)
}

pub(crate) fn variable<'a>(data: &'a Json, name: &str) -> &'a Json {
    items(&data["variables"]).iter().find(|variable| variable["name"] == name).unwrap()
}

/// A sentence, with its links in brackets.
pub(crate) fn words(sentence: &Json) -> String {
    let words = |phrase: &Json| match phrase.as_str() {
        Some(words) => words.to_owned(),
        None => format!("[{}]", phrase["text"].as_str().unwrap()),
    };
    items(sentence).iter().map(words).collect()
}

pub(crate) fn row<'a>(data: &'a Json, start: &str) -> &'a Json {
    items(&data["rows"])
        .iter()
        .find(|row| row["text"].as_str().unwrap().starts_with(start))
        .unwrap()
}
