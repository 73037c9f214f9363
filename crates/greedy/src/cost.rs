//! The prices of inserted code, in register moves.

/// A move between registers, or an instruction that is as cheap to repeat.
pub(crate) const MOVE: f32 = 1.0;
/// A move that the allocator could avoid by going through memory. It is priced near a load, since it
/// is an instruction all the same and ties up a second register. Too low, and hot paths fill with
/// moves; as high as [`LOAD`], and loads replace moves for no gain.
pub(crate) const EXTRA_MOVE: f32 = 2.5;
/// A reload. Too low, and values go to memory where a few moves would do; too high, and long chains
/// of moves replace one load.
pub(crate) const LOAD: f32 = 3.0;
/// A spill; as for [`LOAD`].
pub(crate) const STORE: f32 = 3.0;
/// An operand that the instruction takes from a slot instead of a register. Too low, and such
/// operands never get a register; too high, and they take one from a value that needs it more.
pub(crate) const MEMORY_OPERAND: f32 = 1.0;
/// Saving and restoring a callee-saved register, which is usually paired with another. Too low, and
/// the usual path pays for rare calls; too high, and values are saved around call after call.
pub(crate) const CALLEE_SAVED: f32 = 4.0;
