//! C's `printf` for simulated programs: `%d`, `%i`, `%u`, `%x`, `%c`, `%s`, `%f`, `%e` and `%g`, with
//! the flags `-`, `0` and `+`, a width, a precision, and the sizes `l`, `ll` and `z`.

use regsplit_sim::{Fault, HostCall};

/// The largest width or precision.
const MAX_FIELD: usize = 9999;

/// What stands between a `%` and its conversion.
#[derive(Default)]
struct Spec {
    left: bool,
    zeros: bool,
    plus: bool,
    width: usize,
    precision: Option<usize>,
    long: bool,
}

/// What the call prints.
pub(super) fn format(call: &mut HostCall) -> Result<Vec<u8>, Fault> {
    let address = call.next_address()?;
    let format = call.memory().read_c_string(address)?.to_vec();
    call.start_variadic();
    let (mut text, mut rest) = (Vec::new(), &format[..]);
    loop {
        text.extend(take_while(&mut rest, |byte| byte != b'%'));
        let Some(mut after) = rest.strip_prefix(b"%") else { return Ok(text) };
        let spec = Spec::parse(&mut after);
        let letter = after.split_off_first().copied().unwrap_or(0);
        let Some(field) = spec.map(|spec| spec.convert(letter, call)).transpose()?.flatten() else {
            let written = rest[..rest.len() - after.len()].escape_ascii();
            return Err(Fault::Host(format!("the simulated `printf` does not know `{written}`")));
        };
        text.extend(field);
        rest = after;
    }
}

fn take_while<'t>(text: &mut &'t [u8], belongs: impl Fn(u8) -> bool) -> &'t [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&byte| belongs(byte)).count());
    taken
}

fn take_number(text: &mut &[u8]) -> Option<usize> {
    let append = |number, digit: &u8| {
        Some(10 * number + usize::from(digit - b'0')).filter(|&number| number <= MAX_FIELD)
    };
    take_while(text, |byte| byte.is_ascii_digit()).iter().try_fold(0, append)
}

impl Spec {
    fn parse(text: &mut &[u8]) -> Option<Self> {
        let flags = take_while(text, |byte| b"-0+".contains(&byte));
        let [left, zeros, plus] = [b'-', b'0', b'+'].map(|flag| flags.contains(&flag));
        let mut spec = Self { left, zeros, plus, width: take_number(text)?, ..Self::default() };
        if let Some(rest) = text.strip_prefix(b".") {
            *text = rest;
            spec.precision = Some(take_number(text)?);
        }
        spec.long = !take_while(text, |byte| b"lz".contains(&byte)).is_empty();
        Some(spec)
    }

    /// Takes the argument for the conversion `letter`; `None` if there is no such conversion.
    fn convert(&self, letter: u8, call: &mut HostCall) -> Result<Option<Vec<u8>>, Fault> {
        Ok(Some(match letter {
            b'%' => b"%".into(),
            b'c' => self.pad("", &[call.next_i32()? as u8], false),
            b's' => {
                let address = call.next_address()?;
                let text = call.memory().read_c_string(address)?;
                self.pad("", &text[..text.len().min(self.precision.unwrap_or(usize::MAX))], false)
            }
            b'd' | b'i' => {
                let number = if self.long { call.next_i64()? } else { call.next_i32()?.into() };
                self.integer(self.sign(number < 0), number.unsigned_abs().to_string())
            }
            b'u' | b'x' => {
                let bits =
                    if self.long { call.next_address()? } else { (call.next_i32()? as u32).into() };
                self.integer(
                    "",
                    if letter == b'u' { bits.to_string() } else { format!("{bits:x}") },
                )
            }
            b'f' | b'e' | b'g' => {
                let number = call.next_f64()?;
                let digits = float(letter, number.abs(), self.precision.unwrap_or(6));
                self.pad(
                    self.sign(number.is_sign_negative()),
                    digits.as_bytes(),
                    number.is_finite(),
                )
            }
            _ => return Ok(None),
        }))
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.plus) {
            (true, _) => "-",
            (false, true) => "+",
            (false, false) => "",
        }
    }

    fn integer(&self, sign: &str, digits: String) -> Vec<u8> {
        let least = self.precision.unwrap_or(1);
        let digits = format!("{:0>least$}", digits.trim_start_matches('0'));
        self.pad(sign, digits.as_bytes(), self.precision.is_none())
    }

    fn pad(&self, sign: &str, body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let (sign, room) = (sign.as_bytes(), self.width.saturating_sub(sign.len() + body.len()));
        if self.left {
            [sign, body, &vec![b' '; room]].concat()
        } else if self.zeros && takes_zeros {
            [sign, &vec![b'0'; room], body].concat()
        } else {
            [&vec![b' '; room], sign, body].concat()
        }
    }
}

fn float(letter: u8, magnitude: f64, precision: usize) -> String {
    if !magnitude.is_finite() {
        return if magnitude.is_nan() { "nan" } else { "inf" }.into();
    }
    if letter == b'f' {
        return format!("{magnitude:.precision$}");
    }
    let decimals = if letter == b'e' { precision } else { precision.saturating_sub(1) };
    let scientific = format!("{magnitude:.decimals$e}");
    let (mantissa, exponent) = scientific.split_once('e').expect("the number has an exponent");
    let exponent: isize = exponent.parse().expect("an exponent is an integer");
    match decimals.checked_add_signed(-exponent) {
        _ if letter == b'e' => format!("{mantissa}e{exponent:+03}"),
        Some(decimals) if exponent >= -4 => trim_zeros(&format!("{magnitude:.decimals$}")).into(),
        _ => format!("{}e{exponent:+03}", trim_zeros(mantissa)),
    }
}

fn trim_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}
