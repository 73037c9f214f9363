//! Each transformation by example, beside the cases in which it must not happen.

mod case;
mod forward;
mod hoist;
mod promote;
mod remat;
mod reuse;
mod version;
