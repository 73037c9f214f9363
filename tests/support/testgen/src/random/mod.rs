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
mod style;

use crate::Dice;
pub use draft::Sample;
use style::Style;

impl Sample {
    /// Draws a function.
    pub fn generate(dice: &mut Dice) -> Self {
        let style = Style::draw(dice);
        let file = reg_file::draw(dice, &style);
        let cfg = cfg::draw(dice, &style);
        blocks::fill(dice, &style, &file, &cfg).finish(dice, &style, file)
    }
}
