//! Turns the fault of a load or a store into a jump, for implicit null checks.
//!
//! Natively a signal handler does it. It is installed when the first such access is, and passes
//! every other signal on to the handler that was there before.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

/// For each access of any code cache, where to go on if it faults.
static HANDLERS: RwLock<BTreeMap<u64, u64>> = RwLock::new(BTreeMap::new());

thread_local! {
    /// Whether this thread holds the lock, which its signal handler must then not wait for.
    static IS_EDITING: Cell<bool> = const { Cell::new(false) };
}

fn edit(change: impl FnOnce(&mut BTreeMap<u64, u64>)) {
    IS_EDITING.set(true);
    change(&mut HANDLERS.write().unwrap_or_else(PoisonError::into_inner));
    IS_EDITING.set(false);
}

/// Where to go on when the instruction at `pc` faults.
pub(crate) fn fault_handler(pc: u64) -> Option<u64> {
    let handlers = (!IS_EDITING.get()).then(|| HANDLERS.read())?;
    handlers.unwrap_or_else(PoisonError::into_inner).get(&pc).copied()
}

/// Accesses whose faults are handled for as long as this lives.
#[derive(Debug, Default)]
pub(crate) struct FaultSites(Vec<(u64, u64)>);

impl FaultSites {
    /// # Safety
    /// Each pair must be an access and the code that handles its fault, while this lives.
    pub(crate) unsafe fn register(sites: Vec<(u64, u64)>, is_native: bool) -> Self {
        if !sites.is_empty() {
            edit(|handlers| handlers.extend(sites.iter().copied()));
            if is_native {
                signals::install();
            }
        }
        Self(sites)
    }
}

impl Drop for FaultSites {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            edit(|handlers| self.0.iter().for_each(|(access, _)| _ = handlers.remove(access)));
        }
    }
}

#[cfg(all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos")))]
mod signals {
    use std::ffi::{c_int, c_void};
    use std::sync::{Once, OnceLock};
    use std::{mem, ptr};

    const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

    static PREVIOUS: OnceLock<[libc::sigaction; 2]> = OnceLock::new();

    type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

    pub(super) fn install() {
        static INSTALLED: Once = Once::new();
        // SAFETY: the arguments are valid, and the earlier actions are saved before ours can run.
        INSTALLED.call_once(|| unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            PREVIOUS.get_or_init(|| {
                SIGNALS.map(|signal| {
                    libc::sigaction(signal, ptr::null(), &mut action);
                    action
                })
            });
            action = mem::zeroed();
            action.sa_sigaction = on_fault as Handler as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            for signal in SIGNALS {
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        });
    }

    unsafe extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        // SAFETY: the system passes the thread's context, and the earlier action is a valid one.
        unsafe {
            let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext;
            #[cfg(target_os = "linux")]
            let pc = &mut registers.pc;
            #[cfg(target_os = "macos")]
            let pc = &mut (**registers).__ss.__pc;
            if let Some(handler) = super::fault_handler(*pc) {
                *pc = handler;
                return;
            }
            let previous = &PREVIOUS.wait()[usize::from(signal == libc::SIGBUS)];
            match previous.sa_sigaction {
                // The instruction faults again, and then meets that action.
                libc::SIG_DFL | libc::SIG_IGN => {
                    _ = libc::sigaction(signal, previous, ptr::null_mut())
                }
                handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                    mem::transmute::<usize, Handler>(handler)(signal, info, context);
                }
                handler => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
            }
        }
    }
}

/// Other hosts never run the code.
#[cfg(not(all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos"))))]
mod signals {
    pub(super) fn install() {}
}
