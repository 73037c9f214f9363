//! Random functions that use everything a [`Function`] can express.
//!
//! Each function first draws a [`Style`], so that every feature is absent from some functions and
//! dominant in others. Instructions are solvable by construction: their operands are placed in
//! registers first, and the constraints are then chosen to allow that placement. At most one
//! instruction in a function is drawn blindly instead, and judged by exhaustive search.

mod blocks;
mod cfg;
mod draft;
mod filler;
mod gamble;
mod inst;
mod reg_file;
mod safepoints;
mod style;

use regsplit_machine_ir::Exclusive;

use crate::Dice;
pub use draft::Sample;
use style::Style;

impl Sample {
    /// Draws a function.
    pub fn generate(dice: &mut Dice) -> Self {
        let style = Style::draw(dice);
        Self::draw(dice, style, 0)
    }

    /// Draws a function in which some instructions are exclusive loads and stores. What is used
    /// between those may not fit in the registers.
    pub fn with_exclusives(dice: &mut Dice) -> Self {
        let percent = dice.one_of([10, 30, 60]);
        let style = Style { safepoints: dice.one_of([0, 0, 0, 30]), ..Style::draw(dice) };
        Self::draw(dice, style, percent)
    }

    /// Draws a function that also has references, derived pointers, safepoints and state values.
    pub fn with_safepoints(dice: &mut Dice) -> Self {
        let style = Style { safepoints: dice.one_of([10, 40, 80]), ..Style::draw(dice) };
        Self::draw(dice, style, 0)
    }

    fn draw(dice: &mut Dice, style: Style, exclusive_percent: usize) -> Self {
        let file = reg_file::draw(dice, &style);
        let cfg = cfg::draw(dice, &style);
        let mut draft = blocks::fill(dice, &style, &file, &cfg);
        for inst in draft.blocks.iter_mut().flat_map(|block| &mut block.insts) {
            if exclusive_percent > 0 && dice.chance(exclusive_percent) {
                inst.exclusive = Some(dice.one_of([Exclusive::Load, Exclusive::Store]));
            }
        }
        if style.safepoints > 0 {
            safepoints::declare_references(dice, &file, &mut draft);
        }
        draft.finish(dice, &style, file)
    }
}
