//! Writes a function's directives, its blocks and what the allocator inserted.

use alloc::{string::String, string::ToString, vec::Vec};
use core::fmt::{self, Display, Write};

use bitvec::bitvec;
use cranelift_entity::EntityRef;

use super::names::{Name, linkage};
use super::printer::Printer;
use crate::editable::{BlockId, InstId, Symbol};
use crate::text::spelling::{self, BANKS, REG_SETS};
use crate::{EditKind, Inst, Location, RegSet};

/// The text of a function, in pieces for another layout. It leaves out the classes of values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parts {
    /// The name of each value, with its `%`.
    pub values: Vec<String>,
    /// The label of each block in layout order, with its parameters.
    pub labels: Vec<String>,
    /// Each instruction in layout order.
    pub insts: Vec<String>,
}

impl Printer<'_> {
    pub(super) fn function(&mut self, symbol: Symbol) -> fmt::Result {
        let (linkage, name) = (linkage(self.module, symbol), Name(self.module.name(symbol)));
        let state = if self.allocation.is_some() { " allocated" } else { "" };
        writeln!(self.out, "\n{linkage}function @{name}{state} {{")?;
        self.registers()?;
        self.frame()?;
        self.unused_values()?;
        self.references()?;
        self.debug_requests()?;
        let mut locations = self.allocation.map_or(&[][..], |allocation| &allocation.locations);
        let mut edits = self.allocation.map_or(&[][..], |allocation| &allocation.edits);
        let mut position = Inst::new(0);
        for block in self.body.blocks() {
            self.block_header(block)?;
            for data in self.body.insts(block).map(|inst| &self.body[inst]) {
                while edits.first().is_some_and(|edit| edit.before <= position) {
                    edits.split_off_first().map_or(Ok(()), |edit| self.edit(edit.kind))?;
                }
                let own = locations.split_off(..data.operands.len()).unwrap_or_default();
                let is_deleted = self.allocation.is_some_and(|all| all.is_deleted(position));
                self.inst(data, self.allocation.map(|_| own), is_deleted)?;
                position = Inst::new(position.index() + 1);
            }
        }
        writeln!(self.out, "}}")
    }

    pub(super) fn parts(mut self) -> Result<Parts, fmt::Error> {
        let body = self.body;
        self.has_class.fill(true);
        let mut parts = Parts::default();
        parts.values.extend(body.values().map(|value| self.names.value(value).to_string()));
        for block in body.blocks() {
            self.label(block, &body[block].params)?;
            parts.labels.push(core::mem::take(self.out));
            for inst in body.insts(block) {
                self.inst(&body[inst], None, false)?;
                parts.insts.push(core::mem::take(self.out).trim().into());
            }
        }
        Ok(parts)
    }

    /// How the register file differs from the target's, less the pinned registers.
    fn registers(&mut self) -> fmt::Result {
        let (file, mut usual) = (&self.body.reg_file, crate::aarch64::reg_file(self.module.abi()));
        usual.allocatable -= self.module.pinned();
        usual.callee_saved -= self.module.pinned();
        if !self.is_aarch64 {
            writeln!(self.out, "    no_classes")?;
            usual.wraps_after = RegSet::EMPTY;
        }
        for info in file.classes.iter().skip(if self.is_aarch64 { usual.classes.len() } else { 0 })
        {
            let (name, bank) = (Name(&info.name), BANKS.word(info.bank));
            write!(self.out, "    class {name} {bank} bytes {}", info.lane_bytes)?;
            if info.scalable {
                write!(self.out, " scalable")?;
            }
            if info.lanes != 1 {
                write!(self.out, " lanes {}", info.lanes)?;
            }
            let mut starts = RegSet::EMPTY;
            starts[info.bank] = info.starts;
            self.end_with_regs(" =", starts)?;
        }
        let sets = spelling::reg_sets(file).into_iter().zip(spelling::reg_sets(&usual));
        for (name, (set, _)) in REG_SETS.iter().zip(sets).filter(|(_, (set, usual))| set != usual) {
            self.end_with_regs(format_args!("    {name}"), set)?;
        }
        Ok(())
    }

    fn end_with_regs(&mut self, start: impl Display, set: RegSet) -> fmt::Result {
        writeln!(self.out, "{start}{}{}", if set.is_empty() { "" } else { " " }, set)
    }

    fn frame(&mut self) -> fmt::Result {
        if let Some(path) = &self.body.source {
            writeln!(self.out, "    source {}", super::names::Quoted(path.as_bytes()))?;
        }
        if self.body.returns_twice {
            writeln!(self.out, "    returns_twice")?;
        }
        if self.body.incoming_bytes > 0 {
            writeln!(self.out, "    incoming {}", self.body.incoming_bytes)?;
        }
        for (object, data) in &self.body.stack_objects {
            writeln!(self.out, "    {object} size {} align {}", data.size, data.align)?;
        }
        for (slot, info) in self.allocation.iter().flat_map(|allocation| &allocation.slots) {
            writeln!(self.out, "    {slot} size {} offset {}", info.bytes, info.offset)?;
        }
        Ok(())
    }

    /// Lists the values that no block uses, so that the others keep their numbers.
    fn unused_values(&mut self) -> fmt::Result {
        let body = self.body;
        let mut is_used = bitvec![0; body.values().len()];
        let params = body.blocks().flat_map(|block| body[block].params.iter().copied());
        let operands =
            body.all_insts().flat_map(|inst| &body[inst].operands).filter_map(|op| op.value());
        params.chain(operands).for_each(|value| is_used.set(value.index(), true));
        let unused = Vec::from_iter(body.values().filter(|value| !is_used[value.index()]));
        for line in unused.chunks(8) {
            self.out.push_str("    values ");
            self.list(line, |printer, &value| printer.value(value, None))?;
            self.out.push('\n');
        }
        Ok(())
    }

    fn debug_requests(&mut self) -> fmt::Result {
        for watch in &self.body.watches {
            let Some(range) = self.range(watch.span) else { continue };
            self.out.push_str("    watch ");
            self.value(watch.value, None)?;
            writeln!(self.out, " label {} over {range}", watch.label)?;
        }
        for found in self.allocation.iter().flat_map(|allocation| &allocation.debug_ranges) {
            let Some(range) = self.range(self.numbering.span(found.insts)) else { continue };
            let location = self.location(found.location);
            writeln!(self.out, "    found {location} label {} over {range}", found.label)?;
        }
        Ok(())
    }

    fn block_header(&mut self, block: BlockId) -> fmt::Result {
        let data = &self.body[block];
        self.label(block, &data.params)?;
        self.out.push_str(if data.cold { ": !cold" } else { ":" });
        if let Some(frequency) = data.frequency {
            write!(self.out, " !frequency({frequency:?})")?;
        }
        writeln!(self.out)
    }

    fn edit(&mut self, kind: EditKind) -> fmt::Result {
        match kind {
            EditKind::Move { from, to, bytes } => {
                let verb = spelling::move_verb(from, to);
                let (from, to) = (self.location(from), self.location(to));
                writeln!(self.out, "  + {verb}.{bytes} {from} -> {to}")
            }
            EditKind::Remat { inst, to, inputs } => {
                let id: Option<&InstId> = self.numbering.inst_ids.get(inst);
                let result = id.and_then(|&id| self.body[id].written_values().next());
                match result.filter(|value| self.writes[value.index()] == 1) {
                    Some(value) => write!(self.out, "  + remat {}", self.names.value(value))?,
                    None => write!(self.out, "  + remat {}", inst.index())?,
                }
                if let Some(last) = inputs.iter().rposition(Option::is_some) {
                    self.out.push('(');
                    self.list(&inputs[..=last], |printer, input| {
                        let location =
                            printer.location(input.map_or(Location::NONE, Location::from));
                        write!(printer.out, "{location}")
                    })?;
                    self.out.push(')');
                }
                writeln!(self.out, " -> {}", self.location(to.into()))
            }
        }
    }
}
