//! Writes an instruction.

use alloc::{format, string::String, vec::Vec};
use core::fmt::{self, Display, Write};

use smallvec::SmallVec;

use super::names::{self, Name, Quoted};
use super::printer::Printer;
use crate::aarch64::{RegField, call_clobbers};
use crate::editable::{
    FrameArea, FramePlace, InstData, Op, Opaque, Raw, SymbolRef, Trigger, machine,
};
use crate::text::spelling::{ACCESSES, CONVENTIONS, COSTS, EXCLUSIVES, KINDS};
use crate::{
    Access, Bank, Clobbers, Constraint, Footprint, InstKind, Lanes, Location, MemoryEffect,
    Operand, Storage,
};

/// An operand at its place in the line.
#[derive(Clone, Copy)]
struct Shown {
    operand: Operand,
    /// The access that goes without saying.
    usual: Access,
    /// The register field that it fills, which tells its access and its constraint.
    field: Option<RegField>,
    /// Where it was allocated, unless that goes without saying.
    location: Option<Location>,
}

impl Printer<'_> {
    pub(super) fn inst(
        &mut self,
        whole: &InstData,
        locations: Option<&[Location]>,
        is_deleted: bool,
    ) -> fmt::Result {
        // A guard or a poll is its word, and then its branch like any other.
        let mut data = whole.without_site();
        whole.exit_test().inspect(|&opcode| data.to_mut().op = Op::Machine(opcode));
        let data = &*data;
        self.out.push_str(if is_deleted { "  - " } else { "    " });
        let shown = arrange(data, locations, is_deleted);
        let (results, inputs) = shown.split_at(shown.partition_point(|op| op.usual == Access::Def));
        self.list(results, Self::operand)?;
        write!(self.out, "{}{}", if results.is_empty() { "" } else { " = " }, op_name(&whole.op))?;
        match data.op {
            Op::Const(bits) => self.constant(data, bits)?,
            Op::BlockAddress(block) => write!(self.out, " {}", self.names.label(block))?,
            Op::Raw(ref raw) => self.raw(raw, inputs)?,
            Op::Call | Op::TailCall => self.call(data, inputs)?,
            _ => self.arguments(data, inputs)?,
        }
        self.out.push_str(if data.edges.is_empty() { "" } else { " -> " });
        self.list(&data.edges, |printer, edge| printer.label(edge.target, &edge.args))?;
        self.marks(data)?;
        self.site_marks(whole, locations)?;
        writeln!(self.out)
    }

    fn arguments(&mut self, data: &InstData, inputs: &[Shown]) -> fmt::Result {
        let mut separators = [" "].into_iter().chain(core::iter::repeat(", "));
        let mut separator = || separators.next().unwrap_or_default();
        for input in inputs {
            self.out.push_str(separator());
            self.operand(input)?;
        }
        if let Some(symbol) = data.symbol {
            self.out.push_str(separator());
            self.symbol(symbol)?;
        }
        for (index, &imm) in data.imms.iter().enumerate() {
            match data.opcode().and_then(|opcode| opcode.desc().imms().get(index)) {
                Some(field) => write!(self.out, "{}{}", separator(), field.display(imm))?,
                None => write!(self.out, "{}{imm}", separator())?,
            }
        }
        match data.op {
            Op::FrameAddress(place)
            | Op::FrameLoad { place, .. }
            | Op::FrameStore { place, .. } => {
                write!(self.out, "{}{}", separator(), frame_place(place))
            }
            _ => Ok(()),
        }
    }

    fn call(&mut self, data: &InstData, mut inputs: &[Shown]) -> fmt::Result {
        self.out.push(' ');
        match data.symbol {
            Some(symbol) => self.symbol(symbol)?,
            None => inputs.split_off_first().map_or(Ok(()), |target| self.operand(target))?,
        }
        self.out.push('(');
        self.list(inputs, Self::operand)?;
        write!(self.out, ")")
    }

    fn raw(&mut self, raw: &Raw, inputs: &[Shown]) -> fmt::Result {
        write!(self.out, " {:#010x}{}", raw.word, if inputs.is_empty() { "" } else { ", " })?;
        self.list(inputs, Self::operand)?;
        if !raw.fields.is_empty() {
            self.out.push_str(" !fields(");
            self.list(&raw.fields, |printer, field| match field {
                Some(at) => write!(printer.out, "{at}"),
                None => write!(printer.out, "none"),
            })?;
            self.out.push(')');
        }
        raw.clobbers.map_or(Ok(()), |clobbers| self.clobbers(clobbers))
    }

    fn symbol(&mut self, SymbolRef { symbol, addend }: SymbolRef) -> fmt::Result {
        write!(self.out, "@{}", Name(self.module.name(symbol)))?;
        if addend == 0 { Ok(()) } else { write!(self.out, "{addend:+}") }
    }

    fn constant(&mut self, data: &InstData, bits: u64) -> fmt::Result {
        let class = data.written_values().next().map(|result| self.body.class(result));
        let info = class.and_then(|class| self.body.reg_file.classes.get(class.index()));
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        let is_narrow = bits >> 32 == 0;
        match info.map(|info| (info.bank, info.lane_bytes)) {
            Some((Bank::INT, 4)) if is_narrow => write!(self.out, " {}", bits as i32),
            Some((Bank::INT, 8)) if (bits as i64).unsigned_abs() >> 48 == 0 => {
                write!(self.out, " {}", bits as i64)
            }
            Some((Bank::FLOAT, 4)) if is_narrow && !single.is_nan() => {
                write!(self.out, " {single:?}")
            }
            Some((Bank::FLOAT, 8)) if !double.is_nan() => write!(self.out, " {double:?}"),
            _ => write!(self.out, " {bits:#x}"),
        }
    }

    fn operand(&mut self, &Shown { operand, usual, field, location }: &Shown) -> fmt::Result {
        let implied = field.filter(|_| operand.lanes().is_none()).map(RegField::class);
        match (operand.value(), operand.constraint()) {
            (Some(value), _) => self.value(value, implied)?,
            (None, Constraint::Fixed(reg)) => write!(self.out, "{}", self.location(reg.into()))?,
            (None, _) => self.out.push('?'),
        }
        let mut separator = "[";
        let mut qualify = |out: &mut dyn Write, qualifier: fmt::Arguments| {
            write!(out, "{}{qualifier}", core::mem::replace(&mut separator, ", "))
        };
        if field.is_none() && operand.access() != usual {
            qualify(self.out, format_args!("{}", ACCESSES.word(operand.access())))?;
        }
        match operand.value().filter(|_| field.is_none()).map(|_| operand.constraint()) {
            None | Some(Constraint::Reg) => {}
            Some(Constraint::Class(class)) => {
                qualify(
                    self.out,
                    format_args!("class {}", names::class(&self.body.reg_file, class)),
                )?;
            }
            Some(Constraint::Fixed(reg)) => {
                let reg = self.location(reg.into());
                qualify(self.out, format_args!("{reg}"))?;
            }
            Some(Constraint::Tied(input)) => qualify(self.out, format_args!("tied {input}"))?,
            Some(Constraint::Any) => qualify(self.out, format_args!("any"))?,
            Some(Constraint::State) => qualify(self.out, format_args!("state"))?,
            Some(Constraint::StackState) => qualify(self.out, format_args!("stack_state"))?,
            Some(Constraint::Stack) => qualify(self.out, format_args!("stack"))?,
        }
        match operand.lanes() {
            None => {}
            Some(Lanes { first, count: 1 }) => qualify(self.out, format_args!("lane {first}"))?,
            Some(Lanes { first, count }) => {
                qualify(self.out, format_args!("lanes {first}-{}", first + count - 1))?;
            }
        }
        self.out.push_str(if separator == "[" { "" } else { "]" });
        location.map_or(Ok(()), |location| write!(self.out, "@{}", self.location(location)))
    }

    fn marks(&mut self, data: &InstData) -> fmt::Result {
        if let Op::Opaque(opaque) = &data.op {
            self.opaque_marks(opaque)?;
        }
        if let Some(&clobbers) = data.callee_clobbers.as_deref() {
            match CONVENTIONS.0.iter().find(|entry| entry.1.clobbers() == clobbers) {
                Some((name, _)) => write!(self.out, " !{name}")?,
                None => self.clobbers(clobbers)?,
            }
        }
        let memory = data.memory;
        if let Some(region) = memory.region {
            write!(self.out, " !region({})", region.0)?;
        }
        let flags = [memory.read_only, memory.volatile, memory.cannot_fault];
        let marks = [" !read_only", " !volatile", " !cannot_fault"].into_iter().zip(flags);
        self.out.extend(marks.filter_map(|(mark, is_set)| is_set.then_some(mark)));
        if let Some(remat) = &data.remat {
            write!(self.out, " !repeat({}", COSTS.word(remat.cost))?;
            if let Some(spans) = &remat.valid {
                let ranges = SmallVec::<[_; 4]>::from_iter(
                    spans.iter().filter_map(|&span| self.range(span)),
                );
                self.out.push_str(if ranges.is_empty() { " over" } else { " over " });
                self.list(ranges, |printer, range| write!(printer.out, "{range}"))?;
            }
            self.out.push(')');
        }
        data.loc.map_or(Ok(()), |loc| write!(self.out, " !loc({}:{})", loc.line, loc.column))
    }

    fn opaque_marks(&mut self, opaque: &Opaque) -> fmt::Result {
        if opaque.kind != InstKind::Plain {
            write!(self.out, " !{}", KINDS.word(opaque.kind))?;
        }
        self.out.push_str(if opaque.is_safepoint { " !safepoint" } else { "" });
        if let Some(half) = opaque.exclusive {
            write!(self.out, " !exclusive({})", EXCLUSIVES.word(half))?;
        }
        match opaque.memory {
            Some(MemoryEffect::Read { footprint, may_fault }) => {
                let mut words = footprint_words(footprint);
                words.extend(may_fault.then(|| "may_fault".into()));
                write!(self.out, " !reads({})", words.join(" "))?;
            }
            Some(MemoryEffect::Write(footprint)) => {
                write!(self.out, " !writes({})", footprint_words(footprint).join(" "))?;
            }
            None => {}
        }
        opaque.clobbers.map_or(Ok(()), |clobbers| self.clobbers(clobbers))
    }

    fn clobbers(&mut self, clobbers: Clobbers) -> fmt::Result {
        if clobbers == call_clobbers() {
            return write!(self.out, " !clobbers(call)");
        }
        write!(self.out, " !clobbers({})", clobbers.whole)?;
        if clobbers.upper.is_empty() {
            return Ok(());
        }
        write!(self.out, " !clobbers_upper({})", clobbers.upper)
    }
}

