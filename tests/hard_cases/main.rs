//! Shapes of code that have broken other allocators.

mod block_parameters;
mod calls;
mod exceptional_edges;
mod exclusive;
mod lanes;
mod outcome;
mod poor_code;
mod scalable;
mod size;
mod solvable;
mod wrong_code;
