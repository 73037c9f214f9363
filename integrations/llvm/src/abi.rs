//! What the C++ and the Rust halves hand each other. `pass/Abi.h` declares the same.
//!
//! The lists hold the records of [`regsplit_llvm::machine`] and [`regsplit_llvm::rewrite`] as they
//! are, so nothing is translated on the way.

use std::marker::PhantomData;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_llvm::machine::{
    Class, DebugVariable, InstId, MachineBlock, MachineFunction, MachineInst, MachineOperand,
    Opcode, Preserved, Refusal, Site, Span, Successor,
};
use regsplit_llvm::rewrite::{Assignment, Code, CodeBlock, DebugOperand, Line};
use regsplit_machine_ir::{Bank, PReg, RegSet};

/// Borrowed items. The pointer of an empty one may be null.
#[repr(C)]
pub(crate) struct Slice<'a, T> {
    data: *const T,
    size: usize,
    borrow: PhantomData<&'a [T]>,
}

pub(crate) type Text<'a> = Slice<'a, u8>;

impl<'a, T> Slice<'a, T> {
    pub(crate) fn new(items: &'a [T]) -> Self {
        Self { data: items.as_ptr(), size: items.len(), borrow: PhantomData }
    }

    pub(crate) fn get(&self) -> &'a [T] {
        if self.size == 0 {
            return &[];
        }
        // SAFETY: `new` made it from a slice, or the pass did from a list that outlives its call.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }
}

impl<T> Default for Slice<'_, T> {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl<T: Copy> Slice<'_, T> {
    fn copy_to(&self, list: &mut Vec<T>) {
        list.clear();
        list.extend_from_slice(self.get());
    }

    fn copy_to_map<K: EntityRef>(&self, map: &mut PrimaryMap<K, T>) {
        map.clear();
        map.extend(self.get().iter().copied());
    }
}

/// A [`MachineFunction`] in the pass's memory.
#[repr(C)]
pub(crate) struct Function<'a> {
    blocks: Slice<'a, MachineBlock>,
    successors: Slice<'a, Successor>,
    live_ins: Slice<'a, Span>,
    insts: Slice<'a, MachineInst>,
    operands: Slice<'a, MachineOperand>,
    classes: Slice<'a, Class>,
    masks: Slice<'a, Preserved>,
    pieces: Slice<'a, DebugVariable>,
    reserved: RegSet,
    callee_saved: RegSet,
    returns_twice: bool,
}

impl Function<'_> {
    pub(crate) fn copy_to(&self, machine: &mut MachineFunction) {
        self.blocks.copy_to(&mut machine.blocks);
        self.successors.copy_to(&mut machine.successors);
        self.live_ins.copy_to(&mut machine.live_ins);
        self.insts.copy_to(&mut machine.insts);
        self.operands.copy_to(&mut machine.operands);
        self.classes.copy_to_map(&mut machine.classes);
        self.masks.copy_to_map(&mut machine.masks);
        self.pieces.copy_to_map(&mut machine.pieces);
        machine.reserved = self.reserved;
        machine.callee_saved = self.callee_saved;
        machine.returns_twice = self.returns_twice;
    }
}

/// What a dump tells about an instruction. Each part but the opcode may be empty or 0.
#[repr(C)]
pub(crate) struct Source<'a> {
    pub(crate) opcode: Text<'a>,
    pub(crate) callee: Text<'a>,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

/// What LLVM calls the parts of a function. Only a dump needs it.
#[repr(C)]
pub(crate) struct Names<'a> {
    pub(crate) function: Text<'a>,
    pub(crate) file: Text<'a>,
    /// The N of each `bb.N`.
    pub(crate) blocks: Slice<'a, u32>,
    /// The N of each `%N`.
    pub(crate) virtuals: Slice<'a, u32>,
    pub(crate) insts: Slice<'a, Source<'a>>,
}

/// A refusal, or else the finished [`Code`].
#[derive(Default)]
#[repr(C)]
pub(crate) struct Outcome<'a> {
    refusal: Text<'a>,
    /// The instruction at fault.
    refused_inst: PackedOption<InstId>,
    needs_opcode: bool,
    blocks: Slice<'a, CodeBlock>,
    lines: Slice<'a, Line>,
    operands: Slice<'a, Assignment>,
    debug_operands: Slice<'a, DebugOperand>,
    live_ins: Slice<'a, Span>,
    slots: Slice<'a, u16>,
}

impl<'a> From<&'a Code> for Outcome<'a> {
    fn from(code: &'a Code) -> Self {
        Self {
            blocks: Slice::new(&code.blocks),
            lines: Slice::new(&code.lines),
            operands: Slice::new(&code.operands),
            debug_operands: Slice::new(&code.debug_operands),
            live_ins: Slice::new(&code.live_ins),
            slots: Slice::new(code.slots.as_values_slice()),
            ..Self::default()
        }
    }
}

/// Why a function has no code.
pub(crate) struct Failure {
    pub(crate) refusal: Refusal,
    /// Whether the message must name the opcode of the instruction, which only the pass knows.
    pub(crate) needs_opcode: bool,
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, needs_opcode: false }
    }
}

impl<'a> From<&'a Failure> for Outcome<'a> {
    fn from(&Failure { ref refusal, needs_opcode }: &'a Failure) -> Self {
        let inst = if let Site::Inst(id) = refusal.site { Some(InstId::new(id)) } else { None };
        let cause = Slice::new(refusal.cause.as_bytes());
        Self { refusal: cause, refused_inst: inst.into(), needs_opcode, ..Self::default() }
    }
}

// `Abi.h` asserts the same sizes.
const _: () = {
    assert!(size_of::<Span>() == 4 && size_of::<Class>() == 16 && size_of::<Preserved>() == 40);
    assert!(size_of::<Opcode>() == 6 && align_of::<Opcode>() == 1);
    assert!(size_of::<MachineOperand>() == 16 && size_of::<MachineInst>() == 48);
    assert!(size_of::<MachineBlock>() == 32 && size_of::<Function>() == 184);
    assert!(size_of::<Line>() == 28 && size_of::<Assignment>() == 12);
    assert!(size_of::<DebugOperand>() == 12 && size_of::<CodeBlock>() == 24);
    assert!(size_of::<Outcome>() == 120);
};

// The pass takes a bank and a register to be their indices.
const _: () = {
    // SAFETY: a bank is one byte, without padding.
    let bank = unsafe { std::mem::transmute::<Bank, u8>(Bank::FLOAT) };
    // SAFETY: so is a register.
    let reg = unsafe { std::mem::transmute::<PReg, u8>(PReg::new(Bank::FLOAT, 3)) };
    assert!(bank == 1 && reg == 64 + 3);
};
