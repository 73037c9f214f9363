//! Where the exit stub keeps the registers, from the address that its handler is given.
//!
//! ```text
//!   the function's frame
//!   --------------------  <- sp at the side exit
//!   x16, x17                 pushed first, so that the stub may be reached through a veneer
//!   x29, x30              <- the handler's argument
//!   x0-x28
//!   v0-v31
//!   --------------------  <- sp in the stub
//! ```

use crate::{Bank, PReg};

/// The bytes from that address up to the function's frame.
pub const BYTES_ABOVE: u32 = 32;
/// The bytes from that address down to the stub's stack pointer.
pub const BYTES_BELOW: u32 = 768;

/// The distance of `reg` from that address. It is one of x0-x29 and v0-v31.
pub fn offset(reg: PReg) -> i32 {
    match (reg.bank(), i32::from(reg.number())) {
        (Bank::INT, number @ (16 | 17)) => 16 + 8 * (number - 16),
        (Bank::INT, 29) => 0,
        (Bank::INT, number) => 8 * (number - 32),
        (_, number) => 16 * number - BYTES_BELOW as i32,
    }
}
