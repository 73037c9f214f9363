//! Parses instructions and their operands.

use std::collections::HashMap;

use cranelift_entity::PrimaryMap;

use super::function::{Inst, Operand, OperandKind, Register, RegisterOperand, VirtualInfo};
use super::text::{expected, split_number, split_while};
use super::yaml::Header;
use crate::machine::{RegisterFlags, Virtual};
use crate::mir::error::{Fault, Parsed, offset_in, quoted};

/// What may follow the operands.
const ATTRIBUTES: [&str; 9] = [
    "debug-location",
    "debug-instr-number",
    "pcsections",
    "mmra",
    "cfi-type",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "deactivation-symbol",
];

/// What starts with `%` and is no register.
const REFERENCES: [&str; 8] =
    ["bb.", "stack.", "fixed-stack.", "const.", "jump-table.", "subreg.", "ir.", "ir-block."];

/// What is known about a virtual register's number or name.
#[derive(Clone, Copy, Default)]
struct Declared<'a> {
    class: Option<&'a str>,
    register: Option<Virtual>,
}

pub(super) struct InstParser<'a> {
    pub(super) insts: Vec<Inst<'a>>,
    pub(super) operands: Vec<Operand<'a>>,
    pub(super) virtuals: PrimaryMap<Virtual, VirtualInfo<'a>>,
    /// Registers with numbers below `dense_limit`, which keeps the table in proportion to the text.
    numbered: Vec<Declared<'a>>,
    dense_limit: usize,
    named: HashMap<&'a str, Declared<'a>>,
    /// The brace of the bundle that is open.
    bundle: Option<&'a str>,
}

