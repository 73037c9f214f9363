//! Writes a function and its allocation side by side.

use regsplit_check::{Cause, Fault, check};
use regsplit_machine_ir::aarch64::{self, GPR64};
use regsplit_machine_ir::{
    Allocation, Block, Clobbers, Edit, EditKind, Function, FunctionBuilder, Inst, InstKind,
    Location, Operand, PReg, RegFile, Remat, RematCost, SlotInfo, Value,
};

pub(crate) fn x(number: u8) -> Location {
    aarch64::x(number).into()
}

pub(crate) fn v(number: u8) -> Location {
    aarch64::v(number).into()
}

pub(crate) fn inst(number: u32) -> Inst {
    Inst::from_u32(number)
}

pub(crate) struct Case {
    pub(crate) builder: FunctionBuilder,
    pub(crate) allocation: Allocation,
    pub(crate) file: RegFile,
}

impl Case {
    pub(crate) fn new() -> Self {
        let file = aarch64::reg_file(aarch64::Abi::Aapcs64);
        Self { builder: FunctionBuilder::new(), allocation: Allocation::default(), file }
    }

    pub(crate) fn ints<const N: usize>(&mut self) -> [Value; N] {
        std::array::from_fn(|_| self.builder.new_value(GPR64))
    }

    pub(crate) fn slot(&mut self, bytes: u16) -> Location {
        let offset = self.allocation.spill_bytes().next_multiple_of(bytes.into());
        self.allocation.slots.push(SlotInfo { offset, bytes }).into()
    }

    pub(crate) fn inst(&mut self, operands: &[(Operand, Location)]) -> Inst {
        self.allocation.locations.extend(operands.iter().map(|pair| pair.1));
        self.builder.push_inst(operands.iter().map(|pair| pair.0))
    }

    pub(crate) fn def(&mut self, value: Value, location: Location) -> Inst {
        self.inst(&[(Operand::def(value), location)])
    }

    pub(crate) fn read(&mut self, value: Value, location: Location) -> Inst {
        self.inst(&[(Operand::read(value), location)])
    }

    pub(crate) fn call(&mut self, operands: &[(Operand, Location)]) -> Inst {
        let clobbers: Clobbers = aarch64::call_clobbers();
        self.allocation.locations.extend(operands.iter().map(|pair| pair.1));
        self.builder.push_clobbering_inst(operands.iter().map(|pair| pair.0), clobbers)
    }

    pub(crate) fn deleted(&mut self, kind: InstKind, operands: &[Operand]) -> Inst {
        self.allocation.locations.extend(operands.iter().map(|_| Location::NONE));
        self.allocation.deleted.push(self.builder.next_inst());
        self.builder.push_inst_of_kind(kind, operands.iter().copied())
    }

    pub(crate) fn copy(&mut self, to: Value, from: Value) -> Inst {
        self.deleted(InstKind::Copy, &[Operand::def(to), Operand::read(from)])
    }

    pub(crate) fn allow_remat(&mut self, inst: Inst) {
        self.builder.add_remat(Remat::new(inst, RematCost::Move));
    }

    fn edit(&mut self, kind: EditKind) {
        self.allocation.edits.push(Edit { before: self.builder.next_inst(), kind });
    }

    pub(crate) fn move_bytes(&mut self, from: Location, to: Location, bytes: u16) {
        self.edit(EditKind::Move { from, to, bytes });
    }

    pub(crate) fn mov(&mut self, from: Location, to: Location) {
        self.move_bytes(from, to, 8);
    }

    pub(crate) fn remat(&mut self, inst: Inst, to: Location, input: Option<Location>) {
        let inputs: [Option<PReg>; 2] = [input.and_then(Location::reg), None];
        self.edit(EditKind::Remat { inst, to: to.reg().unwrap(), inputs });
    }

    /// Ends the block with a terminator that has no operands.
    pub(crate) fn branch(&mut self, edges: &[(u32, &[Value])]) {
        self.inst(&[]);
        for &(target, args) in edges {
            self.builder.add_edge(Block::from_u32(target), args.iter().copied());
        }
        self.builder.end_block();
    }

    pub(crate) fn finish(mut self) -> (Function, Allocation) {
        self.branch(&[]);
        (self.builder.finish(self.file.into()).unwrap(), self.allocation)
    }
}

/// Builds a case sound and damaged, and returns the fault that only the damaged one has.
#[track_caller]
pub(crate) fn fault(build: impl Fn(&mut Case, bool)) -> Fault {
    let [sound, damaged] = [false, true].map(|is_damaged| {
        let mut case = Case::new();
        build(&mut case, is_damaged);
        let (function, allocation) = case.finish();
        check(&function, &allocation)
    });
    assert_eq!(sound, Ok(()));
    damaged.expect_err("the damage went unnoticed").fault
}

/// Like [`fault`], for damage that makes a read see the wrong value.
#[track_caller]
pub(crate) fn cause(build: impl Fn(&mut Case, bool)) -> Cause {
    match fault(build) {
        Fault::WrongValue { cause, .. } => cause,
        other => panic!("the fault is another: {other}"),
    }
}
