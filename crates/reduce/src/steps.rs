//! The ways to make a function smaller. A step may leave it invalid, and is then not taken.

use std::ops::Range;

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Access, Block, Constraint, InstKind, Operand, Reference, Value};

use crate::model::{Model, ModelInst};

/// Visits each site where it could simplify, and does so at those selected.
pub(crate) type Step = fn(&mut Model, &mut Selection);

/// The steps that remove the most come first.
pub(crate) const STEPS: [Step; 10] = [
    remove_edges,
    remove_values,
    remove_insts,
    merge_blocks,
    bypass_blocks,
    remove_params,
    remove_operands,
    simplify_operands,
    remove_annotations,
    renumber_values,
];

/// Consecutive sites, in the order in which a step visits them.
pub(crate) struct Selection {
    chosen: Range<usize>,
    seen: usize,
}

impl Selection {
    pub(crate) fn new(chosen: Range<usize>) -> Self {
        Self { chosen, seen: 0 }
    }

    pub(crate) fn seen(&self) -> usize {
        self.seen
    }

    /// Whether the next site is selected.
    fn take(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }
}

fn remove_edges(model: &mut Model, selection: &mut Selection) {
    model.blocks.iter_mut().for_each(|block| block.edges.retain(|_| !selection.take()));
}

/// Removes every use of a value at once, so that no read is left undefined.
fn remove_values(model: &mut Model, selection: &mut Selection) {
    let is_chosen: BitVec = used(model).into_iter().map(|is| is && selection.take()).collect();
    let is_gone = |value: Value| is_chosen[value.index()];
    model.insts().for_each(|inst| retain_operands(inst, |op| !op.value().is_some_and(is_gone)));
    model.debug_values.retain(|request| !is_gone(request.value));
    let mut is_kept: Vec<BitVec> = model
        .blocks
        .iter()
        .map(|block| block.params.iter().map(|&p| !is_gone(p)).collect())
        .collect();
    for (target, args) in model.blocks.iter().flat_map(|block| &block.edges) {
        args.iter()
            .zip(&mut is_kept[target.index()])
            .for_each(|(&arg, mut keep)| *keep &= !is_gone(arg));
    }
    retain_params(model, &is_kept);
}

fn remove_insts(model: &mut Model, selection: &mut Selection) {
    for block in &mut model.blocks {
        let terminator = block.insts.pop();
        block.insts.retain(|_| !selection.take());
        block.insts.extend(terminator);
    }
}

/// Joins a block to the one before it, if that is the only way in and leads nowhere else.
fn merge_blocks(model: &mut Model, selection: &mut Selection) {
    let mut entries = vec![0; model.blocks.len()];
    model
        .blocks
        .iter()
        .flat_map(|block| &block.edges)
        .for_each(|edge| entries[edge.0.index()] += 1);
    for index in (1..model.blocks.len()).rev() {
        let is_fall_through = model.blocks[index - 1].edges == [(Block::new(index), Vec::new())];
        if is_fall_through && entries[index] == 1 && selection.take() {
            let block = std::mem::take(&mut model.blocks[index]);
            model.blocks[index - 1].insts.extend(block.insts);
            model.blocks[index - 1].edges = block.edges;
        }
    }
}

/// Leads an edge on to where its target jumps.
fn bypass_blocks(model: &mut Model, selection: &mut Selection) {
    for index in (0..model.blocks.len()).rev() {
        for edge in 0..model.blocks[index].edges.len() {
            let (target, args) = &model.blocks[index].edges[edge];
            let skipped = &model.blocks[target.index()];
            // In a cycle of jumps, an edge could be led on for ever.
            if let [(next, next_args)] = &skipped.edges[..]
                && (next > target || model.blocks[next.index()].edges.len() != 1)
                && selection.take()
            {
                let passed = |value: &Value| skipped.params.iter().position(|param| param == value);
                let args = next_args.iter().map(|value| passed(value).map_or(*value, |n| args[n]));
                model.blocks[index].edges[edge] = (*next, args.collect());
            }
        }
    }
}

fn remove_params(model: &mut Model, selection: &mut Selection) {
    let blocks = model.blocks.iter();
    let is_kept: Vec<BitVec> =
        blocks.map(|b| b.params.iter().map(|_| !selection.take()).collect()).collect();
    retain_params(model, &is_kept);
}

fn remove_operands(model: &mut Model, selection: &mut Selection) {
    model.insts().for_each(|inst| retain_operands(inst, |_| !selection.take()));
}

