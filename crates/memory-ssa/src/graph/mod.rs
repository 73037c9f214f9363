//! The graph of memory accesses.

mod resolve;
mod update;
mod verify;

use std::iter::successors;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl, packed_option::PackedOption};
use regsplit_machine_ir::editable::{BlockId, Body, InstId, MemoryRole};
use smallvec::SmallVec;

use self::resolve::Trust;
pub use self::update::Updater;
pub use self::verify::VerifyError;
use crate::reach::Reaching;
use crate::tables::refill;
use crate::{Flow, Pred};

/// The room between the ranks of neighbouring accesses. Too little, and insertions often renumber
/// a block; too much, and a long block overflows.
const RANK_GAP: i64 = 1 << 30;

/// A node of a [`MemorySsa`]. All but a use are also *versions*: states of the whole memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccessId(u32);
entity_impl!(AccessId, "m");

impl AccessId {
    /// Memory as the caller left it.
    pub const LIVE_ON_ENTRY: Self = Self(0);
}

/// What an access stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// Memory as the caller left it.
    LiveOnEntry,
    /// A plain load.
    Use(InstId),
    /// A store or a [fence](MemoryRole::Fence).
    Def(InstId),
    /// A choice between versions at the top of a block.
    Phi,
}

#[derive(Clone, Debug)]
struct Node {
    kind: AccessKind,
    /// `None` for live-on-entry, and once it has been removed.
    block: PackedOption<BlockId>,
    /// For a use or a definition, the version before it.
    defining: AccessId,
    /// For a phi, a version for each of its block's predecessors.
    incoming: SmallVec<[AccessId; 4]>,
    /// All that refer to it, and some that once did.
    users: SmallVec<[AccessId; 4]>,
    prev: PackedOption<AccessId>,
    next: PackedOption<AccessId>,
    /// Ascends through a block.
    rank: i64,
    /// How often a new definition or edge has cut short the stretch in which it is current.
    rewirings: u32,
}

#[derive(Clone, Debug, Default)]
struct BlockNode {
    phi: PackedOption<AccessId>,
    first: PackedOption<AccessId>,
    last: PackedOption<AccessId>,
    /// The version that a search found at its top, and the rewirings of that version until then.
    cached: Option<(AccessId, u32)>,
    preds: SmallVec<[Pred; 2]>,
    /// Ascending, and each once.
    succs: SmallVec<[BlockId; 2]>,
}

/// Memory in SSA form, as if it were one variable.
///
/// Every use and definition names the nearest version before it, whatever their addresses; a
/// [`Walker`](crate::Walker) finds the one that matters. A block has a phi only where versions
/// meet and a later access sees the result.
///
/// Methods panic on an access that is not of this graph.
#[derive(Clone, Debug)]
pub struct MemorySsa {
    nodes: PrimaryMap<AccessId, Node>,
    blocks: SecondaryMap<BlockId, BlockNode>,
    by_inst: SecondaryMap<InstId, PackedOption<AccessId>>,
    /// What the latest search found.
    found: Reaching<AccessId>,
}

impl MemorySsa {
    /// The graph of `body`, all of whose blocks must be reachable.
    pub fn new(body: &Body) -> Self {
        let mut ssa = Self::empty();
        ssa.compute(body);
        ssa
    }

    /// Buffers for [`MemorySsa::compute`].
    pub(crate) fn empty() -> Self {
        let (nodes, blocks, by_inst, found) = Default::default();
        Self { nodes, blocks, by_inst, found }
    }

    /// Becomes the graph of `body`.
    pub(crate) fn compute(&mut self, body: &Body) {
        self.nodes.clear();
        self.nodes.reserve(body.inst_id_count() / 2);
        refill(&mut self.blocks, body.block_id_count());
        refill(&mut self.by_inst, body.inst_id_count());
        self.new_node(AccessKind::LiveOnEntry, None);
        body.entry().inspect(|&entry| self.blocks[entry].preds.push(None));
        for block in body.blocks() {
            let succs = targets(body, block);
            succs.iter().for_each(|&succ| self.blocks[succ].preds.push(Some(block)));
            self.blocks[block].succs = succs;
        }
        self.fill_blocks(body, body.blocks(), Trust::None);
    }

