//! The static measure of an allocation's quality.

use std::ops::AddAssign;

use dropin::{Allocation, Block, Edit, Function, InstOrEdit, Output, PRegSet};
use regsplit_machine_ir as ir;
use regsplit_machine_ir::analysis::{Cfg, DepthFirst, Loops};

use crate::Case;

const LOOP_WEIGHT: f64 = 4.0;
const MAX_LOOP_DEPTH: usize = 10;
/// The cost of a spill, a reload, or the use of a callee-saved register. A move costs 1.
const MEMORY_COST: f64 = 3.0;

/// An amount for each kind of inserted work.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// Moves between registers.
    pub moves: f64,
    /// Stores to the stack.
    pub spills: f64,
    /// Loads from the stack.
    pub reloads: f64,
    /// Callee-saved registers in use.
    pub saved: f64,
}

impl Tally {
    /// The four amounts, in the order of the fields.
    pub fn parts(self) -> [f64; 4] {
        [self.moves, self.spills, self.reloads, self.saved]
    }

    /// Their sum.
    pub fn total(self) -> f64 {
        self.parts().iter().sum()
    }

    fn map(self, f: impl Fn(f64) -> f64) -> Self {
        let [moves, spills, reloads, saved] = self.parts().map(f);
        Self { moves, spills, reloads, saved }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.moves += other.moves;
        self.spills += other.spills;
        self.reloads += other.reloads;
        self.saved += other.saved;
    }
}

/// What the allocation of one function costs, or of several added up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// The original instructions.
    pub insts: usize,
    /// The size of the spill area, in the client's units.
    pub slots: usize,
    /// How many there are of each kind, wherever they stand.
    pub counts: Tally,
    /// Each function's overhead times its number of instructions.
    pub weighted: Tally,
}

impl Cost {
    /// Measures `output`, an allocation of `case`.
    pub fn of(case: &Case, output: &Output) -> Self {
        let (func, env) = (&case.ours, case.ours.machine_env());
        let in_memory = |place: Allocation| {
            place.as_reg().is_none_or(|reg| env.fixed_stack_slots.contains(&reg))
        };
        let mut used: PRegSet = output.allocs.iter().filter_map(|place| place.as_reg()).collect();
        let (mut counts, mut cost, mut inst_weights) = (Tally::default(), Tally::default(), 0.0);
        for (block, weight) in block_weights(func).into_iter().enumerate() {
            for step in output.block_insts_and_edits(func, Block::new(block)) {
                let InstOrEdit::Edit(&Edit::Move { from, to }) = step else {
                    inst_weights += weight;
                    continue;
                };
                to.as_reg().into_iter().for_each(|reg| used.add(reg));
                let (count, cost, price) = match (in_memory(from), in_memory(to)) {
                    (false, false) => (&mut counts.moves, &mut cost.moves, 1.0),
                    (false, true) => (&mut counts.spills, &mut cost.spills, MEMORY_COST),
                    (true, _) => (&mut counts.reloads, &mut cost.reloads, MEMORY_COST),
                };
                *count += 1.0;
                *cost += price * weight;
            }
        }
        let saved = env.non_preferred_regs_by_class.iter().map(|&regs| (regs & used).len());
        counts.saved = saved.sum::<u32>().into();
        cost.saved = counts.saved * MEMORY_COST;

        let insts = func.num_insts();
        let weighted = cost.map(|cost| cost / inst_weights * insts as f64);
        Self { insts, slots: output.num_spillslots, counts, weighted }
    }

    /// Inserted work for each original instruction: the mean over the functions, weighted by their
    /// numbers of instructions.
    pub fn overhead(&self) -> Tally {
        self.weighted.map(|sum| sum / self.insts as f64)
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.insts += other.insts;
        self.slots += other.slots;
        self.counts += other.counts;
        self.weighted += other.weighted;
    }
}

/// For each block, 4 to the power of its depth in natural loops, with the depth capped at 10.
///
/// # Panics
/// If the entry is not block 0, or an edge leads to no block.
pub fn block_weights(func: &impl Function) -> Vec<f64> {
    assert_eq!(func.entry_block(), Block(0), "the entry must be block 0");
    let succs = (0..func.num_blocks()).map(|block| {
        func.block_succs(Block::new(block)).iter().map(|succ| ir::Block::from_u32(succ.0))
    });
    let cfg = Cfg::from_succs(succs).expect("every edge leads to a block");
    let (mut order, mut loops) = (DepthFirst::default(), Loops::default());
    order.compute(&cfg);
    loops.compute(&cfg, &order);
    let weight = |block| {
        let around = std::iter::successors(loops.innermost(block), |&id| loops.parent(id));
        let depth = around.filter(|&id| loops.is_natural(id)).take(MAX_LOOP_DEPTH).count();
        LOOP_WEIGHT.powi(depth as i32)
    };
    (0..func.num_blocks() as u32).map(ir::Block::from_u32).map(weight).collect()
}
