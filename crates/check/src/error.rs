//! What the checker objects to.

use core::fmt;

use regsplit_contract::{Block, Inst, Location, PReg, Place, SpillSlot, Value};

/// An allocation that does not implement its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckError {
    /// Where.
    pub site: Site,
    /// What.
    pub fault: Fault,
}

impl CheckError {
    /// The part of the function that is affected.
    pub fn place(&self) -> Place {
        match self.site {
            Site::Allocation | Site::Slot(_) | Site::DebugRange(_) => Place::Function,
            Site::Inst(inst) | Site::Edit(inst, _) => Place::Inst(inst),
            Site::Operand(inst, position) => Place::Operand(inst, position),
        }
    }
}

/// A part of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Site {
    /// The allocation as a whole.
    Allocation,
    /// A spill slot.
    Slot(SpillSlot),
    /// An instruction.
    Inst(Inst),
    /// An instruction's operand, by position.
    Operand(Inst, u16),
    /// The instruction that an edit precedes, and the edit's position among all edits.
    Edit(Inst, u32),
    /// A debug range, by position.
    DebugRange(u32),
}

/// One register's worth of what the function computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Content {
    /// A value that is no tuple.
    Value(Value),
    /// One lane of a tuple.
    Lane(Value, u8),
    /// What the function itself keeps in a register that it names.
    Physical(PReg),
}

/// What is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// There is not exactly one location for each operand.
    LocationCount,
    /// This list of the allocation is out of order, or reaches past the function's end.
    BadList(&'static str),
    /// The slot's size is no power of two, or its offset no multiple of it.
    MisalignedSlot,
    /// The slot overlaps this one.
    OverlappingSlots(SpillSlot),
    /// The location is none, or a slot that does not exist.
    NoSuchLocation(Location),
    /// The slot is smaller than what goes into it.
    SlotTooSmall(SpillSlot),
    /// The slot is scalable, and what goes into it has another size.
    ScalableSlot(SpillSlot),
    /// The function returns twice, and the slot serves both values.
    SharedSlot(Value, Value),
    /// The instruction is deleted, but is no copy and has no remat.
    WronglyDeleted,
    /// The instruction is deleted, but is a load that may fault.
    FaultDeleted,
    /// The instruction is a copy, but is not deleted.
    CopyKept,
    /// The operand of a deleted instruction has a location.
    DeletedOperandPlaced,
    /// The location does not meet the operand's constraint or class.
    Constraint(Location),
    /// The operand shares this location with the operand at this position, and must not.
    Overlap(Location, u16),
    /// The operand at this position writes the same value elsewhere.
    SplitWrite(u16),
    /// A late read or a result is in a register that the instruction clobbers.
    InClobbered(PReg),
    /// The move goes from memory to memory.
    MemoryToMemory,
    /// The move joins registers of two banks.
    CrossBankMove,
    /// The move's size is no power of two, or more than its register has.
    BadMoveSize(u16),
    /// The edit writes a register that is not the allocator's.
    ReservedWrite(PReg),
    /// The instruction may not be rematerialised, or not here.
    NoRemat(Inst),
    /// The registers do not suit the rematerialised instruction's operands.
    BadRematRegisters,
    /// The edit is no move between registers, and lies between an exclusive load and this store.
    BeforeExclusiveStore(Inst),
    /// The stack map has the first value, a derived pointer, but not the second, its base.
    MissingBase(Value, Value),
    /// No debug value with the range's label covers it.
    UnrequestedRange,
    /// On some path, the place does not hold what is read from it.
    WrongValue {
        /// The place read.
        location: Location,
        /// What it should hold.
        wanted: Content,
        /// What happened instead.
        cause: Cause,
    },
}

/// Where the trail of a value ends, when it is followed back from a read through moves and copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The instruction put something else in the location.
    Overwritten(Inst, Location, Content),
    /// The instruction clobbered the register, or the part of it that matters.
    Clobbered(Inst, PReg),
    /// The instruction defined the value in the first location, and the trail is in the second.
    DefinedElsewhere(Inst, Location, Location),
    /// The instruction that defines the value is deleted.
    DefinitionDeleted(Inst),
    /// The value is a reference, and the stack map of this safepoint lacks it.
    NotARoot(Inst),
    /// A move in front of the instruction carried only this many bytes.
    Truncated(Inst, u16),
    /// The value was left in a scratch register across an instruction.
    LeftInScratch(PReg),
    /// Nothing wrote the location since the function was entered.
    NeverWritten(Location),
    /// The first instruction was rematerialised, but the second defines the value.
    OtherDefinition(Inst, Inst),
    /// The instruction was rematerialised, but one of its inputs changes in the block.
    InputChanged(Inst, Block),
    /// The first instruction, a load, was rematerialised, but the second may write what it reads.
    SourceOverwritten(Inst, Inst),
}

