//! The control-flow analyses against their definitions, on random graphs.

use cranelift_entity::EntityRef;
use regsplit_contract::analysis::{Cfg, DepthFirst, Dominators, Frequencies, Loops};
use regsplit_contract::{Block, FunctionBuilder, RegFile};
use regsplit_testgen::Dice;

fn graph<S: AsRef<[usize]>>(succs: &[S]) -> Cfg {
    Cfg::from_succs(succs.iter().map(|list| list.as_ref().iter().map(|&n| Block::new(n)))).unwrap()
}

/// Any graph at all: irreducible, with repeated edges, unreachable blocks and edges to the entry.
fn random_graph(seed: u64) -> Cfg {
    let mut dice = Dice::from_seed(seed);
    let count = 1 + dice.below(14);
    let succs: Vec<Vec<usize>> = (0..count)
        .map(|block| {
            let next = (block + 1 < count && dice.below(5) > 0).then_some(block + 1);
            let mut succs: Vec<usize> = (0..dice.below(3)).map(|_| dice.below(count)).collect();
            succs.extend(next);
            succs
        })
        .collect();
    graph(&succs)
}

fn blocks(cfg: &Cfg) -> impl Iterator<Item = Block> + Clone + use<> {
    (0..cfg.block_count()).map(Block::new)
}

/// The blocks that paths from `starts` reach while they stay in `allowed` ones.
fn reached(cfg: &Cfg, starts: &[Block], allowed: impl Fn(Block) -> bool) -> Vec<bool> {
    let (mut seen, mut stack) = (vec![false; cfg.block_count()], starts.to_vec());
    while let Some(block) = stack.pop() {
        if allowed(block) && !std::mem::replace(&mut seen[block.index()], true) {
            stack.extend(cfg.succs(block));
        }
    }
    seen
}

#[derive(Default)]
struct Analyses {
    order: DepthFirst,
    dominators: Dominators,
    loops: Loops,
}

impl Analyses {
    fn compute(&mut self, cfg: &Cfg) {
        self.order.compute(cfg);
        self.dominators.compute(cfg, &self.order);
        self.loops.compute(cfg, &self.order);
    }
}

/// Runs `check` on many graphs, with the buffers reused as the allocator reuses them.
fn for_random_graphs(mut check: impl FnMut(&Cfg, &Analyses)) {
    let mut analyses = Analyses::default();
    for seed in 0..4000 {
        let cfg = random_graph(seed);
        analyses.compute(&cfg);
        check(&cfg, &analyses);
    }
}

#[test]
fn predecessors_mirror_successors() {
    for_random_graphs(|cfg, _| {
        for block in blocks(cfg) {
            let expected: Vec<_> = blocks(cfg).filter(|&p| cfg.succs(p).contains(&block)).collect();
            assert_eq!(cfg.preds(block), expected);
        }
    });
}

#[test]
fn only_edges_on_cycles_point_backwards_in_reverse_postorder() {
    for_random_graphs(|cfg, Analyses { order, .. }| {
        let reachable = reached(cfg, &[Block::ENTRY], |_| true);
        assert!(blocks(cfg).all(|block| order.is_reachable(block) == reachable[block.index()]));
        assert_eq!(order.rpo().len(), reachable.iter().filter(|&&is| is).count());
        for &block in order.rpo() {
            for &succ in cfg.succs(block) {
                let is_forward = order.rpo_number(block) < order.rpo_number(succ);
                assert!(is_forward || reached(cfg, &[succ], |_| true)[block.index()]);
            }
        }
    });
}

#[test]
fn a_dominator_is_a_block_whose_removal_cuts_another_off() {
    for_random_graphs(|cfg, Analyses { order, dominators, .. }| {
        for above in blocks(cfg) {
            let without = reached(cfg, &[Block::ENTRY], |block| block != above);
            for block in blocks(cfg) {
                let expected = order.is_reachable(block) && !without[block.index()];
                assert_eq!(dominators.dominates(above, block), expected, "{cfg:?}");
            }
        }
    });
}

