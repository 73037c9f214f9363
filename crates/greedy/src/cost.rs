//! The cost model: every price and factor by which the policy compares its choices.
//!
//! A price is in thirds of a reload, and is multiplied by the frequency of its block.

// Inserted code.

/// A move between registers. It is priced near a load, since it is an instruction all the same and
/// ties up a second register. Too low, and hot paths fill with moves; as high as [`LOAD`], and
/// loads replace moves for no gain.
pub(crate) const MOVE: f32 = 2.5;

/// A copy between a fixed register and one that is not chosen yet: a [`MOVE`], times the chance
/// that the hint is missed. Too low, and values that are only passed to calls take registers; too
/// high, and they are reloaded even where the hint would be met.
pub(crate) const LIKELY_MOVE: f32 = 1.0;

/// A rematerialisation of one simple instruction, which waits for nothing. Too low, and loops
/// rebuild their constants; too high, and constants take registers from values that must be
/// reloaded.
pub(crate) const CHEAP_REMAT: f32 = 1.0;

/// A reload. Too low, and values go to memory where a few moves would do; too high, and long chains
/// of moves replace one load.
pub(crate) const LOAD: f32 = 3.0;

/// A spill. Nothing waits for it, and it is often paired or shared between exits. Too low, and
/// loops store their variables; too high, and values that change are kept in registers at any
/// price.
pub(crate) const STORE: f32 = 2.0;

/// An operand that the instruction takes from a spill slot instead of a register. Too low, and such
/// operands never get a register; too high, and they take one from a value that needs it more.
pub(crate) const MEMORY_OPERAND: f32 = 1.0;

// Callee-saved registers.

/// The first use of a callee-saved register: a save and a restore, usually paired with another's.
/// Too low, and the usual path pays for rare calls; too high, and values are saved around call
/// after call.
pub(crate) const CALLEE_SAVED: f32 = 6.0;

/// The frequency below which code is cold, in runs for each run of the entry. Only functions with a
/// cold block, or whose calls are cold even together, price callee-saved registers. Too low, and
/// early exits pay for saves; too high, and time goes into splits that cannot win.
pub(crate) const COLD_FREQUENCY: f32 = 0.5;

// Spill weights.

/// Added to every interval's length in its spill weight, in instructions. Too low, and a short
/// interval with one cold use outweighs a loop counter; too high, and length stops counting.
pub(crate) const LENGTH_BIAS: f32 = 200.0;

// Splitting.

/// The bias towards memory at each edge bundle, for each run of it. It stands for the loss
/// to other values, and ends the search where a register would hardly pay. Too low, and time goes
/// into carrying registers far for one load; too high, and values are reloaded needlessly.
pub(crate) const SPILL_BIAS: f32 = 0.25;

/// The most bias at one bundle, as a share of what spilling everywhere costs. Too low, and cold
/// values search hot regions; too high, and they are spilled around any loop although a register is
/// free.
pub(crate) const MAX_SPILL_BIAS_SHARE: f32 = 0.0075;

/// The most that one exit to memory is charged, as a share of a store after every definition, since
/// such stores serve all exits. Too low, and a loop counter goes to memory within its loop; too
/// high, and unchanged values shun memory as if each exit stored them.
pub(crate) const STORE_SHARE: f32 = 0.5;
