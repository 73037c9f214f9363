//! Shrink-wrapping: chooses the blocks in which the frame, and each saved pair, is in place.
//!
//! ```text
//!          entry
//!          /   \ +           +: set up on this edge
//!       early  [call]        -: taken down
//!          \   / -
//!          return
//! ```
//!
//! A part is in place in the blocks that need it, and in all that lie on a path between two of those.
//! That covers whatever lives in it, and no path sets it up twice, so neither does a loop. It is also
//! in place where every path has needed it or will, which costs nothing and saves copies of the code.
//! Each of these is a reachability problem, which is solved for all parts at once.

use cranelift_entity::{EntityRef, SecondaryMap};
use regsplit_machine_ir::aarch64::{FP, LR, Opcode, SP};
use regsplit_machine_ir::analysis::{Cfg, DepthFirst, Dominators};
use regsplit_machine_ir::editable::Frozen;
use regsplit_machine_ir::{Block, Function};

use crate::frame::{Frame, Parts, Save};
use crate::usage::Usage;

/// On how many edges parts may be set up. With more, copies of the prologue bloat a function; with
/// fewer, one that has a few separate slow paths sets its frame up ahead of them all.
const MAX_SET_UPS: usize = 8;

/// What is in place in each block.
pub(crate) type Placement = SecondaryMap<Block, Parts>;

/// The placement with all of the frame in every block.
pub(crate) fn everywhere(frame: &mut Frame) -> Placement {
    frame.choose_lowest_save(|_| 0);
    Placement::with_default(frame.parts())
}

/// Places the parts of `frame`, and settles the order of its saves.
pub(crate) fn place(frozen: &Frozen, usage: &Usage, frame: &mut Frame) -> Placement {
    let (function, all) = (frozen.function(), frame.parts());
    // No store may come between the halves of an exclusive pair, and `longjmp` takes no edge.
    let is_fixed =
        usage.sees_frame || !function.exclusives().is_empty() || function.returns_twice();
    if all.is_empty() || is_fixed || function.block_count() == 1 {
        return everywhere(frame);
    }
    let mut needs = needs(frozen, usage, frame);
    if needs[Block::ENTRY.index()] == all {
        return everywhere(frame);
    }
    let mut regions = solve(function, &needs, all);
    if set_ups(function.cfg(), &regions) > MAX_SET_UPS {
        let dominator = common_dominator(function, &needs);
        needs[dominator.index()] = all;
        regions = solve(function, &needs, all);
        if set_ups(function.cfg(), &regions) > MAX_SET_UPS {
            return everywhere(frame);
        }
    }

    // Some instruction has to move sp, and it costs nothing to have it save registers too.
    let extent = |save: Save| regions.iter().filter(|&&parts| save.is_in(parts)).count();
    let lowest =
        Parts::from_iter(frame.choose_lowest_save(extent).into_iter().flat_map(|it| it.regs()));
    let mut placement = Placement::with_capacity(regions.len());
    for (block, parts) in function.blocks().zip(regions) {
        placement[block] = if parts.contains(SP) { parts | lowest } else { parts };
    }
    placement
}

/// The parts that each block needs by itself. Any part needs those that cannot be separated.
fn needs(frozen: &Frozen, usage: &Usage, frame: &Frame) -> Vec<Parts> {
    let (function, all) = (frozen.function(), frame.parts());
    let pairs =
        Vec::from_iter(frame.separable_saves().iter().map(|it| Parts::from_iter(it.regs())));
    let base = pairs.iter().fold(all, |rest, &pair| rest - pair);
    // Callees see a register that the allocator does not hand out, though no operand says so.
    let reserved = all - function.reg_file().allocatable - Parts::from_iter([SP, FP, LR]);

    let exposed =
        usage.blocks.values().map(|it| if it.exposes_frame { base } else { Parts::EMPTY });
    let mut needs = propagate(exposed.collect(), |block| function.cfg().succs(block), None);
    for ((_, here), needed) in usage.blocks.iter().zip(&mut needs) {
        let regs = (here.regs | reserved) & all;
        if here.needs_frame || !regs.is_empty() {
            let pairs = pairs.iter().filter(|&&pair| !(pair & regs).is_empty());
            *needed = pairs.fold(base, |needed, &pair| needed | pair);
        }
    }
    // The edges of a `br` have no place for code.
    for block in function.blocks() {
        if frozen.data(function.terminator(block)).opcode() == Some(Opcode::BR) {
            let ends = function.cfg().succs(block).iter().chain([&block]);
            ends.for_each(|end| needs[end.index()] = all);
        }
    }
    needs
}

/// The parts that are in place in each block.
fn solve(function: &Function, needs: &[Parts], all: Parts) -> Vec<Parts> {
    let cfg = function.cfg();
    let (succs, preds) = (|block| cfg.succs(block), |block| cfg.preds(block));
    let after_need = propagate(needs.to_vec(), succs, None);
    let before_need = propagate(needs.to_vec(), preds, None);

    let unneeded_from = |is_start: &dyn Fn(Block) -> bool| {
        let own =
            |block: Block| if is_start(block) { all - needs[block.index()] } else { Parts::EMPTY };
        function.blocks().map(own).collect()
    };
    // A path to a cold exit, such as a trap, is not worth a second copy of the prologue.
    let is_exit = |block| cfg.succs(block).is_empty() && !function.is_cold(block);
    let avoided_so_far =
        propagate(unneeded_from(&|block| block == Block::ENTRY), succs, Some(needs));
    let avoidable = propagate(unneeded_from(&is_exit), preds, Some(needs));

    let in_place = |block: usize| {
        let (between, anticipated) =
            (before_need[block] & after_need[block], before_need[block] - avoidable[block]);
        between | anticipated | (all - avoided_so_far[block])
    };
    (0..needs.len()).map(in_place).collect()
}

/// Spreads the parts of each block to its `neighbours`, and on from there, but not into a block that
/// has them among its `barriers`. A block is visited at most once for each part.
fn propagate<'a>(
    mut parts: Vec<Parts>,
    neighbours: impl Fn(Block) -> &'a [Block],
    barriers: Option<&[Parts]>,
) -> Vec<Parts> {
    let mut worklist = Vec::from_iter((0..parts.len()).filter(|&it| !parts[it].is_empty()));
    while let Some(block) = worklist.pop() {
        for next in neighbours(Block::new(block)).iter().map(|next| next.index()) {
            let new = parts[block] - parts[next] - barriers.map_or(Parts::EMPTY, |it| it[next]);
            if !new.is_empty() {
                parts[next] |= new;
                worklist.push(next);
            }
        }
    }
    parts
}

/// How many blocks are entered with something still to set up.
fn set_ups(cfg: &Cfg, regions: &[Parts]) -> usize {
    let gains = |block: usize| {
        let preds = cfg.preds(Block::new(block));
        preds.iter().any(|pred| !(regions[block] - regions[pred.index()]).is_empty())
    };
    (0..regions.len()).filter(|&block| gains(block)).count()
}

/// The last block that lies on every path to any that needs something.
fn common_dominator(function: &Function, needs: &[Parts]) -> Block {
    let (mut order, mut dominators) = (DepthFirst::default(), Dominators::default());
    order.compute(function.cfg());
    dominators.compute(function.cfg(), &order);
    let needy = function.blocks().filter(|block| !needs[block.index()].is_empty());
    needy.reduce(|a, b| dominators.common_dominator(a, b)).unwrap_or(Block::ENTRY)
}
