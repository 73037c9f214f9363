//! Runs a program in a copy of this process, so that its crash can be reported.

use std::ffi::c_int;
use std::io::{self, PipeWriter, Read, Write};
use std::ptr;

use crate::RunError;

const CRASHES: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGTRAP];

/// What `program` returns in a child process, which shares standard output with this one.
pub(crate) fn in_child_process(program: impl FnOnce() -> i32) -> Result<i32, RunError> {
    // What is still buffered would be printed by both.
    io::stdout().flush().and_then(|()| flush_c_streams()).map_err(RunError::Io)?;
    let (mut reader, writer) = io::pipe().map_err(RunError::Io)?;
    // SAFETY: the child never returns to Rust code that other threads may have left locks in.
    let child = match unsafe { libc::fork() } {
        -1 => return Err(RunError::Io(io::Error::last_os_error())),
        0 => be_child(program, writer),
        child => child,
    };
    drop(writer);
    let mut report = [[0; 4]; 2];
    let reported = reader.read_exact(report.as_flattened_mut());
    match (wait_for(child).map_err(RunError::Io)?, report.map(i32::from_ne_bytes)) {
        (Some(libc::SIGPIPE), _) => Err(RunError::Io(io::ErrorKind::BrokenPipe.into())),
        (Some(signal), _) => Err(RunError::Signal(signal)),
        (None, [result, 0]) => reported.map(|()| result).map_err(RunError::Io),
        (None, [_, errno]) => Err(RunError::Io(io::Error::from_raw_os_error(errno))),
    }
}

/// Runs `program`, and reports its result and the error number of writing its output.
fn be_child(program: impl FnOnce() -> i32, mut parent: PipeWriter) -> ! {
    // SAFETY: these calls get valid arguments, and concern only the child's signals.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as std::ffi::c_ulong);
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_crash as *const () as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
        for signal in CRASHES {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
    let result = program();
    let errno = flush_c_streams().err().and_then(|error| error.raw_os_error()).unwrap_or(0);
    let reported = parent.write_all([result, errno].map(i32::to_ne_bytes).as_flattened());
    // SAFETY: leaving at once skips the exit handlers, which are the parent's to run.
    unsafe { libc::_exit(reported.is_err().into()) }
}

/// Saves what the program has printed. The instruction then faults again, with no handler.
extern "C" fn on_crash(_signal: c_int) {
    _ = flush_c_streams();
}

fn flush_c_streams() -> io::Result<()> {
    // SAFETY: a null stream means all of them.
    if unsafe { libc::fflush(ptr::null_mut()) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// Waits for `child` to end, and gives the signal that ended it, if one did.
fn wait_for(child: libc::pid_t) -> io::Result<Option<c_int>> {
    let mut status = 0;
    // SAFETY: `status` is a place to write to.
    while unsafe { libc::waitpid(child, &mut status, 0) } == -1 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status)))
}
