//! The state of printing a function, and the phrases that its lines share.

use alloc::{string::String, vec, vec::Vec};
use core::fmt::{self, Display, Write};

use bitvec::{bitvec, vec::BitVec};
use cranelift_entity::EntityRef;

use super::names::{self, Names};
use crate::editable::{BlockId, Body, Module, Numbering, Span};
use crate::text::spelling::NAMED_REGS;
use crate::{Allocation, InstRange, Location, RegClass, Value};

/// The state of printing one function.
pub(super) struct Printer<'a> {
    pub(super) out: &'a mut String,
    pub(super) module: &'a Module,
    pub(super) body: &'a Body,
    pub(super) names: Names,
    pub(super) numbering: Numbering,
    pub(super) allocation: Option<&'a Allocation>,
    /// Whether the register file has the AArch64 classes, and so their names for registers.
    pub(super) is_aarch64: bool,
    /// For each value, whether the text so far tells its class.
    pub(super) has_class: BitVec,
    /// For each value, how many operands write it.
    pub(super) writes: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(
        out: &'a mut String,
        module: &'a Module,
        body: &'a Body,
        allocation: Option<&'a Allocation>,
    ) -> Self {
        let mut writes = vec![0_u8; body.values().len()];
        for value in body.all_insts().flat_map(|inst| body[inst].written_values()) {
            writes[value.index()] = writes[value.index()].saturating_add(1);
        }
        Self {
            out,
            module,
            body,
            names: Names::new(body),
            numbering: Numbering::new(body),
            allocation,
            is_aarch64: body.reg_file.classes.starts_with(&module.reg_file().classes),
            has_class: bitvec![0; body.values().len()],
            writes,
        }
    }

    /// A block with its parameters, or an edge with its arguments.
    pub(super) fn label(&mut self, block: BlockId, values: &[Value]) -> fmt::Result {
        self.out.push_str(self.names.label(block));
        if !values.is_empty() {
            self.out.push('(');
            self.list(values, |printer, &value| printer.value(value, None))?;
            self.out.push(')');
        }
        Ok(())
    }

    /// A value, with its class at the first use unless the instruction has `implied` it.
    pub(super) fn value(&mut self, value: Value, implied: Option<RegClass>) -> fmt::Result {
        write!(self.out, "{}", self.names.value(value))?;
        let class = self.body.class(value);
        if self.has_class.replace(value.index(), true) || implied == Some(class) {
            return Ok(());
        }
        write!(self.out, ":{}", names::class(&self.body.reg_file, class))
    }

    pub(super) fn location(&self, location: Location) -> impl Display + use<> {
        let name =
            location.reg().filter(|_| self.is_aarch64).map_or("", |reg| NAMED_REGS.word(reg));
        fmt::from_fn(move |f| if name.is_empty() { location.fmt(f) } else { f.write_str(name) })
    }

    pub(super) fn range(&self, span: Span) -> Option<impl Display + use<>> {
        let range: InstRange = self.numbering.range(span)?;
        Some(fmt::from_fn(move |f| write!(f, "{}..{}", range.start().index(), range.end().index())))
    }

    pub(super) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        items.into_iter().enumerate().try_for_each(|(index, item)| {
            self.out.push_str(if index == 0 { "" } else { ", " });
            write(self, item)
        })
    }
}
