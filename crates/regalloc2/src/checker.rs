//! regsplit's checker, behind the interface of regalloc2's.
//!
//! Besides the flow of values, it verifies ties, limits, scratch registers, and that spill slots
//! are aligned, disjoint and inside the spill area. It skips unreachable code and debug locations.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use regsplit_check::{CheckError, Fault, Site};
use regsplit_contract::{self as ir, EditKind, Location, SlotInfo};

use crate::bridge::{Echo, Lowering, Relaid, UNIT_BYTES, lower_reg};
use crate::{
    Allocation, Block, Edit, Function, Inst, InstOrEdit, MachineEnv, Operand, Output, RegClass,
    VReg,
};

/// Proves that an [`Output`] implements a function.
#[derive(Debug)]
pub struct Checker<'a, F: Function> {
    func: &'a F,
    env: &'a MachineEnv,
    verdict: Result<(), CheckerErrors>,
}

impl<'a, F: Function> Checker<'a, F> {
    /// A checker for allocations of `f`.
    pub fn new(f: &'a F, machine_env: &'a MachineEnv) -> Checker<'a, F> {
        let verdict = Err(CheckerErrors::new("`prepare` was not called"));
        Self { func: f, env: machine_env, verdict }
    }

    /// Takes in the allocation to check.
    pub fn prepare(&mut self, out: &Output) {
        self.verdict = check(self.func, self.env, out);
    }

    /// Says whether the allocation is right.
    pub fn run(self) -> Result<(), CheckerErrors> {
        self.verdict
    }
}

/// The first fault of an allocation.
#[derive(Clone, Debug)]
pub struct CheckerErrors {
    cause: String,
    /// The nearest of the published crate's errors, in the client's numbers, if one applies.
    nearest: Option<CheckerError>,
}

impl CheckerErrors {
    fn new(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), nearest: None }
    }

    fn with(self, nearest: CheckerError) -> Self {
        Self { nearest: Some(nearest), ..self }
    }
}

impl fmt::Display for CheckerErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.nearest.iter().try_for_each(|nearest| write!(f, " ({nearest:?})"))
    }
}

impl core::error::Error for CheckerErrors {}

/// The published crate's kinds of fault. As there, they only show in the text of [`CheckerErrors`].
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields are an instruction, its operand, and their places")]
pub enum CheckerError {
    /// The operand has no place.
    MissingAllocation { inst: Inst, op: Operand },
    /// On some path, the place does not hold the operand's value.
    UnknownValueInAllocation { inst: Inst, op: Operand, alloc: Allocation },
    /// The place is also given to something else.
    ConflictedValueInAllocation { inst: Inst, op: Operand, alloc: Allocation },
    /// Reported as [`CheckerError::UnknownValueInAllocation`].
    IncorrectValuesInAllocation {
        inst: Inst,
        op: Operand,
        alloc: Allocation,
        actual: BTreeSet<VReg>,
    },
    /// The place does not meet the operand's constraint.
    ConstraintViolated { inst: Inst, op: Operand, alloc: Allocation },
    /// Reported as [`CheckerError::ConstraintViolated`].
    AllocationIsNotReg { inst: Inst, op: Operand, alloc: Allocation },
    /// Reported as [`CheckerError::ConstraintViolated`].
    AllocationIsNotFixedReg { inst: Inst, op: Operand, alloc: Allocation },
    /// Reported as [`CheckerError::ConstraintViolated`].
    AllocationIsNotReuse { inst: Inst, op: Operand, alloc: Allocation, expected_alloc: Allocation },
    /// Reported as [`CheckerError::ConstraintViolated`].
    AllocationIsNotStack { inst: Inst, op: Operand, alloc: Allocation },
    /// An edit goes from memory to memory.
    StackToStackMove { into: Allocation, from: Allocation },
    /// Reported as [`CheckerError::ConstraintViolated`].
    AllocationOutsideLimit { inst: Inst, op: Operand, alloc: Allocation, range: Range<usize> },
}

fn check(func: &dyn Function, env: &MachineEnv, output: &Output) -> Result<(), CheckerErrors> {
    check_shape(func, output)?;
    let (relaid, mut lowering) =
        (Relaid::new(func).map_err(CheckerErrors::new)?, Lowering::default());
    let function = lowering
        .lower::<dyn Function>(&relaid, env)
        .map_err(|refusal| CheckerErrors::new(relaid.restore_error(refusal.after_relaying())))?;
    let mut reader = Reader {
        func,
        output,
        function: &function,
        allocation: ir::Allocation::default(),
        slots: BTreeMap::new(),
        operands: Vec::new(),
    };
    reader.read_operands(&relaid, lowering.echoes())?;
    for block in function.blocks() {
        reader.read_edits(block, relaid.original_block(Block(block.as_u32())))?;
    }
    regsplit_check::check(&function, &reader.allocation).map_err(|error| reader.explain(error))
}

