//! A function that can be edited.

use alloc::{boxed::Box, collections::BTreeMap, sync::Arc, vec, vec::Vec};
use core::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap, packed_option::PackedOption};

use super::chain::{Chain, Ends};
use super::store::Store;
use super::{BlockId, Edge, InstData, InstId, Span, StackObject};
use crate::aarch64::Template;
use crate::{Reference, RegClass, RegFile, Value};

/// A block, apart from its instructions.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BlockData {
    /// The values that it defines on entry, from the arguments of the edge taken.
    pub params: Vec<Value>,
    /// Whether it rarely runs.
    pub cold: bool,
    /// How often it runs. Give all blocks a frequency, or none to have them estimated.
    pub frequency: Option<f32>,
    /// Its label in text.
    pub name: Option<Box<str>>,
}

/// The shape of a [`StackObject`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackObjectData {
    /// The size in bytes.
    pub size: u32,
    /// The alignment: a power of two, at most 16.
    pub align: u32,
}

/// A request to report where a value is, which freezes into a [`DebugValue`](crate::DebugValue).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watch {
    /// The value to follow.
    pub value: Value,
    /// The instructions over which to follow it.
    pub span: Span,
    /// The client's name for it.
    pub label: u32,
}

/// A place for an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// In front of this instruction.
    Before(InstId),
    /// Behind this instruction.
    After(InstId),
    /// In front of all that this block holds.
    Start(BlockId),
    /// Behind all that this block holds, even its terminator.
    End(BlockId),
}

/// Blocks of instructions, in a layout whose first block is the entry.
///
/// Indexing by an [`InstId`] or a [`BlockId`] gives its data. Ids stay valid for good, and removed
/// instructions keep their data. Nothing is checked before [`Body::freeze`], but methods panic on
/// an id that is not of this body, and on a position next to something that has been removed.
#[derive(Clone, Debug)]
pub struct Body {
    /// The registers that it is allocated to.
    pub reg_file: Arc<RegFile>,
    /// The memory in its frame.
    pub stack_objects: PrimaryMap<StackObject, StackObjectData>,
    /// The size of its own stack arguments.
    pub incoming_bytes: u32,
    /// The values whose locations the client wants to know.
    pub watches: Vec<Watch>,
    /// The values that a collector may change. If there is any, calls and polls are safepoints.
    pub references: BTreeMap<Value, Reference>,
    /// Whether its operands are those of a stored allocation, which freezing must leave as they are.
    pub(crate) is_allocated: bool,
    /// Whether it calls something like `setjmp`.
    pub returns_twice: bool,
    /// Whether loads and stores that are not volatile may be paired with their neighbours, whatever
    /// their marks. It takes the promises of the memory passes.
    pub allows_pairing: bool,
    /// The path of the file that the [locations](InstData::loc) of its instructions are in.
    pub source: Option<Box<str>>,
    /// The instructions to which the calling convention could not be applied, and why.
    pub(super) refusals: Vec<(InstId, &'static str)>,
    /// Whether a return of it writes its result to the address that arrives in x8.
    pub(super) returns_in_memory: bool,
    /// Whether the builder was given a [location](InstData::loc).
    pub(super) has_builder_locs: bool,
    classes: Vec<RegClass>,
    /// Whether a value has changed its class, after which `templates` vouch for nothing.
    has_changed_classes: bool,
    value_names: BTreeMap<Value, Box<str>>,
    insts: Store<InstData>,
    /// By [`InstId`], for those that the builder has verified. A change forgets the template.
    templates: Vec<Option<Template>>,
    inst_blocks: Vec<PackedOption<BlockId>>,
    inst_chain: Chain<InstId>,
    blocks: Store<BlockData>,
    block_insts: Vec<Ends<InstId>>,
    block_chain: Chain<BlockId>,
    layout: Ends<BlockId>,
}

impl Body {
    /// A function with no blocks.
    pub fn new(reg_file: Arc<RegFile>) -> Self {
        Self::with_capacity(reg_file, 0)
    }

