//! The flat function that the allocator and the checker read.

use alloc::{sync::Arc, vec::Vec};
use core::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::analysis::Cfg;
use crate::lists::Lists;
use crate::{
    Block, ClassInfo, Exclusive, Inst, InstRange, MemoryEffect, Operand, Reference, RegClass,
    RegFile, RegSet, Shape, Value,
};

/// What the allocator may assume about an instruction beyond its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InstKind {
    /// Nothing.
    #[default]
    Plain,
    /// Operand 0, a definition, becomes an exact copy of operand 1, a read. They are whole values
    /// of one shape under [`Constraint::Reg`](crate::Constraint::Reg), or one is a physical
    /// register and the other no tuple. The allocator always deletes a copy, and inserts whatever
    /// move, spill or reload it needs in its place.
    Copy,
    /// A plain instruction that is cheaper, or that the client can drop, when the touched lanes of
    /// operands 0 and 1 are in the same registers: a widening or a narrowing.
    Hinted,
    /// The touched lanes of operand 0 become the low bytes of as many touched lanes of operand 1, a
    /// read. Both are values of one bank under [`Constraint::Reg`](crate::Constraint::Reg).
    /// Operand 0 is a definition, or a modification that keeps its other lanes. The allocator
    /// deletes it as it does a copy. An allocation that keeps it has a plain instruction there.
    LaneCopy,
}

/// The registers that an instruction destroys in its late half.
///
/// No value that lives through the instruction, no late read and no definition is placed in one,
/// unless a fixed definition asks for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Clobbers {
    /// Registers that lose everything.
    pub whole: RegSet,
    /// Registers that keep only their low [`Clobbers::KEPT_BYTES`], as v8-v15 do across a call.
    pub upper: RegSet,
}

impl Clobbers {
    /// The bytes that survive in the registers of [`Clobbers::upper`].
    pub const KEPT_BYTES: u16 = 8;

    /// Clobbers `whole` entirely, and the upper parts of `upper`.
    #[inline]
    pub const fn new(whole: RegSet, upper: RegSet) -> Self {
        Self { whole, upper }
    }

    /// The registers in which `bytes` of data do not survive.
    #[inline]
    pub fn destroying(&self, bytes: u16) -> RegSet {
        if bytes > Self::KEPT_BYTES { self.whole | self.upper } else { self.whole }
    }
}

/// What rematerialising an instruction costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RematCost {
    /// No more than a register move.
    Move,
    /// About as much as a reload.
    Load,
}

/// Permission to rematerialise an instruction instead of spilling its result.
///
/// Operand 0 of the instruction is its only write: a definition of one whole register, not fixed
/// or tied. The others, the inputs, are plain reads of single registers. It has no clobbers and is
/// no terminator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remat {
    /// The instruction.
    pub inst: Inst,
    /// What rematerialising it costs.
    pub cost: RematCost,
    /// The instructions before which rematerialising it on the same inputs gives the same result,
    /// in ascending order; `None` for everywhere.
    pub valid: Option<Vec<InstRange>>,
}

impl Remat {
    /// A remat that is valid everywhere.
    pub fn new(inst: Inst, cost: RematCost) -> Self {
        Self { inst, cost, valid: None }
    }

    /// Whether the instruction may be rematerialised just before `inst`.
    pub fn is_valid_before(&self, inst: Inst) -> bool {
        self.valid.as_ref().is_none_or(|ranges| {
            let index = ranges.partition_point(|range| range.end() <= inst);
            ranges.get(index).is_some_and(|range| range.contains(inst))
        })
    }
}

/// A request to report where a value is. It keeps nothing alive and changes no decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugValue {
    /// The value to follow.
    pub value: Value,
    /// The instructions over which to follow it.
    pub insts: InstRange,
    /// The client's name for it, repeated in each [`DebugRange`](crate::DebugRange).
    pub label: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BlockData {
    pub(crate) insts: InstRange,
    pub(crate) frequency: Option<f32>,
    pub(crate) cold: bool,
}

