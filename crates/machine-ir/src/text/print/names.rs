//! Spells names, strings and registers so that they read back.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{format, string::String};
use core::fmt::{self, Display, Formatter, Write};

use cranelift_entity::EntityRef;

use crate::editable::{BlockId, Body, Module, Symbol};
use crate::text::spelling::is_word_char;
use crate::{RegClass, RegFile, Value};

/// Bytes in quotes, as printable ASCII.
pub(super) struct Quoted<'a>(pub(super) &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "\"{}\"", self.0.escape_ascii())
    }
}

/// A name, in quotes if it is no word.
pub(super) struct Name<'a>(pub(super) &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if is_word(self.0) { f.write_str(self.0) } else { Quoted(self.0.as_bytes()).fmt(f) }
    }
}

fn is_word(name: &str) -> bool {
    !name.is_empty() && name.chars().all(is_word_char)
}

/// A class by its name, or by its position where the name would not find it.
pub(super) fn class(file: &RegFile, class: RegClass) -> impl Display {
    let name = file.classes.get(class.index()).map(|info| &*info.name);
    let finds = |name: &&str| {
        is_word(name) && name.parse::<u8>().is_err() && file.class_named(name) == Some(class)
    };
    let name = name.filter(finds);
    fmt::from_fn(move |f| match name {
        Some(name) => f.write_str(name),
        None => write!(f, "{}", class.index()),
    })
}

/// Distinct words for the values and the blocks of a body.
pub(super) struct Names {
    /// The values that do not go by their numbers.
    values: BTreeMap<Value, String>,
    labels: BTreeMap<BlockId, String>,
}

impl Names {
    pub(super) fn new(body: &Body) -> Self {
        let is_unnamed_value = |word: &str| {
            let index = word.parse().ok().filter(|&index| index < body.values().len());
            index.is_some_and(|index| body.value_name(Value::new(index)).is_none())
        };
        let mut taken = BTreeSet::new();
        let named = body.values().filter_map(|value| Some((value, body.value_name(value)?)));
        let values = named
            .map(|(value, name)| (value, claim(&mut taken, name, value.index(), is_unnamed_value)))
            .collect();

        // Blocks that have names choose first.
        taken.clear();
        let mut labels = BTreeMap::new();
        for has_name in [true, false] {
            let blocks = body.blocks().enumerate();
            for (position, block) in
                blocks.filter(|&(_, block)| body[block].name.is_some() == has_name)
            {
                let wanted =
                    body[block].name.clone().unwrap_or_else(|| format!("block{position}").into());
                labels.insert(block, claim(&mut taken, &wanted, position, |_| false));
            }
        }
        Self { values, labels }
    }

    pub(super) fn value(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| match self.values.get(&value) {
            Some(name) => write!(f, "%{name}"),
            None => write!(f, "{value}"),
        })
    }

    pub(super) fn label(&self, block: BlockId) -> &str {
        self.labels.get(&block).map_or("<unplaced>", |label| label)
    }
}

/// The word nearest to `wanted` that is neither taken nor reserved.
fn claim(
    taken: &mut BTreeSet<String>,
    wanted: &str,
    number: usize,
    is_reserved: impl Fn(&str) -> bool,
) -> String {
    let mut word: String = wanted.chars().map(|c| if is_word_char(c) { c } else { '_' }).collect();
    while word.is_empty() || is_reserved(&word) || !taken.insert(word.clone()) {
        _ = write!(word, ".{number}");
    }
    word
}

pub(super) fn linkage(module: &Module, symbol: Symbol) -> &'static str {
    if module.is_exported(symbol) { "export " } else { "" }
}
