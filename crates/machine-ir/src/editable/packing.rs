//! The instructions that carry an aggregate's fields to and from where the convention wants them.

use alloc::vec::Vec;

use super::passed::{Field, Layout};
use super::{Body, FrameArea, FramePlace, InstData, Op, StackObjectData};
use crate::aarch64::{FPR32, FPR64, GPR64, Opcode};
use crate::{Bank, Operand, Value};

/// Whether values leave the function or arrive in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Send,
    Receive,
}

/// Collects the code that precedes an instruction that sends, or follows one that receives.
pub(super) struct Packer<'a> {
    pub(super) body: &'a mut Body,
    pub(super) direction: Direction,
    pub(super) code: Vec<InstData>,
}

impl Packer<'_> {
    /// The operand by which the instruction itself sends or receives `value`.
    pub(super) fn operand(&self, value: Value) -> Operand {
        match self.direction {
            Direction::Send => Operand::read(value),
            Direction::Receive => Operand::def(value),
        }
    }

    /// Stores or loads `bytes` of `value` in the frame.
    pub(super) fn through_frame(&mut self, value: Value, place: FramePlace, bytes: u8) {
        self.code.push(frame_access(self.direction, value, place, bytes));
    }

    /// Stores or loads every field, of an aggregate that starts at `start`.
    pub(super) fn fields_through_frame(&mut self, layout: &Layout, start: FramePlace) {
        for &Field { value, ty, offset } in &layout.fields {
            let place = FramePlace { offset: start.offset + offset, ..start };
            self.through_frame(value, place, ty.bytes());
        }
    }

    /// Stores or loads every field, of an aggregate at the address in `base`.
    pub(super) fn fields_through_pointer(&mut self, layout: &Layout, base: Value) {
        for &Field { value, ty, offset } in &layout.fields {
            let ([load, store], offset) =
                (Opcode::load_and_store(ty.bank(), ty.bytes()), offset.into());
            self.code.push(match self.direction {
                Direction::Send => InstData::machine(store, &[value; 0], &[value, base], &[offset]),
                Direction::Receive => InstData::machine(load, &[value], &[base], &[offset]),
            });
        }
    }

    /// New memory in the frame.
    pub(super) fn temporary(&mut self, size: u32, align: u32) -> FramePlace {
        let object = self.body.stack_objects.push(StackObjectData { size, align });
        FramePlace { area: FrameArea::Object(object), offset: 0 }
    }

    /// The value that travels in the X register for `fields`, which lie within one 8-byte word.
    pub(super) fn word(&mut self, fields: &[Field]) -> Value {
        match (fields, self.direction) {
            // The bits beyond a register's last field are unspecified.
            ([only], _) if only.ty.bank() == Bank::INT => only.value,
            (_, Direction::Send) => {
                let mut word = self.in_x_register(fields[0]);
                for &field in &fields[1..] {
                    let part = self.in_x_register(field);
                    word = self.define(Opcode::BFI_X, &[word, part], &bit_range(field));
                }
                word
            }
            (_, Direction::Receive) => {
                let word = self.body.new_value(GPR64);
                for &field in fields {
                    let part = match bit_range(field) {
                        [0, _] => word,
                        range => self.define(Opcode::UBFX_X, &[word], &range),
                    };
                    self.out_of_x_register(field, part);
                }
                word
            }
        }
    }

    fn in_x_register(&mut self, Field { value, ty, .. }: Field) -> Value {
        match (ty.bank(), ty.class()) {
            (Bank::INT, _) if self.body.class(value) == GPR64 => value,
            (Bank::INT, _) => self.define(Opcode::UXTW, &[value], &[]),
            (_, FPR32) => self.define(Opcode::FMOV_W_S, &[value], &[]),
            (_, FPR64) => self.define(Opcode::FMOV_X_D, &[value], &[]),
            _ => {
                let part = self.body.new_value(GPR64);
                self.change_bank(part, value, ty.bytes());
                part
            }
        }
    }

    fn out_of_x_register(&mut self, Field { value, ty, .. }: Field, part: Value) {
        let copy = |opcode| InstData::machine(opcode, &[value], &[part], &[]);
        self.code.push(match (ty.bank(), ty.class()) {
            (Bank::INT, _) => InstData::new(Op::Move, [Operand::def(value), Operand::read(part)]),
            (_, FPR32) => copy(Opcode::FMOV_S_W),
            (_, FPR64) => copy(Opcode::FMOV_D_X),
            _ => return self.change_bank(value, part, ty.bytes()),
        });
    }

    /// Goes through memory, since Armv8.0 has no move between B or H and W.
    fn change_bank(&mut self, to: Value, from: Value, bytes: u8) {
        let place = self.temporary(bytes.into(), bytes.into());
        self.code.push(frame_access(Direction::Send, from, place, bytes));
        self.code.push(frame_access(Direction::Receive, to, place, bytes));
    }

    fn define(&mut self, opcode: Opcode, inputs: &[Value], imms: &[i64]) -> Value {
        let result = self.body.new_value(GPR64);
        self.code.push(InstData::machine(opcode, &[result], inputs, imms));
        result
    }
}

fn frame_access(direction: Direction, value: Value, place: FramePlace, bytes: u8) -> InstData {
    match direction {
        Direction::Send => InstData::new(Op::FrameStore { place, bytes }, [Operand::read(value)]),
        Direction::Receive => InstData::new(Op::FrameLoad { place, bytes }, [Operand::def(value)]),
    }
}

/// The first bit of `field` within its word, and its width.
fn bit_range(field: Field) -> [i64; 2] {
    [8 * i64::from(field.offset % 8), 8 * i64::from(field.ty.bytes())]
}