impl Fault {
    pub(crate) fn at(self, site: Site) -> CheckError {
        CheckError { site, fault: self }
    }
}

impl fmt::Display for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.site, self.fault)
    }
}

impl core::error::Error for CheckError {}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allocation => f.write_str("allocation"),
            Self::Slot(slot) => write!(f, "{slot}"),
            Self::Inst(inst) => write!(f, "{inst}"),
            Self::Operand(inst, position) => write!(f, "{inst}, operand {position}"),
            Self::Edit(inst, index) => write!(f, "edit {index}, before {inst}"),
            Self::DebugRange(index) => write!(f, "debug range {index}"),
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => write!(f, "{value}"),
            Self::Lane(value, lane) => write!(f, "lane {lane} of {value}"),
            Self::Physical(reg) => write!(f, "the function's own {reg}"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LocationCount => f.write_str("there is not exactly one location an operand"),
            Self::BadList(list) => write!(f, "the {list} are out of order or out of range"),
            Self::MisalignedSlot => {
                f.write_str("the size must be a power of two, and the offset a multiple of it")
            }
            Self::OverlappingSlots(other) => write!(f, "it overlaps {other}"),
            Self::NoSuchLocation(location) => write!(f, "there is no location `{location}`"),
            Self::SlotTooSmall(slot) => write!(f, "{slot} is too small"),
            Self::ScalableSlot(slot) => {
                write!(f, "{slot} is scalable, and only for values of its size")
            }
            Self::SharedSlot(a, b) => {
                write!(f, "{a} and {b} share it, in a function that returns twice")
            }
            Self::WronglyDeleted => f.write_str("it is deleted, but is no copy and has no remat"),
            Self::FaultDeleted => f.write_str("it is deleted, but is a load that may fault"),
            Self::CopyKept => f.write_str("the copy is not deleted"),
            Self::DeletedOperandPlaced => f.write_str("it is deleted, but has a location"),
            Self::Constraint(location) => write!(f, "{location} does not meet the constraint"),
            Self::Overlap(location, other) => {
                write!(f, "it shares {location} with operand {other}")
            }
            Self::SplitWrite(other) => write!(f, "operand {other} writes the value elsewhere"),
            Self::InClobbered(reg) => write!(f, "the instruction clobbers {reg}"),
            Self::MemoryToMemory => f.write_str("the move goes from memory to memory"),
            Self::CrossBankMove => f.write_str("the move joins two banks"),
            Self::BadMoveSize(bytes) => write!(f, "the register cannot move {bytes} bytes"),
            Self::ReservedWrite(reg) => write!(f, "{reg} is not the allocator's to write"),
            Self::NoRemat(inst) => write!(f, "{inst} may not be rematerialised here"),
            Self::BadRematRegisters => {
                f.write_str("the registers do not suit the rematerialised instruction")
            }
            Self::BeforeExclusiveStore(store) => {
                write!(
                    f,
                    "only moves between registers may go between an exclusive load and {store}"
                )
            }
            Self::MissingBase(derived, base) => {
                write!(f, "the stack map has {derived}, but not its base {base}")
            }
            Self::UnrequestedRange => f.write_str("no debug value with its label covers it"),
            Self::WrongValue { location, wanted, cause } => {
                write!(f, "{location} does not hold {wanted}: {cause}")
            }
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overwritten(inst, location, content) => {
                write!(f, "it holds {content}, which {inst} wrote to {location}")
            }
            Self::Clobbered(inst, reg) => write!(f, "{inst} clobbers it in {reg}"),
            Self::DefinedElsewhere(inst, there, here) => {
                write!(f, "{inst} writes it to {there}, and {here} keeps older contents")
            }
            Self::DefinitionDeleted(inst) => write!(f, "{inst}, which defines it, is deleted"),
            Self::NotARoot(inst) => {
                write!(f, "its object may move at {inst}, whose stack map lacks it")
            }
            Self::Truncated(inst, bytes) => {
                write!(f, "a move before {inst} carries only {bytes} bytes of it")
            }
            Self::LeftInScratch(reg) => {
                write!(f, "it is left in the scratch register {reg} across an instruction")
            }
            Self::NeverWritten(location) => {
                write!(f, "nothing has written {location} since the function's entry")
            }
            Self::OtherDefinition(remat, inst) => {
                write!(f, "it holds a rematerialisation of {remat}, but {inst} defines the value")
            }
            Self::SourceOverwritten(load, store) => {
                write!(
                    f,
                    "it holds a rematerialisation of {load}, whose memory {store} may overwrite"
                )
            }
            Self::InputChanged(remat, block) => {
                write!(f, "it holds a rematerialisation of {remat}, whose input changes in {block}")
            }
        }
    }
}
