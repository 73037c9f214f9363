//! Shapes that were miscompiled. The checker is the main judge of each.

use regsplit_machine_ir::aarch64::{FPR64, FPR128, GPR32, GPR64, x};
use regsplit_machine_ir::{
    Constraint, EditKind, Inst, InstKind, Operand, RegClass, Remat, RematCost, Value,
};
use regsplit_testgen::Sketch;

use crate::outcome::{Inserted, Outcome, allocate, allocate_text};

/// A loop that makes a call and then updates a value of `class`.
fn value_across_call_in_loop(class: RegClass) -> (Outcome, Inst) {
    let mut sketch = Sketch::new();
    let (value, header) = (sketch.op_of(class, &[]), sketch.ahead(1));
    sketch.jump(header, &[]);
    let again = sketch.call(&[]);
    let update = sketch.push_inst([Operand::modify(value)]);
    sketch.repeat(again, header, &[]);
    sketch.ret(&[]);
    (allocate(sketch), update)
}

#[test]
fn vector_live_across_call_is_saved() {
    let inserted = value_across_call_in_loop(FPR128).0.inserted();
    assert!(inserted.spills >= 1 && inserted.reloads == 1, "{inserted:?}");
}

#[test]
fn double_live_across_call_stays_in_d8_to_d15() {
    let (outcome, update) = value_across_call_in_loop(FPR64);
    assert_eq!(outcome.inserted(), Inserted::NOTHING);
    assert!((8..=15).contains(&outcome.numbers(update)[0]));
}

/// `mov w, w` from a register with upper bits set, whose result is read as 64 bits.
fn widen(sketch: &mut Sketch, kind: InstKind, dirty: Value) -> (Inst, Value) {
    let (narrow, wide) = (sketch.new_value(GPR32), sketch.new_value(GPR64));
    sketch.push_inst_of_kind(InstKind::Hinted, [Operand::def(narrow), Operand::read(dirty)]);
    (sketch.push_inst_of_kind(kind, [Operand::def(wide), Operand::read(narrow)]), wide)
}

#[test]
fn widening_move_stays_even_from_a_register_to_itself() {
    let mut sketch = Sketch::new();
    let [dirty] = sketch.arguments();
    let (widening, wide) = widen(&mut sketch, InstKind::Hinted, dirty);
    sketch.ret(&[wide]);
    let outcome = allocate(sketch);
    assert_eq!(outcome.numbers(widening), [0, 0]);
    assert!(!outcome.allocation.is_deleted(widening));
}

#[test]
fn widened_value_is_spilled_with_its_upper_half() {
    let mut sketch = Sketch::with_regs(3);
    let [dirty] = sketch.arguments();
    let (_, wide) = widen(&mut sketch, InstKind::Hinted, dirty);
    sketch.call(&[]);
    sketch.ret(&[wide]);
    let outcome = allocate(sketch);
    assert_eq!(outcome.inserted().spills, 1);
    let edits = &outcome.allocation.edits;
    assert!(edits.iter().all(|edit| matches!(edit.kind, EditKind::Move { bytes: 8, .. })));
}

#[test]
fn widened_constant_is_rematerialised_by_its_widening_or_not_at_all() {
    let mut sketch = Sketch::with_regs(3);
    let dirty = sketch.constant();
    let (widening, wide) = widen(&mut sketch, InstKind::Plain, dirty);
    sketch.add_remat(Remat::new(widening, RematCost::Move));
    sketch.call(&[]);
    let reader = sketch.read(&[wide]);
    sketch.ret(&[]);
    let outcome = allocate(sketch);
    match outcome.allocation.edits.iter().rfind(|edit| edit.before <= reader).unwrap().kind {
        EditKind::Remat { inst, .. } => assert_eq!(inst, widening),
        other => assert!(matches!(other, EditKind::Move { bytes: 8, .. })),
    }
}

#[test]
fn result_of_a_terminator_is_spilled_and_read_on_each_edge() {
    let mut sketch = Sketch::with_regs(2);
    let (other, result) = (sketch.op(&[]), sketch.new_value(GPR64));
    sketch.call_with([Operand::def(result).fixed(x(0))]);
    let successors = [1, 2, 3].map(|distance| sketch.ahead(distance));
    for successor in successors {
        sketch.add_edge(successor, [result, other]);
    }
    sketch.end_block();
    for _ in successors {
        // The reload of `other` wants the register that the result must first be stored from.
        let params = sketch.params(2);
        sketch.call(&[params[1], other]);
        sketch.ret(&[result, params[0]]);
    }
    let outcome = allocate(sketch);
    for successor in successors {
        let inserted = outcome.inserted_in(|block| block == successor);
        assert!(inserted.spills >= 1 && inserted.reloads >= 2, "{successor}: {inserted:?}");
    }
}

#[test]
fn slot_read_after_the_second_return_of_setjmp_is_not_reused() {
    let mut sketch = Sketch::with_regs(3);
    sketch.set_returns_twice();
    let kept = sketch.op(&[]);
    let status = sketch.call(&[]);
    sketch.fork(status);
    // The first return: `kept` seems dead, and so does its copy once that is updated.
    let (mut others, copy) = (sketch.ints(6), sketch.copy(kept));
    sketch.push_inst([Operand::modify(copy)]);
    others.push(copy);
    sketch.call(&[]);
    sketch.read_each(&others);
    sketch.ret(&[]);
    sketch.read(&[kept]);
    sketch.ret(&[]);

    let outcome = allocate(sketch);
    let stores = outcome.allocation.edits.iter().filter_map(|edit| match edit.kind {
        EditKind::Move { to, .. } => to.slot(),
        _ => None,
    });
    let stores: Vec<_> = stores.collect();
    // Only `kept` lives across the first call, so the first store is of it.
    assert!(stores.len() >= 8 && !stores[1..].contains(&stores[0]), "{stores:?}");
}

