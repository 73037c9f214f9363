//! Turns the format of `print` into one for C's `printf`.

use regsplit_machine_ir::editable::SourceLoc;

use crate::error::{Result, fail};
use crate::typed::{Expr, Scalar, Type};

/// The most digits in a width or a precision.
const MAX_DIGITS: usize = 3;

/// The C format for `text`, which stands at `loc`. Each of `values` is an `int` or a `float`.
pub(super) fn to_c(loc: SourceLoc, text: &str, values: &[Expr]) -> Result<String> {
    let (mut format, mut rest, mut values) = (String::new(), text, values.iter());
    while let Some(at) = rest.find(['{', '}', '%']) {
        format += &rest[..at];
        let (mark, after) = rest[at..].split_at(1);
        rest = if mark == "%" {
            format += "%%";
            after
        } else if let Some(after) = after.strip_prefix(mark) {
            format += mark;
            after
        } else if let ("{", Some((spec, after))) = (mark, after.split_once('}')) {
            let Some(value) = values.next() else {
                return fail(loc, "the format has more `{}` than there are values");
            };
            let Some(conversion) = conversion(spec, value.ty) else {
                let (spec, ty) = (spec.escape_debug(), Type::from(value.ty));
                return fail(value.loc, format!("`{{{spec}}}` is no format for {ty}"));
            };
            format += &conversion;
            after
        } else {
            return fail(loc, format!("the format has a lone `{mark}`: double it to print it"));
        };
    }
    match values.next() {
        Some(value) => fail(value.loc, "the format has no `{}` for this value"),
        None => Ok(format + rest),
    }
}

/// The conversion for what stands between braces: `:`, a width, a precision, and a letter.
fn conversion(spec: &str, ty: Scalar) -> Option<String> {
    let spec = if spec.is_empty() { spec } else { spec.strip_prefix(':')? };
    let (width, rest) = digits(spec)?;
    let (precision, letter) = match rest.strip_prefix('.') {
        Some(rest) => digits(rest).filter(|(precision, _)| !precision.is_empty())?,
        None => ("", rest),
    };
    let ending = match (ty, precision, letter) {
        (Scalar::Float, "", "") => "f".into(),
        (Scalar::Float, _, "") => format!(".{precision}f"),
        (Scalar::Int, "", "") => "ld".into(),
        (Scalar::Int, "", "x") => "lx".into(),
        (Scalar::Int, "", "c") if !width.starts_with('0') => "c".into(),
        _ => return None::<String>,
    };
    Some(format!("%{width}{ending}"))
}

fn digits(text: &str) -> Option<(&str, &str)> {
    let count = text.bytes().take_while(u8::is_ascii_digit).count();
    (count <= MAX_DIGITS).then(|| text.split_at(count))
}
