//! The generator keeps producing every feature, and crowded instructions often.

use std::collections::BTreeMap;

use regsplit_machine_ir::{Access, Bank, Block, Constraint, Function, Inst, InstKind};
use regsplit_testgen::{Dice, Sample, Shape};

const SAMPLES: usize = 2000;

fn insts(function: &Function) -> impl Iterator<Item = Inst> {
    function.blocks().flat_map(|block| function.insts(block).iter())
}

/// Whether the early operands of `inst` could fill a bank.
fn is_crowded(function: &Function, inst: Inst) -> bool {
    let early = function.operands(inst).iter().filter(|operand| operand.access().is_early());
    let mut wanted = BTreeMap::new();
    early.filter_map(|operand| operand.value()).map(|value| function.class_info(value)).any(
        |info| {
            let units: &mut usize = wanted.entry(info.bank).or_default();
            *units += usize::from(info.lanes);
            *units >= function.reg_file().allocatable[info.bank].len()
        },
    )
}

fn features(sample: &Sample) -> Vec<(&'static str, bool)> {
    let (function, file, cfg) =
        (&sample.function, sample.function.reg_file(), sample.function.cfg());
    let operands = || function.all_operands().iter();
    let has = |wanted: &dyn Fn(Constraint) -> bool| operands().any(|op| wanted(op.constraint()));
    let is_critical = |from: Block, to| cfg.succs(from).len() > 1 && cfg.preds(to).len() > 1;
    let defines = |inst| function.operands(inst).iter().any(|op| op.access().writes());
    vec![
        ("unsolvable", sample.unsolvable.is_some()),
        ("crowded", insts(function).any(|inst| is_crowded(function, inst))),
        ("copy", insts(function).any(|inst| function.kind(inst) == InstKind::Copy)),
        ("hint", insts(function).any(|inst| function.kind(inst) == InstKind::Hinted)),
        ("call", function.all_clobbers().next().is_some()),
        (
            "remat with inputs",
            function.remats().iter().any(|r| function.operands(r.inst).len() > 1),
        ),
        ("debug value", !function.debug_values().is_empty()),
        ("physical", operands().any(|op| op.value().is_none())),
        ("lane copy", insts(function).any(|inst| function.kind(inst) == InstKind::LaneCopy)),
        ("wrapping", !function.reg_file().wraps_after[Bank::INT].is_empty()),
        ("lanes", operands().any(|op| op.lanes().is_some())),
        ("modify", operands().any(|op| op.access() == Access::Modify)),
        ("early def", operands().any(|op| op.access() == Access::EarlyDef)),
        ("tie", has(&|c| matches!(c, Constraint::Tied(_)))),
        ("stack", has(&|c| c == Constraint::Stack)),
        ("memory", has(&|c| matches!(c, Constraint::Fixed(reg) if file.memory.contains(reg)))),
        ("scratch", !file.scratch.is_empty()),
        ("terminator result", function.blocks().any(|block| defines(function.terminator(block)))),
        (
            "arguments on a critical edge",
            function.blocks().any(|from| {
                function.edges(from).any(|(to, args)| is_critical(from, to) && !args.is_empty())
            }),
        ),
    ]
}

#[test]
fn every_feature_is_in_some_functions_but_not_in_all() {
    let mut counts = BTreeMap::<_, usize>::new();
    for seed in 0..SAMPLES as u64 {
        for (feature, is_present) in features(&Sample::generate(&mut Dice::from_seed(seed))) {
            *counts.entry(feature).or_default() += usize::from(is_present);
        }
    }
    assert!(counts.values().all(|count| (SAMPLES / 50..SAMPLES).contains(count)), "{counts:#?}");
    assert!(counts["crowded"] > SAMPLES / 3, "{counts:#?}");
}

#[test]
fn any_bytes_give_a_function() {
    for seed in 0..SAMPLES as u64 {
        let mut dice = Dice::from_seed(seed);
        let (length, bound) = (dice.below(2000), dice.one_of([1, 2, 256]));
        let bytes: Vec<_> = (0..length).map(|_| !(dice.below(bound) as u8)).collect();
        assert!(Sample::generate(&mut Dice::from_bytes(&bytes)).function.inst_count() > 0);
    }
}

#[test]
fn every_shape_has_about_the_size_asked_for() {
    for shape in Shape::ALL {
        for wanted in [30_000, 300_000] {
            let size = shape.build(shape.insts_for_size(wanted)).size();
            assert!(size.abs_diff(wanted) < wanted / 10, "{} has {size}", shape.name());
        }
    }
}
