//! Gives every interval of one bank a home.

mod evict;
mod queue;
mod recolour;
mod wishes;

use alloc::vec::Vec;

use regsplit_contract::{Inst, PReg};
use regsplit_liveness::{Flow, Interval};
use regsplit_split::Piece;

use self::evict::Evictor;
use self::queue::{Queue, Turn};
use self::recolour::Recolourer;
use self::wishes::Wishes;
use crate::board::Board;
use crate::matrix::Matrix;
use crate::pins::is_hopeless;
use crate::splitter::{LAST_ROUND, Plan, Splitter, must_cost};
use crate::{Effort, Event, History, Options, SplitKind, Stats, cost};

/// The least that a split around calls must be able to gain, in moves, to be looked into. Too low,
/// and time goes into cold values; too high, and short hot paths keep their moves.
const MIN_STAKE: f32 = 0.5;

/// What the allocator tells of its work.
#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    pub(crate) stats: Stats,
    pub(crate) history: History,
}

/// The assigning pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Assigner {
    queue: Queue,
    wishes: Wishes,
    evictor: Evictor,
    splitter: Splitter,
    recolourer: Recolourer,
    /// What may still be spent on keeping out of the next callee-saved register. Splits that are
    /// each cheaper than it could have shared it, so their costs add up.
    saving_left: f32,
    crowded: Vec<Inst>,
}

impl Assigner {
    /// Assigns the members of the board. Returns the instructions for which an operand found no
    /// register, and stops once those are [too many](is_hopeless).
    pub(crate) fn run(
        &mut self,
        flow: Flow,
        options: &Options,
        board: &mut Board,
        log: &mut Log,
    ) -> &[Inst] {
        self.queue.fill(flow, options.effort, board);
        self.evictor.reset(flow.function);
        self.splitter.reset(flow);
        self.crowded.clear();
        self.wishes.looks_ahead = options.effort == Effort::Full;
        let is_thrifty = options.effort == Effort::Full && has_cold_blocks(flow);
        self.saving_left = if is_thrifty { cost::CALLEE_SAVED } else { 0.0 };
        while !is_hopeless(flow.function, &self.crowded)
            && let Some((interval, turn)) = self.queue.pop()
        {
            self.wishes.gather(flow, board, interval);
            if self.wishes.needs_slot {
                board.spill(interval);
                continue;
            }
            let (segments, shape) = (board.intervals.segments(interval), self.wishes.shape);
            let free = board.matrix.free_among(self.wishes.allowed, segments, shape);
            let is_barred = self.evictor.bars(board, interval);
            if is_barred {
                board[interval].round = LAST_ROUND;
            }
            match self.wishes.choose(free, &board.matrix).filter(|_| !is_barred) {
                Some(reg) if is_thrifty && board.matrix.callee_saved.contains(reg) => {
                    self.split_or_save(flow, options, interval, reg, board, log);
                }
                Some(reg) => self.assign(interval, reg, board, log),
                None if turn == Turn::Split || is_barred => {
                    let regs = board.matrix.allocatable;
                    let plan = self.splitter.plan(flow, options, board, interval, regs);
                    self.split(flow, interval, plan, board, log);
                }
                None if turn == Turn::Wait => {
                    self.queue.defer(interval, board.weight(flow, interval))
                }
                None => self.evict_or_wait(flow, interval, board, log),
            }
        }
        self.recolourer.run(flow, board, &mut log.history);
        &self.crowded
    }

    #[inline]
    fn assign(&mut self, interval: Interval, reg: u8, board: &mut Board, log: &mut Log) {
        if self.wishes.may_improve_on(reg) {
            self.recolourer.candidates.push(interval);
        }
        let reg = PReg::new(board.matrix.bank, reg);
        board.assign(interval, reg, self.wishes.shape);
        log.history.note(|| Event::Assigned { piece: interval.into(), reg });
    }

