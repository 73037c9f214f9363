//! Rules for blocks, their parameters and their edges.

use cranelift_entity::EntityRef;

use super::{Place, Problem, Scratch, Subject, ValidationError};
use crate::{Block, Constraint, InstKind};

pub(super) fn check_blocks(subject: Subject, scratch: &mut Scratch) -> Result<(), ValidationError> {
    let tables = subject.tables;
    scratch.value_marks.clear();
    scratch.value_marks.resize(tables.classes.len(), 0);
    scratch.block_marks.clear();
    scratch.block_marks.resize(tables.blocks.len(), 0);
    for block in tables.blocks.keys() {
        check_block(subject, block, scratch)
            .and_then(|()| check_edges(subject, block, scratch))
            .map_err(|problem| problem.at(Place::Block(block)))?;
    }
    check_reachable(subject, scratch)
}

fn check_block(subject: Subject, block: Block, scratch: &mut Scratch) -> Result<(), Problem> {
    let tables = subject.tables;
    let data = tables.blocks[block];
    let terminator = data.insts.iter().next_back().ok_or(Problem::EmptyBlock)?;
    if matches!(tables.kinds[terminator.index()], InstKind::Copy | InstKind::LaneCopy) {
        return Err(Problem::BadKind);
    }
    let operands = tables.operands.get(terminator.index());
    if operands.iter().any(|operand| operand.constraint() == Constraint::StackState) {
        return Err(Problem::BadConstraint);
    }
    if data.frequency.is_some() != tables.blocks[Block::ENTRY].frequency.is_some()
        || data.frequency.is_some_and(|frequency| !(0.0..=f32::MAX).contains(&frequency))
    {
        return Err(Problem::BadFrequency);
    }
    for &param in tables.params.get(block.index()) {
        if block == Block::ENTRY {
            return Err(Problem::EntryParams);
        }
        subject.class_info(param)?;
        let mark = &mut scratch.value_marks[param.index()];
        if core::mem::replace(mark, block.as_u32()) == block.as_u32() {
            return Err(Problem::DuplicateParam(param));
        }
    }
    Ok(())
}

fn check_edges(subject: Subject, block: Block, scratch: &mut Scratch) -> Result<(), Problem> {
    let tables = subject.tables;
    let results = || tables.operands.get(tables.blocks[block].insts.end().index() - 1);
    let edges = tables.cfg.edge_range(block);
    for (edge, &target) in edges.clone().zip(tables.cfg.succs(block)) {
        let (args, params) = (tables.args.get(edge), tables.params.get(target.index()));
        if args.len() != params.len() {
            return Err(Problem::ArgsMismatch(target));
        }
        if args.is_empty() {
            continue;
        }
        // The mark is the latest edge to the target, plus 1.
        let earlier = core::mem::replace(&mut scratch.block_marks[target.index()], edge as u32 + 1);
        if earlier as usize > edges.start && tables.args.get(earlier as usize - 1) != args {
            return Err(Problem::ConflictingEdges(target));
        }
        for (&arg, &param) in args.iter().zip(params) {
            if !subject.class_info(arg)?.same_shape(subject.class_info(param)?) {
                return Err(Problem::ArgsMismatch(target));
            }
            if tables.cfg.sole_pred(target).is_none()
                && results().iter().any(|op| op.access().writes() && op.value() == Some(arg))
            {
                return Err(Problem::ResultOnSharedEdge(arg));
            }
        }
    }
    Ok(())
}

fn check_reachable(subject: Subject, scratch: &mut Scratch) -> Result<(), ValidationError> {
    let cfg = &subject.tables.cfg;
    // The usual layout puts a predecessor before every block, which is proof enough.
    let mut later_blocks = subject.tables.blocks.keys().skip(1);
    if later_blocks.all(|block| cfg.preds(block).first().is_some_and(|&pred| pred < block)) {
        return Ok(());
    }
    let Scratch { block_marks: reached, stack, .. } = scratch;
    reached.fill(0);
    reached[0] = 1;
    stack.clear();
    stack.push(Block::ENTRY);
    while let Some(block) = stack.pop() {
        for &succ in cfg.succs(block) {
            if core::mem::replace(&mut reached[succ.index()], 1) == 0 {
                stack.push(succ);
            }
        }
    }
    match reached.iter().position(|&mark| mark == 0) {
        Some(index) => Err(Problem::Unreachable.at(Place::Block(Block::new(index)))),
        None => Ok(()),
    }
}
