//! The table of instructions, one family to a file.
//!
//! A group of rows shares a *form*: a function from a row's bits and one *variant*, such as a
//! register size, to a description. Each row has a name for each variant:
//!
//! ```text
//! /// Divides, rounding towards zero.
//! three_regs for [W, X] {
//!     "sdiv" 0x1ac0_0c00 => SDIV_W SDIV_X;
//! }
//! ```
//!
//! The bits are those of the architecture manual with every field zero, the size included.

#[macro_use]
mod rows;

mod arithmetic;
mod atomic;
mod bitwise;
mod control;
mod exclusive;
mod fields;
mod float;
mod load_store;
mod vector;
mod vector_lanes;
mod vector_memory;

use super::Desc;

pub(super) const COUNT: usize = vector_memory::END as usize;

pub(super) static TABLE: [Desc; COUNT] = {
    let mut table = [Desc::new(0, "", &[]); COUNT];
    arithmetic::describe(&mut table);
    bitwise::describe(&mut table);
    control::describe(&mut table);
    load_store::describe(&mut table);
    atomic::describe(&mut table);
    exclusive::describe(&mut table);
    float::describe(&mut table);
    vector::describe(&mut table);
    vector_lanes::describe(&mut table);
    vector_memory::describe(&mut table);
    table
};
