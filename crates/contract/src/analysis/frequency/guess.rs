//! Guesses frequencies from the shape of a function.
//!
//! A block's *share* is the chance of reaching it if every loop ran once. Branches divide it, joins
//! add it up, and the exits of a loop divide the share of its header. A wrong guess at a branch
//! costs more than a right one gains, so only the square root of the share counts.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;

use super::super::{DepthFirst, Loops, refill};
use crate::{Block, Function};

/// Iterations of a loop for each entry. Too low, and values that a loop uses lose their registers
/// to those around it; too high, and code outside inner loops counts for nothing.
const LOOP_FACTOR: f32 = 6.0;
/// Loops deeper than this are guessed no hotter, which keeps sums of frequencies precise.
const MAX_LOOP_DEPTH: u32 = 10;
/// The odds of a branch to a cold block. Too high, and the usual path pays for the unusual one; too
/// low, and cold code grows for no measurable gain.
const COLD_ODDS: f32 = 1.0 / 64.0;
/// The predecessors from which a join is wide. What an edge into one needs is inserted that many
/// times, so the size of the code counts, however rarely each edge is taken. Too few, and ordinary
/// cold paths count as warm; too many, and that many edges get a move to spare the join one reload.
const WIDE_JOIN: usize = 32;
/// The least frequency of a block that leads to a wide join, apart from its loops. Too low, and
/// its edges fill with moves again; too high, and the usual path pays for side exits.
const MIN_BEFORE_WIDE_JOIN: f32 = 1.0 / 16.0;

#[derive(Clone, Copy, Debug)]
struct Guess {
    /// How likely a branch to it is, against one to an ordinary block.
    odds: f32,
    /// Whether it leads straight to an exit that is no return.
    is_trap: bool,
    share: f32,
    /// For a loop's header, the summed odds of the edges that leave the loop.
    exit_odds: f32,
}

/// The buffer for guessing.
#[derive(Clone, Debug, Default)]
pub(super) struct Guesses(Vec<Guess>);

impl Guesses {
    /// Gives the share of each block.
    pub(super) fn shares(
        &mut self,
        function: &Function,
        order: &DepthFirst,
        loops: &Loops,
    ) -> impl Iterator<Item = f32> {
        let guess = Guess { odds: 1.0, is_trap: false, share: 0.0, exit_odds: 0.0 };
        refill(&mut self.0, function.block_count(), guess);
        // Where one exit returns a value, those that return none are traps, throws and the like.
        let is_exit = |&block: &Block| function.cfg().succs(block).is_empty();
        let returns_value = |block| !function.operands(function.terminator(block)).is_empty();
        let has_result = function.blocks().rev().filter(is_exit).any(returns_value);
        for block in function.blocks().rev() {
            let is_trap = match function.cfg().succs(block) {
                [] => has_result && !returns_value(block),
                &[next] => next > block && self.0[next.index()].is_trap,
                _ => false,
            };
            if is_trap || function.is_cold(block) {
                self.0[block.index()] = Guess { odds: COLD_ODDS, is_trap, ..guess };
            }
        }
        self.spread(function, order, loops);
        self.0.iter().map(|guess| guess.share)
    }

    fn spread(&mut self, function: &Function, order: &DepthFirst, loops: &Loops) {
        let (cfg, guesses) = (function.cfg(), &mut self.0[..]);
        let left_header = |from: Block, to: Block| {
            let left = loops.innermost(from).filter(|&id| !loops.contains(id, to));
            left.map(|id| loops.header(id))
        };
        let may_exit =
            |&block: &Block| loops.innermost(block).is_some() && cfg.succs(block).len() > 1;
        for block in function.blocks().filter(may_exit) {
            for &succ in cfg.succs(block) {
                if let Some(header) = left_header(block, succ) {
                    guesses[header.index()].exit_odds += guesses[succ.index()].odds;
                }
            }
        }
        guesses[Block::ENTRY.index()].share = 1.0;
        for &block in order.rpo() {
            let (share, succs) = (guesses[block.index()].share.min(1.0), cfg.succs(block));
            guesses[block.index()].share = share;
            let is_ahead = |succ: &&Block| order.rpo_number(block) < order.rpo_number(**succ);
            if let [succ] = succs {
                guesses[succ.index()].share += if is_ahead(&succ) { share } else { 0.0 };
                continue;
            }
            let staying = succs.iter().filter(|&&succ| left_header(block, succ).is_none());
            let staying_odds: f32 = staying.map(|succ| guesses[succ.index()].odds).sum();
            for &succ in succs.iter().filter(is_ahead) {
                let (share, odds) = match left_header(block, succ).map(|it| guesses[it.index()]) {
                    Some(header) => (header.share, header.exit_odds),
                    None => (share, staying_odds),
                };
                guesses[succ.index()].share += share * guesses[succ.index()].odds / odds;
            }
        }
    }
}

/// Turns the share of each block into its frequency.
pub(super) fn scale(function: &Function, loops: &Loops, shares: &mut [f32]) {
    let cfg = function.cfg();
    for (block, share) in function.blocks().zip(&mut *shares) {
        // A mark is no guess, so its odds count in full.
        *share = rough_sqrt(*share * if function.is_cold(block) { COLD_ODDS } else { 1.0 });
    }
    if function.block_count() >= WIDE_JOIN {
        let joins = function.blocks().map(|it| cfg.preds(it)).filter(|it| it.len() >= WIDE_JOIN);
        for pred in joins.flatten() {
            shares[pred.index()] = shares[pred.index()].max(MIN_BEFORE_WIDE_JOIN);
        }
    }
    if loops.iter().len() > 0 {
        for (block, share) in function.blocks().zip(shares) {
            *share *= LOOP_FACTORS[loops.depth(block).min(MAX_LOOP_DEPTH) as usize];
        }
    }
}

/// By depth, the iterations for each run of the outermost loop.
const LOOP_FACTORS: [f32; MAX_LOOP_DEPTH as usize + 1] = {
    let (mut factors, mut depth) = ([1.0; _], 1);
    while depth < factors.len() {
        factors[depth] = factors[depth - 1] * LOOP_FACTOR;
        depth += 1;
    }
    factors
};

/// The square root, to within 7%. Halving the bits halves the exponent.
fn rough_sqrt(number: f32) -> f32 {
    f32::from_bits(u32::midpoint(number.to_bits(), 1.0f32.to_bits()))
}