fn footprint_words(Footprint { storage, region, extent }: Footprint) -> Vec<String> {
    let parts = [
        match storage {
            Storage::Unknown => None,
            Storage::Shared(object) => Some(format!("shared {object}")),
            Storage::Private(object) => Some(format!("private {object}")),
            Storage::Constant => Some("constant".into()),
        },
        region.map(|region| format!("region {region}")),
        extent.map(|extent| format!("size {} offset {}", extent.bytes, extent.offset)),
        extent.and_then(|extent| extent.base).map(|base| format!("base {base}")),
    ];
    parts.into_iter().flatten().collect()
}

/// The operands in the order of the text: those before the `=`, and then the others.
fn arrange(
    data: &InstData,
    locations: Option<&[Location]>,
    is_deleted: bool,
) -> SmallVec<[Shown; 6]> {
    let show = |position: usize, usual, field: Option<RegField>| {
        let operand = data.operands[position];
        let evident = match operand.constraint() {
            _ if is_deleted => Some(Location::NONE),
            Constraint::Fixed(reg) => Some(reg.into()),
            _ => None,
        };
        let location = locations.map(|all| all.get(position).copied().unwrap_or(Location::NONE));
        Shown { operand, usual, field, location: location.filter(|&found| Some(found) != evident) }
    };
    if let Op::Machine(opcode) = data.op {
        let mut fields = machine::written_then_read(opcode);
        let results = data.result_positions().map(|position| (position, Access::Def));
        let inputs = data.input_positions().map(|position| (position, Access::Read));
        return results
            .chain(inputs)
            .map(|(position, usual)| show(position, usual, fields.next()))
            .collect();
    }
    let is_result = |operand: &&Operand| matches!(operand.access(), Access::Def | Access::EarlyDef);
    let results = data.operands.iter().take_while(is_result).count();
    let usual = |position| if position < results { Access::Def } else { Access::Read };
    (0..data.operands.len()).map(|position| show(position, usual(position), None)).collect()
}

