//! A function that is found, but not yet parsed.

use std::borrow::Cow;

use super::ir::Definition;
use super::yaml::Header;

/// The text of one function, and what the rest of the file says about it.
#[derive(Clone, Debug)]
pub struct FunctionText<'a> {
    pub(crate) file: &'a str,
    pub(crate) triple: Option<&'a str>,
    pub(crate) definition: Option<Definition<'a>>,
    /// The spaces that a tab stands for in indentation.
    pub(crate) tab_width: usize,
    pub(super) header: Header<'a>,
    /// The line of the `body` key.
    pub(super) body_line: usize,
    pub(crate) name_scalar: &'a str,
    pub(super) name: Cow<'a, str>,
}

impl FunctionText<'_> {
    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }
}
