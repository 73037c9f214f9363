//! Control-flow graphs in which every block is reachable.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::Block;
use regsplit_machine_ir::analysis::{Cfg, DepthFirst, Dominators};

use super::Style;
use crate::Dice;

pub(super) fn draw(dice: &mut Dice, style: &Style) -> Cfg {
    let count = style.block_count;
    let mut succs = vec![Vec::new(); count];
    for block in 1..count {
        let reach = dice.one_of([1, 1, 2, 3, block]).min(block);
        succs[block - 1 - dice.below(reach)].push(block);
    }
    for (block, succs) in succs.iter_mut().enumerate().take(count - 1) {
        // A block without successors mostly rejoins the others, and an edge may come twice.
        while succs.len() < 6
            && dice.chance(if succs.is_empty() { 85 } else { style.forward_edges })
        {
            let reach = dice.one_of([2, 4, count]).min(count - block - 1);
            succs.push(block + 1 + dice.below(reach));
        }
    }
    add_back_edges(dice, style, &mut succs);
    succs.iter_mut().for_each(|targets| dice.shuffle(targets));
    if style.splits_critical_edges {
        split_critical_edges(&mut succs);
    }
    let mut numbers: Vec<usize> = (0..succs.len()).collect();
    if dice.chance(25) {
        dice.shuffle(&mut numbers[1..]);
    }
    let mut laid_out = vec![Vec::new(); succs.len()];
    for (block, targets) in succs.iter().enumerate() {
        laid_out[numbers[block]] = targets.iter().map(|&target| numbers[target]).collect();
    }
    to_cfg(&laid_out)
}

pub(super) fn analyse(cfg: &Cfg) -> (DepthFirst, Dominators) {
    let (mut order, mut dominators) = (DepthFirst::default(), Dominators::default());
    order.compute(cfg);
    dominators.compute(cfg, &order);
    (order, dominators)
}

fn to_cfg(succs: &[Vec<usize>]) -> Cfg {
    let lists = succs.iter().map(|targets| targets.iter().copied().map(Block::new));
    Cfg::from_succs(lists).expect("every target exists")
}

fn add_back_edges(dice: &mut Dice, style: &Style, succs: &mut [Vec<usize>]) {
    let (_, dominators) = analyse(&to_cfg(succs));
    let first_header = usize::from(!dice.chance(10));
    for (block, succs) in succs.iter_mut().enumerate() {
        if dice.chance(style.back_edges) {
            let dominates = |header| dominators.dominates(Block::new(header), Block::new(block));
            let headers = (first_header..=block).filter(|&h| style.is_irreducible || dominates(h));
            succs.extend(dice.pick(&headers.collect::<Vec<_>>()));
        }
    }
}

fn split_critical_edges(succs: &mut Vec<Vec<usize>>) {
    let mut entries = vec![0; succs.len()];
    entries[0] = 1;
    succs.iter().flatten().for_each(|&target| entries[target] += 1);
    for block in 0..succs.len() {
        for edge in 0..succs[block].len() {
            let target = succs[block][edge];
            if succs[block].len() > 1 && entries[target] > 1 {
                succs[block][edge] = succs.len();
                succs.push(vec![target]);
            }
        }
    }
}
