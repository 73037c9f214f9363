//! LLVM's register classes, by name.

use regsplit_machine_ir::{Bank, RegMask};

use crate::mir::error::{Fault, Parsed, quoted, scalable};
use crate::registers::{Class, Part};

impl Class {
    /// Decodes a name. TableGen derives most from a few, as `A_with_INDEX_in_B` and `A_and_B`.
    pub(crate) fn parse(name: &str) -> Parsed<'_, Self> {
        let class = declared(name).or_else(|| {
            let mut terms = name.split("_and_").map(derived);
            let first = terms.next()??;
            terms.try_fold(first, |class, term| {
                Some(Self { starts: class.starts & term?.starts, ..class })
            })
        });
        class.ok_or_else(|| {
            if ["zpr", "ppr", "pnr", "mpr", "ztr"].iter().any(|prefix| name.starts_with(prefix)) {
                scalable("register class", name)
            } else {
                Fault::new(name, format!("AArch64 has no register class {}", quoted(name)))
            }
        })
    }

    /// The part of a value that a sub-register index selects, if it has such a part.
    pub(crate) fn part(self, index: &str) -> Option<Part> {
        let (bank, part) = Part::parse(index)?;
        let fits = part.lane + part.count <= self.lanes && part.bytes <= self.bytes;
        (bank == self.bank && fits).then_some(part)
    }
}

fn derived(name: &str) -> Option<Class> {
    let mut steps = name.split("_with_");
    let mut class = declared(steps.next()?)?;
    let mut lane = 0;
    for step in steps {
        let (index, inner) = step.split_once("_in_")?;
        lane = (lane + Part::parse(index)?.1.lane).min(32);
        class.starts &= RegMask(declared(inner)?.starts.0 >> lane);
    }
    Some(class)
}

fn declared(name: &str) -> Option<Class> {
    let (int, float) = (Bank::INT, Bank::FLOAT);
    let (all, range, single) = (RegMask::ALL, RegMask::range, RegMask::single);
    let (bank, lanes, bytes, starts) = match name {
        "gpr64" | "gpr64common" | "gpr64sp" | "gpr64all" => (int, 1, 8, all),
        "gpr32" | "gpr32common" | "gpr32sp" | "gpr32all" => (int, 1, 4, all),
        "gpr64noip" => (int, 1, 8, range(0, 29) - range(16, 17)),
        "gpr64arg" => (int, 1, 8, range(0, 7)),
        "gpr32arg" => (int, 1, 4, range(0, 7)),
        "tcgpr64" => (int, 1, 8, range(0, 18)),
        "tcgprnotx16" => (int, 1, 8, range(0, 18) - single(16)),
        "tcgprnotx16x17" => (int, 1, 8, range(0, 18) - range(16, 17)),
        "tcgprx16x17" => (int, 1, 8, range(16, 17)),
        "tcgprx17" => (int, 1, 8, single(17)),
        "wseqpairsclass" => (int, 2, 4, all),
        "xseqpairsclass" => (int, 2, 8, all),
        "gpr64x8class" => (int, 8, 8, all),
        "fpr8" => (float, 1, 1, all),
        "fpr16" => (float, 1, 2, all),
        "fpr32" => (float, 1, 4, all),
        "fpr64" => (float, 1, 8, all),
        "fpr128" => (float, 1, 16, all),
        "fpr16_lo" => (float, 1, 2, range(0, 15)),
        "fpr64_lo" => (float, 1, 8, range(0, 15)),
        "fpr128_lo" => (float, 1, 16, range(0, 15)),
        "fpr128_0to7" => (float, 1, 16, range(0, 7)),
        "dd" | "ddd" | "dddd" => (float, name.len() as u8, 8, all),
        "qq" | "qqq" | "qqqq" => (float, name.len() as u8, 16, all),
        _ => return None,
    };
    let class = Class { bank, lanes, bytes, starts };
    Some(Class { starts: starts & class.widest_starts(), ..class })
}
