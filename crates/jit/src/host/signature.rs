//! The Rust types that cross between the host and compiled code.

use regsplit_sim::{Arg, Cpu, Fault, HostCall};

/// Keeps the traits of this module to the types that it lists.
pub trait Sealed {}

/// What a function may return: nothing, or a [`Scalar`].
pub trait Returned: Sealed + Copy + 'static {
    #[doc(hidden)]
    const IS_POINTER: bool = false;
    #[doc(hidden)]
    fn from_result(cpu: &Cpu) -> Self;
    #[doc(hidden)]
    fn into_arg(self) -> Option<Arg>;
}

/// An integer of up to 64 bits, `bool`, `f32`, `f64`, or a raw pointer.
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

/// A pointer to an `extern "C"` or `extern "C-unwind"` function of up to twelve [`Scalar`]s, which
/// may be `unsafe`.
pub trait UnsafeHostFn: Sealed + Copy + Send + Sync + 'static {
    #[doc(hidden)]
    fn address(self) -> u64;
    /// # Safety
    /// The arguments must be ones that the function may be called with.
    #[doc(hidden)]
    unsafe fn serve(self, call: &mut HostCall) -> Result<Option<Arg>, Fault>;
}

/// Such a pointer to a safe function.
pub trait HostFn: UnsafeHostFn {}

impl Returned for () {
    fn from_result(_: &Cpu) {}

    fn into_arg(self) -> Option<Arg> {
        None
    }
}

/// Implements [`Scalar`] by how a result is read, an argument passed, and an argument taken.
macro_rules! scalar {
    ($(@$param:ident)? $ty:ty, $is_pointer:literal, $result:expr, $arg:expr, $take:expr) => {
        impl<$($param)?> Sealed for $ty {}

        impl<$($param: 'static)?> Returned for $ty {
            const IS_POINTER: bool = $is_pointer;

            fn from_result(cpu: &Cpu) -> Self {
                $result(cpu)
            }

            fn into_arg(self) -> Option<Arg> {
                Some($arg(self))
            }
        }

        impl<$($param: 'static)?> Scalar for $ty {
            fn take(call: &mut HostCall) -> Result<Self, Fault> {
                $take(call)
            }
        }
    };
}

macro_rules! integers {
    ($variant:ident, $take:ident: $($ty:ty)*) => {$(
        scalar!(
            $ty,
            false,
            |cpu: &Cpu| cpu.x(0) as $ty,
            |number| Arg::$variant(number as _),
            |call: &mut HostCall| call.$take().map(|number| number as $ty)
        );
    )*};
}

macro_rules! pointers {
    ($($ty:ty),*) => {$(
        scalar!(
            @T $ty,
            true,
            |cpu: &Cpu| cpu.x(0) as $ty,
            |pointer| Arg::I64(pointer as i64),
            |call: &mut HostCall| {
                call.next_address().map(|address| call.memory_mut().host_address(address) as $ty)
            }
        );
    )*};
}

integers!(Byte, next_i8: i8 u8);
integers!(Half, next_i16: i16 u16);
integers!(I32, next_i32: i32 u32);
integers!(I64, next_i64: i64 u64 isize usize);
pointers!(*const T, *mut T);
scalar!(bool, false, |cpu: &Cpu| cpu.x(0) as u8 != 0, |flag| Arg::Byte(i32::from(flag)), take_bool);
scalar!(f32, false, |cpu: &Cpu| cpu.s(0), Arg::F32, HostCall::next_f32);
scalar!(f64, false, |cpu: &Cpu| cpu.d(0), Arg::F64, HostCall::next_f64);

fn take_bool(call: &mut HostCall) -> Result<bool, Fault> {
    Ok(call.next_i8()? != 0)
}

fn for_simulator<R: Returned>(result: R, call: &HostCall) -> Option<Arg> {
    result.into_arg().map(|arg| match arg {
        Arg::I64(pointer) if R::IS_POINTER => {
            Arg::I64(call.memory().simulated_address(pointer as u64) as i64)
        }
        other => other,
    })
}

/// Implements [`Args`] and the host functions for these parameters, and for each tail of them.
macro_rules! signatures {
    () => { signatures!(@one); };
    ($name:ident: $ty:ident $($names:ident: $types:ident)*) => {
        signatures!(@one $name: $ty $($names: $types)*);
        signatures!($($names: $types)*);
    };
    (@one $($name:ident: $ty:ident)*) => {
        impl<$($ty: Scalar),*> Sealed for ($($ty,)*) {}

        impl<$($ty: Scalar),*> Args for ($($ty,)*) {
            type Function<R> = extern "C-unwind" fn($($ty),*) -> R;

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

        signatures!(@host [$($ty)*] extern "C" fn($($ty),*) -> R);
        signatures!(@host [$($ty)*] extern "C-unwind" fn($($ty),*) -> R);
        signatures!(@host [$($ty)*] unsafe extern "C" fn($($ty),*) -> R);
        signatures!(@host [$($ty)*] unsafe extern "C-unwind" fn($($ty),*) -> R);
        impl<$($ty: Scalar,)* R: Returned> HostFn for extern "C" fn($($ty),*) -> R {}
        impl<$($ty: Scalar,)* R: Returned> HostFn for extern "C-unwind" fn($($ty),*) -> R {}
    };
    (@host [$($ty:ident)*] $function:ty) => {
        impl<$($ty: Scalar,)* R: Returned> Sealed for $function {}

        impl<$($ty: Scalar,)* R: Returned> UnsafeHostFn for $function {
            fn address(self) -> u64 {
                self as usize as u64
            }

            #[allow(unused_unsafe)]
            unsafe fn serve(self, call: &mut HostCall) -> Result<Option<Arg>, Fault> {
                // SAFETY: as the caller promises.
                let result = unsafe { self($($ty::take(call)?),*) };
                Ok(for_simulator(result, call))
            }
        }
    };
}

signatures!(a: A b: B c: C d: D e: E f: F g: G h: H i: I j: J k: K l: L);
