//! Reads a module: its header, its symbols and its data.

mod cursor;
mod directive;
mod edit;
mod function;
mod inst;
mod lexer;
mod marks;
mod operand;
mod passed;
mod scope;
mod sites;

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{format, vec::Vec};

use self::lexer::{Lexer, Token};
use super::document::{Document, START};
use super::error::Result;
use super::spelling::SYSTEMS;
use super::{TextError, VERSION};
use crate::aarch64::Abi;
use crate::editable::{Data, Module, Symbol};
use crate::limits::{MAX_DATA_BYTES, MAX_TEXT_BYTES};
use crate::{Allocation, Function};

/// The alignment of data that states none.
const DEFAULT_ALIGN: u32 = 8;

/// Reads a `.rir` file. Its functions are checked in full when they are [frozen](Document::freeze).
pub fn parse(text: &str) -> Result<Document> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(TextError::new(
            START,
            format!("the text has more than {MAX_TEXT_BYTES} bytes"),
        ));
    }
    let lexer = &mut Lexer::new(text);
    let mut module = Module::new(header(lexer)?);
    pinned(lexer, &mut module)?;
    let mut numbered_values = survey(lexer.clone(), &mut module)?;
    let mut listings = BTreeMap::new();
    while lexer.token != Token::End {
        let is_exported = lexer.eat_word("export")?;
        let keyword = lexer.word_as("`function`, `data`, `rodata` or `extern`", |word| {
            Some(word).filter(|word| declares(word) && !(is_exported && *word == "extern"))
        })?;
        let (loc, symbol) = (lexer.loc, cursor::symbol(lexer, &module)?);
        match keyword {
            "extern" => {}
            "function" => {
                let numbered = numbered_values.remove(&symbol).unwrap_or_default();
                let (body, listing) = function::parse(lexer, &module, loc, &numbered)?;
                module.redefine(symbol, body.into());
                listings.insert(symbol, listing);
            }
            _ => _ = module.redefine(symbol, data(lexer, keyword == "data")?.into()),
        }
        if is_exported {
            module.export(symbol);
        }
        lexer.end_line()?;
    }
    Ok(Document { module, listings })
}

/// Reads text with exactly one function, such as [`print_function`](super::print_function) writes,
/// as a flat function and the allocation that it gives, if any.
pub fn parse_function(text: &str) -> Result<(Function, Option<Allocation>)> {
    let document = parse(text)?;
    let mut listings = document.listings.iter();
    let (&symbol, _) =
        listings.next().ok_or_else(|| TextError::new(START, "there is no function"))?;
    if let Some((_, second)) = listings.next() {
        return Err(TextError::new(second.loc, "expected only one function"));
    }
    let frozen = document.freeze(symbol)?;
    let allocation = document.allocation(symbol, &frozen);
    Ok((frozen.into_function(), allocation))
}

fn header(lexer: &mut Lexer) -> Result<Abi> {
    lexer.skip_newlines()?;
    if !lexer.eat_word("rir")? {
        return Err(lexer.expected(format_args!("`rir {VERSION}`, with which a .rir file starts")));
    }
    let what = format_args!("version {VERSION}, the only one that this program reads");
    lexer.word_as(what, |word| (word.parse() == Ok(VERSION)).then_some(()))?;
    lexer.end_line()?;
    if !lexer.eat_word("target")? {
        return Ok(Abi::default());
    }
    if !(lexer.eat_word("aarch64")? && lexer.eat_punct('-')?) {
        return Err(lexer.expected("the target `aarch64-linux` or `aarch64-macos`"));
    }
    let abi = lexer.one_of(&SYSTEMS)?;
    lexer.end_line().map(|()| abi)
}

/// `pinned x27, x28`
fn pinned(lexer: &mut Lexer, module: &mut Module) -> Result<()> {
    if !lexer.eat_word("pinned")? {
        return Ok(());
    }
    let loc = lexer.loc;
    for reg in lexer.reg_set()?.iter() {
        module.pin(reg).map_err(|error| TextError::new(loc, error))?;
    }
    lexer.end_line()
}

fn declares(word: &str) -> bool {
    matches!(word, "function" | "data" | "rodata" | "extern")
}

/// Declares every symbol, so that text can refer ahead, and lists the values of each function whose
/// names are numbers, in ascending order.
fn survey<'a>(mut lexer: Lexer<'a>, module: &mut Module) -> Result<BTreeMap<Symbol, Vec<&'a str>>> {
    let mut values = BTreeMap::<Symbol, BTreeSet<(usize, &str)>>::new();
    let mut current = None;
    while lexer.token != Token::End {
        match (lexer.advance()?, lexer.token) {
            (Token::Word(word), Token::At(name)) if declares(word) => {
                let name = lexer.unescape(name)?;
                if module.symbol_named(&name).is_some() {
                    return Err(lexer.error(format_args!("{} is declared twice", lexer.token)));
                }
                current = Some(values.entry(module.declare(&name)).or_default());
            }
            (Token::Value(name), _) if name.bytes().all(|byte| byte.is_ascii_digit()) => {
                current.as_mut().map(|names| names.insert((name.len(), name)));
            }
            _ => {}
        }
    }
    let in_order = |names: BTreeSet<(usize, &'a str)>| names.into_iter().map(|key| key.1).collect();
    Ok(values.into_iter().map(|(symbol, names)| (symbol, in_order(names))).collect())
}

fn data(lexer: &mut Lexer, writable: bool) -> Result<Data> {
    let loc = lexer.loc;
    let size: Option<u32> = lexer.optional_field("size")?;
    let align: u32 = lexer.optional_field("align")?.unwrap_or(DEFAULT_ALIGN);
    let mut bytes = Vec::new();
    if lexer.eat_punct('=')? {
        let mut element = None;
        lexer.separated(|lexer| data_item(lexer, &mut element, &mut bytes))?;
    }
    let size = size.map_or(bytes.len(), |size| size as usize);
    let cause = if size > MAX_DATA_BYTES as usize {
        format!("data has at most {MAX_DATA_BYTES} bytes")
    } else if size < bytes.len() {
        format!("the contents take {} bytes, more than the size", bytes.len())
    } else if !align.is_power_of_two() || align > 4096 {
        "the alignment must be a power of two, at most 4096".into()
    } else {
        return Ok(Data { bytes, size: size as u32, align, writable });
    };
    Err(TextError::new(loc, cause))
}

/// A string, or a number of the latest type: whether that is a float, and its size.
fn data_item(
    lexer: &mut Lexer,
    element: &mut Option<(bool, u32)>,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    lexer.skip_newlines()?;
    match lexer.token {
        Token::Quoted(text) => {
            bytes.extend(
                lexer::unescape(text)
                    .ok_or_else(|| lexer.error("the string has an unknown escape"))?,
            );
            return lexer.advance().map(drop);
        }
        Token::Word(word @ ("i8" | "i16" | "i32" | "i64" | "f32" | "f64")) => {
            *element = word[1..].parse().ok().map(|bits: u32| (word.starts_with('f'), bits / 8));
            lexer.advance()?;
        }
        _ => {}
    }
    let (is_float, size) =
        element.ok_or_else(|| lexer.expected("a string, or a type such as `i64`"))?;
    let read = if is_float { cursor::float_bits } else { cursor::integer_bits };
    let bits = lexer
        .literal(format_args!("a number that fits in {size} byte(s)"), |text| read(text, size))?;
    bytes.extend(&bits.to_le_bytes()[..size as usize]);
    Ok(())
}