    /// What `access` stands for.
    pub fn kind(&self, access: AccessId) -> AccessKind {
        self.nodes[access].kind
    }

    /// The instruction of a use or a definition.
    pub fn inst(&self, access: AccessId) -> Option<InstId> {
        match self.kind(access) {
            AccessKind::Use(inst) | AccessKind::Def(inst) => Some(inst),
            AccessKind::LiveOnEntry | AccessKind::Phi => None,
        }
    }

    /// The block that holds `access`; `None` for live-on-entry and for one that was removed.
    pub fn block(&self, access: AccessId) -> Option<BlockId> {
        self.nodes[access].block.expand()
    }

    /// The use or definition of `inst`, if it touches memory.
    pub fn access(&self, inst: InstId) -> Option<AccessId> {
        self.by_inst[inst].expand()
    }

    /// The phi of `block`.
    pub fn phi(&self, block: BlockId) -> Option<AccessId> {
        self.blocks[block].phi.expand()
    }

    /// The uses and definitions of `block`, in order.
    pub fn accesses(&self, block: BlockId) -> impl Iterator<Item = AccessId> {
        successors(self.blocks[block].first.expand(), |&access| self.nodes[access].next.expand())
    }

    /// The instructions that touch memory, in layout order.
    pub(crate) fn insts(&self, body: &Body) -> impl Iterator<Item = InstId> {
        body.blocks().flat_map(|block| self.accesses(block)).filter_map(|access| self.inst(access))
    }

    /// The version just before a use or a definition. For the others it is live-on-entry.
    pub fn defining(&self, access: AccessId) -> AccessId {
        self.nodes[access].defining
    }

    /// The versions that a phi chooses from, each with its edge. Other accesses have none.
    pub fn incoming(&self, phi: AccessId) -> impl Iterator<Item = (Pred, AccessId)> {
        let preds = self.block(phi).into_iter().flat_map(|block| &self.blocks[block].preds);
        preds.copied().zip(self.nodes[phi].incoming.iter().copied())
    }

    /// The accesses that name `version`, ascending.
    pub fn users(&self, version: AccessId) -> Vec<AccessId> {
        let mut users = self.nodes[version].users.to_vec();
        users.sort_unstable();
        users.dedup();
        users.retain(|&user| self.operands(user).contains(&version));
        users
    }

    /// Whether every path to `access` passes through or ends at `dominator`.
    pub fn dominates(&self, flow: &Flow, dominator: AccessId, access: AccessId) -> bool {
        match (self.block(dominator), self.block(access)) {
            (Some(a), Some(b)) if a == b => self.nodes[dominator].rank <= self.nodes[access].rank,
            (Some(a), Some(b)) => flow.dominates(a, b),
            _ => dominator == AccessId::LIVE_ON_ENTRY,
        }
    }

    /// One more than the highest [`AccessId`], to size tables with.
    pub(crate) fn id_count(&self) -> usize {
        self.nodes.len()
    }

    /// The targets of the edges from `block`, each once, as of the latest edit.
    pub(crate) fn succs(&self, block: BlockId) -> &[BlockId] {
        &self.blocks[block].succs
    }

    /// The versions that `access` names.
    pub(crate) fn operands(&self, access: AccessId) -> &[AccessId] {
        let node = &self.nodes[access];
        match node.kind {
            _ if node.block.is_none() => &[],
            AccessKind::Phi => &node.incoming,
            _ => std::slice::from_ref(&node.defining),
        }
    }

    pub(crate) fn is_def(&self, access: AccessId) -> bool {
        matches!(self.kind(access), AccessKind::Def(_))
    }

    /// Where the edges into `block` come from, as of the latest edit.
    pub(crate) fn preds(&self, block: BlockId) -> &[Pred] {
        &self.blocks[block].preds
    }
}

