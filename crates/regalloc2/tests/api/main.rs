//! The drop-in as a client sees it.

mod checker;
mod client;
mod errors;
mod layout;
mod operands;
mod output;
