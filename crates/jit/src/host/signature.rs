//! The Rust types that cross between the host and compiled code.

use regsplit_sim::{Arg, Cpu, Fault, HostCall};

/// Keeps the traits of this module to the types that it lists.
pub trait Sealed {}

/// What a function may return: nothing, or a [`Scalar`].
pub trait Returned: Sealed + Copy + 'static {
    #[doc(hidden)]
    fn from_result(cpu: &Cpu) -> Self;
    #[doc(hidden)]
    fn into_arg(self) -> Option<Arg>;
}

/// `i32`, `i64`, `f32` or `f64`.
pub trait Scalar: Returned {
    #[doc(hidden)]
    fn take(call: &mut HostCall) -> Result<Self, Fault>;
}

/// The arguments of a call: a tuple of up to twelve [`Scalar`]s.
pub trait Args: Sealed + Copy {
    /// The type of a function that takes them.
    type Function<R>: Copy;
    #[doc(hidden)]
    fn apply<R>(self, function: Self::Function<R>) -> R;
    #[doc(hidden)]
    fn to_vec(self) -> Vec<Arg>;
}

/// A pointer to an `extern "C" fn` of up to twelve [`Scalar`]s.
pub trait HostFn: Sealed + Copy + 'static {
    #[doc(hidden)]
    fn address(self) -> u64;
    #[doc(hidden)]
    fn serve(self, call: &mut HostCall) -> Result<Option<Arg>, Fault>;
}

impl Returned for () {
    fn from_result(_: &Cpu) {}

    fn into_arg(self) -> Option<Arg> {
        None
    }
}

macro_rules! scalar {
    ($ty:ty, $variant:ident, $take:ident, $result:expr) => {
        impl Sealed for $ty {}

        impl Returned for $ty {
            fn from_result(cpu: &Cpu) -> Self {
                $result(cpu)
            }

            fn into_arg(self) -> Option<Arg> {
                Some(Arg::$variant(self))
            }
        }

        impl Scalar for $ty {
            fn take(call: &mut HostCall) -> Result<Self, Fault> {
                call.$take()
            }
        }
    };
}

scalar!(i32, I32, next_i32, |cpu: &Cpu| cpu.x(0) as i32);
scalar!(i64, I64, next_i64, |cpu: &Cpu| cpu.x(0) as i64);
scalar!(f32, F32, next_f32, |cpu: &Cpu| f32::from_bits(cpu.v(0) as u32));
scalar!(f64, F64, next_f64, |cpu: &Cpu| f64::from_bits(cpu.v(0) as u64));

/// Implements [`Args`] and [`HostFn`] for these parameters, and for each tail of them.
macro_rules! signatures {
    () => { signatures!(@one); };
    ($name:ident: $ty:ident $($names:ident: $types:ident)*) => {
        signatures!(@one $name: $ty $($names: $types)*);
        signatures!($($names: $types)*);
    };
    (@one $($name:ident: $ty:ident)*) => {
        impl<$($ty: Scalar),*> Sealed for ($($ty,)*) {}

        impl<$($ty: Scalar),*> Args for ($($ty,)*) {
            type Function<R> = extern "C" fn($($ty),*) -> R;

            fn apply<R>(self, function: Self::Function<R>) -> R {
                let ($($name,)*) = self;
                function($($name),*)
            }

            fn to_vec(self) -> Vec<Arg> {
                let ($($name,)*) = self;
                let args: &[Option<Arg>] = &[$($name.into_arg()),*];
                args.iter().flatten().copied().collect()
            }
        }

        impl<$($ty: Scalar,)* R: Returned> Sealed for extern "C" fn($($ty),*) -> R {}

        impl<$($ty: Scalar,)* R: Returned> HostFn for extern "C" fn($($ty),*) -> R {
            fn address(self) -> u64 {
                self as usize as u64
            }

            fn serve(self, _call: &mut HostCall) -> Result<Option<Arg>, Fault> {
                Ok(self($($ty::take(_call)?),*).into_arg())
            }
        }
    };
}

signatures!(a: A b: B c: C d: D e: E f: F g: G h: H i: I j: J k: K l: L);
