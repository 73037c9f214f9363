//! The words in which a client knows its function.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;
use regsplit_machine_ir::editable::{Frozen, Module, Symbol};
use regsplit_machine_ir::{Block, Function, Inst, Value, text};

/// How many characters of a line of source a page shows. Generated code can be all one line.
const MAX_LINE_CHARACTERS: usize = 200;

/// The text of a flat function, which itself has only numbers.
#[derive(Clone, Debug)]
pub struct Listing {
    pub(crate) name: String,
    pub(crate) values: PrimaryMap<Value, String>,
    pub(crate) labels: PrimaryMap<Block, String>,
    pub(crate) insts: PrimaryMap<Inst, String>,
    /// The line of source that each instruction came from.
    pub(crate) lines: PrimaryMap<Inst, Option<u32>>,
    /// The name of the file that those lines are in, and their text.
    pub(crate) source_name: Option<String>,
    pub(crate) source_lines: BTreeMap<u32, String>,
}

/// A file that functions were compiled from.
#[derive(Clone, Debug)]
pub struct SourceFile {
    name: String,
    lines: Vec<String>,
}

impl SourceFile {
    /// A file that the page calls `name`. Without its `text`, the page shows only line numbers.
    pub fn new(name: &str, text: &str) -> Self {
        let tidy = |line: &str| {
            let mut characters = line.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
            let shown = String::from_iter(characters.by_ref().take(MAX_LINE_CHARACTERS));
            shown + if characters.next().is_some() { "…" } else { "" }
        };
        let text = text.replace("\r\n", "\n");
        Self { name: name.into(), lines: text.split(['\n', '\r']).map(tidy).collect() }
    }
}

impl Listing {
    /// Asks for the name of each value, the label of each block and the text of each instruction.
    ///
    /// A value whose name is `%` and a word can be selected wherever the text has it. An
    /// instruction with clobbers whose text has an `@name` is taken for a call to that.
    pub fn new(
        name: &str,
        function: &Function,
        value: impl FnMut(Value) -> String,
        label: impl FnMut(Block) -> String,
        inst: impl FnMut(Inst) -> String,
    ) -> Self {
        Self::of_texts(
            name,
            (0..function.value_count() as u32).map(Value::from_u32).map(value).collect(),
            function.blocks().map(label).collect(),
            (0..function.inst_count() as u32).map(Inst::from_u32).map(inst).collect(),
        )
    }

    /// The function `symbol` of `module`, as `.rir`, with the lines of its `!loc` marks.
    pub fn of_frozen(module: &Module, symbol: Symbol, frozen: &Frozen) -> Self {
        let parts = text::print_parts(module, frozen.body());
        let mut listing =
            Self::of_texts(module.name(symbol), parts.values, parts.labels, parts.insts);
        listing.set_lines(|inst| Some(frozen.data(inst).loc?.line));
        for (inst, text) in &mut listing.insts {
            if let Some(loc) = frozen.data(inst).loc {
                *text = text.replace(&format!(" !loc({}:{})", loc.line, loc.column), "");
            }
        }
        listing
    }

    fn of_texts(name: &str, values: Vec<String>, labels: Vec<String>, insts: Vec<String>) -> Self {
        Self {
            name: name.into(),
            values: values.into(),
            labels: labels.into(),
            lines: vec![None; insts.len()].into(),
            insts: insts.into(),
            source_name: None,
            source_lines: BTreeMap::new(),
        }
    }

    /// Asks for the line of source that each instruction came from, counted from 1.
    pub fn set_lines(&mut self, mut line: impl FnMut(Inst) -> Option<u32>) {
        self.lines = self.insts.keys().map(|inst| line(inst).filter(|&line| line > 0)).collect();
    }

    /// Takes the text of the instructions' lines from `file`. No other line reaches the page.
    pub fn set_source(&mut self, file: &SourceFile) {
        let text = |&line: &u32| Some((line, file.lines.get(line as usize - 1)?.clone()));
        self.source_lines = self.lines.values().flatten().filter_map(text).collect();
        self.source_name = Some(file.name.clone());
    }

    /// The label of `block` without its parameters.
    pub(crate) fn block_name(&self, block: Block) -> &str {
        self.labels[block].split('(').next().unwrap_or_default()
    }

    /// Where `inst` is in the source, as `lvm.c:12`.
    pub(crate) fn source_position(&self, inst: Inst) -> Option<String> {
        let line = self.lines[inst]?;
        Some(match &self.source_name {
            Some(name) => format!("{name}:{line}"),
            None => format!("line {line}"),
        })
    }

    /// The first symbol in the text of `inst`, with its `@`.
    pub(crate) fn symbol(&self, inst: Inst) -> Option<&str> {
        let text = &self.insts[inst];
        let symbol = &text[text.find('@')?..];
        let length = match symbol.strip_prefix("@\"") {
            Some(quoted) => quoted.find('"').map(|end| end + "@\"\"".len()),
            None => symbol.find([' ', ',', '(', '"', '\\']),
        };
        Some(&symbol[..length.unwrap_or(symbol.len())]).filter(|symbol| symbol.len() > 1)
    }
}
