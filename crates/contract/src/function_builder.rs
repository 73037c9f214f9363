//! Fills a flat function from front to back.

use alloc::sync::Arc;

use cranelift_entity::EntityRef;

use crate::function::{BlockData, Tables};
use crate::validate::{self, ValidationError};
use crate::{
    Block, Clobbers, DebugValue, Exclusive, Function, Inst, InstKind, InstRange, MemoryEffect,
    Operand, Reference, RegClass, RegFile, Remat, Value,
};

/// How many of the latest clobber sets a new one is compared with, to share its storage.
const RECENT_CLOBBER_SETS: usize = 8;

/// Builds a [`Function`] block by block, in layout order.
///
/// Parameters, instructions and edges go to the current block until [`FunctionBuilder::end_block`].
/// Mistakes are reported by [`FunctionBuilder::finish`].
#[derive(Clone, Debug, Default)]
pub struct FunctionBuilder {
    tables: Tables,
    validator: validate::Scratch,
    frequency: Option<f32>,
    cold: bool,
    lists_roots: bool,
}

impl FunctionBuilder {
    /// An empty builder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts afresh, in the memory of a function that is no longer needed.
    pub fn recycle(&mut self, function: Function) {
        self.tables = function.tables;
        self.clear();
    }

    /// Forgets everything that was added.
    pub fn clear(&mut self) {
        let tables = &mut self.tables;
        tables.cfg.clear();
        tables.blocks.clear();
        tables.params.clear();
        tables.args.clear();
        tables.operands.clear();
        tables.kinds.clear();
        tables.inst_blocks.clear();
        tables.clobber_sites.clear();
        tables.clobber_sets.clear();
        tables.classes.clear();
        tables.remats.clear();
        tables.memory_effects.clear();
        tables.exclusives.clear();
        tables.references.clear();
        tables.safepoints.clear();
        tables.debug_values.clear();
        tables.returns_twice = false;
        (self.frequency, self.cold, self.lists_roots) = (None, false, false);
    }

    /// Adds a value.
    #[inline]
    pub fn new_value(&mut self, class: RegClass) -> Value {
        self.tables.classes.push(class)
    }

    /// Adds a value of each of `classes`.
    #[inline]
    pub fn add_values(&mut self, classes: impl IntoIterator<Item = RegClass>) {
        self.tables.classes.extend(classes);
    }

    /// Changes the class of a value.
    ///
    /// # Panics
    /// If this builder did not make `value`.
    #[inline]
    pub fn set_class(&mut self, value: Value, class: RegClass) {
        self.tables.classes[value] = class;
    }

    /// The block being filled.
    #[inline]
    pub fn current_block(&self) -> Block {
        self.tables.blocks.next_key()
    }

    /// The number that the next instruction gets.
    #[inline]
    pub fn next_inst(&self) -> Inst {
        Inst::new(self.tables.kinds.len())
    }

    /// Adds parameters to the current block.
    #[inline]
    pub fn add_params(&mut self, params: impl IntoIterator<Item = Value>) {
        self.tables.params.extend(params);
    }

    /// Gives the next instruction an operand, ahead of those that it is pushed with.
    #[inline]
    pub fn add_operand(&mut self, operand: Operand) {
        self.tables.operands.push(operand);
    }

    /// Takes back the operands that the next instruction has so far.
    pub fn discard_added_operands(&mut self) {
        self.tables.operands.discard_open();
    }

    /// The operands that the next instruction has so far.
    #[inline]
    pub fn added_operands(&mut self) -> &mut [Operand] {
        self.tables.operands.open()
    }

    /// Appends a plain instruction.
    #[inline]
    pub fn push_inst(&mut self, operands: impl IntoIterator<Item = Operand>) -> Inst {
        self.push_inst_of_kind(InstKind::Plain, operands)
    }

