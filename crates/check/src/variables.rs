//! What the function computes, cut into pieces of one register each.

use alloc::vec::Vec;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use regsplit_contract::{
    Bank, Constraint, Function, Location, Operand, PReg, RegFile, RegMask, RegSet, Shape, Value,
};

use crate::Content;

/// A physical register as the function names it, or one lane of a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Variable(u32);
entity_impl!(Variable);

/// The numbering of variables: the physical registers, and then the lanes of each value.
pub(crate) struct Variables {
    contents: PrimaryMap<Variable, Content>,
    /// By value.
    first_lanes: Vec<Variable>,
}

impl Variables {
    pub(crate) fn new(function: &Function) -> Self {
        let mut contents = PrimaryMap::with_capacity(PReg::COUNT + function.value_count());
        for reg in RegSet::new(RegMask::ALL, RegMask::ALL, RegMask::ALL).iter() {
            contents.push(Content::Physical(reg));
        }
        let values = (0..function.value_count()).map(Value::new);
        let first_lanes = values.map(|value| {
            let first = contents.next_key();
            let lanes = function.class_info(value).lanes;
            for lane in 0..lanes {
                let is_tuple = lanes > 1;
                contents.push(if is_tuple {
                    Content::Lane(value, lane)
                } else {
                    Content::Value(value)
                });
            }
            first
        });
        Self { first_lanes: first_lanes.collect(), contents }
    }

    pub(crate) fn len(&self) -> usize {
        self.contents.len()
    }

    pub(crate) fn content(&self, variable: Variable) -> Content {
        self.contents[variable]
    }

    pub(crate) fn of_value(&self, value: Value, lane: u8) -> Variable {
        Variable(self.first_lanes[value.index()].0 + u32::from(lane))
    }

    pub(crate) fn of_operand(&self, operand: Operand, lane: u8) -> Variable {
        match (operand.value(), operand.constraint()) {
            (Some(value), _) => self.of_value(value, lane),
            (None, Constraint::Fixed(reg)) => Variable::new(reg.index()),
            (None, _) => unreachable!("the validator accepts only fixed physical operands"),
        }
    }

    /// The register that `variable` stands for, if it is a physical one.
    pub(crate) fn physical(&self, variable: Variable) -> Option<PReg> {
        match self.contents[variable] {
            Content::Physical(reg) => Some(reg),
            _ => None,
        }
    }

    /// The value that `variable` is a lane of.
    pub(crate) fn value(&self, variable: Variable) -> Option<Value> {
        match self.contents[variable] {
            Content::Value(value) | Content::Lane(value, _) => Some(value),
            Content::Physical(_) => None,
        }
    }

    pub(crate) fn lane(&self, variable: Variable) -> u8 {
        match self.contents[variable] {
            Content::Lane(_, lane) => lane,
            _ => 0,
        }
    }
}

/// Where `lane` of a value at `location` lies. The value must fit there.
pub(crate) fn lane_location(shape: Shape, location: Location, lane: u8) -> Location {
    location.reg().map_or(location, |reg| shape.lane(reg, lane).into())
}

/// The size of each bank's registers: that of its widest class.
pub(crate) fn widest_bytes(file: &RegFile) -> [u16; Bank::COUNT] {
    Bank::ALL.map(|bank| {
        let classes = file.classes.iter().filter(|class| class.bank == bank);
        classes.map(|class| class.lane_bytes).max().unwrap_or(u16::MAX)
    })
}
