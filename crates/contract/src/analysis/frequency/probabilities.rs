//! Frequencies from branch probabilities.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;

use super::super::{Cfg, DepthFirst, Loops, refill};
use super::Frequencies;
use crate::Block;

/// The most iterations for each entry that branch probabilities can give a loop. Too few, and a hot
/// loop counts like a warm one; too many, and one that seems endless outweighs all else.
const MAX_ITERATIONS: f64 = 4096.0;
/// How many levels of loops an exit edge is credited to. Further ones take it as staying inside.
/// Too few, and outer loops seem hotter than they are; too many, and deep nests take quadratic
/// time.
const MAX_EXIT_LEVELS: usize = 64;

impl Frequencies {
    /// Derives frequencies from branch probabilities, one for each edge as [`Cfg::edge_range`]
    /// numbers them. The result is exact for natural loops and approximate for other cycles.
    ///
    /// # Panics
    /// If there are fewer probabilities than edges.
    pub fn from_probabilities(cfg: &Cfg, probabilities: &[f32]) -> Self {
        let (mut order, mut loops) = (DepthFirst::default(), Loops::default());
        order.compute(cfg);
        loops.compute(cfg, &order);
        let edges = |block: Block| {
            let probabilities = probabilities[cfg.edge_range(block)].iter().map(|&p| f64::from(p));
            cfg.succs(block).iter().copied().zip(probabilities)
        };
        let is_forward = |from, to| order.rpo_number(from) < order.rpo_number(to);
        let headed = |block| loops.innermost(block).filter(|&id| loops.header(id) == block);

        // Blocks by the loop that weighs them: a header is weighed in the loop around its own too.
        let mut members: Vec<Vec<Block>> = alloc::vec![Vec::new(); loops.iter().len() + 1];
        let top = members.len() - 1;
        for &block in order.rpo() {
            members[loops.innermost(block).map_or(top, |id| id.index())].push(block);
            if let Some(id) = headed(block) {
                members[loops.parent(id).map_or(top, |id| id.index())].push(block);
            }
        }

        // Inside out: send one unit from each header, and see how much returns and where it leaves.
        let mut mass = alloc::vec![0.0f64; cfg.block_count()];
        let mut iterations = alloc::vec![1.0f64; top];
        let mut exits: Vec<Vec<(Block, f64, usize)>> = alloc::vec![Vec::new(); top];
        let mut targets = Vec::new();
        for region in loops.iter().map(Some).chain([None]) {
            let blocks = &members[region.map_or(top, |id| id.index())];
            let Some(&first) = blocks.first() else { continue };
            mass[first.index()] = 1.0;
            let (mut returned, mut leaving) = (0.0, Vec::new());
            for &block in blocks {
                match headed(block).filter(|&id| Some(id) != region) {
                    Some(inner) => targets.extend(core::mem::take(&mut exits[inner.index()])),
                    None => targets.extend(edges(block).map(|(target, share)| (target, share, 0))),
                }
                for (target, share, levels) in targets.drain(..) {
                    let flow = mass[block.index()] * share;
                    if region.is_some_and(|id| !loops.contains(id, target)) {
                        leaving.extend((levels < MAX_EXIT_LEVELS).then_some((
                            target,
                            flow,
                            levels + 1,
                        )));
                    } else if region.is_some() && target == first {
                        returned += flow;
                    } else {
                        // A side entry into an inner cycle counts as an entry through its header.
                        let mut receiver = target;
                        let mut around = loops.innermost(target);
                        while let Some(id) = around.filter(|&id| Some(id) != region) {
                            (receiver, around) = (loops.header(id), loops.parent(id));
                        }
                        if is_forward(block, receiver) {
                            mass[receiver.index()] += flow;
                        }
                    }
                }
            }
            if let Some(id) = region {
                let scale = 1.0 / (1.0f64 - returned).max(1.0 / MAX_ITERATIONS);
                iterations[id.index()] = scale;
                leaving.iter_mut().for_each(|exit| exit.1 *= scale);
                exits[id.index()] = leaving;
                mass[first.index()] = 0.0;
            }
        }

        // Outside in: a loop's masses are relative to its header.
        let mut by_block = Vec::new();
        refill(&mut by_block, cfg.block_count(), Self::MIN);
        for &block in order.rpo() {
            let (around, scale) = match headed(block) {
                Some(id) => (loops.parent(id), iterations[id.index()]),
                None => (loops.innermost(block), 1.0),
            };
            let base = around.map_or(1.0, |id| f64::from(by_block[loops.header(id).index()]));
            let frequency = (base * mass[block.index()] * scale) as f32;
            by_block[block.index()] =
                if frequency.is_nan() { Self::MIN } else { frequency.clamp(Self::MIN, Self::MAX) };
        }
        Self { by_block, ..Self::default() }
    }
}