impl<'a> InstParser<'a> {
    pub(super) fn new(header: &Header<'a>, body_bytes: usize) -> Parsed<'a, Self> {
        let mut parser = Self {
            insts: Vec::with_capacity(body_bytes / 48),
            operands: Vec::with_capacity(body_bytes / 16),
            virtuals: PrimaryMap::new(),
            numbered: Vec::new(),
            dense_limit: body_bytes,
            named: HashMap::new(),
            bundle: None,
        };
        let mut id = None;
        for (key, value) in header.pairs("registers") {
            match key {
                "id" => id = Some(split_number(value).map(|_| value)?),
                "class" => {
                    let id =
                        id.take().ok_or_else(|| Fault::new(key, "expected `id` before `class`"))?;
                    parser.declared(id).class = Some(value.trim_matches(['\'', '"']));
                }
                _ => {}
            }
        }
        Ok(parser)
    }

    fn declared(&mut self, name: &'a str) -> &mut Declared<'a> {
        match name.parse::<usize>() {
            Ok(number) if number < self.dense_limit => {
                if number >= self.numbered.len() {
                    self.numbered.resize(number + 1, Declared::default());
                }
                &mut self.numbered[number]
            }
            _ => self.named.entry(name).or_default(),
        }
    }

    pub(super) fn check_bundle_closed(&self) -> Parsed<'a, ()> {
        self.bundle.map_or(Ok(()), |brace| Err(Fault::new(brace, "the bundle is not closed")))
    }

    /// Parses a line that holds an instruction, or the end of a bundle.
    pub(super) fn line(&mut self, line: &'a str, number: usize) -> Parsed<'a, ()> {
        if line.starts_with('}') && self.bundle.take().is_some() {
            return Ok(());
        }
        let first = self.operands.len();
        let rest = self.results(line)?;
        let result_count = self.operands.len() - first;
        let (flags, opcode, rest) = split_opcode(rest)?;
        let (attributes, rest) = self.inputs(rest, opcode == "CFI_INSTRUCTION")?;
        let (memory, rest) = match rest.strip_prefix("::") {
            Some(list) => split_memory(list.trim_ascii_start())?,
            None => (&rest[..0], rest),
        };
        self.insts.push(Inst {
            line: number,
            text: line[..offset_in(line, rest)].trim_ascii_end(),
            flags,
            opcode,
            result_count,
            attributes,
            memory,
            bundled: self.bundle.is_some(),
            operands: first..self.operands.len(),
        });
        match rest.as_bytes().first() {
            None | Some(b';' | b'#') => {}
            Some(b'{') if self.bundle.is_none() => self.bundle = Some(rest),
            Some(_) => return Err(expected("a comma or the end of the line", rest)),
        }
        Ok(())
    }

    /// Parses the registers left of the `=`, if there are any.
    fn results(&mut self, line: &'a str) -> Parsed<'a, &'a str> {
        let Some(mut rest) = self.register(line, true)? else { return Ok(line) };
        while let Some(next) = rest.strip_prefix(',').map(str::trim_ascii_start) {
            rest = self.register(next, true)?.ok_or_else(|| expected("a register", next))?;
        }
        Ok(rest.strip_prefix('=').ok_or_else(|| expected("`=`", rest))?.trim_ascii_start())
    }

    /// Parses the operands after the opcode. Returns the attributes, and what follows them.
    fn inputs(&mut self, mut rest: &'a str, is_cfi: bool) -> Parsed<'a, (&'a str, &'a str)> {
        if rest.is_empty() || rest.starts_with([':', ';', '#', '{']) {
            return Ok((&rest[..0], rest));
        }
        loop {
            if let Some(after) = if is_cfi { None } else { self.register(rest, false)? } {
                rest = after;
            } else if ATTRIBUTES.contains(&split_while(rest, is_word_byte).0) {
                return split_balanced(rest, false);
            } else {
                let text;
                (text, rest) = split_balanced(rest, true)?;
                let kind = if is_cfi { OperandKind::Other } else { classify(text)? };
                self.operands.push(Operand { text, kind });
            }
            match rest.strip_prefix(',') {
                Some(next) => rest = next.trim_ascii_start(),
                None => return Ok((&rest[..0], rest)),
            }
        }
    }

    /// Parses a register operand, if `text` starts with one, and returns what follows it.
    fn register(&mut self, text: &'a str, is_result: bool) -> Parsed<'a, Option<&'a str>> {
        let (mut flags, start) = split_flags(text);
        flags.def |= is_result;
        let (sigil, after) = start.split_at_checked(1).unwrap_or_default();
        let (name, mut rest) = split_while(after, is_word_byte);
        let is_reference = || {
            !name.starts_with(|c: char| c.is_ascii_digit())
                && REFERENCES.iter().any(|prefix| after.starts_with(prefix))
        };
        if !matches!(sigil, "%" | "$") || sigil == "%" && is_reference() {
            let has_flags = start.len() < text.len();
            return if has_flags { Err(expected("a register", start)) } else { Ok(None) };
        }
        if name.is_empty() {
            return Err(expected("a register's name", after));
        }
        let sub_register = take_suffix(&mut rest, '.')?;
        let class = take_suffix(&mut rest, ':')?;
        let register = match sigil {
            "$" => Register::Physical(name),
            _ => Register::Virtual(self.virtual_register(&start[..=name.len()], class)?),
        };
        let mut tied_def = None;
        if let Some(inside) = rest.strip_prefix('(') {
            let Some(position) = inside.strip_prefix("tied-def") else {
                return Err(Fault::new(
                    rest,
                    "a register with a type: instructions are not selected yet",
                ));
            };
            let (position, end) = split_number(position.trim_ascii_start())?;
            tied_def = Some(position);
            rest = end.strip_prefix(')').ok_or_else(|| expected("`)`", end))?;
        }
        let kind =
            OperandKind::Register(RegisterOperand { register, flags, sub_register, tied_def });
        self.operands.push(Operand { text: &text[..offset_in(text, rest)], kind });
        Ok(Some(rest.trim_ascii_start()))
    }

    fn virtual_register(&mut self, name: &'a str, class: Option<&'a str>) -> Parsed<'a, Virtual> {
        let next = self.virtuals.next_key();
        let declared = self.declared(&name[1..]);
        let (register, listed) = (*declared.register.get_or_insert(next), declared.class);
        if register == next {
            self.virtuals.push(VirtualInfo { name, class: listed });
        }
        if let Some(class) = class {
            let earlier = *self.virtuals[register].class.get_or_insert(class);
            if earlier != class {
                let cause = format!("{name} already has the class {}", quoted(earlier));
                return Err(Fault::new(class, cause));
            }
        }
        Ok(register)
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn split_flags(mut text: &str) -> (RegisterFlags, &str) {
    let mut flags = RegisterFlags::default();
    loop {
        let (word, rest) = split_while(text, is_word_byte);
        match word {
            "implicit" => flags.implicit = true,
            "implicit-def" => (flags.implicit, flags.def) = (true, true),
            "def" => flags.def = true,
            "dead" => flags.dead = true,
            "undef" => flags.undef = true,
            "early-clobber" => flags.early_clobber = true,
            "killed" | "renamable" | "internal" | "debug-use" => {}
            _ => return (flags, text),
        }
        text = rest.trim_ascii_start();
    }
}

/// Takes `mark` and the word after it off the front of `text`, if it is there.
fn take_suffix<'a>(text: &mut &'a str, mark: char) -> Parsed<'a, Option<&'a str>> {
    let Some(after) = text.strip_prefix(mark).filter(|after| !after.starts_with(':')) else {
        return Ok(None);
    };
    let word;
    (word, *text) = split_while(after, is_word_byte);
    if word.is_empty() { Err(expected("a name", after)) } else { Ok(Some(word)) }
}

/// Splits `text` into the flags, which are in lower case, the opcode, and the rest.
fn split_opcode(text: &str) -> Parsed<'_, (&str, &str, &str)> {
    let mut start = text;
    loop {
        let (word, rest) = split_while(start, is_word_byte);
        match word.as_bytes().first() {
            Some(b'a'..=b'z') if !rest.is_empty() => start = rest.trim_ascii_start(),
            Some(b'A'..=b'Z') => {
                let flags = text[..offset_in(text, start)].trim_ascii_end();
                return Ok((flags, word, rest.trim_ascii_start()));
            }
            _ => return Err(expected("an opcode", text)),
        }
    }
}

fn split_memory(text: &str) -> Parsed<'_, (&str, &str)> {
    if text.starts_with('(') { split_balanced(text, false) } else { Err(expected("`(`", text)) }
}

/// Splits `text` in front of a comment, `::`, a brace or, if asked, a comma, skipping whatever is
/// in quotes, brackets and `/* */`.
fn split_balanced(text: &str, at_comma: bool) -> Parsed<'_, (&str, &str)> {
    let bytes = text.as_bytes();
    let skip = |from: usize, closing: &str| match text[from + 1..].find(closing) {
        Some(length) => Ok(from + length + closing.len()),
        None => Err(Fault::new(&text[from..], format!("the closing `{closing}` is missing"))),
    };
    let (mut at, mut depth, mut outermost) = (0, 0usize, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => at = skip(at, "\"")?,
            b'/' if bytes.get(at + 1) == Some(&b'*') => at = skip(at, "*/")?,
            b'(' | b'<' => {
                outermost = if depth == 0 { at } else { outermost };
                depth += 1;
            }
            b')' | b'>' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            b',' if !at_comma => {}
            b',' | b';' | b'#' | b':' | b'{' | b')' | b'>' | b'=' => break,
            _ => {}
        }
        at += 1;
    }
    if depth > 0 {
        return Err(Fault::new(&text[outermost..], "the bracket is not closed"));
    }
    Ok((text[..at].trim_ascii_end(), &text[at..]))
}

