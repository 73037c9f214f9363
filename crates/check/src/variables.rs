//! What the function computes, cut into pieces of one register each.

use alloc::vec::Vec;

use cranelift_entity::{EntityRef, entity_impl};
use regsplit_contract::limits::MAX_LANES;
use regsplit_contract::{Bank, Constraint, Function, Location, Operand, PReg, RegFile, Value};

use crate::Content;

/// A physical register as the function names it, or one lane of a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Variable(u32);
entity_impl!(Variable);

/// The lanes of a tuple that are not its first.
const LATER_LANES: usize = MAX_LANES as usize - 1;

/// The numbering of variables: the physical registers, the first lane of each value, and then the
/// later lanes of each tuple.
pub(crate) struct Variables<'a> {
    function: &'a Function,
    tuples: Vec<Value>,
}

impl<'a> Variables<'a> {
    pub(crate) fn new(function: &'a Function) -> Self {
        let values = (0..function.value_count()).map(Value::new);
        Self { function, tuples: values.filter(|&it| function.class_info(it).lanes > 1).collect() }
    }

    pub(crate) fn len(&self) -> usize {
        PReg::COUNT + self.function.value_count() + self.tuples.len() * LATER_LANES
    }

    pub(crate) fn content(&self, variable: Variable) -> Content {
        if let Some(reg) = variable.physical() {
            return Content::Physical(reg);
        }
        let index = variable.index() - PReg::COUNT;
        match (index.checked_sub(self.function.value_count()), Value::new(index)) {
            (Some(n), _) => {
                Content::Lane(self.tuples[n / LATER_LANES], (n % LATER_LANES + 1) as u8)
            }
            (None, value) if self.function.class_info(value).lanes > 1 => Content::Lane(value, 0),
            (None, value) => Content::Value(value),
        }
    }

    #[inline]
    pub(crate) fn of_value(&self, value: Value, lane: u8) -> Variable {
        let later = |lane: u8| {
            let tuple = self.tuples.partition_point(|&tuple| tuple < value);
            self.function.value_count() + tuple * LATER_LANES + usize::from(lane)
        };
        Variable::new(PReg::COUNT + lane.checked_sub(1).map_or(value.index(), later))
    }

    #[inline]
    pub(crate) fn of_operand(&self, operand: Operand, lane: u8) -> Variable {
        match (operand.value(), operand.constraint()) {
            (Some(value), _) => self.of_value(value, lane),
            (None, Constraint::Fixed(reg)) => Variable::new(reg.index()),
            (None, _) => unreachable!("the validator accepts only fixed physical operands"),
        }
    }

    pub(crate) fn lane(&self, variable: Variable) -> u8 {
        let later = variable.index().checked_sub(PReg::COUNT + self.function.value_count());
        later.map_or(0, |n| (n % LATER_LANES + 1) as u8)
    }
}

impl Variable {
    /// The register that it stands for, if it is a physical one.
    pub(crate) fn physical(self) -> Option<PReg> {
        let bank = *Bank::ALL.get(self.index() / PReg::PER_BANK)?;
        Some(PReg::new(bank, (self.index() % PReg::PER_BANK) as u8))
    }
}

/// Where `lane` of the value of `operand` lies, if that is at `first`. It must fit there.
#[inline]
pub(crate) fn lane_location(
    function: &Function,
    operand: Operand,
    first: Location,
    lane: u8,
) -> Location {
    match first.reg() {
        Some(reg) if lane > 0 => function.operand_shape(operand).lane(reg, lane).into(),
        _ => first,
    }
}

/// The size of each bank's registers: that of its widest class.
pub(crate) fn widest_bytes(file: &RegFile) -> [u16; Bank::COUNT] {
    Bank::ALL.map(|bank| {
        let classes = file.classes.iter().filter(|class| class.bank == bank);
        classes.map(|class| class.lane_bytes).max().unwrap_or(u16::MAX)
    })
}
