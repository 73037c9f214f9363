//! The typed method of each instruction, which `build.rs` writes from the table.

use super::Builder;
use crate::Value;
use crate::aarch64::{BarrierScope, Cond, Extend, Opcode, Shift, SystemRegister};
use crate::editable::{B, D, Edge, H, Input, InstData, Q, Reg, S, SymbolRef, Tuple, Typed, W, X};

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
        R::from_values(&self.op_on_regs(opcode, inputs, imms))
    }

    /// Gives the results, and then anything.
    fn op_on_regs(&mut self, opcode: Opcode, inputs: &[Reg], imms: &[i64]) -> [Value; MAX_RESULTS] {
        let (mut results, mut count) = ([Value::from_u32(0); MAX_RESULTS], 0);
        for field in opcode.desc().regs().iter().filter(|field| field.access().writes()) {
            results[count] = self.variable(field.class());
            count += 1;
        }
        self.push(InstData::machine(opcode, &results[..count], inputs, imms));
        results
    }
}

include!(concat!(env!("OUT_DIR"), "/methods.rs"));
