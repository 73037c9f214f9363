//! Cuts source text into tokens.

use std::fmt;

use regsplit_machine_ir::editable::SourceLoc;

use crate::error::{Result, fail};

const KEYWORDS: &[&str] = &[
    "as", "break", "const", "continue", "else", "extern", "false", "fn", "for", "if", "in", "let",
    "match", "return", "true", "var", "while", "_",
];

/// Each comes before its own prefixes.
const PUNCTUATION: &[&str] = &[
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=",
    "&=", "|=", "^=", "->", "=>", "..", "+", "-", "*", "/", "%", "&", "|", "^", "!", "<", ">", "=",
    "(", ")", "[", "]", "{", "}", ",", ";", ":",
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TokenKind<'s> {
    Name(&'s str),
    /// A keyword or punctuation.
    Fixed(&'static str),
    Int(i64),
    Float(f64),
    Text(String),
    End,
}

impl fmt::Display for TokenKind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(text) | Self::Fixed(text) => write!(f, "`{text}`"),
            Self::Int(_) | Self::Float(_) => f.write_str("a number"),
            Self::Text(_) => f.write_str("a string"),
            Self::End => f.write_str("the end of the program"),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Token<'s> {
    pub(crate) kind: TokenKind<'s>,
    pub(crate) loc: SourceLoc,
}

/// The tokens of `source`, the last of which is [`TokenKind::End`].
pub(crate) fn tokenize(source: &str) -> Result<Vec<Token<'_>>> {
    let rest = source.strip_prefix('\u{feff}').unwrap_or(source);
    let mut lexer = Lexer { rest, loc: SourceLoc { line: 1, column: 1 } };
    let mut tokens = Vec::new();
    loop {
        let after_last = lexer.loc;
        lexer.skip_blanks();
        let Some(first) = lexer.rest.chars().next() else {
            tokens.push(Token { kind: TokenKind::End, loc: after_last });
            return Ok(tokens);
        };
        tokens.push(Token { loc: lexer.loc, kind: lexer.token(first)? });
    }
}

struct Lexer<'s> {
    rest: &'s str,
    loc: SourceLoc,
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Those of `texts` that are worth comparing with what starts with `first`.
fn starting_with(first: char, texts: &[&'static str]) -> impl Iterator<Item = &'static str> {
    texts.iter().copied().filter(move |text| char::from(text.as_bytes()[0]) == first)
}

impl<'s> Lexer<'s> {
    fn take(&mut self, bytes: usize) -> &'s str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        for c in taken.chars() {
            self.loc = match c {
                '\n' => SourceLoc { line: self.loc.line + 1, column: 1 },
                _ => SourceLoc { column: self.loc.column + 1, ..self.loc },
            };
        }
        taken
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'s str {
        self.take(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()))
    }

    fn take_char(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| _ = self.take(c.len_utf8()))
    }

    fn skip_blanks(&mut self) {
        self.take_while(char::is_whitespace);
        while self.rest.starts_with("//") {
            self.take_while(|c| c != '\n');
            self.take_while(char::is_whitespace);
        }
    }

    fn token(&mut self, first: char) -> Result<TokenKind<'s>> {
        match first {
            '0'..='9' => self.number(),
            '"' => self.quoted('"').map(TokenKind::Text),
            '\'' => self.character(),
            _ if is_in_word(first) => {
                let word = self.take_while(is_in_word);
                let keyword = starting_with(first, KEYWORDS).find(|&keyword| keyword == word);
                Ok(keyword.map_or(TokenKind::Name(word), TokenKind::Fixed))
            }
            _ => {
                match starting_with(first, PUNCTUATION).find(|&text| self.rest.starts_with(text)) {
                    Some(text) => {
                        self.take(text.len());
                        Ok(TokenKind::Fixed(text))
                    }
                    None => fail(self.loc, format!("unexpected character {first:?}")),
                }
            }
        }
    }

    fn number(&mut self) -> Result<TokenKind<'s>> {
        let (loc, start) = (self.loc, self.rest);
        let mut part = self.take_while(is_in_word);
        let is_hex = part.starts_with("0x");
        if !is_hex && self.rest.starts_with('.') && !self.rest.starts_with("..") {
            self.take(1);
            part = self.take_while(is_in_word);
        }
        if !is_hex && part.ends_with(['e', 'E']) && self.rest.starts_with(['+', '-']) {
            self.take(1);
            self.take_while(is_in_word);
        }
        let text = &start[..start.len() - self.rest.len()];
        let digits = text.replace('_', "");
        let (kind, wanted) = if is_hex {
            let bits = u64::from_str_radix(&digits[2..], 16).ok();
            (bits.map(|bits| TokenKind::Int(bits as i64)), "a hexadecimal number of 64 bits")
        } else if digits.contains(['.', 'e', 'E']) {
            let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
            (number.map(TokenKind::Float), "a finite number")
        } else {
            (digits.parse().ok().map(TokenKind::Int), "a number that fits an `int`")
        };
        kind.map_or_else(|| fail(loc, format!("`{text}` is not {wanted}")), Ok)
    }

    fn character(&mut self) -> Result<TokenKind<'s>> {
        let loc = self.loc;
        match self.quoted('\'')?.as_bytes() {
            &[byte] => Ok(TokenKind::Int(byte.into())),
            _ => fail(loc, "single quotes hold one ASCII character"),
        }
    }

    fn quoted(&mut self, quote: char) -> Result<String> {
        let start = self.loc;
        self.take(1);
        let mut text = String::new();
        loop {
            let loc = self.loc;
            text.push(match self.take_char() {
                None | Some('\n') => return fail(start, "the quote is not closed on its line"),
                Some(c) if c == quote => return Ok(text),
                Some('\0') => return fail(loc, "a string cannot hold a zero byte"),
                Some('\\') => match self.take_char() {
                    Some('n') => '\n',
                    Some('t') => '\t',
                    Some(c @ ('\\' | '"' | '\'')) => c,
                    _ => return fail(loc, r#"the escapes are \n, \t, \\, \" and \'"#),
                },
                Some(c) => c,
            });
        }
    }
}
