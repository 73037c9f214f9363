//! Cuts text into tokens.

use alloc::{borrow::Cow, format, string::String, vec::Vec};
use core::fmt;

use crate::editable::SourceLoc;
use crate::text::{TextError, spelling::is_word_char};

/// A token. Strings still hold their escapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A keyword, an opcode, a label, a register or a number.
    Word(&'a str),
    /// `%name`
    Value(&'a str),
    /// `@name` or `@"name"`
    At(&'a str),
    /// `!name`
    Mark(&'a str),
    /// `"text"`
    Quoted(&'a str),
    Punct(char),
    Arrow,
    Newline,
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(f, "`{word:.60}`"),
            Self::Value(name) => write!(f, "`%{name:.60}`"),
            Self::At(name) => write!(f, "`@{}`", Excerpt(name)),
            Self::Mark(name) => write!(f, "`!{name:.60}`"),
            Self::Quoted(text) => write!(f, "`\"{}\"`", Excerpt(text)),
            Self::Punct(punct) => write!(f, "`{punct}`"),
            Self::Arrow => f.write_str("`->`"),
            Self::Newline => f.write_str("the end of the line"),
            Self::End => f.write_str("the end of the file"),
        }
    }
}

/// The start of some input, safe to show on a terminal.
struct Excerpt<'a>(&'a str);

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let visible = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
        self.0.chars().take(60).try_for_each(|c| write!(f, "{}", visible(c)))
    }
}

/// A position in the text, with the token that starts there.
#[derive(Clone, Debug)]
pub(super) struct Lexer<'a> {
    pub(super) token: Token<'a>,
    pub(super) loc: SourceLoc,
    rest: &'a str,
    rest_loc: SourceLoc,
}

impl<'a> Lexer<'a> {
    /// A lexer whose first token is a newline that the text need not have.
    pub(super) fn new(text: &'a str) -> Self {
        let loc = SourceLoc { line: 1, column: 1 };
        Self { token: Token::Newline, loc, rest: text, rest_loc: loc }
    }

    /// Returns the current token, and moves to the next.
    pub(super) fn advance(&mut self) -> Result<Token<'a>, TextError> {
        self.take_while(|c| (c.is_whitespace() && !is_newline(c)) || c == '\u{feff}');
        if self.rest.starts_with([';', '#']) || self.rest.starts_with("//") {
            self.skip_comment()?;
        }
        self.loc = self.rest_loc;
        let next = self.scan()?;
        Ok(core::mem::replace(&mut self.token, next))
    }

    fn skip_comment(&mut self) -> Result<(), TextError> {
        let follows_code = self.token != Token::Newline;
        if follows_code && matches!(self.rest.as_bytes(), [b'#', b'0'..=b'9' | b'-', ..]) {
            return Err(TextError::new(self.rest_loc, "write an immediate without `#`"));
        }
        self.take_while(|c| !is_newline(c));
        Ok(())
    }

    fn scan(&mut self) -> Result<Token<'a>, TextError> {
        let Some(first) = self.rest.chars().next() else { return Ok(Token::End) };
        if is_word_char(first) {
            return Ok(Token::Word(self.word()));
        }
        self.take(first.len_utf8());
        Ok(match first {
            '\n' | '\r' => {
                self.take(usize::from(first == '\r' && self.rest.starts_with('\n')));
                self.rest_loc = SourceLoc { line: self.loc.line + 1, column: 1 };
                Token::Newline
            }
            '"' => Token::Quoted(self.quoted()?),
            '@' if self.rest.starts_with('"') => {
                self.take(1);
                Token::At(self.quoted()?)
            }
            '@' => Token::At(self.after_sigil(first)?),
            '%' => Token::Value(self.after_sigil(first)?),
            '!' => Token::Mark(self.after_sigil(first)?),
            '-' if self.rest.starts_with('>') => {
                self.take(1);
                Token::Arrow
            }
            ',' | '=' | ':' | '(' | ')' | '[' | ']' | '{' | '}' | '+' | '-' => Token::Punct(first),
            _ => return Err(TextError::new(self.loc, format!("unexpected character {first:?}"))),
        })
    }

    /// A word, with the sign of its exponent if it is a decimal number.
    fn word(&mut self) -> &'a str {
        let start = self.rest;
        let word = self.take_while(is_word_char);
        let is_mantissa = |digits: &str| {
            digits.starts_with(|c: char| c.is_ascii_digit())
                && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        };
        if word.strip_suffix(['e', 'E']).is_some_and(is_mantissa)
            && self.rest.starts_with(['+', '-'])
        {
            self.take(1);
            self.take_while(is_word_char);
        }
        &start[..start.len() - self.rest.len()]
    }

    fn after_sigil(&mut self, sigil: char) -> Result<&'a str, TextError> {
        match self.take_while(is_word_char) {
            "" => Err(TextError::new(self.loc, format!("expected a name right after `{sigil}`"))),
            name => Ok(name),
        }
    }

    /// The rest of a string whose opening quote has been taken.
    fn quoted(&mut self) -> Result<&'a str, TextError> {
        let mut is_escaped = false;
        let text = self.take_while(|c| {
            let continues = !is_newline(c) && (is_escaped || c != '"');
            is_escaped = !is_escaped && c == '\\';
            continues
        });
        if !self.rest.starts_with('"') {
            return Err(TextError::new(self.loc, "the string has no closing `\"` on its line"));
        }
        self.take(1);
        Ok(text)
    }

    fn take_while(&mut self, mut accepts: impl FnMut(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !accepts(c)).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        self.rest_loc.column += taken.chars().count() as u32;
        taken
    }
}

fn is_newline(c: char) -> bool {
    matches!(c, '\n' | '\r')
}

/// The bytes that the inside of a string stands for; `None` if it has an unknown escape.
pub(super) fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text.bytes());
    while let Some(byte) = rest.next() {
        bytes.push(match byte {
            b'\\' => match rest.next()? {
                b'n' => b'\n',
                b't' => b'\t',
                b'r' => b'\r',
                b'0' => 0,
                b'x' => {
                    let mut digit = || char::from(rest.next()?).to_digit(16);
                    (digit()? * 16 + digit()?) as u8
                }
                quoted @ (b'\\' | b'"' | b'\'') => quoted,
                _ => return None,
            },
            byte => byte,
        });
    }
    Some(bytes)
}

/// Like [`unescape`], for a name, which must be UTF-8.
pub(super) fn unescape_name(text: &str) -> Option<Cow<'_, str>> {
    if !text.contains('\\') {
        return Some(text.into());
    }
    String::from_utf8(unescape(text)?).ok().map(Cow::Owned)
}
