//! A client's function as the core's.

use alloc::vec::Vec;
use core::fmt::Display;

use regsplit_contract::limits::{MAX_INST_OPERANDS, MAX_INSTS, MAX_OPERANDS, MAX_VALUES};
use regsplit_contract::{
    self as ir, Clobbers, Constraint, DebugValue, FunctionBuilder, Place, Problem, RegSet,
    ValidationError, Value,
};

use super::operands::{Echo, Fault, Operands, class_bit, class_of_bit};
use super::registers::{RegFileCache, UNIT_BYTES, lower_class, lower_set};
use crate::{Block, Function, Inst, MachineEnv, RegAllocError, RegClass, VReg};

/// Why there is no lowered function.
#[derive(Debug)]
pub(crate) enum Refusal {
    /// It needs [`Relaid`](super::Relaid): the entry is not block 0, the blocks are not in the
    /// order of their instructions, or one is unreachable.
    Layout,
    /// It is wrong.
    Error(RegAllocError),
}

impl Refusal {
    /// The error, for a function that we laid out ourselves.
    pub(crate) fn after_relaying(self) -> RegAllocError {
        match self {
            Self::Error(error) => error,
            Self::Layout => unreachable!("the function has the core's layout"),
        }
    }
}

/// Refuses with `error`, and logs the cause, for which regalloc2's errors have no room.
#[cold]
fn refuse(error: RegAllocError, cause: impl Display) -> Refusal {
    log::warn!("regsplit refuses the function with {error}: {cause}");
    Refusal::Error(error)
}

#[cold]
fn refuse_fault(fault: Fault, block: Block, inst: Inst) -> Refusal {
    match fault {
        Fault::OutOfRange(vreg) => {
            refuse(RegAllocError::BB(block), format_args!("{vreg} is not below num_vregs"))
        }
        Fault::TwoClasses(vreg) => refuse(RegAllocError::SSA(vreg, inst), "it has two classes"),
        Fault::DefinedTwice(vreg) => refuse(RegAllocError::SSA(vreg, inst), "it is defined twice"),
        Fault::TooManyOperands => {
            refuse(RegAllocError::TooManyOperands, format_args!("at inst{}", inst.0))
        }
        Fault::Contradiction => refuse(
            RegAllocError::TooManyLiveRegs,
            format_args!("the constraints of inst{} contradict one another", inst.0),
        ),
    }
}

/// Lowers functions, and answers questions about the latest.
#[derive(Default)]
pub(crate) struct Lowering {
    builder: FunctionBuilder,
    operands: Operands,
    reg_files: RegFileCache,
    /// The arguments of an edge.
    args: Vec<Value>,
}

impl Lowering {
    pub(crate) fn lower<F: Function + ?Sized>(
        &mut self,
        func: &F,
        env: &MachineEnv,
    ) -> Result<ir::Function, Refusal> {
        if func.num_insts() > MAX_INSTS || func.num_vregs() > MAX_VALUES {
            let cause = format_args!("the limits are {MAX_INSTS} instructions, {MAX_VALUES} vregs");
            return Err(refuse(RegAllocError::TooManyOperands, cause));
        }
        if func.entry_block() != Block(0) || func.num_blocks() == 0 {
            return Err(Refusal::Layout);
        }
        self.builder.clear();
        self.operands.reset(func.num_vregs(), func.allow_multiple_vreg_defs());
        let allocatable = lower_set(env.into());
        for block in (0..func.num_blocks()).map(Block::new) {
            self.lower_block(func, block, allocatable)?;
        }
        if self.operands.offsets.len() != func.num_insts() {
            return Err(Refusal::Layout);
        }
        self.lower_labels(func.debug_value_labels());

        let in_use = self.declare_values();
        let mut sizes = [None; 3];
        for class in RegClass::ALL.into_iter().filter(|&class| in_use[class as usize]) {
            sizes[class as usize] = Some(slot_bytes(func.spillslot_size(class))?);
        }
        let reg_file = self.reg_files.get(env, sizes, self.operands.uses_limits);
        self.builder
            .finish(reg_file)
            .map_err(|error| self.explain(error, &|b| func.block_insns(b).last()))
    }

    /// Takes back the memory of a lowered function.
    pub(crate) fn recycle(&mut self, function: ir::Function) {
        self.builder.recycle(function);
    }

    /// The virtual register behind `value`.
    pub(crate) fn vreg(&self, value: Value) -> VReg {
        self.operands.values.vreg(value)
    }

    /// Where each instruction starts among all of the client's operands.
    pub(crate) fn offsets(&self) -> &[u32] {
        &self.operands.offsets
    }

    /// The operands that the core does not see, by position among all of the client's.
    pub(crate) fn echoes(&self) -> &[(u32, Echo)] {
        &self.operands.echoes
    }

