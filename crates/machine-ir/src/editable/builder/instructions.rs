//! The typed method of each instruction, which `build.rs` writes from the table.

use smallvec::SmallVec;

use super::Builder;
use crate::aarch64::{BarrierScope, Cond, Extend, Opcode, Shift, SystemRegister, Template};
use crate::editable::{
    B, D, Edge, H, Input, InstData, Op, Q, Reg, S, SymbolRef, Tuple, Typed, W, X,
};
use crate::{Operand, Value};

/// The most results that an instruction has: a pair, and a base that moves.
const MAX_RESULTS: usize = 3;

/// What a typed method returns.
pub(super) trait Results {
    fn from_values(values: &[Value]) -> Self;
}

impl Results for () {
    fn from_values(_: &[Value]) {}
}

impl<T: Typed> Results for T {
    fn from_values(values: &[Value]) -> T {
        T::from_value(values[0])
    }
}

impl<T: Typed, U: Typed> Results for (T, U) {
    fn from_values(values: &[Value]) -> Self {
        (T::from_value(values[0]), U::from_value(values[1]))
    }
}

impl<T: Typed, U: Typed, V: Typed> Results for (T, U, V) {
    fn from_values(values: &[Value]) -> Self {
        (T::from_value(values[0]), U::from_value(values[1]), V::from_value(values[2]))
    }
}

impl Builder<'_> {
    /// Appends `opcode`, whose results have the types `R`.
    pub(super) fn typed_op<R: Results>(
        &mut self,
        opcode: Opcode,
        inputs: &[Reg],
        imms: &[i64],
    ) -> R {
        match self.regular_op(opcode, inputs, imms) {
            Some(result) => R::from_values(&[result]),
            None => R::from_values(&self.any_op(opcode, inputs, imms)),
        }
    }

    /// Gives the results, and then anything.
    fn any_op(&mut self, opcode: Opcode, inputs: &[Reg], imms: &[i64]) -> [Value; MAX_RESULTS] {
        let (mut results, mut count) = ([Value::from_u32(0); MAX_RESULTS], 0);
        for field in opcode.desc().regs().iter().filter(|field| field.access().writes()) {
            results[count] = self.variable(field.class());
            count += 1;
        }
        self.push(InstData::machine(opcode, &results[..count], inputs, imms));
        results
    }

    /// Appends what [`InstData::machine`] would make, if `opcode` is regular and each input is a
    /// value of its field's own class. Gives the result, or anything if there is none.
    ///
    /// Most instructions come this way. They are written straight into their place, and verified
    /// while all that this takes is at hand.
    #[inline(never)]
    pub(super) fn regular_op(
        &mut self,
        opcode: Opcode,
        inputs: &[impl Into<Reg> + Copy],
        imms: &[i64],
    ) -> Option<Value> {
        let (desc, anything) = (opcode.desc(), Value::from_u32(0));
        let (fields, (results, input_count)) = (desc.regs(), desc.arity());
        if !desc.is_regular() || inputs.len() != input_count || imms.len() > 2 {
            return None;
        }
        let mut values = [anything; 4];
        for (position, &input) in (results..).zip(inputs) {
            values[position] = match input.into() {
                Reg::Value(value) if self.body.has_class(value, fields[position].class()) => value,
                _ => return None,
            };
        }
        let first = match results {
            0 => Operand::read(values[0]),
            _ => Operand::def(self.variable(fields[0].class())),
        };
        let (read, imm) =
            (|n: usize| Operand::read(values[n]), |n| imms.get(n).copied().unwrap_or(0));
        self.body.append_with(self.block, Template::new(opcode, imms), || InstData {
            operands: SmallVec::from_buf_and_len([first, read(1), read(2), read(3)], fields.len()),
            imms: SmallVec::from_buf_and_len([imm(0), imm(1)], imms.len()),
            loc: self.loc,
            ..InstData::bare(Op::Machine(opcode))
        });
        Some(first.value().unwrap_or(anything))
    }
}

include!(concat!(env!("OUT_DIR"), "/methods.rs"));