/// The lists, with no regard for versions.
impl MemorySsa {
    fn new_node(&mut self, kind: AccessKind, block: Option<BlockId>) -> AccessId {
        self.nodes.push(Node {
            kind,
            block: block.into(),
            defining: AccessId::LIVE_ON_ENTRY,
            incoming: SmallVec::new(),
            users: SmallVec::new(),
            prev: None.into(),
            next: None.into(),
            rank: i64::MIN,
            rewirings: 0,
        })
    }

    /// Makes an access for `inst`, and puts it behind `prev` or else first.
    fn add_access(
        &mut self,
        kind: AccessKind,
        inst: InstId,
        block: BlockId,
        prev: Option<AccessId>,
    ) -> AccessId {
        let access = self.new_node(kind, Some(block));
        self.by_inst[inst] = access.into();
        let next = prev.map_or(self.blocks[block].first, |prev| self.nodes[prev].next).expand();
        self.join(block, prev, Some(access));
        self.join(block, Some(access), next);
        let [low, high] = [prev, next].map(|near| near.map(|near| self.nodes[near].rank));
        self.nodes[access].rank = match (low, high) {
            (Some(low), Some(high)) => low.midpoint(high),
            (Some(low), None) => low + RANK_GAP,
            (None, high) => high.map_or(0, |high| high - RANK_GAP),
        };
        if [low, high].contains(&Some(self.nodes[access].rank)) {
            for (access, index) in Vec::from_iter(self.accesses(block)).into_iter().zip(0..) {
                self.nodes[access].rank = index * RANK_GAP;
            }
        }
        access
    }

    /// Makes `prev` and `next` neighbours, where `None` is an end of `block`.
    fn join(&mut self, block: BlockId, prev: Option<AccessId>, next: Option<AccessId>) {
        *prev.map_or(&mut self.blocks[block].first, |prev| &mut self.nodes[prev].next) =
            next.into();
        *next.map_or(&mut self.blocks[block].last, |next| &mut self.nodes[next].prev) = prev.into();
    }

    /// Takes `access` out of its block.
    fn discard(&mut self, access: AccessId) {
        let Some(block) = self.nodes[access].block.take() else { return };
        match self.inst(access) {
            Some(inst) => {
                self.by_inst[inst] = None.into();
                self.join(
                    block,
                    self.nodes[access].prev.expand(),
                    self.nodes[access].next.expand(),
                );
            }
            None => self.blocks[block].phi = None.into(),
        }
    }

    fn link_blocks(&mut self, from: BlockId, to: BlockId) {
        self.blocks[to].preds.push(Some(from));
        let succs = &mut self.blocks[from].succs;
        succs.insert(succs.partition_point(|&succ| succ < to), to);
    }

    fn set_defining(&mut self, access: AccessId, version: AccessId) {
        self.nodes[access].defining = version;
        self.nodes[version].users.push(access);
    }

    /// Sets the operand of `phi` at `position`, which may be one past the last.
    fn set_incoming(&mut self, phi: AccessId, position: usize, version: AccessId) {
        let incoming = &mut self.nodes[phi].incoming;
        incoming.resize(incoming.len().max(position + 1), version);
        incoming[position] = version;
        self.nodes[version].users.push(phi);
    }
}

#[inline]
fn kind_of(body: &Body, inst: InstId) -> Option<AccessKind> {
    body[inst].memory_role().map(|role| match role {
        MemoryRole::Load => AccessKind::Use(inst),
        MemoryRole::Store | MemoryRole::Fence => AccessKind::Def(inst),
    })
}

/// The successors of `block`, ascending and each once.
fn targets(body: &Body, block: BlockId) -> SmallVec<[BlockId; 2]> {
    let mut targets = SmallVec::new();
    body.edges(block).iter().for_each(|edge| targets.push(edge.target));
    targets.sort_unstable();
    targets.dedup();
    targets
}
