//! Loads and stores: their addressing modes, and what is promised about them.
//!
//! Each global is an alias region of its own, unless it is an array that some parameter or variable
//! may point into. All such arrays with one type of element share a region.

use regsplit_machine_ir::Value;
use regsplit_machine_ir::aarch64::{Opcode as O, Shift, ZR};
use regsplit_machine_ir::editable::{AliasRegion, InstData, MemoryMarks, Reg, Symbol};

use super::arithmetic::{Term, fits};
use super::pure::Computation;
use super::{Lowering, class_of};
use crate::ast::BinaryOp;
use crate::typed::{Array, Element, Expr, ExprKind, GlobalId, Place, Scalar};

/// A place whose address has been computed.
#[derive(Clone, Copy)]
pub(super) struct Access {
    element: Element,
    base: Value,
    mode: Mode,
    marks: MemoryMarks,
}

/// What is added to the base.
#[derive(Clone, Copy)]
enum Mode {
    Offset(i64),
    Unscaled(i64),
    /// An index, times the size of an element.
    Index(Value),
    /// The symbol's offset in its page.
    Lo12(Symbol),
}

/// The loads and the stores of `element`, each in the order of [`Mode`].
fn opcodes(element: Element) -> [[O; 4]; 2] {
    match element {
        Element::Scalar(Scalar::Int) => [
            [O::LDR_X, O::LDUR_X, O::LDR_X_REG, O::LDR_X_LO12],
            [O::STR_X, O::STUR_X, O::STR_X_REG, O::STR_X_LO12],
        ],
        Element::Scalar(Scalar::U32) => [
            [O::LDR_W, O::LDUR_W, O::LDR_W_REG, O::LDR_W_LO12],
            [O::STR_W, O::STUR_W, O::STR_W_REG, O::STR_W_LO12],
        ],
        Element::Scalar(Scalar::Float) => [
            [O::LDR_D, O::LDUR_D, O::LDR_D_REG, O::LDR_D_LO12],
            [O::STR_D, O::STUR_D, O::STR_D_REG, O::STR_D_LO12],
        ],
        Element::Scalar(Scalar::Bool) | Element::Byte => [
            [O::LDRB, O::LDURB, O::LDRB_REG, O::LDRB_LO12],
            [O::STRB, O::STURB, O::STRB_REG, O::STRB_LO12],
        ],
    }
}

/// The mode that reaches `count` elements past the base, if there is one.
fn offset_mode(element: Element, count: i64) -> Option<Mode> {
    let ([scaled, unscaled, ..], bytes) =
        (opcodes(element)[0], count.checked_mul(element.bytes().into())?);
    if fits(scaled, bytes) {
        Some(Mode::Offset(bytes))
    } else {
        fits(unscaled, bytes).then_some(Mode::Unscaled(bytes))
    }
}

/// The regions below this number are those of [`shared_region`].
const SHARED_REGIONS: u32 = 5;

fn shared_region(element: Element) -> AliasRegion {
    match element {
        Element::Scalar(scalar) => AliasRegion(scalar as u32),
        Element::Byte => AliasRegion(SHARED_REGIONS - 1),
    }
}

impl Access {
    /// The load or the store, one of `opcodes`. A stored register comes before the address.
    fn inst(self, opcodes: [O; 4], results: &[Value], stored: Option<Reg>) -> InstData {
        let mut inputs = Vec::from_iter(stored.into_iter().chain([self.base.into()]));
        let (opcode, imm, symbol) = match self.mode {
            Mode::Offset(bytes) => (opcodes[0], Some(bytes), None),
            Mode::Unscaled(bytes) => (opcodes[1], Some(bytes), None),
            Mode::Index(index) => {
                inputs.push(index.into());
                (opcodes[2], Some(self.element.bytes().ilog2().into()), None)
            }
            Mode::Lo12(symbol) => (opcodes[3], None, Some(symbol.into())),
        };
        let mut data = InstData::machine(opcode, results, &inputs, imm.as_slice());
        (data.symbol, data.memory) = (symbol, self.marks);
        data
    }
}

