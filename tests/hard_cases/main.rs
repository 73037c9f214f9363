//! Shapes of code that have broken other allocators.

mod block_parameters;
mod exclusive;
mod outcome;
mod poor_code;
mod size;
mod solvable;
mod wrong_code;
