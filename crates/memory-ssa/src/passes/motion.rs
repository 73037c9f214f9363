//! What may move to a loop's preheader, whatever memory holds.

use cranelift_entity::EntitySet;
use regsplit_machine_ir::editable::{BlockId, Body, InstId, MemoryRole, Position};
use regsplit_machine_ir::{Operand, Value};
use smallvec::SmallVec;

use crate::flow::LoopView;
use crate::values::{Chain, Origin, Origins, ValueGraph};
use crate::{MemorySsa, Updater};

/// The values that now exist where they might not have been computed.
#[derive(Default)]
pub(super) struct Speculated(EntitySet<Value>);

impl Speculated {
    /// Withdraws the promises not to fault that were made for where these were defined.
    pub(super) fn withdraw_promises(self, body: &mut Body) {
        if self.0.is_empty() {
            return;
        }
        let is_void = |&inst: &InstId| {
            body[inst].memory.cannot_fault && body[inst].read_values().any(|it| self.0.contains(it))
        };
        for inst in Vec::from_iter(body.all_insts().filter(is_void)) {
            body[inst].memory.cannot_fault = false;
        }
    }
}

/// Moves instructions out of one loop.
pub(super) struct Motion<'a> {
    pub(super) cycle: LoopView<'a>,
    pub(super) origins: &'a Origins,
    /// The jump that ends the preheader.
    entry: InstId,
    certain: Certain,
}

impl<'a> Motion<'a> {
    pub(super) fn new(edit: &Updater, origins: &'a Origins, cycle: LoopView<'a>) -> Option<Self> {
        let entry = edit.body.terminator(cycle.preheader(edit.body)?)?;
        Some(Self { cycle, origins, entry, certain: Certain::new(edit.body, edit.ssa(), cycle) })
    }

    pub(super) fn graph(&self, body: &'a Body) -> ValueGraph<'a> {
        ValueGraph { body, flow: self.cycle.flow, origins: self.origins }
    }

    /// The end of the preheader.
    pub(super) fn landing(&self) -> Position {
        Position::Before(self.entry)
    }

    /// Whether `inst` is in the loop, and runs whenever that is entered, before any fence.
    pub(super) fn is_certain(&self, body: &Body, inst: InstId) -> bool {
        let Certain { blocks, insts } = &self.certain;
        let is_whole = |block| blocks.binary_search(&block).is_ok();
        body.block_of(inst).is_some_and(is_whole) || insts.binary_search(&inst).is_ok()
    }

    /// Whether the client's promise that `load` cannot fault holds in the preheader.
    pub(super) fn keeps_promise(&self, body: &Body, speculated: &Speculated, load: InstId) -> bool {
        let is_settled = |value: Value| match self.origins.of(value) {
            _ if speculated.0.contains(value) => false,
            Origin::Inst(inst) if self.is_certain(body, inst) => true,
            _ => self.graph(body).is_outside(self.cycle, value),
        };
        body[load].memory.cannot_fault && body[load].read_values().all(is_settled)
    }

    /// The pure instructions that must move for what `operands` read to be ready in the preheader.
    pub(super) fn chain(&self, body: &Body, operands: &[Operand]) -> Option<Chain> {
        self.graph(body).chain(self.cycle, operands)
    }

    /// Moves `insts` to the end of the preheader.
    pub(super) fn hoist(&self, edit: &mut Updater, speculated: &mut Speculated, insts: &[InstId]) {
        for &inst in insts {
            if !self.is_certain(edit.body, inst) {
                edit.body[inst].written_values().for_each(|it| _ = speculated.0.insert(it));
            }
            edit.move_inst(inst, self.landing());
        }
    }
}

/// What runs whenever a loop is entered, before any fence. Both lists ascend.
#[derive(Default)]
struct Certain {
    blocks: SmallVec<[BlockId; 8]>,
    /// What precedes the fence, in a block that has one.
    insts: Vec<InstId>,
}

impl Certain {
    /// Goes through the blocks in order, counting the edges that have been passed but not arrived.
    /// A block at which none is left lies on every path. That ends where a path may leave, go
    /// round, enter another loop or meet a fence.
    fn new(body: &Body, ssa: &MemorySsa, cycle: LoopView) -> Self {
        let (mut certain, mut open_edges) = (Self::default(), 0);
        for block in cycle.own_blocks() {
            if block != cycle.header() {
                open_edges -= cycle.flow.preds(block).count();
            }
            let defs = ssa.accesses(block).filter(|&access| ssa.is_def(access));
            let mut writers = defs.filter_map(|access| ssa.inst(access));
            if let Some(fence) =
                writers.find(|&it| body[it].memory_role() == Some(MemoryRole::Fence))
            {
                certain
                    .insts
                    .extend(body.insts(block).take_while(|&it| open_edges == 0 && it != fence));
                break;
            }
            if open_edges == 0 {
                certain.blocks.push(block);
            }
            let targets = ssa.succs(block);
            if targets.iter().any(|&target| target == cycle.header() || !cycle.owns(target)) {
                break;
            }
            open_edges += targets.len();
        }
        certain.blocks.sort_unstable();
        certain.insts.sort_unstable();
        certain
    }
}