    fn lower_block<F: Function + ?Sized>(
        &mut self,
        func: &F,
        block: Block,
        allocatable: RegSet,
    ) -> Result<(), Refusal> {
        let insts = func.block_insns(block);
        if insts.first().index() != self.operands.offsets.len()
            || insts.len() == 0
            || insts.last().index() >= func.num_insts()
        {
            return Err(Refusal::Layout);
        }
        for &param in func.block_params(block) {
            let value = self.number(param, block)?;
            self.builder.add_params([value]);
        }
        for inst in insts.iter() {
            let operands = func.inst_operands(inst);
            if operands.len() > MAX_INST_OPERANDS || self.operands.count() > MAX_OPERANDS {
                return Err(refuse_fault(Fault::TooManyOperands, block, inst));
            }
            let at_inst = |fault| refuse_fault(fault, block, inst);
            self.operands.lower(operands, &mut self.builder).map_err(at_inst)?;
            let clobbers = lower_set(func.inst_clobbers(inst));
            if clobbers.is_empty() {
                self.builder.push_inst([]);
            } else {
                self.push_clobbering(clobbers, allocatable).map_err(at_inst)?;
            }
        }
        self.lower_edges(func, block, insts.last())?;
        if func.is_block_cold(block) {
            self.builder.set_cold();
        }
        self.builder.end_block();
        Ok(())
    }

    fn push_clobbering(&mut self, clobbers: RegSet, allocatable: RegSet) -> Result<(), Fault> {
        // The core lets a fixed definition win over a clobber. Here a clobber is a definition too.
        let taken = clobbers & allocatable;
        let collides = |operand: &ir::Operand| {
            matches!(operand.constraint(), Constraint::Fixed(reg) if taken.contains(reg))
                && operand.access().is_late()
        };
        if self.builder.added_operands().iter().any(collides) {
            return Err(Fault::Contradiction);
        }
        self.builder.push_clobbering_inst([], Clobbers::new(clobbers, RegSet::EMPTY));
        Ok(())
    }

    fn lower_edges<F: Function + ?Sized>(
        &mut self,
        func: &F,
        block: Block,
        branch: Inst,
    ) -> Result<(), Refusal> {
        let succs = func.block_succs(block);
        let has_args = !succs.is_empty() && func.is_branch(branch);
        let is_jump = succs.len() == 1 && func.inst_operands(branch).is_empty();
        for (index, &succ) in succs.iter().enumerate() {
            if succ.index() >= func.num_blocks() {
                return Err(refuse(RegAllocError::BB(block), "a successor does not exist"));
            }
            // The core could take both shapes, but a client that relies on that cannot switch back.
            if !is_jump && func.block_preds(succ).len() + usize::from(succ == Block(0)) > 1 {
                return Err(Refusal::Error(match succs.len() {
                    1 => RegAllocError::DisallowedBranchArg(branch),
                    _ => RegAllocError::CritEdge(block, succ),
                }));
            }
            let args = if has_args { func.branch_blockparams(block, branch, index) } else { &[] };
            self.args.clear();
            for &arg in args {
                let value = self.number(arg, block)?;
                self.args.push(value);
            }
            self.builder.add_edge(ir::Block::from_u32(succ.0), self.args.iter().copied());
        }
        Ok(())
    }

    #[inline]
    fn number(&mut self, vreg: VReg, block: Block) -> Result<Value, Refusal> {
        let value = self.operands.values.number(vreg);
        value.map_err(|fault| refuse_fault(fault, block, Inst::invalid()))
    }

    fn lower_labels(&mut self, labels: &[(VReg, Inst, Inst, u32)]) {
        for &(vreg, from, to, label) in labels {
            let to = to.0.min(self.operands.offsets.len() as u32);
            if let Some(value) = self.operands.values.get(vreg).filter(|_| from.0 < to) {
                let insts = ir::InstRange::new(ir::Inst::from_u32(from.0), ir::Inst::from_u32(to));
                self.builder.add_debug_value(DebugValue { value, insts, label });
            }
        }
    }

    /// Tells the builder about the values, and returns which classes have any.
    fn declare_values(&mut self) -> [bool; 3] {
        let bits = &self.operands.values.classes;
        self.builder.add_values(bits.iter().map(|&bit| lower_class(class_of_bit(bit))));
        let in_use = bits.iter().fold(0, |all, bit| all | bit);
        RegClass::ALL.map(|class| in_use & class_bit(class) != 0)
    }

    #[cold]
    fn explain(&self, error: ValidationError, terminator: &dyn Fn(Block) -> Inst) -> Refusal {
        let (block, inst) = match error.place {
            Place::Block(block) => (Block(block.as_u32()), Inst::invalid()),
            Place::Inst(inst) | Place::Operand(inst, _) => (Block::invalid(), Inst(inst.as_u32())),
            _ => (Block::invalid(), Inst::invalid()),
        };
        let nearest = match error.problem {
            Problem::Unreachable => return Refusal::Layout,
            Problem::TooMany { .. } => RegAllocError::TooManyOperands,
            Problem::DuplicateParam(value) | Problem::ConflictingAccess(value) => {
                RegAllocError::SSA(self.vreg(value), inst)
            }
            Problem::ArgCount { .. } | Problem::ArgShape { .. } => {
                RegAllocError::Branch(terminator(block))
            }
            Problem::ConflictingEdges(target) => {
                RegAllocError::CritEdge(block, Block(target.as_u32()))
            }
            Problem::ResultOnSharedEdge(_) => RegAllocError::DisallowedBranchArg(terminator(block)),
            _ if block.is_valid() => RegAllocError::BB(block),
            _ => RegAllocError::TooManyLiveRegs,
        };
        refuse(nearest, error)
    }
}

fn slot_bytes(units: usize) -> Result<u16, Refusal> {
    let units = u16::try_from(units).ok().and_then(u16::checked_next_power_of_two);
    let bytes = units.and_then(|units| units.checked_mul(UNIT_BYTES));
    bytes.ok_or_else(|| refuse(RegAllocError::TooManyOperands, "a spillslot_size is above 4096"))
}
