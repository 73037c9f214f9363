//! Places that control flows to, and the block parameters that they need.
//!
//! Every edge to a label is written before the label is bound, and remembers what the variables
//! held. Binding then adds a parameter for just those variables on which the edges differ.

use cranelift_entity::{PrimaryMap, entity_impl};
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{BlockId, InstId};

use super::Lowering;
use crate::typed::Local;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(u32);
entity_impl!(Label);

pub(super) type Labels<'a> = PrimaryMap<Label, LabelData<'a>>;

pub(super) struct LabelData<'a> {
    block: BlockId,
    /// The variables that may differ between arrivals, or change before the label is bound.
    variables: &'a [Local],
    arrivals: Vec<Arrival>,
}

/// A branch with at least one edge to a label.
struct Arrival {
    branch: InstId,
    values: Vec<Value>,
}

impl<'a> Lowering<'a> {
    pub(super) fn label(&mut self, variables: &'a [Local]) -> Label {
        let block = self.b.block();
        self.labels.push(LabelData { block, variables, arrivals: Vec::new() })
    }

    pub(super) fn block_of(&self, label: Label) -> BlockId {
        self.labels[label].block
    }

    pub(super) fn values_of(&self, variables: &[Local]) -> Vec<Value> {
        variables.iter().map(|&local| self.get(local)).collect()
    }

    /// Notes that the terminator of `from` leads to `label`, with the variables as they are now.
    pub(super) fn arrive(&mut self, from: BlockId, label: Label) {
        let branch = self.b.body().terminator(from).expect("the block ends in a branch");
        let values = self.values_of(self.labels[label].variables);
        self.labels[label].arrivals.push(Arrival { branch, values });
    }

    /// Jumps to `label`, unless this point cannot be reached.
    pub(super) fn jump(&mut self, label: Label) {
        if !self.b.is_terminated() {
            self.b.jump(self.block_of(label));
            self.arrive(self.b.current_block(), label);
        }
    }

    /// Goes on at `label`, and says whether anything leads there.
    pub(super) fn bind(&mut self, label: Label) -> bool {
        let LabelData { block, variables, ref mut arrivals } = self.labels[label];
        let arrivals = std::mem::take(arrivals);
        let Some(first) = arrivals.first() else { return false };
        if !self.fall_into(block, &arrivals) {
            self.b.enter(block);
        }
        for (position, &local) in variables.iter().enumerate() {
            let mut value = first.values[position];
            if arrivals.iter().any(|arrival| arrival.values[position] != value) {
                value = self.add_param(block, &arrivals, position);
            }
            self.set(local, value);
        }
        true
    }

    /// If the only way into `block` is the jump just written, takes that back and stays put.
    fn fall_into(&mut self, block: BlockId, arrivals: &[Arrival]) -> bool {
        let (current, body) = (self.b.current_block(), self.b.body());
        let &[Arrival { branch, .. }] = arrivals else { return false };
        let falls = body.block_of(branch) == Some(current) && body[branch].edges == [block.into()];
        let falls = falls && body[branch].operands.is_empty();
        if falls {
            body.remove(branch);
        }
        falls
    }

    /// Adds a parameter to `block`, to which each arrival passes its value at `position`.
    fn add_param(&mut self, block: BlockId, arrivals: &[Arrival], position: usize) -> Value {
        for arrival in arrivals {
            let edges = self.b.body()[arrival.branch].edges.iter_mut();
            let edges = edges.filter(|edge| edge.target == block);
            edges.for_each(|edge| edge.args.push(arrival.values[position]));
        }
        let class = self.b.body().class(arrivals[0].values[position]);
        self.b.add_param(block, class)
    }

    /// Makes the edges to `label` lead back to `header` instead, passing `extra` and the variables.
    pub(super) fn close_loop(&mut self, label: Label, header: BlockId, extra: Option<Value>) {
        let block = self.block_of(label);
        for Arrival { branch, mut values } in std::mem::take(&mut self.labels[label].arrivals) {
            values.extend(extra);
            let edges = self.b.body()[branch].edges.iter_mut();
            edges.filter(|edge| edge.target == block).for_each(|edge| *edge = header.with(&values));
        }
    }
}