impl Lowering<'_> {
    pub(super) fn load(&mut self, access: Access) -> Value {
        let result = self.b.variable(class_of(access.element.scalar()));
        self.b.push(access.inst(opcodes(access.element)[0], &[result], None));
        result
    }

    pub(super) fn store(&mut self, place: &Place, expr: &Expr) {
        let access = self.access(place);
        self.target = Some(access);
        let is_zero = expr.as_constant() == Some(0) && expr.ty != Scalar::Float;
        let stored = if is_zero { ZR.into() } else { self.expr(expr).into() };
        self.b.push(access.inst(opcodes(access.element)[1], &[], Some(stored)));
    }

    pub(super) fn access(&mut self, place: &Place) -> Access {
        match *place {
            Place::Global(id, scalar) => {
                let (symbol, element) = (self.symbol_of(id), Element::Scalar(scalar));
                let base = self.compute(Computation::Page(symbol));
                let marks = self.marks(Array::Global(id), element, true);
                Access { element, base, mode: Mode::Lo12(symbol), marks }
            }
            Place::Element(array, element, ref index) => {
                let (base, mode) = self.locate(array, element, index);
                let marks = self.marks(array, element, index.as_constant().is_some());
                Access { element, base, mode, marks }
            }
        }
    }

    /// The checker has seen to it that a fixed place in a global lies inside it.
    fn marks(&self, array: Array, element: Element, is_fixed: bool) -> MemoryMarks {
        let mut marks = MemoryMarks::default();
        marks.region = Some(shared_region(element));
        if let Array::Global(id) = array {
            let global = &self.program.globals[id];
            (marks.read_only, marks.cannot_fault) = (!global.data.writable, is_fixed);
            if !global.escapes {
                marks.region = Some(AliasRegion(SHARED_REGIONS + id.as_u32()));
            }
        }
        marks
    }

    fn symbol_of(&mut self, id: GlobalId) -> Symbol {
        self.b.module().declare(self.program.globals[id].name)
    }

    fn start_of(&mut self, array: Array) -> Value {
        match array {
            Array::Local(local) => self.get(local),
            Array::Global(id) => {
                let symbol = self.symbol_of(id);
                self.compute(Computation::Address(symbol))
            }
        }
    }

    pub(super) fn address(&mut self, array: Array, element: Element, index: &Expr) -> Value {
        let (index, start) = (self.term(index), self.start_of(array));
        self.advance(start, element, index)
    }

    /// The address `count` elements past `base`.
    fn advance(&mut self, base: Value, element: Element, count: Term) -> Value {
        let scale = element.bytes().ilog2();
        let bytes = match count {
            Term::Const(count) => Term::Const(count << scale),
            Term::Shifted(value, Shift::Lsl, amount) if amount + scale < 64 => {
                Term::Shifted(value, Shift::Lsl, amount + scale)
            }
            _ => Term::Shifted(self.value_of(Scalar::Int, count), Shift::Lsl, scale),
        };
        self.combine(BinaryOp::Add, Scalar::Int, base.into(), bytes)
    }

    /// Splits the address of an element into a base and a mode. Of an index that is a sum, the base
    /// takes the part that neighbours share (`a[i + 1]`), or that varies least (`a[row + k]`).
    fn locate(&mut self, array: Array, element: Element, index: &Expr) -> (Value, Mode) {
        let (op, left, right) = match &index.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), operands) => {
                (*op, self.term(&operands[0]), self.term(&operands[1]))
            }
            _ => (BinaryOp::Add, Term::Const(0), self.term(index)),
        };
        let start = self.start_of(array);
        if let Term::Const(count) = right
            && let count = if op == BinaryOp::Add { count } else { count.wrapping_neg() }
            && let Some(mode) = offset_mode(element, count as i64)
        {
            return (self.advance(start, element, left), mode);
        }
        let (steady, varying) = match self.depth(left).cmp(&self.depth(right)) {
            std::cmp::Ordering::Less if op == BinaryOp::Add => (left, right),
            std::cmp::Ordering::Greater if op == BinaryOp::Add => (right, left),
            _ => (Term::Const(0), self.binary(op, Scalar::Int, left, right)),
        };
        let base = self.advance(start, element, steady);
        (base, Mode::Index(self.value_of(Scalar::Int, varying)))
    }
}
