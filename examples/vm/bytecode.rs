//! The instructions that the interpreter runs and the JIT compiles. They work on a frame of registers.

/// A register of the frame. The arguments arrive in the first ones, and the rest start as `nil`.
pub(crate) type Reg = usize;
/// A position in a function's code.
pub(crate) type Pc = usize;
/// A position in [`Program::functions`].
pub(crate) type FunctionId = usize;
/// A position in [`Program::shapes`].
pub(crate) type ShapeId = usize;
/// A position in [`Program::fields`].
pub(crate) type FieldId = usize;

/// The most parameters of a function.
pub(crate) const MAX_ARGS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Sub,
    Mul,
    Less,
    Equal,
}

#[derive(Clone, Debug)]
pub(crate) enum Inst {
    /// `None` is `nil`.
    Const {
        to: Reg,
        number: Option<i64>,
    },
    Move {
        to: Reg,
        from: Reg,
    },
    Binary {
        op: Operator,
        to: Reg,
        a: Reg,
        b: Reg,
    },
    /// The fields come from consecutive registers.
    New {
        to: Reg,
        shape: ShapeId,
        first: Reg,
    },
    Get {
        to: Reg,
        object: Reg,
        field: FieldId,
    },
    Set {
        object: Reg,
        field: FieldId,
        from: Reg,
    },
    /// The arguments come from consecutive registers.
    Call {
        to: Reg,
        callee: FunctionId,
        first: Reg,
    },
    Print {
        from: Reg,
    },
    /// Jumps if `condition` is `nil` or 0.
    JumpUnless {
        condition: Reg,
        target: Pc,
    },
    Jump {
        target: Pc,
    },
    Return {
        from: Reg,
    },
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: String,
    pub params: usize,
    pub registers: usize,
    pub code: Vec<Inst>,
}

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub functions: Vec<Function>,
    /// The fields of each kind of object, in the order that they lie in.
    pub shapes: Vec<Vec<FieldId>>,
    /// The name of each field.
    pub fields: Vec<String>,
    pub main: FunctionId,
}