/// Makes sure that the output's own methods can be used.
fn check_shape(func: &dyn Function, output: &Output) -> Result<(), CheckerErrors> {
    let mut count = 0;
    let offsets = (0..func.num_insts()).map(|inst| {
        let offset = count;
        count += func.inst_operands(Inst::new(inst)).len();
        offset as u32
    });
    if !offsets.eq(output.inst_alloc_offsets.iter().copied()) || count != output.allocs.len() {
        return Err(CheckerErrors::new("there is not exactly one allocation for each operand"));
    }
    let is_inside = |edit: &(crate::ProgPoint, _)| edit.0.inst().index() < func.num_insts();
    if !output.edits.is_sorted_by_key(|edit| edit.0) || !output.edits.iter().all(is_inside) {
        return Err(CheckerErrors::new("the edits are out of order, or past the function's end"));
    }
    Ok(())
}

/// Turns an [`Output`] back into the core's terms.
struct Reader<'a> {
    func: &'a dyn Function,
    output: &'a Output,
    function: &'a ir::Function,
    allocation: ir::Allocation,
    /// The slots, by the client's name for them and their size.
    slots: BTreeMap<(usize, u16), ir::SpillSlot>,
    /// The client's view of each of the core's operands.
    operands: Vec<(Inst, Operand, Allocation)>,
}

impl Reader<'_> {
    fn read_operands(
        &mut self,
        relaid: &Relaid,
        echoes: &[(u32, Echo)],
    ) -> Result<(), CheckerErrors> {
        let (func, output) = (self.func, self.output);
        let mut echoes = echoes.iter().peekable();
        let mut allocs = Vec::new();
        for inst in (0..relaid.num_insts()).map(|inst| relaid.original_inst(Inst::new(inst))) {
            for (&op, &alloc) in func.inst_operands(inst).iter().zip(output.inst_allocs(inst)) {
                let echo = echoes.next_if(|echo| echo.0 as usize == allocs.len());
                let required = echo.map(|echo| match echo.1 {
                    Echo::Reg(reg) => Allocation::reg(reg),
                    Echo::SameAs(first) => allocs[first as usize],
                });
                if let Some(required) = required.filter(|&required| required != alloc) {
                    let error =
                        CheckerErrors::new(format_args!("an operand must be in {required}"));
                    return Err(error.with(CheckerError::ConstraintViolated { inst, op, alloc }));
                } else if required.is_none() {
                    let location = self.location(alloc, op.class())?;
                    self.allocation.locations.push(location);
                    self.operands.push((inst, op, alloc));
                }
                allocs.push(alloc);
            }
        }
        Ok(())
    }

    fn read_edits(&mut self, block: ir::Block, original: Block) -> Result<(), CheckerErrors> {
        let mut insts = self.function.insts(block).iter().peekable();
        for step in self.output.insts_and_edits(self.func.block_insns(original)) {
            let InstOrEdit::Edit(&Edit::Move { from, to }) = step else {
                insts.next();
                continue;
            };
            let Some(&before) = insts.peek() else {
                return Err(CheckerErrors::new(format_args!(
                    "an edit follows the end of {original:?}"
                )));
            };
            let Some(class) = from.as_reg().or(to.as_reg()).map(|reg| reg.class()) else {
                let error = CheckerErrors::new("an edit involves no register");
                return Err(error.with(CheckerError::StackToStackMove { into: to, from }));
            };
            let (from, to) = (self.location(from, class)?, self.location(to, class)?);
            let kind = EditKind::Move { from, to, bytes: self.bytes(class) };
            self.allocation.edits.push(ir::Edit { before, kind });
        }
        Ok(())
    }

    fn bytes(&self, class: RegClass) -> u16 {
        self.function.reg_file().classes[class as usize].lane_bytes
    }

    fn location(&mut self, alloc: Allocation, class: RegClass) -> Result<Location, CheckerErrors> {
        let Some(name) = alloc.as_stack().map(|slot| slot.index()) else {
            return Ok(alloc.as_reg().map_or(Location::NONE, |reg| lower_reg(reg).into()));
        };
        let bytes = self.bytes(class);
        let units = usize::from(bytes / UNIT_BYTES);
        let skipped = if self.func.multi_spillslot_named_by_last_slot() { units - 1 } else { 0 };
        let first =
            name.checked_sub(skipped).filter(|first| first + units <= self.output.num_spillslots);
        let Some(first) = first else {
            return Err(CheckerErrors::new(format_args!("{alloc} lies outside the spill area")));
        };
        let info = SlotInfo { offset: first as u32 * u32::from(UNIT_BYTES), bytes };
        let slots = &mut self.allocation.slots;
        Ok((*self.slots.entry((name, bytes)).or_insert_with(|| slots.push(info))).into())
    }

    fn explain(&self, error: CheckError) -> CheckerErrors {
        let errors = CheckerErrors::new(error);
        let Site::Operand(inst, position) = error.site else { return errors };
        let index = self.function.operand_range(inst).start + usize::from(position);
        let (inst, op, alloc) = self.operands[index];
        errors.with(match error.fault {
            Fault::NoSuchLocation(_) => CheckerError::MissingAllocation { inst, op },
            Fault::WrongValue { .. } => CheckerError::UnknownValueInAllocation { inst, op, alloc },
            Fault::Overlap(..) | Fault::InClobbered(_) => {
                CheckerError::ConflictedValueInAllocation { inst, op, alloc }
            }
            _ => CheckerError::ConstraintViolated { inst, op, alloc },
        })
    }
}
