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
use crate::IndexRange;
use crate::lower::Lowering;
use crate::machine::InstId;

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

/// The memory that is kept from one block and function to the next.
#[derive(Default)]
pub(super) struct Buffers {
    /// Those of the current block.
    edges: Vec<Edge>,
    /// The lines that leave it, the last one first, each with an edge that it goes to.
    sunk: Vec<(usize, usize)>,
    /// The lines that go to each edge, in order.
    leaving: Vec<Vec<Line>>,
    /// The registers that get their latest contents only on an edge, with that edge.
    late: Vec<(Regs, usize)>,
}

impl Buffers {
    /// Moves the lines of `code`, and tells `liveness` of the blocks that lose some.
    pub(super) fn sink(&mut self, code: &mut Code, lowering: &Lowering, liveness: &mut Liveness) {
        let Self { edges, sunk, leaving, late } = self;
        let mut sinker = Sinker { code, lowering, liveness, edges, sunk, leaving, late };
        for (block, source) in lowering.function.blocks().zip(&lowering.machine.blocks) {
            if source.can_split_edges {
                sinker.block(block);
            }
        }
    }
}

struct Sinker<'s> {
    code: &'s mut Code,
    lowering: &'s Lowering,
    liveness: &'s mut Liveness,
    edges: &'s mut Vec<Edge>,
    sunk: &'s mut Vec<(usize, usize)>,
    leaving: &'s mut Vec<Vec<Line>>,
    late: &'s mut Vec<(Regs, usize)>,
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
        let Lowering { function, links, .. } = self.lowering;
        let (cfg, lines) = (function.cfg(), self.code.blocks[block.index()].lines);
        if !candidates(self.code, lines).any(|(_, line)| line.is_pure) {
            return;
        }
        let edges = cfg.succs(block).iter().zip(&links.chances[cfg.edge_range(block)]);
        self.edges.clear();
        self.edges.extend(edges.map(|(&target, &chance)| {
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
            self.choose(lines);
            if self.edges.iter_mut().filter(is_loss).map(|edge| edge.is_open = false).count() == 0 {
                break;
            }
        }
        if !self.sunk.is_empty() {
            self.apply(block, lines);
        }
    }

    /// Finds the `lines` that can go to open edges.
    fn choose(&mut self, lines: IndexRange) {
        self.sunk.clear();
        for edge in self.edges.iter_mut() {
            (edge.live, edge.gain) = (self.liveness.live_in(edge.target).regs(), None);
        }
        // What the later lines that stay do.
        let (mut read, mut written, mut spills): (Regs, Regs, _) = (0, 0, false);
        for (index, line) in candidates(self.code, lines) {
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
    fn apply(&mut self, block: Block, lines: IndexRange) {
        self.code.blocks[block.index()].lines = self.separate(lines);
        let (code, mut live_out) = (&mut *self.code, Live::default());
        for (&Edge { target, is_critical, .. }, lines) in self.edges.iter().zip(&mut *self.leaving)
        {
            let mut live = self.liveness.live_in(target);
            for operands in lines.iter().rev().map(|line| code.operands_of(line)) {
                live.remove_writes(operands);
                live.add_reads(operands);
            }
            live_out = live_out | live;
            if lines.is_empty() {
                continue;
            }
            let first = code.lines.len();
            code.lines.append(lines);
            if is_critical {
                let (lines, source, target) =
                    ((first..code.lines.len()).into(), block.into(), target.into());
                code.blocks.push(CodeBlock { lines, source, target, ..CodeBlock::default() });
            } else {
                code.lines.extend_from_within(code.blocks[target.index()].lines.indices());
                code.blocks[target.index()].lines = (first..code.lines.len()).into();
            }
        }
        self.liveness.changed.push((block, live_out));
    }

    /// Gives each edge its share of `lines`, and returns a copy of those that stay.
    fn separate(&mut self, lines: IndexRange) -> IndexRange {
        if self.leaving.len() < self.edges.len() {
            self.leaving.resize_with(self.edges.len(), Vec::new);
        }
        self.late.clear();
        let first = self.code.lines.len();
        for index in lines.indices() {
            let line = self.code.lines[index];
            if let Some((_, edge)) = self.sunk.pop_if(|it| it.0 == index) {
                let [_, writes] = regs_of(self.code.operands_of(&line));
                self.late.iter_mut().for_each(|(regs, _)| *regs &= !writes);
                while let Some((_, edge)) = self.sunk.pop_if(|it| it.0 == index) {
                    let duplicate = self.duplicate(line);
                    self.late.push((writes, edge));
                    self.leaving[edge].push(duplicate);
                }
                self.late.push((writes, edge));
                self.leaving[edge].push(line);
            } else if let Kind::Debug(id) | Kind::DebugAgain(id) = line.kind {
                let line = self.delay(line, id, index + 1..lines.end());
                self.code.lines.push(line);
            } else {
                self.code.lines.push(line);
            }
        }
        (first..self.code.lines.len()).into()
    }

    /// Returns what stays of `line`, the debug instruction `id`. If its value is late, the variable
    /// is unknown until that arrives. The `later` lines follow it in its block.
    fn delay(&mut self, line: Line, id: InstId, later: Range<usize>) -> Line {
        let named = self.code.debug_operands_of(&line).iter().map(DebugOperand::regs);
        let named = named.fold(0, |all, regs| all | regs);
        if self.late.iter().all(|(regs, _)| regs & named == 0) {
            return line;
        }
        if !self.is_set_again(id, later) {
            for &(_, edge) in self.late.iter().filter(|(regs, _)| named & !regs == 0) {
                self.leaving[edge].push(Line::new(Kind::DebugAgain(id), line.operands));
            }
        }
        let first = self.code.debug_operands.len();
        self.code.debug_operands.extend_from_within(line.operands.indices());
        for operand in &mut self.code.debug_operands[first..] {
            operand.location = DebugLocation::Nowhere;
        }
        Line::new(line.kind, (first..self.code.debug_operands.len()).into())
    }

    fn duplicate(&mut self, line: Line) -> Line {
        let first = self.code.operands.len();
        self.code.operands.extend_from_within(line.operands.indices());
        let copy = Line { operands: (first..self.code.operands.len()).into(), ..line };
        match line.kind {
            Kind::Input(id) => Line { kind: Kind::Remat(id), located_at: id.into(), ..copy },
            _ => copy,
        }
    }

    /// Whether one of `lines` may set the variable of the debug instruction `id`.
    fn is_set_again(&self, id: InstId, lines: Range<usize>) -> bool {
        let Lowering { machine, links, .. } = self.lowering;
        let variable = |id: InstId| machine.variable(&machine.insts[links.indices[id.index()]]);
        let Some(this) = variable(id) else { return true };
        lines.len() > MAX_DEBUG_DISTANCE
            || self.code.lines[lines].iter().any(|line| match line.kind {
                Kind::Debug(id) | Kind::DebugAgain(id) => {
                    variable(id).is_some_and(|it| it.overlaps(this))
                }
                _ => false,
            })
    }
}

/// Those of a block's `lines` that are looked at, the last one first, each with its position.
fn candidates(code: &Code, lines: IndexRange) -> impl Iterator<Item = (usize, &Line)> {
    let lines = lines.indices().zip(&code.lines[lines]).rev().filter(|(_, line)| !line.is_debug());
    lines.take_while(|(_, line)| !line.is_fence).take(MAX_LINES)
}
