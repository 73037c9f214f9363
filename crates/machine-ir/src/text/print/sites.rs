//! Writes references, and the marks of sites.

use core::fmt::{self, Write};

use super::names::Name;
use super::printer::Printer;
use crate::editable::{InstData, StateItem};
use crate::{Location, Operand, Reference};

impl Printer<'_> {
    pub(super) fn references(&mut self) -> fmt::Result {
        for (&value, &reference) in &self.body.references {
            self.out.push_str(if reference == Reference::Object {
                "    reference "
            } else {
                "    derived "
            });
            self.value(value, None)?;
            if let Reference::Derived(base) = reference {
                self.out.push_str(" from ");
                self.value(base, None)?;
            }
            self.out.push('\n');
        }
        Ok(())
    }

    /// `locations` are those of all operands of `data`.
    pub(super) fn site_marks(
        &mut self,
        data: &InstData,
        locations: Option<&[Location]>,
    ) -> fmt::Result {
        let Some(site) = &data.site else { return Ok(()) };
        site.tag.map_or(Ok(()), |tag| write!(self.out, " !tag({tag})"))?;
        site.exit
            .map_or(Ok(()), |stub| write!(self.out, " !exit(@{})", Name(self.module.name(stub))))?;
        self.out.push_str(if site.is_patchable { " !patchable" } else { "" });
        self.out.push_str(if site.is_gc_leaf { " !gc_leaf" } else { "" });

        let first = data.operands.len() - data.state_operands().len();
        let location = |position: usize| {
            locations.map(|all| all.get(position).copied().unwrap_or(Location::NONE))
        };
        let mut operands = (first..data.operands.len()).map(|at| (data.operands[at], location(at)));
        if !site.state.is_empty() {
            self.out.push_str(" !state(");
            self.list(&site.state, |printer, item| match *item {
                StateItem::Constant(bits) => write!(printer.out, "{}", bits as i64),
                StateItem::Operand => {
                    operands.next().map_or(Ok(()), |it| printer.state_operand(it))
                }
            })?;
            self.out.push(')');
        }
        if operands.len() > 0 {
            self.out.push_str(" !roots(");
            self.list(operands, Self::state_operand)?;
            self.out.push(')');
        }
        Ok(())
    }

    fn state_operand(&mut self, (operand, location): (Operand, Option<Location>)) -> fmt::Result {
        operand.value().map_or(Ok(()), |value| self.value(value, None))?;
        location.map_or(Ok(()), |location| write!(self.out, "@{}", self.location(location)))
    }
}
