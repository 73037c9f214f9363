//! Splits a file into its YAML documents: the IR, and then one for each function.

use std::collections::HashSet;

use super::ir::Ir;
use super::source::FunctionText;
use super::text::{expected, lines};
use super::yaml::{self, Header};
use crate::mir::error::{Error, Fault, Parsed, offset_in, quoted};

/// A MIR file, with its functions found but not yet parsed.
#[derive(Clone, Debug)]
pub struct Module<'a> {
    pub(crate) ir: Option<&'a str>,
    tab_width: usize,
    functions: Vec<FunctionText<'a>>,
}

impl<'a> Module<'a> {
    /// Finds the functions in `text`, and checks that it is complete and for AArch64.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let file = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self::split(file).map_err(|fault| fault.locate(file))
    }

    /// The functions, in the file's order.
    pub fn functions(&self) -> &[FunctionText<'a>] {
        &self.functions
    }

    fn split(file: &'a str) -> Parsed<'a, Self> {
        if let Some(at) = lines(file).next().and_then(|first| first.find('\r')) {
            return Err(Fault::new(&file[at..], "lines must end in LF or CRLF, not in CR alone"));
        }
        let mut module = Self { ir: None, tab_width: tab_width(file), functions: Vec::new() };
        let mut ir = Ir::default();
        let mut top_level =
            lines(file).zip(1..).filter(|(line, _)| yaml::is_top_level(line)).peekable();
        let cut_short = || {
            if let Some(at) = file.find('\r').filter(|_| !file.contains('\n')) {
                return Fault::new(&file[at..], "lines end in CR alone; LF or CRLF is needed");
            }
            let end = file.trim_ascii_end().len();
            Fault::new(&file[end..], "the file ends before the closing `...`; is it truncated?")
        };
        while let Some((opening, _)) = top_level.next() {
            let Some(style) = yaml::without_comment(opening).strip_prefix("---") else {
                return Err(expected("`---`, which starts a document of MIR", opening));
            };
            let (mut header, mut body_line) = (Header::default(), 0);
            let closing = loop {
                let &(line, number) = top_level.peek().ok_or_else(cut_short)?;
                if line.starts_with("---") {
                    break line;
                }
                top_level.next();
                if yaml::without_comment(line) == "..." {
                    break line;
                }
                let next = top_level.peek().ok_or_else(cut_short)?.0;
                header.push(file, line, offset_in(file, next))?;
                if line.starts_with("body") {
                    body_line = number;
                }
            };
            match (style.trim_ascii(), header.fields.first()) {
                ("", _) => module.push_function(file, &ir, opening, header, body_line)?,
                ("|", Some(field)) => return Err(expected("indented IR or `...`", field.key)),
                ("|", None) if module.ir.is_none() && module.functions.is_empty() => {
                    let start = offset_in(file, opening) + opening.len();
                    let text = &file[start..offset_in(file, closing)];
                    (module.ir, ir) = (Some(text), Ir::scan(text));
                    ir.triple.map_or(Ok(()), check_triple)?;
                }
                (style, _) => return Err(expected("a function's keys on the next line", style)),
            }
        }
        module.check_complete(file, &ir)?;
        Ok(module)
    }

    fn push_function(
        &mut self,
        file: &'a str,
        ir: &Ir<'a>,
        opening: &'a str,
        header: Header<'a>,
        body_line: usize,
    ) -> Parsed<'a, ()> {
        let name_scalar = header.scalar("name").filter(|name| !name.is_empty());
        let name_scalar =
            name_scalar.ok_or_else(|| Fault::new(opening, "the function has no `name`"))?;
        let name = yaml::unquote(name_scalar);
        let definition = ir.definitions.get(&name).copied();
        if self.ir.is_some() && definition.is_none() {
            let cause = format!("the IR defines no function {}", quoted(&name));
            return Err(Fault::new(name_scalar, cause));
        }
        self.functions.push(FunctionText {
            file,
            triple: ir.triple,
            definition,
            tab_width: self.tab_width,
            header,
            body_line,
            name_scalar,
            name,
        });
        Ok(())
    }

    /// A file that was cut between two documents shows only in the functions that it lacks.
    fn check_complete(&self, file: &'a str, ir: &Ir<'a>) -> Parsed<'a, ()> {
        if self.ir.is_none() && self.functions.is_empty() {
            return Err(Fault::new(file, "the file holds no MIR"));
        }
        let mut names = HashSet::new();
        if let Some(again) = self.functions.iter().find(|function| !names.insert(function.name())) {
            let cause = format!("the function {} appears twice", quoted(again.name()));
            return Err(Fault::new(again.name_scalar, cause));
        }
        let missing = ir.definitions.iter().filter(|(name, definition)| {
            !names.contains(name.as_ref()) && !definition.has("available_externally")
        });
        match missing.min_by_key(|(_, definition)| offset_in(file, definition.line)) {
            Some((name, definition)) => Err(Fault::new(
                definition.line,
                format!(
                    "the function {} has no machine code; is the file truncated?",
                    quoted(name)
                ),
            )),
            None => Ok(()),
        }
    }
}

/// LLVM indents by two, so a file whose first indentation is a tab has tabs that wide.
fn tab_width(file: &str) -> usize {
    let first = lines(file).find(|line| line.starts_with([' ', '\t']));
    if first.is_some_and(|line| line.starts_with('\t')) { 2 } else { 4 }
}

fn check_triple(triple: &str) -> Parsed<'_, ()> {
    let Some(cause) = crate::target::refusal(triple) else { return Ok(()) };
    Err(Fault::new(triple, format!("the target {} {cause}", quoted(triple))))
}
