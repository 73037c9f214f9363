//! Writes the code that compares address ranges.

use hashbrown::HashMap;
use regsplit_machine_ir::aarch64::{Cond, GPR64, Opcode, Shift};
use regsplit_machine_ir::editable::{BlockId, Body, FramePlace, InstData, InstId, Op, Position};
use regsplit_machine_ir::{Operand, Value};

use crate::alias::{Atom, Base, Sum, Sums};

/// Flags that fail [`Cond::Hs`].
const CARRY_CLEAR: i64 = 0;

/// Appends pure instructions and comparisons to one block, in front of its jump.
pub(super) struct Checks<'a> {
    body: &'a mut Body,
    sums: &'a Sums,
    jump: InstId,
    known: HashMap<Sum, Value>,
    results: HashMap<(Opcode, Vec<Value>, Vec<i64>), Value>,
}

impl<'a> Checks<'a> {
    pub(super) fn new(body: &'a mut Body, sums: &'a Sums, block: BlockId) -> Self {
        let jump = body.terminator(block).expect("the block ends in a jump");
        Self { body, sums, jump, known: HashMap::new(), results: HashMap::new() }
    }

    /// Goes on in `block`, which the current block dominates.
    pub(super) fn enter(&mut self, block: BlockId) {
        self.jump = self.body.terminator(block).expect("the block ends in a jump");
    }

    /// A branch without edges, which is taken unless `sum` is below 2³².
    pub(super) fn branch_if_huge(&mut self, sum: Sum) -> InstData {
        let value = self.value(sum);
        let high = self.op(Opcode::LSR_X_IMM, &[value], &[32]);
        InstData::machine(Opcode::CBNZ_X, &[] as &[Value], &[high], &[])
    }

    /// A branch without edges, which is taken unless the first of each pair is at least the second.
    /// There must be a pair.
    pub(super) fn branch_if_any_lower(&mut self, pairs: &[[Sum; 2]]) -> InstData {
        let none: &[Value] = &[];
        for (position, &[left, right]) in pairs.iter().enumerate() {
            let (with_reg, with_imm, mut imms) = match position {
                0 => (Opcode::CMP_X, Opcode::CMP_X_IMM, vec![]),
                _ => (Opcode::CCMP_X, Opcode::CCMP_X_IMM, vec![CARRY_CLEAR, Cond::Hs.into()]),
            };
            let mut inputs = vec![self.value(left)];
            let small = right.as_constant().filter(|constant| (0..32).contains(constant));
            match small {
                Some(constant) => imms.insert(0, constant),
                None => inputs.push(self.value(right)),
            }
            self.push(InstData::machine(
                small.map_or(with_reg, |_| with_imm),
                none,
                &inputs,
                &imms,
            ));
        }
        InstData::machine(Opcode::B_COND, none, none, &[Cond::Lo.into()])
    }

    fn push(&mut self, mut data: InstData) {
        data.loc = self.body[self.jump].loc;
        self.body.insert(Position::Before(self.jump), data);
    }

    fn op(&mut self, opcode: Opcode, inputs: &[Value], imms: &[i64]) -> Value {
        let key = (opcode, inputs.to_vec(), imms.to_vec());
        if let Some(&result) = self.results.get(&key) {
            return result;
        }
        let result = self.body.new_value(GPR64);
        self.results.insert(key, result);
        self.push(InstData::machine(opcode, &[result], inputs, imms));
        result
    }

    fn define(&mut self, mut data: InstData) -> Value {
        let result = self.body.new_value(GPR64);
        data.operands.push(Operand::def(result));
        self.push(data);
        result
    }

    fn value(&mut self, sum: Sum) -> Value {
        if let Some(&value) = self.known.get(&sum) {
            return value;
        }
        let value = match (sum.as_constant(), sum.offset) {
            (Some(constant), _) => self.define(InstData::new(Op::Const(constant as u64), [])),
            (None, offset) if self.sums.terms(sum.base).all(|term| term.1 < 0) => {
                let start = self.value(Sum::constant(offset));
                self.terms(Some(start), sum.base)
            }
            (None, 0) => self.terms(None, sum.base),
            (None, offset) => {
                let base = self.value(Sum { offset: 0, ..sum });
                let opcode = if offset < 0 { Opcode::SUB_X_IMM } else { Opcode::ADD_X_IMM };
                match [offset.wrapping_abs()] {
                    imms if opcode.desc().check_imms(&imms).is_ok() => {
                        self.op(opcode, &[base], &imms)
                    }
                    _ => {
                        let offset = self.value(Sum::constant(offset));
                        self.op(Opcode::ADD_X, &[base, offset], &[])
                    }
                }
            }
        };
        self.known.insert(sum, value);
        value
    }

    /// Adds the terms of `base` to `total`.
    fn terms(&mut self, mut total: Option<Value>, base: Base) -> Value {
        let mut terms: Vec<_> = self.sums.terms(base).collect();
        terms.sort_by_key(|&(_, factor)| (factor != 1, factor < 0));
        for (atom, factor) in terms {
            let (value, shift) = (self.atom(atom), i64::from(factor.trailing_zeros()));
            total = Some(match total {
                None if factor == 1 => value,
                None if factor > 0 && factor.count_ones() == 1 => {
                    self.op(Opcode::LSL_X_IMM, &[value], &[shift])
                }
                Some(total) if factor.unsigned_abs().is_power_of_two() => {
                    let opcode = if factor < 0 { Opcode::SUB_X_SHIFT } else { Opcode::ADD_X_SHIFT };
                    self.op(opcode, &[total, value], &[Shift::Lsl.into(), shift])
                }
                _ => match (self.value(Sum::constant(factor)), total) {
                    (factor, Some(total)) => self.op(Opcode::MADD_X, &[value, factor, total], &[]),
                    (factor, None) => self.op(Opcode::MUL_X, &[value, factor], &[]),
                },
            });
        }
        total.expect("a sum that is no constant has a term")
    }

    fn atom(&mut self, atom: &Atom) -> Value {
        match *atom {
            Atom::Value(value) => value,
            Atom::Symbol(symbol) => self.define(InstData::new(Op::Address, []).with_symbol(symbol)),
            Atom::Frame(area) => {
                self.define(InstData::new(Op::FrameAddress(FramePlace { area, offset: 0 }), []))
            }
            Atom::Op(opcode, ref inputs, ref imms) => {
                let inputs: Vec<_> = inputs.iter().map(|&input| self.value(input)).collect();
                self.op(opcode, &inputs, imms)
            }
        }
    }
}
