//! How often each edge is taken, and each block runs.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::Block;
use regsplit_machine_ir::analysis::{Cfg, Frequencies};

use super::links::refill;
use crate::machine::{MachineFunction, Successor};

/// Fills `chances` with that of each edge, and `frequencies` with that of each block.
pub(super) fn estimate(
    machine: &MachineFunction,
    chances: &mut Vec<f32>,
    frequencies: &mut Vec<f64>,
) {
    let weight = |edge: &Successor| edge.weight.max(1) as f32;
    chances.clear();
    refill(frequencies, machine.blocks.len(), 0.0);
    frequencies[0] = 1.0;
    // While all edges point forwards, a block has received all of its flow when it is reached.
    let mut is_forward = true;
    for (position, block) in machine.blocks.iter().enumerate() {
        let edges = &machine.successors[block.successors];
        let (flow, total) = (frequencies[position], edges.iter().map(weight).sum::<f32>());
        for edge in edges {
            let chance = weight(edge) / total;
            chances.push(chance);
            frequencies[edge.block as usize] += flow * f64::from(chance);
            is_forward &= edge.block as usize > position;
        }
        frequencies[position] = flow.max(Frequencies::MIN.into());
    }
    if is_forward {
        return;
    }
    let edges = machine.blocks.iter().map(|block| &machine.successors[block.successors]);
    let targets = edges.map(|edges| edges.iter().map(|edge| Block::from_u32(edge.block)));
    let cfg = Cfg::from_succs(targets).expect("each successor is a block");
    let with_loops = Frequencies::from_probabilities(&cfg, chances);
    for (position, frequency) in frequencies.iter_mut().enumerate() {
        *frequency = with_loops.get(Block::new(position)).into();
    }
}