fn simplify_operands(model: &mut Model, selection: &mut Selection) {
    for operand in model.insts().flat_map(|inst| &mut inst.operands) {
        let Some(value) = operand.value() else { continue };
        let plain_access = match operand.access() {
            Access::LateRead | Access::Modify => Access::Read,
            Access::EarlyDef => Access::Def,
            access => access,
        };
        if operand.constraint() != Constraint::Reg && selection.take() {
            *operand = operand.with_constraint(Constraint::Reg);
        }
        if (operand.access() != plain_access || operand.lanes().is_some()) && selection.take() {
            *operand = Operand::new(value, plain_access, operand.constraint());
        }
    }
}

fn remove_annotations(model: &mut Model, selection: &mut Selection) {
    model.debug_values.retain(|_| !selection.take());
    if model.returns_twice && selection.take() {
        model.returns_twice = false;
    }
    if model.blocks[0].frequency.is_some() && selection.take() {
        model.blocks.iter_mut().for_each(|block| block.frequency = None);
    }
    for block in &mut model.blocks {
        block.is_cold = block.is_cold && !selection.take();
    }
    for inst in model.insts() {
        inst.clobbers.take_if(|_| selection.take());
        inst.remat.take_if(|_| selection.take());
        if inst.kind != InstKind::Plain && selection.take() {
            inst.kind = InstKind::Plain;
        }
    }
}

/// Drops the values that nothing uses.
fn renumber_values(model: &mut Model, selection: &mut Selection) {
    if !selection.take() {
        return;
    }
    let mut is_used = used(model);
    model.references.retain(|(value, _)| is_used[value.index()]);
    let bases = model.references.iter().filter_map(|(_, reference)| reference.base());
    bases.for_each(|base| is_used.set(base.index(), true));
    let kept: Vec<_> = is_used.iter_ones().collect();
    model.classes = kept.iter().map(|&n| model.classes[n]).collect();
    let renumber = |value: Value| Value::new(kept.partition_point(|&n| n < value.index()));
    map_values(model, renumber);
    for (value, reference) in &mut model.references {
        *value = renumber(*value);
        *reference = reference.base().map(renumber).map_or(Reference::Object, Reference::Derived);
    }
}

fn used(model: &mut Model) -> BitVec {
    let mut is_used = BitVec::repeat(false, model.classes.len());
    map_values(model, |value| {
        is_used.set(value.index(), true);
        value
    });
    is_used
}

fn map_values(model: &mut Model, mut map: impl FnMut(Value) -> Value) {
    for operand in model.insts().flat_map(|inst| &mut inst.operands) {
        *operand = operand.value().map_or(*operand, |value| operand.with_value(map(value)));
    }
    for block in &mut model.blocks {
        let args = block.edges.iter_mut().flat_map(|edge| &mut edge.1);
        args.chain(&mut block.params).for_each(|value| *value = map(*value));
    }
    model.debug_values.iter_mut().for_each(|request| request.value = map(request.value));
}

/// Keeps the marked parameters of each block, and their arguments.
fn retain_params(model: &mut Model, is_kept: &[BitVec]) {
    let retain = |values: &mut Vec<Value>, block: usize| {
        let mut marks = is_kept[block].iter().by_vals();
        values.retain(|_| marks.next() == Some(true));
    };
    for (index, block) in model.blocks.iter_mut().enumerate() {
        retain(&mut block.params, index);
        block.edges.iter_mut().for_each(|(target, args)| retain(args, target.index()));
    }
}

/// Keeps some operands, and adapts the ties, the kind and the remat that relied on the others.
fn retain_operands(inst: &mut ModelInst, mut keep: impl FnMut(Operand) -> bool) {
    let kept: Vec<_> = (0..inst.operands.len()).filter(|&n| keep(inst.operands[n])).collect();
    let adapt = |operand: Operand| match operand.constraint() {
        Constraint::Tied(input) => {
            let position = kept.binary_search(&input.into());
            operand.with_constraint(position.map_or(Constraint::Reg, |n| Constraint::Tied(n as u8)))
        }
        _ => operand,
    };
    inst.operands = kept.iter().map(|&n| adapt(inst.operands[n])).collect();
    if kept.len() < 2 {
        inst.kind = InstKind::Plain;
    }
    if kept.first() != Some(&0) {
        inst.remat = None;
    }
}