#[test]
fn immediate_and_common_dominators_are_the_nearest() {
    for_random_graphs(|cfg, Analyses { order, dominators, .. }| {
        let nearest = |is_candidate: &dyn Fn(Block) -> bool| {
            let depth = |&b: &Block| blocks(cfg).filter(|&a| dominators.dominates(a, b)).count();
            blocks(cfg).filter(|&block| is_candidate(block)).max_by_key(depth)
        };
        for &a in order.rpo() {
            assert_eq!(dominators.idom(a), nearest(&|d| d != a && dominators.dominates(d, a)));
            assert_eq!(dominators.preorder()[dominators.preorder_number(a) as usize], a);
            for &b in order.rpo() {
                let both = nearest(&|d| dominators.dominates(d, a) && dominators.dominates(d, b));
                assert_eq!(Some(dominators.common_dominator(a, b)), both);
            }
        }
    });
}

/// A loop is a strongly connected component of the loop around it without that one's header.
#[test]
fn loops_are_nested_strongly_connected_components() {
    let mut irreducible = 0;
    for_random_graphs(|cfg, Analyses { order, dominators, loops }| {
        for &block in order.rpo() {
            let mut around = None;
            let mut depth = 0;
            loop {
                let allowed =
                    |b| around.is_none_or(|id| loops.contains(id, b) && loops.header(id) != b);
                let from_block = reached(cfg, cfg.succs(block), allowed);
                if !from_block[block.index()] {
                    break;
                }
                let id = (loops.iter())
                    .find(|&id| loops.parent(id) == around && loops.contains(id, block))
                    .unwrap_or_else(|| panic!("{block} is on a cycle that no loop holds: {cfg:?}"));
                for other in blocks(cfg) {
                    let expected =
                        from_block[other.index()] && reached(cfg, &[other], allowed)[block.index()];
                    assert_eq!(loops.contains(id, other), expected, "{other} in {cfg:?}");
                }
                (around, depth) = (Some(id), depth + 1);
            }
            assert_eq!((loops.innermost(block), loops.depth(block)), (around, depth));
        }
        for id in loops.iter() {
            let has_one_entry = |inner| {
                let mut members = blocks(cfg).filter(|&block| loops.contains(inner, block));
                members.all(|block| dominators.dominates(loops.header(inner), block))
            };
            let mut nested = loops.iter().filter(|&inner| loops.contains(id, loops.header(inner)));
            assert_eq!(loops.is_natural(id), nested.all(has_one_entry), "{cfg:?}");
            irreducible += usize::from(!loops.is_natural(id));
        }
    });
    assert!(irreducible > 200);
}

