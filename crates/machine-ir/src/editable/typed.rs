//! Values whose classes Rust knows, and lists of values of either kind.

use alloc::vec::Vec;
use core::marker::PhantomData;

use smallvec::SmallVec;

use super::{BlockId, Passed};
use crate::aarch64::{self, ArgType};
use crate::{RegClass, Value};

/// A value whose type tells its class.
pub trait Typed: Copy + Into<Value> {
    /// The class of such values.
    const CLASS: RegClass;

    /// Gives `value` this type. If it is of another class, freezing refuses where it does not fit.
    fn from_value(value: Value) -> Self;
}

/// Names the type `T` where the builder wants a class. [`X`](const@X) and its like are of this type.
#[derive(Clone, Copy, Debug)]
pub struct Type<T>(PhantomData<T>);

impl<T: Typed> Type<T> {
    /// The name of `T`.
    pub const NAME: Self = Self(PhantomData);
}

/// A class, as a [`RegClass`] or as a [`Type`].
pub trait Class: Copy {
    /// What a value of it is.
    type Value: Copy + Into<Value>;

    /// The class.
    fn class(self) -> RegClass;

    /// `value`, which is of this class.
    fn wrap(value: Value) -> Self::Value;
}

impl Class for RegClass {
    type Value = Value;
    fn class(self) -> RegClass {
        self
    }
    fn wrap(value: Value) -> Value {
        value
    }
}

impl<T: Typed> Class for Type<T> {
    type Value = T;
    fn class(self) -> RegClass {
        T::CLASS
    }
    fn wrap(value: Value) -> T {
        T::from_value(value)
    }
}

/// Any number of values: one, a tuple of such lists, an array or a vector of typed values, a
/// vector of [`Passed`], or a slice of [`Value`]s.
pub trait Values: Sized {
    /// Calls `visit` for each argument or result that it stands for.
    fn for_each_passed(self, visit: &mut impl FnMut(Passed));

    /// The arguments or results that it stands for.
    fn to_passed(self) -> Vec<Passed> {
        let mut all = Vec::new();
        self.for_each_passed(&mut |passed| all.push(passed));
        all
    }

    /// The values, in order.
    fn to_values(self) -> Vec<Value> {
        let mut all = SmallVec::<[Value; 32]>::new();
        self.for_each_passed(&mut |passed| match passed {
            Passed::Value(value) => all.push(value),
            _ => passed.for_each_value(&mut |value| all.push(value)),
        });
        all.to_vec()
    }
}

/// The classes of some new values: a [`Type`], a tuple of such, or an array of [`RegClass`]es.
pub trait Classes {
    /// The values, in the same shape.
    type Values;
    /// A block that has them as its parameters.
    type Block: From<BlockId> + Into<BlockId>;

    /// Makes the values in order, each by `new_value`.
    fn declare(self, new_value: &mut impl FnMut(RegClass) -> Value) -> Self::Values;

    /// Calls `visit` for each argument or result that `values` stand for.
    fn describe(values: &Self::Values, visit: &mut impl FnMut(Passed));
}

/// A block whose parameters are a `P`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label<P> {
    /// The block.
    pub id: BlockId,
    params: PhantomData<P>,
}

impl<P> From<BlockId> for Label<P> {
    fn from(id: BlockId) -> Self {
        Self { id, params: PhantomData }
    }
}

impl<P> From<Label<P>> for BlockId {
    fn from(label: Label<P>) -> Self {
        label.id
    }
}

/// `N` consecutive registers that each hold a `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuple<T, const N: usize> {
    value: Value,
    lanes: PhantomData<T>,
}

/// Ties types to their classes.
macro_rules! typed {
    ($($ty:ty = $class:ident, |$value:ident| $wrapped:expr;)*) => {$(
        impl Typed for $ty {
            const CLASS: RegClass = aarch64::$class;
            fn from_value($value: Value) -> Self {
                $wrapped
            }
        }
        impl From<$ty> for Value {
            fn from(typed: $ty) -> Self {
                typed.value
            }
        }
        impl Values for $ty {
            fn for_each_passed(self, visit: &mut impl FnMut(Passed)) {
                visit(Passed::Value(self.value));
            }
        }
    )*};
}

/// Declares the types of single registers, each with a constant of the same name.
macro_rules! registers {
    ($($(#[$doc:meta])* $name:ident = $class:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name {
            value: Value,
        }
        #[doc = concat!("Names the type [`", stringify!($name), "`](struct@", stringify!($name), ").")]
        pub const $name: Type<$name> = Type::NAME;
        typed! { $name = $class, |value| Self { value }; }
    )*};
}

registers! {
    /// A 32-bit integer.
    W = GPR32;
    /// A 64-bit integer or a pointer.
    X = GPR64;
    /// A byte in a vector register.
    B = FPR8;
    /// 16 bits in a vector register.
    H = FPR16;
    /// A single-precision number.
    S = FPR32;
    /// A double-precision number, or a 64-bit vector.
    D = FPR64;
    /// A 128-bit vector.
    Q = FPR128;
}

/// Ties tuples of registers to their classes.
macro_rules! register_tuples {
    ($($lane:ident * $count:literal = $class:ident),*) => {
        typed! { $(Tuple<$lane, $count> = $class, |value| Self { value, lanes: PhantomData };)* }
    };
}

register_tuples!(W * 2 = WPAIR, X * 2 = XPAIR, D * 2 = DD, D * 3 = DDD, D * 4 = DDDD);
register_tuples!(Q * 2 = QQ, Q * 3 = QQQ, Q * 4 = QQQQ);

