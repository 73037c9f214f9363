//! The places in which block parameters are [known](crate::known) to arrive.
//!
//! The first edge into a block proposes a register and a slot for each parameter. A place stands for
//! as long as every edge has its argument there.

use alloc::{vec, vec::Vec};

use cranelift_entity::EntityRef;
use regsplit_contract::{Block, Function, Location, Value};

use crate::known::{Known, Places};

pub(crate) struct Arrivals {
    /// By block, where its parameters start in `places`, once an edge has been passed.
    starts: Vec<Option<u32>>,
    places: Vec<Places>,
}

impl Arrivals {
    pub(crate) fn new(function: &Function) -> Self {
        let places = Vec::with_capacity(function.arg_count().min(function.value_count()));
        Self { starts: vec![None; function.block_count()], places }
    }

    /// Passes an edge from the end of the block that `known` is in.
    pub(crate) fn pass(&mut self, known: &Known, target: Block, args: &[Value]) {
        let start = *self.starts[target.index()].get_or_insert_with(|| {
            self.places.extend(args.iter().map(|&arg| known.guess(arg)));
            (self.places.len() - args.len()) as u32
        });
        for (places, &arg) in self.places[start as usize..].iter_mut().zip(args) {
            for place in places {
                if *place != Location::NONE && !known.holds(*place, arg) {
                    *place = Location::NONE;
                }
            }
        }
    }

    /// Where the parameter at `position` arrives, once every edge into `block` has been passed.
    #[inline]
    pub(crate) fn of(&self, block: Block, position: usize) -> Places {
        let start = self.starts[block.index()].expect("a block with parameters has an edge");
        self.places[start as usize + position]
    }
}