#[test]
fn a_deep_nest_needs_no_deep_stack() {
    const COUNT: usize = 200_000;
    let run = || {
        let succs: Vec<Vec<usize>> = (0..COUNT)
            .map(|n| [n + 1, COUNT - 1 - n].into_iter().filter(|&s| s == n + 1 || s < n).collect())
            .chain([vec![]])
            .collect();
        let mut analyses = Analyses::default();
        analyses.compute(&graph(&succs));
        assert_eq!(analyses.loops.depth(Block::new(COUNT / 2)) as usize, COUNT / 2);
        assert!(analyses.dominators.dominates(Block::new(1), Block::new(COUNT)));
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(run).unwrap().join().unwrap();
}

#[test]
fn frequencies_follow_probabilities_through_a_diamond_in_a_loop() {
    let cfg = graph::<&[usize]>(&[&[1], &[2, 3], &[4], &[4], &[1, 5], &[]]);
    let found = Frequencies::from_probabilities(&cfg, &[1.0, 0.25, 0.75, 1.0, 1.0, 0.875, 0.125]);
    let found: Vec<f32> = blocks(&cfg).map(|block| found.get(block)).collect();
    assert_eq!(found, [1.0, 8.0, 2.0, 6.0, 8.0, 1.0]);
}

#[test]
fn an_endless_loop_has_a_finite_frequency() {
    let found = Frequencies::from_probabilities(&graph(&[[1], [1]]), &[1.0, 1.0]);
    assert_eq!(found.get(Block::new(1)), 4096.0);
}

/// Each block runs as often as the edges into it.
#[test]
fn frequencies_conserve_flow_in_reducible_graphs() {
    let mut checked = 0;
    for_random_graphs(|cfg, Analyses { order, loops, .. }| {
        // Every block may also return, so that no loop is endless.
        let share = |block| 0.9 / cfg.succs(block).len() as f32;
        let probabilities: Vec<f32> = blocks(cfg)
            .flat_map(|block| cfg.succs(block).iter().map(move |_| share(block)))
            .collect();
        let found = Frequencies::from_probabilities(cfg, &probabilities);
        assert!(blocks(cfg).all(|b| (Frequencies::MIN..=Frequencies::MAX).contains(&found.get(b))));
        if !loops.iter().all(|id| loops.is_natural(id)) {
            return;
        }
        let mut inflow = vec![0.0; cfg.block_count()];
        inflow[0] = 1.0;
        for &block in order.rpo() {
            cfg.succs(block)
                .iter()
                .for_each(|s| inflow[s.index()] += found.get(block) * share(block));
        }
        for &block in order.rpo() {
            let (found, expected) = (found.get(block), inflow[block.index()]);
            assert!((found - expected).abs() < 1e-3 * expected + 1e-5, "{block} in {cfg:?}");
        }
        checked += 1;
    });
    assert!(checked > 1000);
}

/// The usual frequencies and the rough ones.
fn frequencies_of<const N: usize>(
    succs: [&[usize]; N],
    describe: impl Fn(&mut FunctionBuilder, usize),
) -> [[f32; N]; 2] {
    let mut builder = FunctionBuilder::new();
    for (block, succs) in succs.into_iter().enumerate() {
        builder.push_inst([]);
        succs.iter().for_each(|&succ| builder.add_edge(Block::new(succ), []));
        describe(&mut builder, block);
        builder.end_block();
    }
    let function = builder.finish(RegFile::default().into()).unwrap();
    let (mut analyses, mut frequencies) = (Analyses::default(), Frequencies::default());
    analyses.compute(function.cfg());
    frequencies.compute(&function, &analyses.order, &analyses.loops);
    let mut rough = frequencies.clone();
    rough.compute_roughly(&function, &analyses.loops);
    [frequencies, rough].map(|found| std::array::from_fn(|block| found.get(Block::new(block))))
}

/// The frequencies of an entry, a loop and a cold exit.
fn frequencies_of_loop(stated: Option<[f32; 3]>) -> [[f32; 3]; 2] {
    frequencies_of([&[1], &[1, 2], &[]], |builder, block| {
        stated.inspect(|stated| builder.set_frequency(stated[block]));
        if block == 2 {
            builder.set_cold();
        }
    })
}

#[test]
fn arms_of_a_switch_in_a_loop_are_colder_than_its_header_and_its_latch() {
    let succs: [&[usize]; 8] = [&[1], &[2, 3, 4, 5], &[6], &[6], &[6], &[6], &[1, 7], &[]];
    let [[entry, header, arm, .., latch, exit], rough] = frequencies_of(succs, |_, _| {});
    assert_eq!((arm, latch, exit), (header / 2.0, header, entry));
    assert_eq!(rough[1..7], [header; 6], "a rough guess ignores branches");
}

#[test]
fn estimates_come_from_loops_and_cold_marks() {
    for [entry, body, exit] in frequencies_of_loop(None) {
        assert!(exit < entry && entry == 1.0 && entry < body);
    }
}

#[test]
fn stated_frequencies_are_relative_to_the_entry_and_never_zero() {
    assert_eq!(frequencies_of_loop(Some([2.0, 50.0, 0.0])), [[1.0, 25.0, Frequencies::MIN]; 2]);
}