/// Everything in a function but its register file. The builder fills it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tables {
    pub(crate) cfg: Cfg,
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    pub(crate) params: Lists<Value>,
    /// One list for each edge, numbered as in [`Cfg::edge_range`].
    pub(crate) args: Lists<Value>,
    pub(crate) operands: Lists<Operand>,
    pub(crate) kinds: Vec<InstKind>,
    pub(crate) inst_blocks: Vec<Block>,
    pub(crate) clobber_sites: Vec<(Inst, u32)>,
    pub(crate) clobber_sets: Vec<Clobbers>,
    pub(crate) classes: PrimaryMap<Value, RegClass>,
    pub(crate) remats: Vec<Remat>,
    pub(crate) memory_effects: Vec<(Inst, MemoryEffect)>,
    pub(crate) exclusives: Vec<(Inst, Exclusive)>,
    pub(crate) references: Vec<(Value, Reference)>,
    pub(crate) safepoints: Vec<Inst>,
    pub(crate) debug_values: Vec<DebugValue>,
    pub(crate) returns_twice: bool,
}

/// A validated function: blocks of instructions, of which only the operands are known.
///
/// The last instruction of a block is its terminator, and nothing is ever inserted after it. The
/// allocator adds no blocks, so a client that can split critical edges gets better code if it
/// does. A value that a terminator defines reaches only those successors that have no other
/// predecessor.
///
/// Methods panic on an index that is not of this function.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub(crate) tables: Tables,
    pub(crate) reg_file: Arc<RegFile>,
}

impl Function {
    /// The registers that the function is allocated to.
    #[inline]
    pub fn reg_file(&self) -> &Arc<RegFile> {
        &self.reg_file
    }

    /// The edges between blocks.
    #[inline]
    pub fn cfg(&self) -> &Cfg {
        &self.tables.cfg
    }