    /// The same, with room for a typical function of `insts` instructions.
    pub(super) fn with_capacity(reg_file: Arc<RegFile>, insts: usize) -> Self {
        let blocks = insts / 4;
        Self {
            reg_file,
            stack_objects: PrimaryMap::new(),
            incoming_bytes: 0,
            watches: Vec::new(),
            references: BTreeMap::new(),
            is_allocated: false,
            returns_twice: false,
            allows_pairing: false,
            source: None,
            refusals: Vec::new(),
            returns_in_memory: false,
            has_builder_locs: false,
            classes: Vec::with_capacity(2 * insts),
            has_changed_classes: false,
            value_names: BTreeMap::new(),
            insts: Store::with_capacity(insts),
            templates: Vec::with_capacity(insts),
            inst_blocks: Vec::with_capacity(insts),
            inst_chain: Chain::with_capacity(insts),
            blocks: Store::with_capacity(blocks),
            block_insts: Vec::with_capacity(blocks),
            block_chain: Chain::with_capacity(blocks),
            layout: Ends::default(),
        }
    }

    /// Adds a value. It keeps its number in the flat function.
    #[inline]
    pub fn new_value(&mut self, class: RegClass) -> Value {
        self.classes.push(class);
        Value::new(self.classes.len() - 1)
    }

    /// Every value, used or not.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        (0..self.classes.len()).map(Value::new)
    }

    /// The class of `value`.
    #[inline]
    pub fn class(&self, value: Value) -> RegClass {
        self.classes[value.index()]
    }

    /// Whether `value` exists, and is of `class`.
    #[inline]
    pub(super) fn has_class(&self, value: Value, class: RegClass) -> bool {
        self.classes.get(value.index()) == Some(&class)
    }

    /// The class of each value.
    #[inline]
    pub(super) fn classes(&self) -> &[RegClass] {
        &self.classes
    }

    /// Changes the class of `value`.
    pub fn set_class(&mut self, value: Value, class: RegClass) {
        self.classes[value.index()] = class;
        self.has_changed_classes = true;
    }

    /// What text calls `value`, without the `%`.
    pub fn value_name(&self, value: Value) -> Option<&str> {
        self.value_names.get(&value).map(|name| &**name)
    }

    /// Names `value`. The printer mends names that repeat or that it could not read back.
    pub fn set_value_name(&mut self, value: Value, name: &str) {
        self.value_names.insert(value, name.into());
    }

