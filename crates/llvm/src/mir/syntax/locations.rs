//! The source lines of instructions, from the debug information in the IR at the top of the file.

use std::collections::HashMap;
use std::iter::successors;
use std::path::{Path, PathBuf};

use super::ir::unescape;
use super::module::Module;
use super::text::{lines, split_while};

/// How far a chain of scopes or of inlined calls is followed. Only a cycle is longer.
const MAX_DEPTH: usize = 1000;

/// The debug information of a [`Module`]. What is missing or malformed has no location.
#[derive(Clone, Debug)]
pub struct Locations<'a> {
    /// The text of each numbered node, by its name: `!12`.
    nodes: HashMap<&'a str, &'a str>,
}

impl<'a> Locations<'a> {
    /// Finds the metadata of `module`.
    pub fn new(module: &Module<'a>) -> Self {
        let metadata = lines(module.ir.unwrap_or_default()).map(str::trim_ascii_start);
        let nodes = metadata.filter(|it| it.starts_with('!')).filter_map(|it| it.split_once(" = "));
        Self { nodes: nodes.collect() }
    }

    /// The file that defines the function which has the instruction with this `text`.
    pub fn file(&self, text: &'a str) -> Option<PathBuf> {
        let scope = self.node(self.inlining(text).last()?, "scope: ");
        let mut scopes = successors(scope, |it| self.node(it, "scope: ")).take(MAX_DEPTH);
        self.path(scopes.find(|scope| scope.contains("!DISubprogram("))?)
    }

    /// The line in `file` that the instruction with this `text` came from. For code that was
    /// inlined from another file, that is the line of the call.
    pub fn line(&self, text: &'a str, file: &Path) -> Option<u32> {
        let is_in_file = |location: &&'a str| {
            self.node(location, "scope: ").and_then(|it| self.path(it)).is_some_and(|it| it == file)
        };
        let line = |location| {
            split_while(field(location, "line: ")?, |it| it.is_ascii_digit()).0.parse().ok()
        };
        self.inlining(text).filter(is_in_file).filter_map(line).find(|&line| line > 0)
    }

    /// The location of an instruction, and then those of the calls that were inlined.
    fn inlining(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let own = self.node(text, "debug-location ");
        successors(own, |location| self.node(location, "inlinedAt: ")).take(MAX_DEPTH)
    }

    /// The node after `key` in `text`, which is numbered or written in place.
    fn node(&self, text: &'a str, key: &str) -> Option<&'a str> {
        let value = field(text, key)?;
        match split_while(value, |byte| byte == b'!' || byte.is_ascii_digit()).0 {
            "!" => Some(value),
            name => self.nodes.get(name).copied(),
        }
    }

    fn path(&self, scope: &'a str) -> Option<PathBuf> {
        let file = self.node(scope, "file: ")?;
        let string = |key| Some(unescape(field(file, key)?.split('"').nth(1)?));
        Some(Path::new(&*string("directory: ")?).join(&*string("filename: ")?))
    }
}

/// What follows the first `key` in `text`.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    Some(text.split_once(key)?.1)
}
