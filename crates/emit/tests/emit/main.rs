//! Emitted code is run in the simulator's strict mode, and held to the unallocated IR.

mod branches;
mod branchy;
mod common;
mod conventions;
mod flags;
mod frames;
mod hints;
mod instructions;
mod linking;
mod pairs;
mod reserved;
mod safepoints;
mod shrink_wrapping;
mod sites;
mod special;
mod toolchain;
