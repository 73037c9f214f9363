//! Any valid split script keeps the value, also when the children are split again.

mod oracle;

use cranelift_entity::EntityRef;
use regsplit_liveness::{
    Analyses, CfgInfo, Coalescer, Interval, Intervals, Liveness, PointKind, Segment, SlotIndex,
    UseKind,
};
use regsplit_machine_ir::{Block, Inst};
use regsplit_split::{Complement, Piece, SplitEditor};
use regsplit_testgen::{Dice, Sample};

use crate::witness::Witness;

/// Applies random scripts to some intervals of a random function, and compares the pieces with
/// liveness and values computed from scratch.
pub fn split_scripts(editor: &mut SplitEditor, dice: &mut Dice) {
    let function = &Sample::generate(dice).function;
    let _witness = Witness::Function(function);
    let (mut analyses, mut intervals) = (Analyses::default(), Intervals::default());
    let cfg = analyses.compute(function);
    if Liveness::default().compute(cfg, &[], &mut intervals).is_err() {
        return;
    }
    if dice.chance(50) {
        Coalescer::default().run(cfg, &mut intervals);
    }
    let mut origins: Vec<_> =
        intervals.iter().filter(|&i| !intervals.segments(i).is_empty()).collect();
    dice.shuffle(&mut origins);
    origins.truncate(12);
    origins.sort_by_key(|&origin| std::cmp::Reverse(intervals.segments(origin).len()));
    for &origin in origins.iter().take(3) {
        split_repeatedly(editor, dice, cfg, &mut intervals, origin);
    }
}

fn split_repeatedly(
    editor: &mut SplitEditor,
    dice: &mut Dice,
    cfg: CfgInfo,
    intervals: &mut Intervals,
    origin: Interval,
) {
    let remat = repeatable(cfg, intervals, origin).filter(|_| dice.chance(50));
    let (mut open, mut closed) = (vec![origin], Vec::new());
    oracle::check_family(cfg, intervals, origin, &open);
    for _ in 0..dice.within(1..=5) {
        if open.is_empty() {
            break;
        }
        let parent = open.swap_remove(dice.below(open.len()));
        editor.reset(parent);
        remat.into_iter().for_each(|inst| editor.allow_remat(inst));
        Script::new(editor, dice, cfg, intervals, parent).write();
        assert_eq!(editor.verify(cfg, intervals), Ok(()), "the script for {parent} is valid");

        let mode = dice.one_of([Complement::Exact, Complement::Hoisted, Complement::Spilled]);
        let is_tight = remat.is_none() && oracle::is_tight(cfg, intervals, parent);
        for child in editor.finish(cfg, intervals, mode).expect("a valid script is carried out") {
            if (child.piece, mode) == (Piece::COMPLEMENT, Complement::Spilled) {
                closed.push(child.interval);
                continue;
            }
            oracle::check_within(intervals, child.interval, parent);
            let stays_tight = !is_tight || oracle::is_tight(cfg, intervals, child.interval);
            assert!(stays_tight, "{} of {parent} is live where no read needs it", child.interval);
            open.push(child.interval);
        }
        oracle::check_family(cfg, intervals, origin, &[&open[..], &closed[..]].concat());
    }
}

/// The only definition of `interval`, if it can be repeated anywhere.
fn repeatable(cfg: CfgInfo, intervals: &Intervals, interval: Interval) -> Option<Inst> {
    let mut writes = intervals.uses(interval).iter().filter(|use_pos| use_pos.writes());
    let def = writes.next().filter(|def| matches!(def.kind, UseKind::Operand { .. }))?.point.inst();
    let is_free = cfg.function.remat(def)?.valid.is_none() && cfg.function.operands(def).len() == 1;
    (is_free && writes.next().is_none()).then_some(def)
}

/// Draws a valid script.
struct Script<'a, 'd> {
    editor: &'a mut SplitEditor,
    dice: &'a mut Dice<'d>,
    cfg: CfgInfo<'a>,
    intervals: &'a Intervals,
    parent: Interval,
    pieces: Vec<Piece>,
    /// The percentage of boundaries at which the value changes pieces.
    restlessness: usize,
}

impl<'a, 'd> Script<'a, 'd> {
    fn new(
        editor: &'a mut SplitEditor,
        dice: &'a mut Dice<'d>,
        cfg: CfgInfo<'a>,
        intervals: &'a Intervals,
        parent: Interval,
    ) -> Self {
        let opened = (0..dice.within(1..=3)).map(|_| editor.open_intv());
        let pieces = [Piece::COMPLEMENT].into_iter().chain(opened).collect();
        let restlessness = dice.one_of([0, 3, 15, 60]);
        Self { editor, dice, cfg, intervals, parent, pieces, restlessness }
    }

