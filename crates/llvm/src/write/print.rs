//! Spells out a function's body.

use regsplit_machine_ir::{Bank, Inst, Location, SpillSlot};

use super::code::{Code, Kind, Line, Touch, ranges_of};
use super::liveness::Live;
use crate::Lowered;
use crate::aarch64::registers::Span;
use crate::lower::{Mention, Role};
use crate::mir::{self, RegisterFlags, RegisterOperand};

pub(super) fn body(lowered: &Lowered, code: &Code, out: &mut String) {
    let start = out.len();
    out.push_str("body: |\n");
    let mut printer = Printer { lowered, code, out };
    for (position, block) in lowered.machine.blocks.iter().enumerate() {
        printer.block_head(position, block);
        for index in code.blocks[position].clone() {
            printer.line(&code.lines[index]);
            for reg in code.undefined_after(index).iter() {
                printer.out.push_str("    ");
                Span::single(reg, if reg.bank() == Bank::INT { 8 } else { 16 }).write(printer.out);
                printer.out.push_str(" = IMPLICIT_DEF\n");
            }
        }
    }
    // MIR escapes the tabs in its strings, so these came from between words.
    if out[start..].contains('\t') {
        let spaced = out.split_off(start).replace('\t', " ");
        out.push_str(&spaced);
    }
}

struct Printer<'p> {
    lowered: &'p Lowered<'p>,
    code: &'p Code<'p>,
    out: &'p mut String,
}

