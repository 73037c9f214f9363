//! Arguments and results as C sees them, and how C lays a struct out.

use alloc::vec::Vec;

use crate::aarch64::ArgType;
use crate::{RegClass, Value};

/// An argument or a result. The typed wrappers, such as [`Struct`](super::Struct), stand for these
/// where a signature is known when the client is compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passed {
    /// A scalar or a vector, of the type that its class suggests.
    Value(Value),
    /// The low bytes of a value, as a scalar or a vector of this type.
    As(Value, ArgType),
    /// A 128-bit integer, by its low and its high 64 bits.
    I128(Value, Value),
    /// A struct or an array, by its members, each at its natural alignment.
    Struct(Vec<Passed>),
    /// The address of memory for a result of over 16 bytes, which travels in x8.
    ResultAddress(Value),
    /// No argument: those that follow go to the callee's `...`.
    Ellipsis,
}

impl Passed {
    /// Calls `visit` for each value in it, in order.
    pub fn for_each_value(&self, visit: &mut impl FnMut(Value)) {
        match *self {
            Self::Value(value) | Self::As(value, _) | Self::ResultAddress(value) => visit(value),
            Self::I128(low, high) => [low, high].into_iter().for_each(visit),
            Self::Struct(ref members) => members.iter().for_each(|it| it.for_each_value(visit)),
            Self::Ellipsis => {}
        }
    }
}

/// A scalar or a vector within an aggregate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub(super) value: Value,
    pub(super) ty: ArgType,
    pub(super) offset: u32,
}

/// An aggregate, flattened.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) fields: Vec<Field>,
    pub(super) bytes: u32,
    pub(super) align: u32,
}

impl Layout {
    /// The layout of `passed`; `None` if it holds something that no C type does.
    pub(super) fn of(passed: &Passed, class_of: &impl Fn(Value) -> RegClass) -> Option<Self> {
        let scalar = |value, ty: ArgType| {
            let (fields, bytes) = (alloc::vec![Field { value, ty, offset: 0 }], ty.bytes().into());
            ty.fits_in(class_of(value)).then_some(Self { fields, bytes, align: bytes })
        };
        match *passed {
            Passed::Value(value) => scalar(value, ArgType::of(class_of(value))?),
            Passed::As(value, ty) => scalar(value, ty),
            Passed::I128(low, high) => {
                let halves = [low, high].map(|half| scalar(half, ArgType::I64));
                Some(Self { align: 16, ..Self::sequence(halves)? })
            }
            Passed::Struct(ref members) => {
                Self::sequence(members.iter().map(|member| Self::of(member, class_of)))
            }
            Passed::ResultAddress(_) | Passed::Ellipsis => None,
        }
    }

    fn sequence(members: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let mut whole = Self { fields: Vec::new(), bytes: 0, align: 1 };
        for member in members {
            let Self { fields, bytes, align } = member?;
            let start = whole.bytes.next_multiple_of(align);
            whole.fields.extend(fields.iter().map(|&it| Field { offset: start + it.offset, ..it }));
            (whole.bytes, whole.align) = (start + bytes, whole.align.max(align));
        }
        Some(Self { bytes: whole.bytes.next_multiple_of(whole.align), ..whole })
    }

    /// Whether it is a homogeneous floating-point or short-vector aggregate, an HFA or an HVA.
    pub(super) fn is_homogeneous(&self) -> bool {
        let Some(first) = self.fields.first() else { return false };
        self.fields.len() <= 4 && self.fields.iter().all(|it| it.ty.is_homogeneous_with(first.ty))
    }

    /// Whether it travels in memory, of which the address is passed.
    pub(super) fn is_indirect(&self) -> bool {
        self.bytes > 16 && !self.is_homogeneous()
    }
}
