//! Random edits through the updater, against a graph built afresh and a search of every path.

use std::collections::BTreeSet;

use regsplit_machine_ir::Value;
use regsplit_machine_ir::aarch64::{Abi, BarrierScope, GPR64, Opcode};
use regsplit_machine_ir::editable::{
    AliasRegion, BlockId, Body, InstData, InstId, MemoryRole, Module, Op, Opaque, Position,
};
use regsplit_memory_ssa::{
    AccessId, AccessKind, Aliases, Analyses, Flow, MemorySsa, Updater, Walker,
};
use regsplit_testgen::Dice;

/// Edits a random graph of blocks, which may be irreducible and lead back to the entry. After each
/// edit its MemorySSA must verify and equal a new one, and the walker must agree with brute force.
pub fn memory_ssa_edits(dice: &mut Dice) {
    let (mut body, pointers) = generate(dice);
    let mut ssa = MemorySsa::new(&body);
    for _ in 0..dice.within(1..=25) {
        edit(dice, &mut Updater::new(&mut body, &mut ssa), pointers);
        assert_eq!(ssa.verify(&body), Ok(()));
        compare_with_fresh(&body, &ssa);
    }
    compare_walker(&body, &ssa, dice.below(6));
}

fn generate(dice: &mut Dice) -> (Body, [Value; 2]) {
    let mut module = Module::new(Abi::Aapcs64);
    let mut builder = module.function("f");
    let pointers = builder.args([GPR64; 2]);
    let first = builder.current_block();
    let blocks =
        Vec::from_iter([first].into_iter().chain((0..dice.within(1..=9)).map(|_| builder.block())));
    // With an edge to the entry the pointers would be new in each round, as far as anyone can tell.
    let targets = &blocks[usize::from(!dice.chance(10))..];
    for (position, &block) in blocks.iter().enumerate() {
        builder.enter(block);
        (0..dice.below(4)).for_each(|_| {
            let data = access(dice, builder.body(), pointers);
            builder.push(data);
        });
        let others = Vec::from_iter((0..dice.below(3)).filter_map(|_| dice.pick(targets)));
        builder.push(branch(blocks.get(position + 1).copied().into_iter().chain(others)));
    }
    let body = builder.body().clone();
    builder.finish();
    (body, pointers)
}

fn branch(targets: impl IntoIterator<Item = BlockId>) -> InstData {
    match Vec::from_iter(targets) {
        targets if targets.is_empty() => InstData::new(Op::Return, []),
        targets if targets.len() == 1 => InstData::jump(targets[0]),
        targets if targets.len() == 2 => {
            InstData::new(Op::Switch, []).with_edges(targets.into_iter().map(Into::into))
        }
        // A terminator that is a definition too.
        targets => InstData::new(Opaque::new("invoke").into(), [])
            .with_edges(targets.into_iter().map(Into::into)),
    }
}

fn access(dice: &mut Dice, body: &mut Body, pointers: [Value; 2]) -> InstData {
    let (base, offset, none) = (dice.one_of(pointers), [8 * dice.below(4) as i64], &[] as &[Value]);
    let mut data = match dice.below(12) {
        0..6 => InstData::machine(Opcode::LDR_X, &[body.new_value(GPR64)], &[base], &offset),
        6..11 => InstData::machine(Opcode::STR_X, none, &[base, base], &offset),
        _ => InstData::machine(Opcode::DMB, none, none, &[BarrierScope::Ish.into()]),
    };
    data.memory.region = dice.chance(70).then(|| AliasRegion(dice.below(3) as u32));
    data
}

fn edit(dice: &mut Dice, updater: &mut Updater, pointers: [Value; 2]) {
    let body = &*updater.body;
    let (blocks, insts) = (Vec::from_iter(body.blocks()), Vec::from_iter(body.all_insts().skip(1)));
    let (block, position) =
        (dice.pick(&blocks).unwrap(), Position::Before(dice.pick(&insts).unwrap()));
    let victim = dice.pick(&insts).filter(|&inst| body.next_inst(inst).is_some());
    let edge = Some(dice.below(body.edges(block).len())).filter(|_| !body.edges(block).is_empty());
    let target = dice.pick(&blocks[1..]).unwrap_or(block);
    match (dice.below(9), victim, edge) {
        (0 | 1, Some(victim), _) => updater.remove(victim),
        (2, Some(victim), _) => updater.move_inst(victim, position),
        (3, _, Some(edge)) => _ = updater.split_edge(block, edge),
        (4, _, Some(edge)) => updater.redirect_edge(block, edge, target),
        (5, ..) => {
            let targets = Vec::from_iter(
                body.edges(block).iter().map(|edge| edge.target).take(2).chain([target]),
            );
            updater.replace(body.terminator(block).unwrap(), branch(targets));
        }
        (6, _, Some(edge)) => {
            let mut region = vec![body.edges(block)[edge].target];
            for _ in 0..dice.below(6) {
                let onward = Vec::from_iter(
                    body.edges(dice.pick(&region).unwrap()).iter().map(|it| it.target),
                );
                region.extend(dice.pick(&onward).filter(|next| !region.contains(next)));
            }
            if !region.contains(&block) && !region.contains(&blocks[0]) {
                updater.clone_blocks(&region, None, (block, edge));
            }
        }
        _ => {
            let data = access(dice, updater.body, pointers);
            updater.insert(position, data);
        }
    }
    updater.remove_unreachable_blocks();
}

