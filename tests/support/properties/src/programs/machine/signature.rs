//! What generated functions take and give.

use regsplit_machine_ir::aarch64::{Convention, FPR16, FPR32, FPR64, FPR128, GPR32, GPR64};
use regsplit_machine_ir::editable::{Passed, Symbol};
use regsplit_machine_ir::{RegClass, Value};
use regsplit_testgen::Dice;

pub(super) const SCALARS: [RegClass; 6] = [GPR64, GPR64, GPR32, FPR64, FPR32, FPR128];

/// The type of an argument or a result.
#[derive(Clone, PartialEq)]
pub(super) enum Type {
    Scalar(RegClass),
    I128,
    Struct(Vec<Type>),
}

impl Type {
    /// A scalar, or in `percent` of all cases an aggregate.
    pub(super) fn draw(dice: &mut Dice, percent: usize) -> Self {
        if !dice.chance(percent) {
            return Self::Scalar(dice.one_of(SCALARS));
        }
        let count = dice.within(1..=5);
        match dice.below(5) {
            0 => Self::I128,
            1 => Self::Struct(vec![Self::Scalar(dice.one_of([FPR32, FPR64, FPR128])); count]),
            2 => Self::Struct([GPR32, FPR16, FPR32].map(Self::Scalar).into()),
            _ => Self::Struct((0..count).map(|_| Self::draw(dice, percent / 3)).collect()),
        }
    }

    /// One of this type, with each of its values from `value`.
    pub(super) fn fill(&self, value: &mut impl FnMut(RegClass) -> Value) -> Passed {
        match self {
            Self::Scalar(class) => Passed::Value(value(*class)),
            Self::I128 => Passed::I128(value(GPR64), value(GPR64)),
            Self::Struct(members) => {
                Passed::Struct(members.iter().map(|it| it.fill(value)).collect())
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct Signature {
    pub(super) symbol: Symbol,
    pub(super) convention: Convention,
    pub(super) params: Vec<Type>,
    pub(super) results: Vec<Type>,
}

impl Signature {
    /// Whether all that it passes is sure to lie in registers.
    pub(super) fn needs_no_memory(&self) -> bool {
        let is_scalar = |ty: &Type| matches!(ty, Type::Scalar(_));
        self.params.len() <= 8 && self.params.iter().chain(&self.results).all(is_scalar)
    }
}
