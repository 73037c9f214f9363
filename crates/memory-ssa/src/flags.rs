//! The condition flags, which are no value.

use std::iter::successors;

use regsplit_machine_ir::editable::{BlockId, Body, InstData, InstId, Op};

/// How many blocks are searched for a reader of the flags, before one is assumed.
const MAX_BLOCKS: usize = 16;

fn may_read(data: &InstData) -> bool {
    matches!(data.op, Op::Raw(_) | Op::Opaque(_))
        || data.opcode().is_some_and(|it| it.desc().reads_flags())
}

fn may_write(data: &InstData) -> bool {
    matches!(data.op, Op::Call | Op::Raw(_) | Op::Opaque(_))
        || data.opcode().is_some_and(|it| it.desc().writes_flags())
}

/// The instruction of the same block whose flags `reader` sees.
pub(crate) fn setter(body: &Body, reader: InstId) -> Option<InstId> {
    successors(body.prev_inst(reader), |&inst| body.prev_inst(inst))
        .find(|&inst| may_write(&body[inst]))
}

/// Whether nothing reads the flags that `start` is entered with.
pub(crate) fn are_dead_at(body: &Body, start: BlockId) -> bool {
    let (mut blocks, mut done) = (vec![start], 0);
    while let Some(&block) = blocks.get(done) {
        let mut insts = body.insts(block).map(|inst| &body[inst]);
        match insts.find(|data| may_read(data) || may_write(data)) {
            Some(data) if may_read(data) => return false,
            Some(_) => {}
            None => {
                for edge in body.edges(block) {
                    blocks.extend((!blocks.contains(&edge.target)).then_some(edge.target));
                    if blocks.len() > MAX_BLOCKS {
                        return false;
                    }
                }
            }
        }
        done += 1;
    }
    true
}