impl Values for Value {
    fn for_each_passed(self, visit: &mut impl FnMut(Passed)) {
        visit(Passed::Value(self));
    }
}

impl Values for Passed {
    fn for_each_passed(self, visit: &mut impl FnMut(Passed)) {
        visit(self);
    }
}

impl<T: AsRef<[Value]> + ?Sized> Values for &T {
    fn for_each_passed(self, visit: &mut impl FnMut(Passed)) {
        self.as_ref().iter().for_each(|&value| visit(Passed::Value(value)));
    }
}

impl<T: Typed + Values, const N: usize> Values for [T; N] {
    fn for_each_passed(self, visit: &mut impl FnMut(Passed)) {
        self.into_iter().for_each(|item| item.for_each_passed(visit));
    }
}

impl Values for Vec<Passed> {
    fn to_passed(self) -> Self {
        self
    }
    fn for_each_passed(self, visit: &mut impl FnMut(Passed)) {
        self.into_iter().for_each(visit);
    }
}

impl<T: Typed + Values> Values for Vec<T> {
    fn for_each_passed(self, visit: &mut impl FnMut(Passed)) {
        self.into_iter().for_each(|item| item.for_each_passed(visit));
    }
}

impl<T: Typed + Values> Classes for Type<T> {
    type Values = T;
    type Block = Label<T>;
    fn declare(self, new_value: &mut impl FnMut(RegClass) -> Value) -> T {
        T::from_value(new_value(T::CLASS))
    }
    fn describe(value: &T, visit: &mut impl FnMut(Passed)) {
        value.for_each_passed(visit);
    }
}

impl<const N: usize> Classes for [RegClass; N] {
    type Values = [Value; N];
    type Block = BlockId;
    fn declare(self, new_value: &mut impl FnMut(RegClass) -> Value) -> [Value; N] {
        self.map(new_value)
    }
    fn describe(values: &[Value; N], visit: &mut impl FnMut(Passed)) {
        values.for_each_passed(visit);
    }
}

/// Makes Rust's tuples of this length, and all shorter ones, lists of values and of classes.
macro_rules! tuples {
    (@one $($item:ident $ty:ident)*) => {
        impl<$($ty: Values),*> Values for ($($ty,)*) {
            fn for_each_passed(self, _visit: &mut impl FnMut(Passed)) {
                let ($($item,)*) = self;
                $($item.for_each_passed(_visit);)*
            }
        }
        impl<$($ty: Classes),*> Classes for ($($ty,)*) {
            type Values = ($($ty::Values,)*);
            type Block = Label<Self::Values>;
            #[allow(clippy::unused_unit, reason = "the empty tuple is one of them")]
            fn declare(self, _new_value: &mut impl FnMut(RegClass) -> Value) -> Self::Values {
                let ($($item,)*) = self;
                ($($item.declare(_new_value),)*)
            }
            fn describe(($($item,)*): &Self::Values, _visit: &mut impl FnMut(Passed)) {
                $($ty::describe($item, _visit);)*
            }
        }
    };
    () => { tuples!(@one); };
    ($first:ident $first_ty:ident $($rest:ident)*) => {
        tuples!(@one $first $first_ty $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(a T0 b T1 c T2 d T3 e T4 f T5 g T6 h T7 i T8 j T9 k T10 l T11);

/// Declares wrappers that say what C type some values, or their classes, have in a call.
macro_rules! wrappers {
    ($($(#[$doc:meta])* $name:ident $(of $only:ty)?, |$inner:ident, $visit:ident| $body:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name<T>(pub T);
        wrappers!(@values $name $($only)?, |$inner, $visit| $body);
        impl<T: Classes> Classes for $name<T> where $name<T::Values>: Values + Clone {
            type Values = $name<T::Values>;
            type Block = Label<Self::Values>;
            fn declare(self, new_value: &mut impl FnMut(RegClass) -> Value) -> Self::Values {
                $name(self.0.declare(new_value))
            }
            fn describe(values: &Self::Values, visit: &mut impl FnMut(Passed)) {
                values.clone().for_each_passed(visit);
            }
        }
    )*};
    (@values $name:ident, |$inner:ident, $visit:ident| $body:expr) => {
        impl<T: Values> Values for $name<T> {
            fn for_each_passed(self, $visit: &mut impl FnMut(Passed)) {
                let $inner = self.0;
                $body
            }
        }
    };
    (@values $name:ident $only:ty, |$inner:ident, $visit:ident| $body:expr) => {
        impl Values for $name<$only> {
            fn for_each_passed(self, $visit: &mut impl FnMut(Passed)) {
                let $inner = self.0;
                $body
            }
        }
    };
}

wrappers! {
    /// A struct or an array with these members, which may be structs too.
    Struct, |members, visit| visit(Passed::Struct(members.to_passed()));
    /// The arguments that go to a callee's `...`.
    Variadic, |rest, visit| (Passed::Ellipsis, rest).for_each_passed(visit);
    /// An 8-bit integer: see [`ArgType::I8`].
    I8 of W, |it, visit| visit(Passed::As(it.value, ArgType::I8));
    /// A 16-bit integer: see [`ArgType::I16`].
    I16 of W, |it, visit| visit(Passed::As(it.value, ArgType::I16));
    /// A 128-bit integer, by its low and its high half.
    I128 of (X, X), |it, visit| visit(Passed::I128(it.0.value, it.1.value));
    /// The address of memory for a result of over 16 bytes, which travels in x8.
    ResultAddress of X, |it, visit| visit(Passed::ResultAddress(it.value));
}
