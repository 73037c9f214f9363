//! An example for each operation of the split editor.
//!
//! A segment prints as `2r..4e`: from instruction 2's read point up to instruction 4's entry.

use cranelift_entity::EntityRef;
use regsplit_liveness::{Analyses, CfgInfo, CopyKind, Interval, Intervals, Liveness, SlotIndex};
use regsplit_machine_ir::{Block, Function, Inst, Operand, Value};
use regsplit_split::Complement::{Exact, Hoisted, Spilled};
use regsplit_split::{Child, Complement, Piece, SplitEditor, SplitError, SplitStats};
use regsplit_testgen::Sketch;

/// ```text
///   0 def   1 nothing   2 read   3 read   4 nothing   5 read   6 return
/// ```
fn line() -> Function {
    let mut sketch = Sketch::new();
    let value = sketch.constant();
    for reads in [0, 1, 1, 0, 1] {
        sketch.read(&[value][..reads]);
    }
    sketch.ret(&[]);
    sketch.finish()
}

/// ```text
///   block0: 0 def, 1 branch that reads
///   block1: 2 read, 3 jump         block2: 4 read, 5 jump
///   block3: 6 read, 7 return
/// ```
fn diamond(frequencies: [f32; 4]) -> Function {
    let mut sketch = Sketch::new();
    let (value, join) = (sketch.op(&[]), sketch.ahead(3));
    for (block, frequency) in frequencies.into_iter().enumerate() {
        sketch.set_frequency(frequency);
        if block > 0 {
            sketch.read(&[value]);
        }
        match block {
            0 => sketch.fork(value),
            3 => sketch.ret(&[]),
            _ => sketch.jump(join, &[]),
        }
    }
    sketch.finish()
}

const EVEN: [f32; 4] = [1.0, 0.5, 0.5, 1.0];

fn inst(number: usize) -> Inst {
    Inst::new(number)
}

fn block(number: usize) -> Block {
    Block::new(number)
}

fn start<'a>(
    analyses: &'a mut Analyses,
    function: &'a Function,
) -> (CfgInfo<'a>, Intervals, SplitEditor) {
    let (cfg, mut intervals) = (analyses.compute(function), Intervals::default());
    Liveness::default().compute(cfg, &[], &mut intervals).unwrap();
    let mut editor = SplitEditor::default();
    editor.reset(intervals.of_value(Value::new(0)).unwrap());
    (cfg, intervals, editor)
}

struct Split {
    intervals: Intervals,
    children: Vec<Child>,
    stats: SplitStats,
}

/// Runs a script on the function's first value, with one piece open.
fn split(
    function: &Function,
    mode: Complement,
    script: impl FnOnce(&mut SplitEditor, CfgInfo),
) -> Split {
    let mut analyses = Analyses::default();
    let (cfg, mut intervals, mut editor) = start(&mut analyses, function);
    editor.open_intv();
    script(&mut editor, cfg);
    editor.verify(cfg, &intervals).unwrap();
    let children = editor.finish(cfg, &mut intervals, mode).unwrap().to_vec();
    Split { intervals, children, stats: editor.take_stats() }
}

fn refusal(function: &Function, script: impl FnOnce(&mut SplitEditor, CfgInfo)) -> String {
    let mut analyses = Analyses::default();
    let (cfg, intervals, mut editor) = start(&mut analyses, function);
    editor.open_intv();
    script(&mut editor, cfg);
    editor.verify(cfg, &intervals).unwrap_err().to_string()
}

impl Split {
    /// Each child's piece and segments. A star marks the start of a phi value.
    fn children(&self) -> Vec<String> {
        let describe = |child: &Child| {
            let segments = self.intervals.segments(child.interval).iter().map(|segment| {
                let info = self.intervals[segment.value];
                let star = if info.is_phi && info.def == segment.start { "*" } else { "" };
                format!(" {star}{}..{}", segment.start, segment.end)
            });
            format!("{}:{}", child.piece, segments.collect::<String>())
        };
        self.children.iter().map(describe).collect()
    }

