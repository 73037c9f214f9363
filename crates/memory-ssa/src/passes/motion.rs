//! What may move to a loop's preheader, whatever memory holds.

use hashbrown::HashSet;
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, InstId, MemoryRole, Position};

use crate::Updater;
use crate::flow::LoopView;
use crate::values::{Origin, Origins};

/// The most instructions that move along with one access, to compute its address. Too few leave
/// loads behind; without a limit a long chain takes quadratic time.
const MAX_CHAIN: usize = 24;

/// The values that now exist where they might not have been computed.
#[derive(Default)]
pub(super) struct Speculated(HashSet<Value>);

impl Speculated {
    /// Withdraws the promises not to fault that were made for where these were defined.
    pub(super) fn withdraw_promises(self, body: &mut Body) {
        for inst in Vec::from_iter(body.all_insts()) {
            let is_void = body[inst].read_values().any(|value| self.0.contains(&value));
            body[inst].memory.cannot_fault &= !is_void;
        }
    }
}

/// Moves instructions out of one loop.
pub(super) struct Motion<'a> {
    pub(super) cycle: LoopView<'a>,
    pub(super) origins: &'a Origins,
    /// The jump that ends the preheader.
    entry: InstId,
    certain: HashSet<InstId>,
}

impl<'a> Motion<'a> {
    pub(super) fn new(body: &Body, origins: &'a Origins, cycle: LoopView<'a>) -> Option<Self> {
        let entry = body.terminator(cycle.preheader(body)?)?;
        Some(Self { cycle, origins, entry, certain: find_certain(body, cycle) })
    }

    /// The end of the preheader.
    pub(super) fn landing(&self) -> Position {
        Position::Before(self.entry)
    }

    /// Whether `inst` runs whenever the loop is entered, before any fence.
    pub(super) fn is_certain(&self, inst: InstId) -> bool {
        self.certain.contains(&inst)
    }

    /// Whether the client's promise that `load` cannot fault holds in the preheader.
    pub(super) fn keeps_promise(&self, body: &Body, speculated: &Speculated, load: InstId) -> bool {
        let is_settled = |value: Value| match self.origins.of(value) {
            _ if speculated.0.contains(&value) => false,
            Origin::Inst(inst) if self.is_certain(inst) => true,
            _ => self.is_outside(body, value),
        };
        body[load].memory.cannot_fault && body[load].read_values().all(is_settled)
    }

    fn is_outside(&self, body: &Body, value: Value) -> bool {
        self.origins.block(body, value).is_some_and(|block| !self.cycle.contains(block))
    }

    /// The pure instructions that must move, in order, for `values` to be ready in the preheader.
    pub(super) fn chain(
        &self,
        body: &Body,
        values: impl Iterator<Item = Value>,
    ) -> Option<Vec<InstId>> {
        let (mut chain, mut budget) = (Vec::new(), MAX_CHAIN);
        values
            .into_iter()
            .try_for_each(|value| self.extend(body, value, &mut chain, &mut budget))?;
        Some(chain)
    }

    fn extend(
        &self,
        body: &Body,
        value: Value,
        chain: &mut Vec<InstId>,
        budget: &mut usize,
    ) -> Option<()> {
        match self.origins.of(value) {
            _ if self.is_outside(body, value) => {}
            Origin::Inst(inst) if chain.contains(&inst) => {}
            Origin::Inst(inst) if self.origins.is_pure(&body[inst]) => {
                *budget = budget.checked_sub(1)?;
                body[inst]
                    .read_values()
                    .try_for_each(|input| self.extend(body, input, chain, budget))?;
                chain.push(inst);
            }
            _ => return None,
        }
        Some(())
    }

    /// Moves `insts` to the end of the preheader.
    pub(super) fn hoist(&self, edit: &mut Updater, speculated: &mut Speculated, insts: &[InstId]) {
        for &inst in insts {
            if !self.is_certain(inst) {
                speculated.0.extend(edit.body[inst].written_values());
            }
            edit.move_inst(inst, self.landing());
        }
    }
}

/// Goes through the blocks in order, counting the edges that have been passed but not arrived. A
/// block at which none is left lies on every path. That ends where a path may leave, go round, enter
/// another loop or meet a fence.
fn find_certain(body: &Body, cycle: LoopView) -> HashSet<InstId> {
    let (mut certain, mut open_edges) = (HashSet::new(), 0);
    for block in cycle.own_blocks() {
        if block != cycle.header() {
            open_edges -= cycle.flow.preds(block).count();
        }
        for inst in body.insts(block) {
            if body[inst].memory_role() == Some(MemoryRole::Fence) {
                return certain;
            }
            certain.extend((open_edges == 0).then_some(inst));
        }
        let targets: HashSet<_> = body.edges(block).iter().map(|edge| edge.target).collect();
        if targets.iter().any(|&target| target == cycle.header() || !cycle.owns(target)) {
            break;
        }
        open_edges += targets.len();
    }
    certain
}