impl Printer<'_> {
    fn block_head(&mut self, position: usize, block: &mir::Block) {
        self.out.extend([
            if position == 0 { "  " } else { "\n  " },
            block.label,
            "\n    successors:",
        ]);
        for (successor, separator) in block.successors.iter().zip(separators(" ")) {
            self.out.extend([separator, "%bb."]);
            self.number(self.lowered.machine.blocks[successor.block].number.into());
            if let Some(probability) = successor.probability {
                self.out.push_str("(0x");
                let digits = (0..8).rev().map(|digit| probability >> (digit * 4) & 15);
                self.out.extend(digits.filter_map(|digit| char::from_digit(digit, 16)));
                self.out.push(')');
            }
        }
        self.live_ins(block, self.code.live_ins[position], position == 0);
        self.out.push('\n');
    }

    /// Lists what is live, with the flags and reserved registers that the input listed. Unused
    /// arguments stay too.
    fn live_ins(&mut self, block: &mir::Block, mut live: Live, is_entry: bool) {
        let mut separators = separators("\n    liveins: ");
        for &name in &block.live_ins {
            match Span::parse(name) {
                Ok(Some(span))
                    if span.units().all(|unit| !self.lowered.reserved.contains(unit)) =>
                {
                    if is_entry {
                        live.add(span);
                    }
                }
                _ => self.out.extend(separators.next().into_iter().chain(["$", name])),
            }
        }
        for (span, separator) in live.spans().zip(separators) {
            self.out.push_str(separator);
            span.write(self.out);
        }
    }

    fn line(&mut self, line: &Line) {
        if line.kind == Kind::Dropped {
            return;
        }
        self.out.push_str("    ");
        let touches = &self.code.touches[line.touches.clone()];
        match line.kind {
            Kind::Input(index) => self.inst(index, line.role, touches, true),
            Kind::Remat(index) => self.inst(index, line.role, touches, false),
            Kind::Debug(index, before) => self.debug(index, before),
            Kind::Move(copy) => self.transfer(touches, copy),
            Kind::Spill(slot) | Kind::Reload(slot) => self.slot_access(slot, &touches[0]),
            Kind::Dropped => {}
        }
        self.out.push('\n');
    }

    /// Writes an instruction of the input. Its attributes belong to its own place only.
    fn inst(&mut self, index: usize, role: Role, touches: &[Touch], is_in_place: bool) {
        let Lowered { machine, links, .. } = self.lowered;
        let inst = &machine.insts[index];
        let (opcode, before, after) = match (role, touches) {
            // Later passes remove a copy to a W register as if it left the upper half alone.
            (Role::Zero, &[to]) if to.live_bytes == 8 => {
                let span = Span { bytes: 8, ..to.span };
                self.register(
                    &Touch { span, ..to },
                    RegisterFlags::default(),
                    is_virtual(links.mentions[inst.operands.start]),
                );
                self.out.push_str(" = COPY $xzr");
                return self.attributes(inst, ", ", is_in_place);
            }
            (Role::ZeroExtension, _) => ("ORRWrs", " $wzr, ", ", 0"),
            (Role::Copy, [to, from]) if to.span == from.span => ("KILL", " ", ""),
            _ => (inst.opcode, " ", ""),
        };
        let mut operands =
            machine.operands(inst).iter().zip(&links.mentions[inst.operands.clone()]);
        let mut remaining = touches.iter();
        for (separator, (operand, &mention)) in
            separators("").take(inst.result_count).zip(&mut operands)
        {
            self.out.push_str(separator);
            self.operand(operand, mention, &mut remaining, true);
        }
        let space = if inst.flags.is_empty() { "" } else { " " };
        self.out.extend([
            if inst.result_count > 0 { " = " } else { "" },
            inst.flags,
            space,
            opcode,
        ]);
        let mut separator = before;
        for (operand, &mention) in operands {
            self.out.push_str(std::mem::replace(&mut separator, ", "));
            self.operand(operand, mention, &mut remaining, false);
        }
        self.out.push_str(after);
        for span in widened(touches) {
            self.out.extend([std::mem::replace(&mut separator, ", "), "implicit-def "]);
            span.write(self.out);
        }
        self.attributes(inst, separator, is_in_place);
    }

    fn attributes(&mut self, inst: &mir::Inst, separator: &str, is_in_place: bool) {
        if is_in_place && !inst.attributes.is_empty() {
            self.out.extend([separator, inst.attributes]);
        }
        if !inst.memory.is_empty() {
            self.out.extend([" :: ", inst.memory]);
        }
    }

    fn operand(
        &mut self,
        operand: &mir::Operand,
        mention: Mention,
        touches: &mut std::slice::Iter<Touch>,
        is_result: bool,
    ) {
        let touch = if matches!(mention, Mention::Ignored) { None } else { touches.next() };
        let (Some(touch), Some(&RegisterOperand { flags, tied_def, .. })) =
            (touch, operand.register())
        else {
            return self.out.push_str(operand.text);
        };
        self.out.push_str(match (flags.implicit, flags.def) {
            (true, true) => "implicit-def ",
            (true, false) => "implicit ",
            (false, true) if !is_result => "def ",
            (false, _) => "",
        });
        self.register(touch, flags, is_virtual(mention) && !flags.implicit);
        if let Some(position) = tied_def {
            self.out.push_str("(tied-def ");
            self.number(position.into());
            self.out.push(')');
        }
    }

    fn register(&mut self, touch: &Touch, flags: RegisterFlags, is_renamable: bool) {
        self.out.push_str(match (touch.writes, touch.reads, touch.live_bytes) {
            (false, false, _) => "undef ",
            (true, _, 0) => "dead ",
            (_, true, 0) => "killed ",
            _ => "",
        });
        if flags.early_clobber {
            self.out.push_str("early-clobber ");
        }
        if is_renamable {
            self.out.push_str("renamable ");
        }
        touch.span.write(self.out);
    }

    fn transfer(&mut self, touches: &[Touch], copy: Option<usize>) {
        for (touch, separator) in touches.iter().zip(["", " = COPY "]) {
            self.out.push_str(separator);
            self.register(touch, RegisterFlags::default(), true);
        }
        for span in widened(touches) {
            self.out.push_str(", implicit-def ");
            span.write(self.out);
        }
        let attributes = copy.map_or("", |index| self.lowered.machine.insts[index].attributes);
        if let Some(at) = attributes.find("debug-location") {
            self.out.extend([", ", &attributes[at..]]);
        }
    }

    fn slot_access(&mut self, slot: SpillSlot, touch: &Touch) {
        let letters = if touch.span.first.bank() == Bank::INT { "WWWXX" } else { "BHSDQ" };
        let size = touch.span.bytes.ilog2() as usize;
        let letter = &letters[size..=size];
        if touch.writes {
            self.register(touch, RegisterFlags::default(), true);
            self.out.extend([" = LDR", letter, "ui "]);
        } else {
            self.out.extend(["STR", letter, "ui "]);
            self.register(touch, RegisterFlags::default(), true);
            self.out.push_str(", ");
        }
        self.slot(slot);
        self.out.push_str(", 0");
        for span in widened(std::slice::from_ref(touch)) {
            self.out.push_str(", implicit-def ");
            span.write(self.out);
        }
        let (verb, preposition) = if touch.writes { ("load", "from") } else { ("store", "into") };
        self.out.extend([" :: (", verb, " (s"]);
        self.number(u64::from(touch.span.bytes) * 8);
        self.out.extend([") ", preposition, " "]);
        self.slot(slot);
        self.out.push(')');
    }

    /// Writes a debug instruction with its registers where they are before `flat`, or as `$noreg`.
    fn debug(&mut self, index: usize, flat: Inst) {
        let Lowered { machine, links, .. } = self.lowered;
        let inst = &machine.insts[index];
        let operands = machine.operands(inst);
        // A second operand of 0 makes the first an address, so a slot can stand for its contents.
        let takes_slot =
            inst.opcode == "DBG_VALUE" && operands.get(1).is_some_and(|o| o.text == "$noreg");
        let mut is_in_slot = false;
        self.out.push_str(inst.opcode);
        for ((position, operand), separator) in
            inst.operands.clone().zip(operands).zip(separators(" "))
        {
            self.out.push_str(separator);
            let Mention::Virtual { part, .. } = links.mentions[position] else {
                self.out.push_str(if std::mem::take(&mut is_in_slot) { "0" } else { operand.text });
                continue;
            };
            let ranges = ranges_of(self.code.debug_ranges, position);
            let range = ranges.get(ranges.partition_point(|range| range.insts.end() <= flat));
            let found = range.filter(|range| range.insts.contains(flat));
            let location = found.map_or(Location::NONE, |range| range.location);
            match (location.reg(), location.slot()) {
                (Some(reg), _) => part.at(reg).write(self.out),
                (_, Some(slot)) if takes_slot && (part.lane, part.count) == (0, 1) => {
                    is_in_slot = true;
                    self.slot(slot);
                }
                _ => self.out.push_str("$noreg"),
            }
        }
        self.attributes(inst, if operands.is_empty() { " " } else { ", " }, true);
    }

    fn slot(&mut self, slot: SpillSlot) {
        self.out.push_str("%stack.");
        self.number(self.lowered.first_slot() + u64::from(self.code.slot_positions[slot]));
    }

    fn number(&mut self, number: u64) {
        let places = (0..=number.checked_ilog10().unwrap_or(0)).rev();
        self.out
            .extend(places.map(|place| char::from(b'0' + (number / 10u64.pow(place) % 10) as u8)));
    }
}

fn is_virtual(mention: Mention) -> bool {
    matches!(mention, Mention::Virtual { .. })
}

/// `first`, and then commas.
fn separators(first: &str) -> impl Iterator<Item = &str> {
    std::iter::once(first).chain(std::iter::repeat(", "))
}

/// The registers that an instruction defines beyond the widths that its operands name.
fn widened(touches: &[Touch]) -> impl Iterator<Item = Span> {
    let writes = || touches.iter().filter(|touch| touch.writes);
    let narrow = writes().filter(|touch| touch.live_bytes > touch.span.bytes);
    let spans = narrow
        .flat_map(|touch| touch.span.units().map(|unit| Span::single(unit, touch.live_bytes)));
    spans.filter(move |wide| {
        !writes().any(|Touch { span, .. }| {
            span.bytes >= wide.bytes && span.units().any(|unit| unit == wide.first)
        })
    })
}
