//! The register masks of calls, by name.

use regsplit_machine_ir::{Bank, RegMask, RegSet};

use crate::mir::error::{Fault, Parsed, quoted, scalable};
use crate::registers::{Preserved, Span};

/// Decodes the text of a register mask, such as `csr_aarch64_aapcs`.
pub(crate) fn preserved(mask: &str) -> Parsed<'_, Preserved> {
    let list = mask.strip_prefix("CustomRegMask(").and_then(|list| list.strip_suffix(')'));
    let Some(Kept { integers, doubles, quads }) = list.map(listed).or_else(|| named(mask)) else {
        let is_scalable = ["_sve_", "_sme_", "_smstart"].iter().any(|word| mask.contains(word));
        return Err(match is_scalable {
            true => scalable("register mask", mask),
            false => Fault::new(mask, format!("unknown register mask {}", quoted(mask))),
        });
    };
    let whole = RegSet::new(integers, RegMask::EMPTY, RegMask::EMPTY);
    Ok(Preserved { whole, quads, doubles: doubles | quads })
}

/// The X, D and Q registers that a mask preserves.
#[derive(Default)]
struct Kept {
    integers: RegMask,
    doubles: RegMask,
    quads: RegMask,
}

fn listed(list: &str) -> Kept {
    let mut kept = Kept::default();
    let names = list.split(',').map(|name| name.trim_ascii().trim_start_matches('$'));
    for span in names.filter_map(|name| Span::parse(name).ok()?) {
        let set = match (span.first.bank(), span.bytes) {
            (Bank::INT, 8) => &mut kept.integers,
            (Bank::FLOAT, 8) => &mut kept.doubles,
            (Bank::FLOAT, 16) => &mut kept.quads,
            _ => continue,
        };
        *set |= RegMask::single(span.first.number());
    }
    kept
}

fn named(mask: &str) -> Option<Kept> {
    let (range, single, none) = (RegMask::range, RegMask::single, RegMask::EMPTY);
    let name = mask.strip_prefix("csr_aarch64_").or(mask.strip_prefix("csr_darwin_aarch64_"))?;
    // With a shadow call stack, x18 is preserved too.
    let (name, shadow) = name.strip_suffix("_scs").map_or((name, none), |name| (name, single(18)));
    let (saved, low, vectors) = (range(19, 30), range(8, 15), range(0, 31));
    let (integers, doubles, quads) = match name {
        "aapcs" => (saved, low, none),
        "aapcs_thisreturn" => (saved | single(0), low, none),
        "aapcs_x18" | "aapcs_win64" => (saved | single(18), low, none),
        "aapcs_swifterror" => (saved - single(21), low, none),
        "aapcs_swifttail" => (saved - single(20) - single(22), low, none),
        "aavpcs" => (saved, none, range(8, 23)),
        "rt_mostregs" => (saved | range(9, 15), low, none),
        "rt_allregs" => (saved | range(9, 15), none, range(8, 31)),
        "allregs" => (range(0, 30), none, vectors),
        "noneregs" => (range(29, 30), none, none),
        "noregs" => (none, none, none),
        "tls_elf" => (range(1, 29), none, vectors),
        "tls" => (range(1, 29) - range(16, 17), none, vectors),
        "cxx_tls" => (saved | range(1, 8) | range(10, 14), vectors, none),
        _ => return None,
    };
    Some(Kept { integers: integers | shadow, doubles, quads })
}
