//! The synthetic functions of the benchmarks.

use regsplit_testgen::Synthetic;

use crate::Case;

/// The functions of each variation. One alone would say more about its seed than its knobs.
const SEEDS: u64 = 4;

/// Named groups of functions. Each turns one knob of [`Synthetic::default`].
pub fn variations() -> Vec<(String, Vec<Case>)> {
    let usual = Synthetic::default();
    let sizes = [100, 1000, 10_000].map(|insts| ("insts", insts, Synthetic { insts, ..usual }));
    let pressures = [4, 32, 64].map(|n| ("pressure", n, Synthetic { pressure: n, ..usual }));
    let depths = [0, 4, 8].map(|n| ("loop-depth", n, Synthetic { loop_depth: n, ..usual }));
    let calls = [0, 10, 30].map(|n| ("call-percent", n, Synthetic { call_percent: n, ..usual }));
    let group = |(knob, setting, description): (&str, usize, Synthetic)| {
        let functions = (0..SEEDS).map(|seed| Synthetic { seed, ..description }.build());
        let cases = functions.map(|function| Case::from_flat(&function).expect("it is plain SSA"));
        (format!("{knob}-{setting}"), cases.collect())
    };
    [sizes, pressures, depths, calls].into_iter().flatten().map(group).collect()
}
