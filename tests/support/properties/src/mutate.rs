//! Slips of the kind that get past a lexer.

use regsplit_testgen::Dice;

/// What a word may be replaced by, apart from the text's other words.
const AWKWARD: [&str; 12] = [
    "0",
    "-1",
    "255",
    "65536",
    "4000000000",
    "4294967295",
    "18446744073709551616",
    "1e999",
    "",
    "\"",
    "\n",
    "é",
];

/// Makes a few changes to the words and lines of `text`.
pub fn mutate(dice: &mut Dice, text: &str) -> String {
    (0..dice.within(1..=3)).fold(text.into(), |text: String, _| {
        let mut parts: Vec<&str> = match dice.chance(35) {
            true => text.split_inclusive('\n').collect(),
            false => words(&text),
        };
        let Some(other) = dice.pick(&parts) else { return text };
        let index = dice.below(parts.len());
        match dice.below(12) {
            0 => parts.truncate(index),
            1 | 2 => _ = parts.remove(index),
            3 | 4 => parts.insert(index, other),
            5 => parts[index] = dice.one_of(AWKWARD),
            6 => {
                let numbers = (0..parts.len()).filter(|&n| parts[n].starts_with(char::is_numeric));
                let number = dice.pick(&numbers.collect::<Vec<_>>()).unwrap_or(index);
                parts[number] = dice.one_of(AWKWARD);
            }
            _ => {
                // What starts alike, and follows the same sign, often still parses.
                let sign = |n: usize| n.checked_sub(1).map(|n| parts[n].chars().last());
                let start = |n: usize| parts[n].chars().next().map(char::is_numeric);
                let alike = (0..parts.len())
                    .filter(|&n| (sign(n), start(n)) == (sign(index), start(index)));
                let source = dice.pick(&alike.collect::<Vec<_>>()).unwrap_or(index);
                parts[index] = parts[source];
            }
        }
        parts.concat()
    })
}

/// Cuts `text` into runs of letters, digits and underscores, and single other characters.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let (word, rest) = text.split_at(run.max(first.len_utf8()));
        words.push(word);
        text = rest;
    }
    words
}