    /// Appends an instruction of the given kind.
    #[inline]
    pub fn push_inst_of_kind(
        &mut self,
        kind: InstKind,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Inst {
        let inst = self.next_inst();
        self.tables.operands.extend(operands);
        self.tables.operands.close();
        self.tables.kinds.push(kind);
        self.tables.inst_blocks.push(self.current_block());
        inst
    }

    /// Appends a plain instruction that destroys registers, such as a call.
    pub fn push_clobbering_inst(
        &mut self,
        operands: impl IntoIterator<Item = Operand>,
        clobbers: Clobbers,
    ) -> Inst {
        let inst = self.push_inst(operands);
        let sets = &mut self.tables.clobber_sets;
        let recent = sets.len().saturating_sub(RECENT_CLOBBER_SETS)..sets.len();
        let set = recent.rev().find(|&set| sets[set] == clobbers).unwrap_or_else(|| {
            sets.push(clobbers);
            sets.len() - 1
        });
        self.tables.clobber_sites.push((inst, set as u32));
        inst
    }

    /// Adds an edge from the current block. `target` need not exist yet.
    #[inline]
    pub fn add_edge(&mut self, target: Block, args: impl IntoIterator<Item = Value>) {
        self.tables.cfg.add_succ(target);
        self.tables.args.extend(args);
        self.tables.args.close();
    }

    /// Says how often the current block runs, relative to the others. Give all blocks a frequency,
    /// or none to have them estimated.
    #[inline]
    pub fn set_frequency(&mut self, frequency: f32) {
        self.frequency = Some(frequency);
    }

    /// Marks the current block as rarely run, for the estimate of frequencies.
    #[inline]
    pub fn set_cold(&mut self) {
        self.cold = true;
    }

    /// Ends the current block, whose last instruction becomes its terminator.
    #[inline]
    pub fn end_block(&mut self) -> Block {
        let start = self.tables.blocks.last().map_or(Inst::new(0), |last| last.1.insts.end());
        let insts = InstRange::new(start, self.next_inst());
        let (frequency, cold) = (self.frequency.take(), core::mem::take(&mut self.cold));
        let block = self.tables.blocks.push(BlockData { insts, frequency, cold });

        self.tables.params.close();
        self.tables.cfg.end_block();
        block
    }

    /// Allows an instruction to be rematerialised. Remats may come in any order.
    pub fn add_remat(&mut self, remat: Remat) {
        self.tables.remats.push(remat);
    }

    /// Says what the latest instruction does to memory.
    ///
    /// # Panics
    /// If there is no instruction yet.
    pub fn set_memory_effect(&mut self, effect: MemoryEffect) {
        let inst = Inst::new(self.tables.kinds.len().checked_sub(1).expect("an instruction"));
        self.tables.memory_effects.pop_if(|latest| latest.0 == inst);
        self.tables.memory_effects.push((inst, effect));
    }

    /// Says that the latest instruction is an exclusive load or store.
    ///
    /// # Panics
    /// If there is no instruction yet.
    pub fn set_exclusive(&mut self, exclusive: Exclusive) {
        let inst = Inst::new(self.tables.kinds.len().checked_sub(1).expect("an instruction"));
        self.tables.exclusives.pop_if(|latest| latest.0 == inst);
        self.tables.exclusives.push((inst, exclusive));
    }

    /// Says that a collector may change `value`. The base of a derived pointer is a reference too,
    /// and so is a value that a reference is copied or passed to, unless it is declared otherwise.
    pub fn add_reference(&mut self, value: Value, reference: Reference) {
        self.tables.references.push((value, reference));
    }

    /// Makes the latest instruction a safepoint. It is plain, has no remat and ends no block.
    /// [`FunctionBuilder::finish`] appends an operand to it for each [root](Reference) that is not
    /// among its state operands.
    ///
    /// # Panics
    /// If there is no instruction yet.
    pub fn set_safepoint(&mut self) {
        let inst = Inst::new(self.tables.kinds.len().checked_sub(1).expect("an instruction"));
        self.tables.safepoints.pop_if(|latest| *latest == inst);
        self.tables.safepoints.push(inst);
    }

    /// Says that the safepoints list all their roots, as those of a stored allocation do. No operand
    /// is appended then, and the checker finds a root that is missing.
    pub fn set_lists_roots(&mut self) {
        self.lists_roots = true;
    }

    /// Asks where a value ends up.
    pub fn add_debug_value(&mut self, request: DebugValue) {
        self.tables.debug_values.push(request);
    }

    /// Says that the function calls something like `setjmp`.
    pub fn set_returns_twice(&mut self) {
        self.tables.returns_twice = true;
    }

    /// Validates the function and returns it. Either way the builder is empty afterwards.
    pub fn finish(&mut self, reg_file: Arc<RegFile>) -> Result<Function, ValidationError> {
        self.tables.remats.sort_unstable_by_key(|remat| remat.inst);
        let adds_roots = !core::mem::take(&mut self.lists_roots);
        match validate::seal(&mut self.tables, &reg_file, adds_roots, &mut self.validator) {
            Ok(()) => Ok(Function { tables: core::mem::take(&mut self.tables), reg_file }),
            Err(error) => {
                self.clear();
                Err(error)
            }
        }
    }
}
