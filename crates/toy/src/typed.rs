//! A program whose names are resolved and whose types agree.

use std::fmt;

use cranelift_entity::{PrimaryMap, entity_impl};
use regsplit_machine_ir::editable::{Data, SourceLoc};

use super::ast::{BinaryOp, Comparison, Name, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GlobalId(u32);
entity_impl!(GlobalId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FunctionId(u32);
entity_impl!(FunctionId);

/// A parameter or a local variable. They are numbered in the order of their declarations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Local(u32);
entity_impl!(Local);

/// What a register can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Int,
    U32,
    Float,
    Bool,
}

/// What memory can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Scalar(Scalar),
    /// The low eight bits of an `int`.
    Byte,
}

impl Element {
    /// The type that it is read and written as.
    pub(crate) fn scalar(self) -> Scalar {
        match self {
            Self::Scalar(scalar) => scalar,
            Self::Byte => Scalar::Int,
        }
    }

    pub(crate) fn bytes(self) -> u32 {
        match self {
            Self::Scalar(Scalar::Int | Scalar::Float) => 8,
            Self::Scalar(Scalar::U32) => 4,
            Self::Scalar(Scalar::Bool) | Self::Byte => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Scalar(Scalar),
    /// The address of an array's first element.
    Array(Element),
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |scalar| match scalar {
            Scalar::Int => "int",
            Scalar::U32 => "u32",
            Scalar::Float => "float",
            Scalar::Bool => "bool",
        };
        match *self {
            Self::Scalar(scalar) => write!(f, "`{}`", name(scalar)),
            Self::Array(Element::Scalar(scalar)) => write!(f, "`[{}]`", name(scalar)),
            Self::Array(Element::Byte) => f.write_str("`[byte]`"),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Program<'s> {
    pub(crate) globals: PrimaryMap<GlobalId, Global<'s>>,
    pub(crate) functions: PrimaryMap<FunctionId, Function<'s>>,
}

/// An array or a mutable scalar. Constant scalars are folded away.
#[derive(Debug)]
pub(crate) struct Global<'s> {
    pub(crate) name: &'s str,
    pub(crate) ty: Type,
    pub(crate) data: Data,
    /// Whether a parameter or a local variable may point into it.
    pub(crate) escapes: bool,
}

#[derive(Debug)]
pub(crate) struct Function<'s> {
    pub(crate) name: Name<'s>,
    pub(crate) params: Vec<Variable<'s>>,
    pub(crate) result: Option<Scalar>,
    /// The parameters, and then the other variables.
    pub(crate) locals: PrimaryMap<Local, Variable<'s>>,
    /// An `extern` function has none.
    pub(crate) body: Option<Block>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable<'s> {
    pub(crate) name: Name<'s>,
    pub(crate) ty: Type,
    /// Whether it can be assigned; for an array, whether its elements can.
    pub(crate) mutable: bool,
}

pub(crate) type Block = Vec<Stmt>;

#[derive(Debug)]
pub(crate) struct Stmt {
    pub(crate) loc: SourceLoc,
    /// The variables from before the statement that it may change: all that need a block parameter
    /// where its paths meet.
    pub(crate) assigned: Vec<Local>,
    pub(crate) kind: StmtKind,
}

#[derive(Debug)]
pub(crate) enum StmtKind {
    Set(Local, Expr),
    Store(Place, Expr),
    Call(Call),
    /// A C format, and what it prints.
    Print(String, Vec<Expr>),
    If {
        arms: Vec<(Expr, Block)>,
        otherwise: Block,
    },
    Match {
        subject: Expr,
        arms: Vec<(Vec<i64>, Block)>,
        otherwise: Block,
    },
    While {
        condition: Expr,
        body: Block,
    },
    For {
        counter: Local,
        start: Expr,
        end: Expr,
        body: Block,
    },
    Break,
    Continue,
    Return(Option<Expr>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Array {
    Global(GlobalId),
    Local(Local),
}

/// A scalar in memory.
#[derive(Debug)]
pub(crate) enum Place {
    Global(GlobalId, Scalar),
    Element(Array, Element, Box<Expr>),
}

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) callee: FunctionId,
    pub(crate) args: Vec<Expr>,
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub(crate) loc: SourceLoc,
    /// An address counts as an `int`.
    pub(crate) ty: Scalar,
    pub(crate) kind: ExprKind,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    /// The bits, extended with zeros.
    Const(u64),
    Local(Local),
    Load(Place),
    /// In a compound assignment to memory, what its place holds.
    Stored,
    /// The address of an array's element.
    Address(Array, Element, Box<Expr>),
    Call(Call),
    Cast(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    AndThen(Box<[Expr; 2]>),
    OrElse(Box<[Expr; 2]>),
}

impl Expr {
    pub(crate) fn constant(loc: SourceLoc, ty: Scalar, bits: u64) -> Self {
        Self { loc, ty, kind: ExprKind::Const(bits) }
    }

    pub(crate) fn as_constant(&self) -> Option<u64> {
        match self.kind {
            ExprKind::Const(bits) => Some(bits),
            _ => None,
        }
    }
}
