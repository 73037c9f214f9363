//! A program as it was written.

use std::fmt;

use regsplit_machine_ir::editable::SourceLoc;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Name<'s> {
    pub(crate) text: &'s str,
    pub(crate) loc: SourceLoc,
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.text)
    }
}

#[derive(Debug)]
pub(crate) enum Item<'s> {
    Global(Declaration<'s>),
    Function(Function<'s>),
}

/// A `const`, a `let`, a `var` or a parameter.
#[derive(Debug)]
pub(crate) struct Declaration<'s> {
    pub(crate) name: Name<'s>,
    pub(crate) mutable: bool,
    pub(crate) ty: Option<TypeName<'s>>,
    pub(crate) value: Option<Expr<'s>>,
}

#[derive(Debug)]
pub(crate) enum TypeName<'s> {
    Scalar(Name<'s>),
    Array { element: Name<'s>, len: Option<Expr<'s>> },
}

#[derive(Debug)]
pub(crate) struct Function<'s> {
    pub(crate) name: Name<'s>,
    pub(crate) params: Vec<Declaration<'s>>,
    pub(crate) result: Option<Name<'s>>,
    /// An `extern` function has none.
    pub(crate) body: Option<Block<'s>>,
}

pub(crate) type Block<'s> = Vec<Stmt<'s>>;

#[derive(Debug)]
pub(crate) struct Stmt<'s> {
    pub(crate) loc: SourceLoc,
    pub(crate) kind: StmtKind<'s>,
}

#[derive(Debug)]
pub(crate) enum StmtKind<'s> {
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
pub(crate) struct Expr<'s> {
    /// That of its operator, if it has one.
    pub(crate) loc: SourceLoc,
    /// The longest way down to a leaf.
    pub(crate) height: u32,
    pub(crate) kind: ExprKind<'s>,
}

#[derive(Debug)]
pub(crate) enum ExprKind<'s> {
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
pub(crate) enum UnaryOp {
    Neg,
    Not,
    Abs,
    Sqrt,
    Floor,
}

/// An operator or a built-in function, whose result has the type of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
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
pub(crate) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Infix {
    Compute(BinaryOp),
    Compare(Comparison),
    AndThen,
    OrElse,
}
