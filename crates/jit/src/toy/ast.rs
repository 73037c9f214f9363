//! A program as it was written.

use std::fmt;

use regsplit_machine_ir::editable::SourceLoc;

#[derive(Clone, Copy, Debug)]
pub(super) struct Name<'s> {
    pub(super) text: &'s str,
    pub(super) loc: SourceLoc,
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.text)
    }
}

#[derive(Debug)]
pub(super) enum Item<'s> {
    Global(Declaration<'s>),
    Function(Function<'s>),
}

/// A `const`, a `let`, a `var` or a parameter.
#[derive(Debug)]
pub(super) struct Declaration<'s> {
    pub(super) name: Name<'s>,
    pub(super) mutable: bool,
    pub(super) ty: Option<TypeName<'s>>,
    pub(super) value: Option<Expr<'s>>,
}

#[derive(Debug)]
pub(super) enum TypeName<'s> {
    Scalar(Name<'s>),
    Array { element: Name<'s>, len: Option<Expr<'s>> },
}

#[derive(Debug)]
pub(super) struct Function<'s> {
    pub(super) name: Name<'s>,
    pub(super) params: Vec<Declaration<'s>>,
    pub(super) result: Option<Name<'s>>,
    /// An `extern` function has none.
    pub(super) body: Option<Block<'s>>,
}

pub(super) type Block<'s> = Vec<Stmt<'s>>;

#[derive(Debug)]
pub(super) struct Stmt<'s> {
    pub(super) loc: SourceLoc,
    pub(super) kind: StmtKind<'s>,
}

#[derive(Debug)]
pub(super) enum StmtKind<'s> {
    Declare(Declaration<'s>),
    Assign { target: Expr<'s>, op: Option<BinaryOp>, value: Expr<'s> },
    Expr(Expr<'s>),
    If { arms: Vec<(Expr<'s>, Block<'s>)>, otherwise: Block<'s> },
    Match { subject: Expr<'s>, arms: Vec<(Vec<Expr<'s>>, Block<'s>)>, otherwise: Block<'s> },
    While { condition: Expr<'s>, body: Block<'s> },
    For { counter: Name<'s>, start: Expr<'s>, end: Expr<'s>, body: Block<'s> },
    Break,
    Continue,
    Return(Option<Expr<'s>>),
}

#[derive(Debug)]
pub(super) struct Expr<'s> {
    /// That of its operator, if it has one.
    pub(super) loc: SourceLoc,
    /// The longest way down to a leaf.
    pub(super) height: u32,
    pub(super) kind: ExprKind<'s>,
}

#[derive(Debug)]
pub(super) enum ExprKind<'s> {
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(String),
    List(Vec<Expr<'s>>),
    Name(Name<'s>),
    /// `array[index]`
    Element(Name<'s>, Box<Expr<'s>>),
    /// `array[start..]`
    Tail(Name<'s>, Box<Expr<'s>>),
    Call(Name<'s>, Vec<Expr<'s>>),
    Cast(Box<Expr<'s>>, Name<'s>),
    Unary(UnaryOp, Box<Expr<'s>>),
    Binary(Infix, Box<[Expr<'s>; 2]>),
}

/// An operator or a built-in function, whose result has the type of its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UnaryOp {
    Neg,
    Not,
    Abs,
    Sqrt,
    Floor,
}

/// An operator or a built-in function, whose result has the type of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Rotr,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Infix {
    Compute(BinaryOp),
    Compare(Comparison),
    AndThen,
    OrElse,
}
