//! The stories.

use regsplit_explain::page;
use regsplit_testgen::{Dice, Sample};
use serde_json::Value as Json;

use crate::harness::{CROWDED, data, items, numbered, page_of, report, variable, words};

/// The cause of `name` in a function with this `body`.
fn cause(body: &str, name: &str) -> String {
    let source = format!("rir 1\nextern @g\nextern @h\nfunction @f {{\n{body}\n}}");
    words(&variable(&data(&page_of(&source)), name)["cause"])
}

#[test]
fn pressure_names_the_instruction_and_the_holders_with_the_evictor_first() {
    let data = data(&page_of(CROWDED));
    let early = variable(&data, "%early");
    assert_eq!(
        words(&early["cause"]),
        "At [instruction 5] (loop), the 2 registers that it could be in were held by [%hot] \
         (which evicted it) and [%other]."
    );
    assert!(
        words(&early["decisions"][0])
            .contains(" by [%hot] at [instruction 3] (loop): spill weight ")
    );
    assert!(words(&early["decisions"][1]).contains(" against 5 for a load or a store"));
    assert!(words(&variable(&data, "%hot")["decisions"][0]).contains(" from [%early] at "));
    assert!(variable(&data, "%other")["cause"].is_null());
}

#[test]
fn a_call_names_the_callee_its_line_and_who_has_the_registers_that_survive() {
    let body = r#"allocatable x0-x1, x19
        source "f.c"
        %cold:gpr64, %hot:gpr64 = "def"
        call @g() !loc(7:1)
        "use" %hot
        "use" %hot
        "return" %cold, %hot"#;
    assert_eq!(
        cause(body, "%cold"),
        "It lives across [the call to @g] (block0, line 7), and the one register that survives it \
         was held by [%hot] (which evicted it)."
    );
}

#[test]
fn the_cause_lies_on_the_way_to_the_hottest_reload() {
    let body = r#"allocatable x0-x1
    entry: !frequency(1)
        %v:gpr64 = "def"
        "branch" -> idle, used
    idle: !frequency(100)
        call @h()
        "branch" -> idle, last
    used: !frequency(5)
        call @g()
        "use" %v
        "branch" -> used, done
    last: !frequency(0.5)
        "return" %v
    done: !frequency(0.5)
        "return""#;
    assert!(
        cause(body, "%v").starts_with("It lives across [the call to @g] (used), which destroys")
    );
}

#[test]
fn a_declined_callee_saved_register_is_priced() {
    let body = r#"%v:gpr64 = "def"
        "branch" -> rare, done
    rare: !cold
        call @g()
        jump -> done
    done:
        "return" %v"#;
    let cause = cause(body, "%v");
    assert!(
        cause.starts_with("It lives across [the call to @g] (rare), which only callee-saved"),
        "{cause}"
    );
    assert!(cause.contains("priced at 6 for saving and restoring it, against 0."), "{cause}");
}

#[test]
fn registers_that_are_taken_in_turn_are_named_together() {
    let body = r#"allocatable x0-x1
        %v:gpr64 = "def"
        "a" !clobbers(x0)
        "b" !clobbers(x1)
        "return" %v"#;
    let cause = cause(body, "%v");
    assert!(
        cause.starts_with("No one register was free all the way from [instruction 1] "),
        "{cause}"
    );
    assert!(cause.ends_with("in turn by [instruction 1] and [instruction 2]."), "{cause}");
}

#[test]
fn operands_that_demand_a_place_are_causes() {
    let body = "%v:gpr64 = \"def\"\n\"use\" %v\n\"keep\" %v[stack]\n\"return\"";
    assert_eq!(cause(body, "%v"), "It has to be on the stack for [instruction 2] (block0).");
    let body = "%v:gpr64[x1] = \"def\"\ncall @g(%v)\nreturn";
    assert_eq!(cause(body, "%v"), "It is moved because [the call to @g] (block0) has it in x0.");
}

#[test]
fn a_swap_without_a_free_register_is_a_cause() {
    let body = "allocatable x0-x1\n%a:gpr64[x1], %b:gpr64[x0] = \"def\"\n\"return\" %a[x0], %b[x1]";
    let causes = ["%a", "%b"].map(|name| cause(body, name));
    let passes = "It passes through the stack in front of [instruction 1]";
    assert_eq!(causes.iter().filter(|it| it.starts_with(passes)).count(), 1, "{causes:?}");
}

#[test]
fn roots_and_state_say_why_a_call_needs_them_on_the_stack() {
    let body = "reference %list
        %list:gpr64, %n:gpr64 = args
        call @g() !state(%n)
        %sum = add_x %list, %n
        return %sum";
    let start = "It has to be on the stack for [the call to @g] (block0), ";
    assert_eq!(cause(body, "%list"), format!("{start}during which a collector may change it."));
    assert_eq!(cause(body, "%n"), format!("{start}whose state it is part of."));
}

/// Checks what holds of any story.
fn check_story(data: &Json, variable: &Json, seed: u64) {
    let (rows, context) = (items(&data["rows"]), format!("seed {seed}, {}", variable["name"]));
    let row = |number: &Json| &rows[number.as_u64().unwrap() as usize];
    let is_in_memory = |bar: &Json| bar["place"].is_null() || bar["place"] == "stack";
    let inserted = items(&variable["inserted"]);
    if !inserted.is_empty() || items(&variable["bars"]).iter().any(is_in_memory) {
        assert!(items(&variable["cause"]).iter().any(|it| it["row"].is_u64()), "{context}");
    }
    let lists = [&variable["holders"], &variable["decisions"]].into_iter().flat_map(items);
    for sentence in lists.chain([&variable["cause"], &variable["summary"]]) {
        for link in items(sentence).iter().filter(|phrase| phrase.is_object()) {
            let inst = row(&link["row"])["inst"].as_u64().unwrap();
            let named = link["text"].as_str().unwrap().split_once("instruction ");
            assert!(named.is_none_or(|(_, number)| number == inst.to_string()), "{context}");
        }
    }
    let parts = items(&variable["parts"]);
    assert!(parts.iter().all(|part| !items(&part["spans"]).is_empty()), "{context}");
    assert!(parts.is_sorted_by(|a, b| a["runs"].as_f64() >= b["runs"].as_f64()), "{context}");
    for part in parts.iter().filter(|part| part["place"] != "remat") {
        assert!(
            items(&variable["bars"]).iter().any(|it| it["place"] == part["place"]),
            "{context}"
        );
    }
}

/// A debug assertion also holds the replay to the allocator: where that found no register, the replay
/// must not find one.
#[test]
fn in_random_functions_whatever_is_spilled_or_moved_has_a_linked_cause() {
    let mut causes = 0;
    for seed in 0..400 {
        let Sample { function, unsolvable: None, .. } =
            Sample::generate(&mut Dice::from_seed(seed))
        else {
            continue;
        };
        let data = data(&page(&[report(&numbered(&function), &function).unwrap()]));
        for variable in items(&data["variables"]) {
            check_story(&data, variable, seed);
            causes += usize::from(!variable["cause"].is_null());
        }
    }
    assert!(causes > 1000, "{causes}");
}
