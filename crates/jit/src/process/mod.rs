//! What running code in this process takes from the processor and the system.

mod arena;
mod faults;
mod host_memory;
pub(crate) mod icache;
mod unwind;

pub(crate) use self::arena::Arena;
pub(crate) use self::faults::{FaultSites, fault_handler};
pub(crate) use self::host_memory::HostMemory;
pub(crate) use self::unwind::UnwindInfo;
use crate::{Args, Returned};

/// # Safety
/// `entry` must be a function of these types, and sound to call.
pub(crate) unsafe fn call<A: Args, R: Returned>(entry: *const u8, args: A) -> R {
    // SAFETY: every `Args::Function` is a function pointer, and the caller vouches for this one.
    args.apply(unsafe { std::mem::transmute_copy::<*const u8, A::Function<R>>(&entry) })
}
