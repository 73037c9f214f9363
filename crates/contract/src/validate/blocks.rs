//! Rules for blocks, their parameters and their edges.

use cranelift_entity::EntityRef;

use super::{Place, Problem, Scratch, Subject, ValidationError};
use crate::Block;

pub(super) fn check_blocks(subject: Subject, scratch: &mut Scratch) -> Result<(), ValidationError> {
    let tables = subject.tables;

    scratch.block_marks.clear();
    scratch.block_marks.resize(tables.blocks.len(), 0);
    let is_stated = tables.blocks[Block::ENTRY].frequency.is_some();
    for (block, data) in &tables.blocks {
        let is_valid = |frequency| is_stated && (0.0..=f32::MAX).contains(&frequency);
        if data.insts.start() == data.insts.end() {
            return Err(Problem::EmptyBlock.at(Place::Block(block)));
        } else if !data.frequency.map_or(!is_stated, is_valid) {
            return Err(Problem::BadFrequency.at(Place::Block(block)));
        }
    }
    if !(tables.params.items().is_empty() && tables.args.items().is_empty()) {
        check_params(subject, scratch)?;
        check_edges(subject, scratch)?;
    }
    check_reachable(subject, scratch)
}

fn check_params(subject: Subject, scratch: &mut Scratch) -> Result<(), ValidationError> {
    let (params, marks) = (&subject.tables.params, &mut scratch.value_marks);
    marks.clear();
    marks.resize(subject.tables.classes.len(), 0);
    for (block, _) in (0..).map(Block::from_u32).zip(params.lengths()).filter(|it| it.1 > 0) {
        let refuse = |problem: Problem| Err(problem.at(Place::Block(block)));
        for &param in params.get(block.index()) {
            match marks.get_mut(param.index()) {
                _ if block == Block::ENTRY => return refuse(Problem::EntryParams),
                None => return refuse(Problem::UnknownValue(param)),
                Some(mark) if *mark == block.as_u32() => {
                    return refuse(Problem::DuplicateParam(param));
                }
                Some(mark) => *mark = block.as_u32(),
            }
        }
    }
    Ok(())
}

fn check_edges(subject: Subject, scratch: &mut Scratch) -> Result<(), ValidationError> {
    let (tables, mut block) = (subject.tables, 0);
    let edges = tables.cfg.targets().iter().zip(tables.args.lengths()).enumerate();
    for (edge, (&target, arg_count)) in edges {
        if arg_count > 0 || !tables.params.range(target.index()).is_empty() {
            block = tables.cfg.source(edge, block);
            check_args(subject, Block::new(block), edge, target, scratch)
                .map_err(|problem| problem.at(Place::Block(Block::new(block))))?;
        }
    }
    Ok(())
}

#[inline]
fn check_args(
    subject: Subject,
    block: Block,
    edge: usize,
    target: Block,
    scratch: &mut Scratch,
) -> Result<(), Problem> {
    let tables = subject.tables;
    let (args, params) = (tables.args.get(edge), tables.params.get(target.index()));
    if args.len() != params.len() {
        return Err(Problem::ArgCount { target, args: args.len(), params: params.len() });
    }
    // The mark is the latest edge to the target, plus 1.
    let earlier = core::mem::replace(&mut scratch.block_marks[target.index()], edge as u32 + 1);
    if earlier as usize > tables.cfg.edge_range(block).start
        && tables.args.get(earlier as usize - 1) != args
    {
        return Err(Problem::ConflictingEdges(target));
    }
    for (&arg, &param) in args.iter().zip(params) {
        if tables.classes.get(arg) != tables.classes.get(param)
            && !subject.class_info(arg)?.same_shape(subject.class_info(param)?)
        {
            return Err(Problem::ArgShape { arg, param });
        }
    }
    let operands = tables.operands.get(tables.blocks[block].insts.end().index() - 1);
    let mut results = operands.iter().filter(|it| it.access().writes()).filter_map(|it| it.value());
    match results.find(|it| tables.cfg.sole_pred(target).is_none() && args.contains(it)) {
        Some(result) => Err(Problem::ResultOnSharedEdge(result)),
        None => Ok(()),
    }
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