    /// Takes `reg`, a callee-saved register, unless a split costs less than saving it and than the
    /// moves between it and the registers of arguments and results.
    fn split_or_save(
        &mut self,
        flow: Flow,
        options: &Options,
        interval: Interval,
        reg: u8,
        board: &mut Board,
        log: &mut Log,
    ) {
        let Matrix { allocatable, callee_saved, untouched, .. } = board.matrix;
        let is_new = untouched.contains(reg);
        let missed = self.wishes.best_saving(allocatable - callee_saved) - self.wishes.saving(reg);
        let moves = cost::EXTRA_MOVE * missed.max(0.0);
        let stake = if is_new { self.saving_left + moves } else { moves };
        let regs = allocatable - if is_new { untouched } else { callee_saved };
        if stake > MIN_STAKE
            && board[interval].round == 0
            && board.weight(flow, interval).is_finite()
            && !must_cost(flow, board, interval, regs, stake)
        {
            let plan = self.splitter.plan(flow, options, board, interval, regs);
            if plan.fits && plan.cost < stake {
                self.saving_left -= (plan.cost - moves).max(0.0);
                let plan = Plan { kind: SplitKind::AroundCalls, ..plan };
                return self.split(flow, interval, plan, board, log);
            }
        }
        if is_new {
            self.saving_left = cost::CALLEE_SAVED;
        }
        self.assign(interval, reg, board, log);
    }

    fn evict_or_wait(&mut self, flow: Flow, interval: Interval, board: &mut Board, log: &mut Log) {
        let weight = board.weight(flow, interval);
        if let Some(reg) = self.evictor.choose(flow, board, interval, &self.wishes) {
            self.evictor.evict(
                flow,
                board,
                interval,
                self.wishes.shape.units(reg),
                |victim, reg, is_heavier| {
                    // One that stepped aside for a lighter interval would only push out the next.
                    self.queue.push(victim, if is_heavier { Turn::Wait } else { Turn::Evict });
                    log.stats.evictions += 1;
                    log.history.note(|| Event::Evicted {
                        piece: victim.into(),
                        by: interval.into(),
                        reg,
                    });
                },
            );
            self.assign(interval, reg, board, log);
        } else if weight.is_finite() {
            self.queue.defer(interval, weight);
        } else {
            let mentions = board.intervals.mentions(interval).iter();
            let unserved = mentions.filter(|mention| board.standings.needs_reg(interval, mention));
            self.crowded.extend(unserved.map(|mention| mention.slot.inst()));
        }
    }

    /// Carries out the splitter's latest plan.
    fn split(
        &mut self,
        flow: Flow,
        parent: Interval,
        plan: Plan,
        board: &mut Board,
        log: &mut Log,
    ) {
        let Plan { kind, cost, spill_cost, .. } = plan;
        if plan.piece_count == 0 {
            board.spill(parent);
            return log.history.note(|| Event::Spilled { piece: parent.into(), cost });
        }
        board[parent].round = plan.round + 1;
        let children = self.splitter.apply(flow, &mut board.intervals, board.standings[parent]);
        board.adopt_children(parent);
        for child in children {
            log.history.note_child(child.interval, parent);
            if child.piece == Piece::COMPLEMENT {
                board.spill(child.interval);
            } else {
                board[child.interval].is_final = plan.is_last;
                self.queue.push(child.interval, Turn::Evict);
            }
        }
        log.history.note(|| Event::Split { piece: parent.into(), kind, cost, spill_cost });
        *match kind {
            SplitKind::Region => &mut log.stats.region_splits,
            SplitKind::Block => &mut log.stats.block_splits,
            SplitKind::Local => &mut log.stats.local_splits,
            SplitKind::AroundCalls => &mut log.stats.call_splits,
        } += 1;
        let work = self.splitter.take_stats();
        log.stats.complex_mappings += work.complex_mappings;
        log.stats.phis += work.phis;
    }
}

/// Whether the client says that some block is much colder than the entry. If none is, any spill costs
/// more than a saved register; and a guess is too weak a reason to look into it.
fn has_cold_blocks(flow: Flow) -> bool {
    let function = flow.function;
    function.blocks().any(|block| match function.frequency(block) {
        Some(_) => flow.frequency(block) < 0.5,
        None => function.is_cold(block),
    })
}
