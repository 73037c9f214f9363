//! The names of physical registers and of their parts.

use regsplit_machine_ir::aarch64::{FP, LR, SP, ZR, v, x};
use regsplit_machine_ir::{Bank, RegSet};

use crate::mir::error::{Fault, Parsed, quoted, scalable};
use crate::mir::syntax::text::split_while;
use crate::registers::{Part, Span};

impl Span {
    /// Decodes a name. It is `None` for flags and other registers that are in no bank.
    pub(crate) fn parse(name: &str) -> Parsed<'_, Option<Self>> {
        if let Some(span) = single(name) {
            return Ok(Some(span));
        }
        if matches!(name, "nzcv" | "fpcr" | "fpsr" | "fpmr" | "vg" | "noreg") {
            return Ok(None);
        }
        let mut parts = name.split('_').map(single);
        let tuple = parts.next().flatten().and_then(|first| {
            parts.try_fold(first, |span, part| {
                let next = Self::single(span.first.lane(span.count), span.bytes);
                (part == Some(next) && span.count < 8)
                    .then_some(Self { count: span.count + 1, ..span })
            })
        });
        match split_while(name, |byte| byte.is_ascii_lowercase()).0 {
            _ if tuple.is_some() => Ok(tuple),
            "z" | "p" | "pn" | "ffr" | "za" | "zab" | "zah" | "zas" | "zad" | "zaq" | "zt" => {
                Err(scalable("register", name))
            }
            _ => Err(Fault::new(name, format!("AArch64 has no register {}", quoted(name)))),
        }
    }

    /// Appends the name, with its `$`.
    pub(crate) fn write(self, out: &mut String) {
        for (reg, separator) in self.units().zip(std::iter::once('$').chain(std::iter::repeat('_')))
        {
            out.push(separator);
            match (reg, self.bytes) {
                (FP, 8) => out.push_str("fp"),
                (LR, 8) => out.push_str("lr"),
                (_, bytes) => {
                    let letters = if reg.bank() == Bank::INT { b"wwwxx" } else { b"bhsdq" };
                    out.push(letters[bytes.ilog2() as usize].into());
                    if reg.number() >= 10 {
                        out.push((b'0' + reg.number() / 10).into());
                    }
                    out.push((b'0' + reg.number() % 10).into());
                }
            }
        }
    }
}

fn single(name: &str) -> Option<Span> {
    let (letter, number) = match *name.as_bytes() {
        [letter, ones @ b'0'..=b'9'] => (letter, ones - b'0'),
        [letter, tens @ b'1'..=b'3', ones @ b'0'..=b'9'] => {
            (letter, (tens - b'0') * 10 + ones - b'0')
        }
        _ => {
            let (reg, bytes) = match name {
                "sp" => (SP, 8),
                "wsp" => (SP, 4),
                "xzr" => (ZR, 8),
                "wzr" => (ZR, 4),
                "fp" => (FP, 8),
                "lr" => (LR, 8),
                _ => return None,
            };
            return Some(Span::single(reg, bytes));
        }
    };
    match (letter, number) {
        (b'w', ..=30) => Some(Span::single(x(number), 4)),
        (b'x', ..=28) => Some(Span::single(x(number), 8)),
        (_, ..=31) => {
            let size = b"bhsdq".iter().position(|&known| known == letter)?;
            Some(Span::single(v(number), 1 << size))
        }
        _ => None,
    }
}

/// The register units behind the name of a physical register, such as `w3`, `lr` or `q31_q0`.
///
/// Flags and `noreg` have none. An unknown name, or one from SVE, gives `None`.
pub(crate) fn units(name: &str) -> Option<RegSet> {
    name.split('_').try_fold(RegSet::EMPTY, |set, part| {
        Some(set | Span::parse(part).ok()?.into_iter().flat_map(Span::units).collect())
    })
}

impl Part {
    /// Decodes an index such as `sub_32`, `qsub1_qsub2` or `dsub1_then_ssub`, with its bank.
    pub(crate) fn parse(index: &str) -> Option<(Bank, Self)> {
        let (bank, mut part, mut rest) = split_lane(index)?;
        while let Some(next) = rest.strip_prefix('_') {
            let narrows = next.strip_prefix("then_");
            let (next_bank, lane, after) = split_lane(narrows.unwrap_or(next))?;
            match narrows {
                _ if next_bank != bank => return None,
                Some(_) => part.bytes = lane.bytes,
                None if lane.lane == part.lane + part.count => {
                    // In `sub_32_subo64_then_sub_32`, only the last word tells the lane's size.
                    (part.count, part.bytes) = (part.count + 1, lane.bytes);
                }
                None => return None,
            }
            rest = after;
        }
        rest.is_empty().then_some((bank, part))
    }
}

/// Splits off an index that selects one lane.
fn split_lane(index: &str) -> Option<(Bank, Part, &str)> {
    const INDICES: [(&str, Bank, u8, u16); 11] = [
        ("sub_32", Bank::INT, 0, 4),
        ("dsub", Bank::FLOAT, 0, 8),
        ("qsub", Bank::FLOAT, 0, 16),
        ("ssub", Bank::FLOAT, 0, 4),
        ("hsub", Bank::FLOAT, 0, 2),
        ("bsub", Bank::FLOAT, 0, 1),
        ("sube32", Bank::INT, 0, 4),
        ("subo32", Bank::INT, 1, 4),
        ("sube64", Bank::INT, 0, 8),
        ("subo64", Bank::INT, 1, 8),
        ("x8sub_", Bank::INT, 0, 8),
    ];
    INDICES.iter().find_map(|&(name, bank, lane, bytes)| {
        let rest = index.strip_prefix(name)?;
        let (lane, rest) = match rest.as_bytes().first() {
            Some(digit @ b'0'..=b'7') if bytes >= 8 && lane == 0 => (digit - b'0', &rest[1..]),
            _ => (lane, rest),
        };
        Some((bank, Part { lane, count: 1, bytes }, rest))
    })
}