fn op_name(op: &Op) -> impl Display {
    fmt::from_fn(move |f| match op {
        Op::Machine(opcode) => opcode.fmt(f),
        Op::Args => f.write_str("args"),
        Op::Copy => f.write_str("copy"),
        Op::Move => f.write_str("move"),
        Op::Const(_) => f.write_str("const"),
        Op::Address => f.write_str("address"),
        Op::FrameAddress(_) => f.write_str("frame_address"),
        Op::FrameLoad { bytes, .. } => write!(f, "frame_load.{bytes}"),
        Op::FrameStore { bytes, .. } => write!(f, "frame_store.{bytes}"),
        Op::Call => f.write_str("call"),
        Op::TailCall => f.write_str("tail_call"),
        Op::Return => f.write_str("return"),
        Op::Jump => f.write_str("jump"),
        Op::BlockAddress(_) => f.write_str("block_address"),
        Op::Raw(_) => f.write_str("raw"),
        Op::Switch => f.write_str("switch"),
        Op::Guard(trigger) | Op::Poll(trigger) => {
            f.write_str(if matches!(op, Op::Guard(_)) { "guard " } else { "poll " })?;
            match trigger {
                Trigger::Branch(opcode) => opcode.fmt(f),
                Trigger::Always => f.write_str("always"),
                Trigger::Patched => f.write_str("patched"),
            }
        }
        Op::PatchableBranch => f.write_str("patchable_branch"),
        Op::ExitStub => f.write_str("exit_stub"),
        Op::Opaque(opaque) => Quoted(opaque.name.as_bytes()).fmt(f),
    })
}

fn frame_place(FramePlace { area, offset }: FramePlace) -> impl Display {
    fmt::from_fn(move |f| {
        match area {
            FrameArea::Object(object) => object.fmt(f)?,
            FrameArea::Incoming => f.write_str("incoming")?,
            FrameArea::Outgoing => f.write_str("outgoing")?,
        }
        if offset == 0 { Ok(()) } else { write!(f, "+{offset}") }
    })
}
