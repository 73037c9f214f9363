//! Gives each loop a preheader, and takes the unused ones away again.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::editable::{BlockId, Body, Op};

use crate::flow::LoopView;
use crate::{Flow, Updater};

/// Says whether any was missing.
pub(super) fn add_preheaders(edit: &mut Updater, flow: &Flow) -> bool {
    let blocks_before = edit.body.block_id_count();
    for cycle in flow.loops() {
        if cycle.preheader(edit.body).is_none() {
            add_preheader(edit, cycle);
        }
    }
    edit.body.block_id_count() > blocks_before
}

fn add_preheader(edit: &mut Updater, cycle: LoopView) {
    let header = cycle.header();
    let mut entries = Vec::new();
    for pred in cycle.flow.preds(header).filter(|&pred| !cycle.contains(pred)) {
        let edges = edit.body.edges(pred).iter().enumerate();
        entries.extend(
            edges.filter(|(_, edge)| edge.target == header).map(|(index, _)| (pred, index)),
        );
    }
    let (first, index) = entries[0];
    let preheader = edit.split_edge(first, index);
    let body = &mut *edit.body;
    body.place_block(preheader, Some(header));
    if entries.len() > 1 {
        let params =
            body[header].params.clone().into_iter().map(|it| body.new_value(body.class(it)));
        let params: Vec<_> = params.collect();
        let [branch, jump] =
            [first, preheader].map(|it| body.terminator(it).expect("it has an edge"));
        body[branch].edges[index].args =
            std::mem::replace(&mut body[jump].edges[0].args, params.clone());
        (body[preheader].params, body[preheader].cold) = (params, body[header].cold);
        entries[1..].iter().for_each(|&(pred, index)| edit.redirect_edge(pred, index, preheader));
    }
}

/// Removes the blocks numbered `first` or higher that still only jump.
pub(super) fn remove_empty_blocks(edit: &mut Updater, first: usize) {
    if edit.body.block_id_count() == first {
        return;
    }
    let is_empty = |body: &Body, block: BlockId| {
        block.index() >= first
            && body[block].params.is_empty()
            && body.insts(block).all(|it| body[it].op == Op::Jump)
    };
    for block in Vec::from_iter(edit.body.blocks()) {
        let branch = edit.body.terminator(block).expect("no block is empty");
        for index in 0..edit.body[branch].edges.len() {
            while let empty = edit.body[branch].edges[index].target
                && is_empty(edit.body, empty)
                && !is_empty(edit.body, block)
            {
                let onward = edit.body.edges(empty)[0].clone();
                edit.body[branch].edges[index].args = onward.args;
                edit.redirect_edge(block, index, onward.target);
            }
        }
    }
    edit.remove_unreachable_blocks();
}
