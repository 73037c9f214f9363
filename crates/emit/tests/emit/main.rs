//! Emitted code is run in the simulator's strict mode, and held to the unallocated IR.

mod branches;
mod common;
mod conventions;
mod flags;
mod frames;
mod hints;
mod instructions;
mod linking;
mod safepoints;
mod sites;
mod special;
mod toolchain;