/// Says what an operand that is no register is.
fn classify(text: &str) -> Parsed<'_, OperandKind<'_>> {
    let (word, rest) = split_while(text, is_word_byte);
    let (kind, rest) = match text.as_bytes().first() {
        Some(b'%') => {
            let (_, rest) = split_while(text, |byte| !byte.is_ascii_whitespace());
            match text.strip_prefix("%bb.") {
                Some(number) => (OperandKind::Block(split_number(number)?.0 as usize), rest),
                None => (OperandKind::Other, rest),
            }
        }
        Some(b'0'..=b'9' | b'-') if word.parse::<i128>().is_ok() => (OperandKind::Other, rest),
        Some(b'@' | b'&' | b'!' | b'<') if !text.contains('"') => {
            (OperandKind::Other, split_while(text, |byte| !byte.is_ascii_whitespace()).1)
        }
        Some(b'@' | b'&' | b'!' | b'<') => (OperandKind::Other, &text[text.len()..]),
        Some(b'C') if word == "CustomRegMask" => return Ok(OperandKind::RegisterMask),
        Some(b'a'..=b'z') if rest.starts_with('(') => return Ok(OperandKind::Other),
        Some(b'a'..=b'z') if rest.is_empty() => return Ok(OperandKind::RegisterMask),
        Some(b'a'..=b'z') => (OperandKind::Other, rest),
        _ => return Err(expected("an operand", text)),
    };
    // A register that hid behind a missing comma would go unallocated.
    let rest = rest.trim_ascii_start();
    if split_flags(rest).1.starts_with(['%', '$']) {
        return Err(expected("a comma", rest));
    }
    Ok(kind)
}
