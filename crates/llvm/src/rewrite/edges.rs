//! Sinks what only some ways out of a block need onto those edges.
//!
//! LLVM puts the copies and constants for a phi in front of the branch, and the allocator does the
//! same with its moves and reloads. There they run on both edges.
//!
//! ```text
//!   loop:                          loop:
//!     $x0 = COPY $x13                CBNZX $x1, loop
//!     CBNZX $x1, loop     ==>      new:
//!   done:                            $x0 = COPY $x13
//!                                  done:
//! ```
//!
//! They go to the top of a successor that has no other predecessor. A critical edge gets a block of
//! its own, where that saves more than its jump costs.

use std::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_machine_ir::Block;

use super::code::{Code, CodeBlock, DebugLocation, DebugOperand, Kind, Line};
use super::live::{Live, Liveness, Regs, regs_of};
use crate::lower::Lowering;

/// The least that a new block must save, in instructions for each call of the function. Too low, and
/// cold code grows; too high, and nothing outside loops is sunk.
const MIN_GAIN: f32 = 0.05;
/// The most edges that get a copy of one constant. Too few, and it stays in front of a jump table; too
/// many, and the code grows.
const MAX_COPIES: usize = 4;
/// How many lines from the end of a block are looked at. Too few, and some stay that could go; too
/// many, and a long block with many edges takes quadratic time.
const MAX_LINES: usize = 64;
/// How many lines a debug instruction follows its value past. Too few, and variables are lost; too
/// many, and a long block takes quadratic time.
const MAX_DEBUG_DISTANCE: usize = 256;

/// Moves the lines of `code`, and keeps `liveness` true at the end of each block.
pub(super) fn sink(code: &mut Code, lowering: &Lowering, liveness: &mut Liveness) {
    let mut sinker = Sinker { code, lowering, liveness, edges: Vec::new(), sunk: Vec::new() };
    let blocks = lowering.function.blocks().zip(&lowering.machine.blocks);
    blocks.filter(|(_, source)| source.can_split_edges).for_each(|(block, _)| sinker.block(block));
}

struct Sinker<'s> {
    code: &'s mut Code,
    lowering: &'s Lowering,
    liveness: &'s mut Liveness,
    /// Those of the current block.
    edges: Vec<Edge>,
    /// The lines that leave it, the last one first, each with an edge that it goes to.
    sunk: Vec<(usize, usize)>,
}

struct Edge {
    target: Block,
    chance: f32,
    is_critical: bool,
    /// Whether lines may go to it.
    is_open: bool,
    /// The registers that it needs at its start.
    live: Regs,
    /// If it gets lines, its share of what they save for each run of the block.
    gain: Option<f32>,
}