    /// Adds an empty block, which is not in the layout until [`Body::place_block`].
    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push_with(BlockData::default);
        self.block_insts.push(Ends::default());
        self.block_chain.add_item();
        BlockId::new(self.blocks.len() - 1)
    }

    /// Moves `block` in front of `next`, or else to the end of the layout.
    pub fn place_block(&mut self, block: BlockId, next: Option<BlockId>) {
        if next != Some(block) {
            assert!(next.is_none_or(|next| self.is_placed(next)), "{next:?} is not in the layout");
            self.remove_block(block);
            self.block_chain.insert(&mut self.layout, block, next);
        }
    }

    /// Takes `block` out of the layout, with its instructions still in it.
    pub fn remove_block(&mut self, block: BlockId) {
        if self.is_placed(block) {
            self.block_chain.remove(&mut self.layout, block);
        }
    }

    /// Whether `block` is in the layout.
    #[inline]
    pub fn is_placed(&self, block: BlockId) -> bool {
        self.entry() == Some(block) || self.block_chain.prev(block).is_some()
    }

    /// The first block of the layout.
    pub fn entry(&self) -> Option<BlockId> {
        self.layout.first()
    }

    /// The blocks in layout order.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + Clone {
        self.block_chain.iter(self.layout)
    }

    /// The block after `block` in the layout.
    pub fn next_block(&self, block: BlockId) -> Option<BlockId> {
        self.block_chain.next(block)
    }

    /// One more than the highest [`BlockId`], to size tables with.
    pub fn block_id_count(&self) -> usize {
        self.blocks.len()
    }

    /// One more than the highest [`InstId`], to size tables with.
    pub fn inst_id_count(&self) -> usize {
        self.insts.len()
    }

    /// Adds an instruction.
    pub fn insert(&mut self, position: Position, data: InstData) -> InstId {
        let (inst, (block, next)) = (InstId::new(self.insts.len()), self.resolve(position));
        self.insts.push_with(|| data);
        self.templates.push(None);
        self.inst_blocks.push(block.into());
        self.inst_chain.add_item();
        self.inst_chain.insert(&mut self.block_insts[block.index()], inst, next);
        inst
    }

    /// Adds the instruction that `make` gives at the end of `block`. With a `template`, the caller
    /// vouches that verifying would accept it and find that.
    #[inline]
    pub(super) fn append_with(
        &mut self,
        block: BlockId,
        template: Option<Template>,
        make: impl FnOnce() -> InstData,
    ) -> InstId {
        let inst = self.inst_chain.push(&mut self.block_insts[block.index()]);
        self.inst_blocks.push(block.into());
        self.templates.push(template);
        self.insts.push_with(make);
        inst
    }

    /// The block of `position`, and the instruction that follows it.
    #[inline]
    fn resolve(&self, position: Position) -> (BlockId, Option<InstId>) {
        let holder = |inst| self.block_of(inst).expect("the neighbour has not been removed");
        match position {
            Position::Before(next) => (holder(next), Some(next)),
            Position::After(prev) => (holder(prev), self.next_inst(prev)),
            Position::Start(block) => (block, self.block_insts[block.index()].first()),
            Position::End(block) => (block, None),
        }
    }

    /// Moves `inst`, or puts it back after [`Body::remove`].
    pub fn move_inst(&mut self, inst: InstId, position: Position) {
        let (block, next) = self.resolve(position);
        if next != Some(inst) {
            self.remove(inst);
            self.inst_chain.insert(&mut self.block_insts[block.index()], inst, next);
            self.inst_blocks[inst.index()] = block.into();
        }
    }

    /// Takes `inst` out of its block.
    pub fn remove(&mut self, inst: InstId) {
        if let Some(block) = self.inst_blocks[inst.index()].take() {
            self.inst_chain.remove(&mut self.block_insts[block.index()], inst);
        }
    }

    /// The block that holds `inst`; `None` if it has been removed.
    pub fn block_of(&self, inst: InstId) -> Option<BlockId> {
        self.inst_blocks.get(inst.index())?.expand()
    }

    /// The instructions of `block`, in order.
    pub fn insts(&self, block: BlockId) -> impl Iterator<Item = InstId> + Clone {
        self.inst_chain.iter(self.block_insts[block.index()])
    }

    /// The instructions of all blocks, in layout order.
    pub fn all_insts(&self) -> impl Iterator<Item = InstId> + Clone {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// Makes clones cheap, for a body that is complete.
    pub(super) fn share(&mut self) {
        self.insts.share();
        self.blocks.share();
    }

    /// By [`InstId`], the template of each instruction that is known to be valid.
    pub(super) fn known_templates(&self) -> Vec<Option<Template>> {
        if self.has_changed_classes { vec![None; self.insts.len()] } else { self.templates.clone() }
    }

    /// The instruction before `inst` in its block.
    pub fn prev_inst(&self, inst: InstId) -> Option<InstId> {
        self.inst_chain.prev(inst)
    }

    /// The instruction after `inst` in its block.
    #[inline]
    pub fn next_inst(&self, inst: InstId) -> Option<InstId> {
        self.inst_chain.next(inst)
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        self.block_insts.get(block.index())?.last()
    }

    /// The edges that leave `block`: those of its last instruction.
    #[inline]
    pub fn edges(&self, block: BlockId) -> &[Edge] {
        self.terminator(block).map_or(&[], |inst| &self[inst].edges)
    }
}

impl Index<InstId> for Body {
    type Output = InstData;

    #[inline]
    fn index(&self, inst: InstId) -> &InstData {
        &self.insts[inst.index()]
    }
}

impl IndexMut<InstId> for Body {
    #[inline]
    fn index_mut(&mut self, inst: InstId) -> &mut InstData {
        self.templates[inst.index()] = None;
        &mut self.insts[inst.index()]
    }
}

impl Index<BlockId> for Body {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: BlockId) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<BlockId> for Body {
    #[inline]
    fn index_mut(&mut self, block: BlockId) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