/// A back edge rotates `count` parameters of each class, all on the stack, while other values fill
/// every register.
fn rotate_on_the_stack(classes: &[RegClass], count: usize) -> Inserted {
    const REGS: usize = 2;
    let mut sketch = Sketch::with_regs(REGS);
    let classes_times =
        |count| classes.iter().flat_map(move |&class| std::iter::repeat_n(class, count));
    let initial: Vec<_> = classes_times(count).map(|class| sketch.op_of(class, &[])).collect();
    let residents: Vec<_> = classes_times(REGS).map(|class| sketch.op_of(class, &[])).collect();
    let header = sketch.ahead(1);
    sketch.jump(header, &initial);

    let mut params: Vec<_> = classes_times(count).map(|class| sketch.new_value(class)).collect();
    sketch.add_params(params.iter().copied());
    let on_stack =
        params.iter().map(|&param| Operand::read(param).with_constraint(Constraint::Stack));
    sketch.push_inst(on_stack.chain(residents.iter().copied().map(Operand::read)));
    params.chunks_mut(count).for_each(|bank| bank.rotate_left(1));
    sketch.read(&residents);
    sketch.add_edge(header, params);
    sketch.end_block();
    allocate(sketch).inserted_in(|block| block == header)
}

#[test]
fn back_edge_rotates_spilled_parameters_with_no_register_free() {
    for count in 2..=40 {
        assert!(rotate_on_the_stack(&[GPR64], count).spills >= count);
    }
}

#[test]
fn back_edge_rotates_spilled_parameters_of_two_banks() {
    for count in 2..=40 {
        assert!(rotate_on_the_stack(&[GPR64, FPR128], count).spills >= 2 * count);
    }
}

#[test]
fn child_split_again_in_the_gap_where_it_was_entered_reads_the_original_value() {
    use regsplit_liveness::{Analyses, CopyKind, Intervals, Liveness, SlotIndex};
    use regsplit_split::{Complement, Piece, SplitEditor};

    let mut sketch = Sketch::new();
    let value = sketch.op(&[]);
    sketch.read(&[]);
    let (first, second) = (sketch.read(&[value]), sketch.read(&[value]));
    sketch.ret(&[]);
    let function = sketch.finish();
    let (mut analyses, mut intervals) = (Analyses::default(), Intervals::default());
    let flow = analyses.compute(&function);
    Liveness::default().compute(flow, &[], &mut intervals).unwrap();

    let mut editor = SplitEditor::default();
    let mut split_around = |intervals: &mut Intervals, parent, last| {
        editor.reset(parent);
        let piece = editor.open_intv();
        let (start, end) = (editor.enter_intv_before(first), editor.leave_intv_after(last));
        editor.use_intv(start, end);
        let children = editor.finish(flow, intervals, Complement::Exact).unwrap();
        [Piece::COMPLEMENT, piece].map(|p| children.iter().find(|c| c.piece == p).unwrap().interval)
    };
    let parent = intervals.of_value(value).unwrap();
    let [original, child] = split_around(&mut intervals, parent, second);
    let [_, grandchild] = split_around(&mut intervals, child, first);

    let in_gap =
        intervals.copies().map(|(_, copy)| copy).filter(|copy| copy.at == SlotIndex::early(first));
    let in_gap: Vec<_> = in_gap.map(|copy| (copy.kind, copy.source, copy.dest)).collect();
    assert_eq!(in_gap, [(CopyKind::Split, original, grandchild)]);
}

#[test]
fn value_that_only_circles_is_not_reported_in_a_slot_that_it_never_reached() {
    let source = r#"rir 1
target aarch64-linux
function @circle {
    allocatable x0-x2
    watch %2 label 0 over 0..5
block0:
    %0:gpr64 = "op"
    "op" -> block3, block4
block1(%1:gpr64):
    "op" %1
    "op" -> block5
block2(%2:gpr64):
    "op" -> block2(%2)
block3:
    "op" !clobbers(x0-x2)
    "op" -> block1(%0)
block4:
    "op" -> block2(%0)
block5: !cold
    "op" -> block2(%1)
}
"#;
    assert_eq!(allocate_text(source).inserted().spills, 1);
}

#[test]
fn load_is_not_repeated_once_its_input_has_been_copied_to_itself() {
    let source = r#"rir 1
target aarch64-linux
function @copied {
    no_classes
    class c0 int bytes 1 = x0-x3
    allocatable x0-x3
    callee_saved x0, x2
block0: !frequency(8.0)
    %0:c0 = "op"
    "op" -> block1
block1: !frequency(0.5)
    %1:c0 = "op" %0 !repeat(load)
    "op" -> block3, block2
block2: !frequency(0.5)
    x2 = "op"
    %0 = copy %0
    "op" -> block4
block3: !frequency(1.0)
    %2:c0 = "op"
    "op" -> block5, block4
block4: !frequency(8.0)
    "op" %0, %1
    "op"
block5: !frequency(100.0)
    "op" %2
    "op"
}
"#;
    assert_eq!(allocate_text(source).inserted().remats, 0);
}