impl Sinker<'_> {
    fn block(&mut self, block: Block) {
        let Lowering { machine, function, .. } = self.lowering;
        let (cfg, lines) = (function.cfg(), self.code.blocks[block.index()].lines.clone());
        let edges = cfg.succs(block).iter().zip(machine.blocks[block.index()].chances());
        self.edges.clear();
        self.edges.extend(edges.map(|(&target, chance)| {
            let is_critical = target == block || cfg.sole_pred(target) != Some(block);
            Edge { target, chance, is_critical, is_open: true, live: 0, gain: None }
        }));
        let frequency = function.frequency(block).unwrap_or(1.0);
        // A new block ends in a jump.
        let is_loss = |edge: &&mut Edge| {
            let pays = |gain: f32| (gain - edge.chance) * frequency >= MIN_GAIN;
            edge.is_critical && !edge.gain.is_none_or(pays)
        };
        loop {
            self.choose(lines.clone());
            if self.edges.iter_mut().filter(is_loss).map(|edge| edge.is_open = false).count() == 0 {
                break;
            }
        }
        if !self.sunk.is_empty() {
            self.apply(block, lines);
        }
    }

    /// Finds the `lines` that can go to open edges.
    fn choose(&mut self, lines: Range<usize>) {
        self.sunk.clear();
        for edge in &mut self.edges {
            (edge.live, edge.gain) = (self.liveness.live_in(edge.target).regs(), None);
        }
        // What the later lines that stay do.
        let (mut read, mut written, mut spills): (Regs, Regs, _) = (0, 0, false);
        let lines = lines.rev().map(|index| (index, &self.code.lines[index]));
        let lines =
            lines.filter(|(_, line)| !line.is_debug()).take_while(|(_, line)| !line.is_fence);
        for (index, line) in lines.take(MAX_LINES) {
            let [reads, writes] = regs_of(self.code.operands_of(line));
            let is_free = line.is_pure
                && !(spills && matches!(line.kind, Kind::Reload(_)))
                && writes & (read | written) == 0
                && reads & written == 0;
            let needing = || self.edges.iter().filter(|edge| edge.live & writes != 0);
            let count =
                if is_free && needing().all(|edge| edge.is_open) { needing().count() } else { 0 };
            let most = if reads == 0 { MAX_COPIES } else { 1 };
            if !(1..=most).contains(&count) || count == self.edges.len() {
                (read, written) = (read | reads, written | writes);
                spills |= matches!(line.kind, Kind::Spill(_));
                continue;
            }
            let share = (1.0 - needing().map(|edge| edge.chance).sum::<f32>()) / count as f32;
            for (position, edge) in
                self.edges.iter_mut().enumerate().filter(|it| it.1.live & writes != 0)
            {
                edge.live = edge.live & !writes | reads;
                *edge.gain.get_or_insert(0.0) += share;
                self.sunk.push((index, position));
            }
        }
    }

    /// Moves the chosen lines.
    fn apply(&mut self, block: Block, lines: Range<usize>) {
        let (staying, leaving) = self.separate(lines);
        self.code.blocks[block.index()].lines = self.append(staying);
        let mut live_out = Live::default();
        for (position, mut lines) in leaving.into_iter().enumerate() {
            let Edge { target, is_critical, .. } = self.edges[position];
            let mut live = self.liveness.live_in(target);
            for operands in lines.iter().rev().map(|line| self.code.operands_of(line)) {
                live.step_back(operands);
            }
            live_out = live_out | live;
            if lines.is_empty() {
                continue;
            } else if is_critical {
                let (lines, edge) = (self.append(lines), Some([block.index(), target.index()]));
                self.liveness.add_block(self.liveness.live_in(target));
                self.code.blocks.push(CodeBlock { lines, edge, ..CodeBlock::default() });
            } else {
                lines.extend_from_slice(
                    &self.code.lines[self.code.blocks[target.index()].lines.clone()],
                );
                self.code.blocks[target.index()].lines = self.append(lines);
            }
        }
        self.liveness.set_live_out(block, live_out);
    }

    /// The `lines` that stay, and those of each edge.
    fn separate(&mut self, lines: Range<usize>) -> (Vec<Line>, Vec<Vec<Line>>) {
        let (mut staying, mut leaving) = (Vec::new(), vec![Vec::new(); self.edges.len()]);
        // The registers that get their latest contents only on an edge, with that edge.
        let mut late: Vec<(Regs, usize)> = Vec::new();
        for index in lines.clone() {
            let line = self.code.lines[index].clone();
            if let Some((_, edge)) = self.sunk.pop_if(|it| it.0 == index) {
                let [_, writes] = regs_of(self.code.operands_of(&line));
                late.iter_mut().for_each(|(regs, _)| *regs &= !writes);
                while let Some((_, edge)) = self.sunk.pop_if(|it| it.0 == index) {
                    late.push((writes, edge));
                    leaving[edge].push(self.duplicate(&line));
                }
                late.push((writes, edge));
                leaving[edge].push(line);
                continue;
            }
            let named = self.code.debug_operands_of(&line).iter().map(DebugOperand::regs);
            let named = named.fold(0, |all, regs| all | regs);
            if late.iter().all(|(regs, _)| regs & named == 0) {
                staying.push(line);
                continue;
            }
            // The variable is unknown until its value arrives.
            if let Kind::Debug(id) | Kind::DebugAgain(id) = line.kind
                && !self.is_set_again(id, index + 1..lines.end)
            {
                for &(_, edge) in late.iter().filter(|(regs, _)| named & !regs == 0) {
                    leaving[edge].push(Line::new(Kind::DebugAgain(id), line.operands.clone()));
                }
            }
            let first = self.code.debug_operands.len();
            self.code.debug_operands.extend_from_within(line.operands);
            for operand in &mut self.code.debug_operands[first..] {
                operand.location = DebugLocation::Nowhere;
            }
            staying.push(Line::new(line.kind, first..self.code.debug_operands.len()));
        }
        (staying, leaving)
    }

    fn duplicate(&mut self, line: &Line) -> Line {
        let first = self.code.operands.len();
        self.code.operands.extend_from_within(line.operands.clone());
        let copy = Line { operands: first..self.code.operands.len(), ..line.clone() };
        match line.kind {
            Kind::Input(id) => Line { kind: Kind::Remat(id), located_at: Some(id), ..copy },
            _ => copy,
        }
    }

    /// Whether one of `lines` may set the variable of the debug instruction `id`.
    fn is_set_again(&self, id: usize, lines: Range<usize>) -> bool {
        let variable = |id| self.lowering.given_inst(id).variable.as_ref();
        let Some(this) = variable(id) else { return true };
        lines.len() > MAX_DEBUG_DISTANCE
            || self.code.lines[lines].iter().any(|line| match line.kind {
                Kind::Debug(id) | Kind::DebugAgain(id) => {
                    variable(id).is_some_and(|it| it.overlaps(this))
                }
                _ => false,
            })
    }

    fn append(&mut self, lines: Vec<Line>) -> Range<usize> {
        let first = self.code.lines.len();
        self.code.lines.extend(lines);
        first..self.code.lines.len()
    }
}