    fn any_piece(&mut self) -> Piece {
        self.pieces[self.dice.below(self.pieces.len())]
    }

    fn write(&mut self) {
        let cfg = self.cfg;
        // By block, the pieces on entry and on exit. Lowering them until edges agree ends.
        let mut ends: Vec<_> =
            cfg.function.blocks().map(|_| [(); 2].map(|()| self.ranked_piece())).collect();
        let edges: Vec<_> = (cfg.function.blocks())
            .flat_map(|from| cfg.succs(from).iter().map(move |to| (from.index(), to.index())))
            .collect();
        while let Some(&(from, to)) = edges.iter().find(|&&(from, to)| ends[from][1] != ends[to][0])
        {
            let agreed = ends[from][1].min(ends[to][0]);
            (ends[from][1], ends[to][0]) = (agreed, agreed);
        }
        for (block, [(_, entry), (_, exit)]) in cfg.function.blocks().zip(ends) {
            self.write_block(block, entry, exit);
        }
    }

    /// A piece, behind a random rank so that no piece tends to win over the others.
    fn ranked_piece(&mut self) -> (usize, Piece) {
        (self.dice.below(256), self.any_piece())
    }

    fn write_block(&mut self, block: Block, entry: Piece, exit: Piece) {
        let cfg = self.cfg;
        let (mut holder, mut since) = (entry, cfg.start(block));
        let stages = |inst| {
            [PointKind::Entry, PointKind::Gap, PointKind::Early]
                .map(|kind| SlotIndex::new(inst, kind))
        };
        for at in cfg.function.insts(block).iter().flat_map(stages).skip(1) {
            let next = match at == cfg.last_split_point(block) {
                true => exit,
                false if self.dice.chance(self.restlessness) => self.any_piece(),
                false => continue,
            };
            self.hold(holder, since, at);
            self.hand_over(block, at, holder, next);
            (holder, since) = (next, at);
        }
        self.hold(holder, since, cfg.end(block));
    }

    fn hold(&mut self, piece: Piece, start: SlotIndex, end: SlotIndex) {
        if piece != Piece::COMPLEMENT {
            self.editor.select_intv(piece);
            self.editor.use_intv(start, end);
        }
    }

    /// Records a copy, through whichever of the editor's operations names that boundary.
    fn hand_over(&mut self, block: Block, at: SlotIndex, from: Piece, to: Piece) {
        let (cfg, inst, previous) = (self.cfg, at.inst(), at.prev().inst());
        let is_last = at == cfg.last_split_point(block);
        if from != Piece::COMPLEMENT && (to == Piece::COMPLEMENT || self.dice.chance(50)) {
            self.editor.select_intv(from);
            let left = match at.kind() {
                PointKind::Entry => self.editor.leave_intv_after(previous),
                PointKind::Early => self.editor.leave_intv_before(inst),
                _ if at.prev() == cfg.start(block) => self.editor.leave_intv_at_top(cfg, block),
                _ => self.editor.leave_intv_at(at),
            };
            assert_eq!(left, at);
            if is_last && from != to && self.only_read_by_terminator(at) && self.dice.chance(50) {
                self.editor.overlap_intv(at, cfg.end(block));
            }
        }
        if to != Piece::COMPLEMENT {
            self.editor.select_intv(to);
            let entered = match at.kind() {
                PointKind::Entry => self.editor.enter_intv_after(previous),
                PointKind::Early if is_last => self.editor.enter_intv_at_end(cfg, block),
                PointKind::Early => self.editor.enter_intv_before(inst),
                _ => self.editor.enter_intv_at(at),
            };
            assert_eq!(entered, at);
        }
    }

    /// Whether one value lives across the boundary `at`, and the instruction after it only reads.
    fn only_read_by_terminator(&self, at: SlotIndex) -> bool {
        let uses = self.intervals.uses(self.parent).iter();
        let mut there = uses.filter(|use_pos| (at..at.next().next()).contains(&use_pos.point));
        let segment = Segment::containing(self.intervals.segments(self.parent), at);
        segment.is_some_and(|segment| segment.start < at)
            && there.clone().count() > 0
            && !there.any(|m| m.writes())
    }
}