    /// The number of blocks.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.tables.blocks.len()
    }

    /// The number of instructions.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.tables.kinds.len()
    }

    /// The number of block arguments, on all edges together.
    #[inline]
    pub fn arg_count(&self) -> usize {
        self.tables.args.items().len()
    }

    /// The number of instructions, operands and block arguments together. The allocator's budgets
    /// grow with it.
    #[inline]
    pub fn size(&self) -> usize {
        self.inst_count() + self.all_operands().len() + self.arg_count()
    }

    /// The number of values, used or not.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.tables.classes.len()
    }

    /// The blocks in layout order.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        self.tables.blocks.keys()
    }

    /// The instructions of `block`; never none.
    #[inline]
    pub fn insts(&self, block: Block) -> InstRange {
        self.tables.blocks[block].insts
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        Inst::new(self.insts(block).end().index() - 1)
    }

    /// The block that holds `inst`.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.tables.inst_blocks[inst.index()]
    }

    /// The values that `block` defines on entry, from the arguments of the edge taken.
    #[inline]
    pub fn params(&self, block: Block) -> &[Value] {
        self.tables.params.get(block.index())
    }

    /// The successors of `block`, each with its arguments.
    #[inline]
    pub fn edges(&self, block: Block) -> impl Iterator<Item = (Block, &[Value])> + Clone {
        let args = self.cfg().edge_range(block).map(|edge| self.tables.args.get(edge));
        self.cfg().succs(block).iter().copied().zip(args)
    }

    /// Whether any edge from `block` has an argument.
    #[inline]
    pub fn passes_args(&self, block: Block) -> bool {
        let edges = self.cfg().edge_range(block);
        !edges.is_empty() && !self.tables.args.span(edges).is_empty()
    }

    /// How often `block` runs, if the client said; then it did for every block.
    #[inline]
    pub fn frequency(&self, block: Block) -> Option<f32> {
        self.tables.blocks[block].frequency
    }

    /// Whether the client marked `block` as rarely run.
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.tables.blocks[block].cold
    }

    /// The operands of `inst`.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        self.tables.operands.get(inst.index())
    }

    /// The operands of all instructions, in order.
    #[inline]
    pub fn all_operands(&self) -> &[Operand] {
        self.tables.operands.items()
    }

    /// Where the operands of `inst` lie in [`Function::all_operands`].
    #[inline]
    pub fn operand_range(&self, inst: Inst) -> Range<usize> {
        self.tables.operands.range(inst.index())
    }

    /// For each instruction, the start of its [`Function::operand_range`].
    #[inline]
    pub fn operand_starts(&self) -> &[u32] {
        self.tables.operands.starts()
    }

    /// The [kind](Function::kind) of each instruction.
    #[inline]
    pub fn kinds(&self) -> &[InstKind] {
        &self.tables.kinds
    }

    /// What the allocator may assume about `inst`.
    #[inline]
    pub fn kind(&self, inst: Inst) -> InstKind {
        self.tables.kinds[inst.index()]
    }

    /// What `inst` destroys, found by binary search.
    pub fn clobbers(&self, inst: Inst) -> Option<&Clobbers> {
        let sites = &self.tables.clobber_sites;
        let index = sites.binary_search_by_key(&inst, |site| site.0).ok()?;
        Some(&self.tables.clobber_sets[sites[index].1 as usize])
    }

    /// Every instruction that has clobbers, in order.
    #[inline]
    pub fn all_clobbers(&self) -> impl DoubleEndedIterator<Item = (Inst, &Clobbers)> + Clone {
        let sets = &self.tables.clobber_sets;
        self.tables.clobber_sites.iter().map(|&(inst, set)| (inst, &sets[set as usize]))
    }

    /// The class of `value`.
    #[inline]
    pub fn class(&self, value: Value) -> RegClass {
        self.tables.classes[value]
    }

    /// The description of the class of `value`.
    #[inline]
    pub fn class_info(&self, value: Value) -> &ClassInfo {
        self.reg_file.class(self.class(value))
    }

    /// The registers that `value` takes.
    #[inline]
    pub fn shape(&self, value: Value) -> Shape {
        self.reg_file.shape(self.class(value))
    }

    /// The registers that the value of `operand` takes; one for a physical register.
    #[inline]
    pub fn operand_shape(&self, operand: Operand) -> Shape {
        operand.value().map_or(Shape::single(u16::MAX), |value| self.shape(value))
    }

    /// The lanes that `operand` touches.
    #[inline]
    pub fn touched_lanes(&self, operand: Operand) -> Range<u8> {
        match operand.lanes() {
            Some(lanes) => lanes.first..lanes.first + lanes.count,
            None => 0..operand.value().map_or(1, |value| self.class_info(value).lanes),
        }
    }

    /// The instructions that may be rematerialised, in order.
    #[inline]
    pub fn remats(&self) -> &[Remat] {
        &self.tables.remats
    }

    /// The permission to rematerialise `inst`, found by binary search.
    pub fn remat(&self, inst: Inst) -> Option<&Remat> {
        let index = self.remats().binary_search_by_key(&inst, |remat| remat.inst).ok()?;
        Some(&self.remats()[index])
    }

    /// The instructions whose effects on memory are known, in order.
    #[inline]
    pub fn memory_effects(&self) -> &[(Inst, MemoryEffect)] {
        &self.tables.memory_effects
    }

    /// What `inst` does to memory, found by binary search.
    pub fn memory_effect(&self, inst: Inst) -> Option<MemoryEffect> {
        let index = self.memory_effects().binary_search_by_key(&inst, |entry| entry.0).ok()?;
        Some(self.memory_effects()[index].1)
    }

    /// Whether `inst` is a load that may fault, and so must not be deleted though it has a remat.
    pub fn may_fault(&self, inst: Inst) -> bool {
        matches!(self.memory_effect(inst), Some(MemoryEffect::Read { may_fault: true, .. }))
    }

    /// The exclusive loads and stores, in order.
    #[inline]
    pub fn exclusives(&self) -> &[(Inst, Exclusive)] {
        &self.tables.exclusives
    }

    /// Whether `inst` is an exclusive load or store, found by binary search.
    pub fn exclusive(&self, inst: Inst) -> Option<Exclusive> {
        let index = self.exclusives().binary_search_by_key(&inst, |entry| entry.0).ok()?;
        Some(self.exclusives()[index].1)
    }

    /// The values whose locations the client wants to know.
    #[inline]
    pub fn debug_values(&self) -> &[DebugValue] {
        &self.tables.debug_values
    }

    /// The values that a collector may change, in order: the declared ones and their copies.
    #[inline]
    pub fn references(&self) -> &[(Value, Reference)] {
        &self.tables.references
    }

    /// How a collector changes `value`, found by binary search.
    pub fn reference(&self, value: Value) -> Option<Reference> {
        let index = self.references().binary_search_by_key(&value, |entry| entry.0).ok()?;
        Some(self.references()[index].1)
    }

    /// The instructions during which a collector may run, in order.
    #[inline]
    pub fn safepoints(&self) -> &[Inst] {
        &self.tables.safepoints
    }

    /// Whether `inst` is a safepoint, found by binary search.
    pub fn is_safepoint(&self, inst: Inst) -> bool {
        self.safepoints().binary_search(&inst).is_ok()
    }

    /// Whether the function calls something like `setjmp`. No two of its values share a slot.
    #[inline]
    pub fn returns_twice(&self) -> bool {
        self.tables.returns_twice
    }
}
