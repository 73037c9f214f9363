//! Correct allocations, written out in full and then damaged in one way each.

mod case;
mod edits;
mod exclusive;
mod flow;
mod memory;
mod operands;
mod remat;
mod safepoints;
mod tables;