    /// Each copy's boundary, and the pieces on its two sides.
    fn copies(&self) -> Vec<String> {
        let piece =
            |side: Interval| self.children.iter().find(|c| c.interval == side).unwrap().piece;
        let copies = self.intervals.copies().map(|(_, copy)| match copy.kind {
            CopyKind::Remat(inst) => format!("{}: {inst} -> {}", copy.at, piece(copy.dest)),
            _ => format!("{}: {} -> {}", copy.at, piece(copy.source), piece(copy.dest)),
        });
        copies.collect()
    }
}

/// Has the open piece hold the value from before instruction `first` to after `last`.
fn isolate(editor: &mut SplitEditor, first: usize, last: usize) {
    let (start, end) = (editor.enter_intv_before(inst(first)), editor.leave_intv_after(inst(last)));
    editor.use_intv(start, end);
}

#[test]
fn empty_script_leaves_everything_to_the_complement() {
    let split = split(&line(), Exact, |_, _| {});
    assert_eq!(split.children(), ["piece0: 0w..5w"]);
    assert!(split.copies().is_empty());
}

#[test]
fn use_intv_over_the_definition_needs_no_copy() {
    let split = split(&line(), Exact, |editor, cfg| {
        editor.use_intv(cfg.start(block(0)), cfg.end(block(0)))
    });
    assert_eq!(split.children(), ["piece1: 0w..5w"]);
    assert!(split.copies().is_empty());
}

#[test]
fn enter_intv_before_copies_just_before_the_read() {
    let split = split(&line(), Exact, |editor, cfg| {
        let start = editor.enter_intv_before(inst(3));
        editor.use_intv(start, cfg.end(block(0)));
    });
    assert_eq!(split.children(), ["piece0: 0w..3r", "piece1: 3r..5w"]);
    assert_eq!(split.copies(), ["3r: piece0 -> piece1"]);
    assert_eq!(split.stats, SplitStats::default());
}

#[test]
fn enter_intv_after_copies_once_the_instruction_is_done() {
    let split = split(&line(), Exact, |editor, cfg| {
        let start = editor.enter_intv_after(inst(3));
        editor.use_intv(start, cfg.end(block(0)));
    });
    assert_eq!(split.children(), ["piece0: 0w..4e", "piece1: 4e..5w"]);
    assert_eq!(split.copies(), ["4e: piece0 -> piece1"]);
}

#[test]
fn enter_intv_at_end_copies_before_the_terminator() {
    let split = split(&diamond(EVEN), Exact, |editor, cfg| {
        editor.enter_intv_at_end(cfg, block(0));
        editor.use_intv(cfg.start(block(1)), cfg.end(block(3)));
    });
    assert_eq!(split.children(), ["piece0: 0w..1r", "piece1: 1r..6w"]);
    assert_eq!(split.copies(), ["1r: piece0 -> piece1"]);
}

#[test]
fn leave_intv_before_gives_the_read_to_the_complement() {
    let split = split(&line(), Exact, |editor, cfg| {
        let end = editor.leave_intv_before(inst(3));
        editor.use_intv(cfg.start(block(0)), end);
    });
    assert_eq!(split.children(), ["piece0: 3r..5w", "piece1: 0w..3r"]);
    assert_eq!(split.copies(), ["3r: piece1 -> piece0"]);
}

#[test]
fn leave_intv_after_keeps_the_read_in_the_piece() {
    let split = split(&line(), Exact, |editor, cfg| {
        let end = editor.leave_intv_after(inst(3));
        editor.use_intv(cfg.start(block(0)), end);
    });
    assert_eq!(split.children(), ["piece0: 4e..5w", "piece1: 0w..4e"]);
    assert_eq!(split.copies(), ["4e: piece1 -> piece0"]);
}

#[test]
fn leaving_after_the_last_read_copies_nothing() {
    let split = split(&line(), Exact, |editor, _| isolate(editor, 5, 5));
    assert_eq!(split.copies(), ["5r: piece0 -> piece1"]);
}

#[test]
fn leave_intv_at_top_copies_before_the_first_instruction() {
    let split = split(&diamond(EVEN), Exact, |editor, cfg| {
        editor.use_intv(cfg.start(block(0)), cfg.end(block(2)));
        editor.leave_intv_at_top(cfg, block(3));
    });
    assert_eq!(split.children(), ["piece0: 6g..6w", "piece1: 0w..6g"]);
    assert_eq!(split.copies(), ["6g: piece1 -> piece0"]);
}