/// The definitions that `version` may be, where `None` is live-on-entry.
fn sources(ssa: &MemorySsa, version: AccessId) -> BTreeSet<Option<InstId>> {
    let (mut seen, mut open) = (BTreeSet::from([version]), vec![version]);
    while let Some(access) = open.pop() {
        open.extend(ssa.incoming(access).map(|operand| operand.1).filter(|&it| seen.insert(it)));
    }
    seen.into_iter().filter(|&it| ssa.kind(it) != AccessKind::Phi).map(|it| ssa.inst(it)).collect()
}

fn is_reducible(body: &Body) -> bool {
    let (flow, mut left) = (Flow::new(body), BTreeSet::from_iter(body.blocks()));
    let is_last = |left: &BTreeSet<BlockId>, block| {
        body.edges(block)
            .iter()
            .all(|it| flow.dominates(it.target, block) || !left.contains(&it.target))
    };
    while let Some(block) = left.iter().copied().find(|&block| is_last(&left, block)) {
        left.remove(&block);
    }
    left.is_empty()
}

/// In irreducible flow, edits may leave phis that only feed each other, so there only the sources
/// of each version must be the same.
fn compare_with_fresh(body: &Body, edited: &MemorySsa) {
    let (fresh, is_reducible) = (MemorySsa::new(body), is_reducible(body));
    assert_eq!(fresh.verify(body), Ok(()));
    for inst in body.all_insts() {
        let [a, b] = [edited, &fresh].map(|ssa| {
            let version = ssa.defining(ssa.access(inst)?);
            Some((
                sources(ssa, version),
                is_reducible.then(|| (ssa.kind(version), ssa.block(version))),
            ))
        });
        assert_eq!(a, b, "before {inst}");
    }
}

/// The instructions on the paths back from `start` to `version`; `None` if a path avoids that.
fn between(
    body: &Body,
    ssa: &MemorySsa,
    version: AccessId,
    start: InstId,
) -> Option<BTreeSet<InstId>> {
    let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
    while let Some(inst) = open.pop() {
        let block = body.block_of(inst).unwrap();
        let earlier = match body.prev_inst(inst) {
            Some(prev) => vec![prev],
            None if ssa.phi(block) == Some(version) => vec![],
            None if body.entry() == Some(block) && version != AccessId::LIVE_ON_ENTRY => {
                return None;
            }
            None => {
                let preds = body
                    .blocks()
                    .filter(|&it| body.edges(it).iter().any(|edge| edge.target == block));
                preds.filter_map(|pred| body.terminator(pred)).collect()
            }
        };
        open.extend(
            earlier.into_iter().filter(|&it| ssa.inst(version) != Some(it) && seen.insert(it)),
        );
    }
    Some(seen)
}

fn compare_walker(body: &Body, ssa: &MemorySsa, small_budget: usize) {
    let flow = Flow::new(body);
    let aliases = Aliases::new(body, &flow, &Module::new(Abi::Aapcs64));
    let view = Analyses { ssa, flow: &flow, aliases: &aliases };
    let mut walkers = [usize::MAX, usize::MAX, small_budget, small_budget].map(Walker::with_budget);
    walkers.iter_mut().step_by(2).for_each(|walker| walker.optimize_uses(view));
    let is_reentered =
        body.blocks().flat_map(|it| body.edges(it)).any(|it| Some(it.target) == body.entry());
    let all = body.blocks().flat_map(|block| ssa.phi(block).into_iter().chain(ssa.accesses(block)));
    let versions = Vec::from_iter(
        all.chain([AccessId::LIVE_ON_ENTRY])
            .filter(|&it| !matches!(ssa.kind(it), AccessKind::Use(_))),
    );
    for inst in body
        .all_insts()
        .filter(|&it| matches!(body[it].memory_role(), Some(MemoryRole::Load | MemoryRole::Store)))
    {
        let access = ssa.access(inst).unwrap();
        let may_write = |&other: &InstId| {
            body[other].memory_role().is_some_and(|role| role != MemoryRole::Load)
                && aliases.may_overlap(inst, other)
        };
        // The versions since which nothing may have written there.
        let mut clear = Vec::new();
        for &version in versions.iter().filter(|&&version| version != access) {
            let passed = between(body, ssa, version, inst);
            assert_eq!(
                ssa.dominates(&flow, version, access),
                passed.is_some(),
                "{version} over {inst}"
            );
            clear.extend(passed.filter(|passed| !passed.iter().any(may_write)).map(|_| version));
        }
        let highest =
            clear.iter().find(|&&it| clear.iter().all(|&other| ssa.dominates(&flow, it, other)));
        for (position, walker) in walkers.iter_mut().enumerate() {
            let found = walker.clobber(view, access);
            assert!(clear.contains(&found), "walker {position} passes a write above {inst}");
            assert!(
                position >= 2 || is_reentered || Some(&found) == highest,
                "walker {position} stops early for {inst}"
            );
        }
    }
}
