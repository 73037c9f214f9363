//! Values that a moving collector may change.

use crate::Value;

/// How a value follows the objects that a collector moves.
///
/// At each safepoint that it lives across, such a value is a *root*: an operand with
/// [`Access::Modify`](crate::Access::Modify) under [`Constraint::State`](crate::Constraint::State),
/// or under [`Constraint::StackState`](crate::Constraint::StackState) if the instruction has
/// clobbers. The locations of the roots are the stack map. Since a safepoint redefines them, no
/// earlier copy in a register or a spill slot, and no rematerialisation, can stand in for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// The collector gives it its new contents.
    Object,
    /// A derived pointer, which moves by as much as this value does. That is a root wherever the
    /// derived pointer is.
    Derived(Value),
}

impl Reference {
    /// The base of a derived pointer.
    pub fn base(self) -> Option<Value> {
        match self {
            Self::Object => None,
            Self::Derived(base) => Some(base),
        }
    }
}