#[test]
fn overlap_intv_lets_the_terminator_read_a_piece_that_was_left() {
    let split = split(&diamond(EVEN), Exact, |editor, cfg| {
        let end = editor.leave_intv_before(inst(1));
        editor.use_intv(cfg.start(block(0)), end);
        editor.overlap_intv(end, SlotIndex::late(inst(1)));
    });
    assert_eq!(split.children(), ["piece0: 1r..6w", "piece1: 0w..1w"]);
    assert_eq!(split.copies(), ["1r: piece1 -> piece0"]);
}

#[test]
fn leaving_one_piece_and_entering_another_at_one_boundary_is_one_copy() {
    let split = split(&line(), Exact, |editor, cfg| {
        let first = Piece::new(1);
        editor.open_intv();
        let boundary = editor.enter_intv_at(SlotIndex::gap(inst(3)));
        editor.use_intv(boundary, cfg.end(block(0)));
        editor.select_intv(first);
        editor.leave_intv_at(boundary);
        editor.use_intv(cfg.start(block(0)), boundary);
    });
    assert_eq!(split.children(), ["piece1: 0w..3g", "piece2: 3g..5w"]);
    assert_eq!(split.copies(), ["3g: piece1 -> piece2"]);
}

#[test]
fn piece_without_an_instruction_still_passes_the_value_on() {
    let split = split(&line(), Exact, |editor, cfg| {
        let (end, start) = (editor.leave_intv_after(inst(2)), editor.enter_intv_before(inst(3)));
        editor.use_intv(cfg.start(block(0)), end);
        editor.use_intv(start, cfg.end(block(0)));
    });
    assert_eq!(split.children(), ["piece0: 3e..3r", "piece1: 0w..3e", "piece1: 3r..5w"]);
    assert_eq!(split.copies(), ["3e: piece1 -> piece0", "3r: piece0 -> piece1"]);
}

#[test]
fn second_definition_makes_a_complex_mapping_with_a_phi() {
    let split = split(&diamond(EVEN), Exact, |editor, cfg| {
        editor.enter_intv_at_end(cfg, block(1));
        editor.enter_intv_at_end(cfg, block(2));
        editor.use_intv(cfg.start(block(3)), cfg.end(block(3)));
    });
    assert_eq!(split.children(), ["piece0: 0w..3r 4e..5r", "piece1: 3r..4e 5r..6e *6e..6w"]);
    assert_eq!((split.stats.complex_mappings, split.stats.phis), (1, 1));
}

#[test]
fn finish_separates_the_parts_between_which_no_value_flows() {
    let split = split(&line(), Exact, |editor, _| isolate(editor, 2, 3));
    assert_eq!(split.children(), ["piece0: 0w..2r", "piece0: 4e..5w", "piece1: 2r..4e"]);
}

#[test]
fn copy_back_is_dropped_where_the_complement_still_has_the_value() {
    let split = split(&line(), Hoisted, |editor, _| isolate(editor, 2, 3));
    assert_eq!(split.children(), ["piece0: 0w..5w", "piece1: 2r..3w"]);
    assert_eq!(split.copies(), ["2r: piece0 -> piece1"]);
}

#[test]
fn copy_back_that_another_dominates_is_dropped() {
    let split = split(&line(), Hoisted, |editor, cfg| {
        let end = editor.leave_intv_after(inst(0));
        editor.use_intv(cfg.start(block(0)), end);
        isolate(editor, 2, 3);
    });
    assert_eq!(split.copies(), ["1e: piece1 -> piece0", "2r: piece0 -> piece1"]);
}

#[test]
fn copies_back_are_hoisted_only_to_a_colder_dominator() {
    let leave_in_both_arms = |editor: &mut SplitEditor, cfg: CfgInfo| {
        editor.use_intv(cfg.start(block(0)), cfg.end(block(0)));
        editor.leave_intv_at_top(cfg, block(1));
        editor.leave_intv_at_top(cfg, block(2));
    };
    let hot_arms = split(&diamond([1.0, 5.0, 5.0, 1.0]), Hoisted, leave_in_both_arms);
    assert_eq!(hot_arms.copies(), ["1r: piece1 -> piece0"]);
    let cold_arms = split(&diamond([1.0, 0.1, 0.1, 1.0]), Hoisted, leave_in_both_arms);
    assert_eq!(cold_arms.copies(), ["2g: piece1 -> piece0", "4g: piece1 -> piece0"]);
}

#[test]
fn covering_complement_keeps_the_segments_of_the_parent() {
    let split = split(&line(), Spilled, |editor, _| isolate(editor, 2, 3));
    assert_eq!(split.children(), ["piece0: 0w..5w", "piece1: 2r..4e"]);
}

#[test]
fn allow_remat_repeats_the_definition_instead_of_copying() {
    let split = split(&line(), Exact, |editor, _| {
        editor.allow_remat(inst(0));
        isolate(editor, 2, 5);
    });
    assert_eq!(split.children(), ["piece0: 0w..1e", "piece1: 2r..5w"]);
    assert_eq!(split.copies(), ["2r: inst0 -> piece1"]);
}

#[test]
fn update_stays_in_one_child_with_the_value_that_it_reads() {
    let mut sketch = Sketch::new();
    let value = sketch.op(&[]);
    sketch.push_inst([Operand::modify(value)]);
    sketch.read(&[value]);
    sketch.push_inst([Operand::def(value)]);
    sketch.read(&[value]);
    sketch.ret(&[]);
    let split = split(&sketch.finish(), Exact, |_, _| {});
    assert_eq!(split.children(), ["piece0: 0w..1w 1w..2w", "piece0: 3w..4w"]);
}

#[test]
fn verify_refuses_two_pieces_in_one_slot() {
    let error = refusal(&line(), |editor, _| {
        isolate(editor, 2, 3);
        editor.open_intv();
        isolate(editor, 3, 5);
    });
    assert_eq!(error, "two pieces claim point 3r");
}

#[test]
fn verify_refuses_a_change_of_piece_without_a_copy() {
    let error = refusal(&line(), |editor, _| {
        let start = editor.enter_intv_before(inst(2));
        editor.use_intv(start, SlotIndex::after(inst(3)));
    });
    assert_eq!(error, "the value changes pieces at 4e without a copy");
}

#[test]
fn verify_refuses_a_copy_within_an_instruction() {
    let error = refusal(&line(), |editor, cfg| {
        let start = editor.enter_intv_at(SlotIndex::late(inst(2)));
        editor.use_intv(start, cfg.end(block(0)));
    });
    assert_eq!(error, "the value changes pieces at 2w without a copy");
}

#[test]
fn verify_refuses_an_edge_whose_ends_disagree() {
    let error = refusal(&diamond(EVEN), |editor, cfg| _ = editor.enter_intv_at_end(cfg, block(1)));
    assert_eq!(error, "the value leaves block1 in one piece and enters block3 in another");
}

#[test]
fn verify_refuses_an_overlap_of_two_instructions() {
    let error = refusal(&line(), |editor, _| {
        let start = editor.enter_intv_before(inst(2));
        editor.overlap_intv(start, SlotIndex::late(inst(3)));
    });
    assert_eq!(error, "the overlap at 2r leaves its instruction or covers a definition");
}

#[test]
fn finish_refuses_a_piece_that_was_never_entered() {
    let (function, mut analyses) = (line(), Analyses::default());
    let (cfg, mut intervals, mut editor) = start(&mut analyses, &function);
    editor.open_intv();
    editor.use_intv(SlotIndex::early(inst(5)), cfg.end(block(0)));
    let error = editor.finish(cfg, &mut intervals, Exact).unwrap_err();
    assert_eq!(error, SplitError::Undefined(SlotIndex::early(inst(5))));
    assert_eq!(error.to_string(), "no definition in its piece reaches point 5r");
}

#[test]
#[should_panic(expected = "piece1 was not opened")]
fn select_intv_refuses_a_piece_of_another_script() {
    SplitEditor::default().select_intv(Piece::new(1));
}
