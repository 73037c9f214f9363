//! Spells out a function's body.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Bank, RegSet, SpillSlot};

use crate::machine::{InstId, RegisterFlags, Span};
use crate::mir::syntax::function::{Block, Inst, Operand, ParsedFunction, RegisterOperand};
use crate::rewrite::{Assignment, Code, DebugLocation, Kind, Line};

/// `first_slot` is the number of the stack object for the first spill slot.
pub(super) fn body(
    parsed: &ParsedFunction,
    reserved: RegSet,
    first_slot: u64,
    code: &Code,
    out: &mut String,
) {
    let start = out.len();
    out.push_str("body: |\n");
    let mut printer = Printer { parsed, reserved, first_slot, code, out };
    for (position, (block, written)) in parsed.blocks.iter().zip(&code.blocks).enumerate() {
        printer.out.push_str(if position == 0 { "  " } else { "\n  " });
        printer.block_head(block, &code.live_ins[written.live_ins]);
        code.lines[written.lines].iter().for_each(|line| printer.line(line));
    }
    // MIR escapes the tabs in its strings, so these came from between words.
    if out[start..].contains('\t') {
        let spaced = out.split_off(start).replace('\t', " ");
        out.push_str(&spaced);
    }
}

struct Printer<'p> {
    parsed: &'p ParsedFunction<'p>,
    reserved: RegSet,
    first_slot: u64,
    code: &'p Code,
    out: &'p mut String,
}

impl Printer<'_> {
    fn block_head(&mut self, block: &Block, live_ins: &[Span]) {
        self.out.extend([block.label, "\n    successors:"]);
        for (successor, separator) in block.successors.iter().zip(separators(" ")) {
            self.out.extend([separator, "%bb."]);
            self.number(self.parsed.blocks[successor.block].number.into());
            if let Some(probability) = successor.probability {
                self.out.push_str("(0x");
                let digits = (0..8).rev().map(|digit| probability >> (digit * 4) & 15);
                self.out.extend(digits.filter_map(|digit| char::from_digit(digit, 16)));
                self.out.push(')');
            }
        }
        // The flags and the reserved registers stay listed as they were.
        let mut separators = separators("\n    liveins: ");
        for &name in &block.live_ins {
            let span = Span::parse(name).ok().flatten();
            if span.is_none_or(|span| span.units().any(|unit| self.reserved.contains(unit))) {
                self.out.extend(separators.next().into_iter().chain(["$", name]));
            }
        }
        for (span, separator) in live_ins.iter().zip(separators) {
            self.out.push_str(separator);
            span.write(self.out);
        }
        self.out.push('\n');
    }

    fn line(&mut self, line: &Line) {
        self.out.push_str("    ");
        let insts = &self.parsed.insts;
        let inst = |id: InstId| &insts[id.index()];
        match line.kind {
            Kind::Input(id) | Kind::Remat(id) => self.inst(line, inst(id), inst(id).opcode),
            Kind::Kill(id) => self.inst(line, inst(id), "KILL"),
            Kind::Debug(id) | Kind::DebugAgain(id) => self.debug(line, inst(id)),
            Kind::Move => self.new_inst(line, " = COPY ", ""),
            Kind::Zero => self.new_inst(line, " = COPY $xzr", ""),
            Kind::ZeroExtend => self.new_inst(line, " = ORRWrs $wzr, ", ", 0"),
            Kind::ImplicitDef => self.new_inst(line, " = IMPLICIT_DEF", ""),
            Kind::Spill(slot) | Kind::Reload(slot) => self.slot_access(line, slot),
        }
        self.out.push('\n');
    }

    /// Writes an instruction of the input. Its attributes belong to its own place only.
    fn inst(&mut self, line: &Line, inst: &Inst, opcode: &str) {
        let mut assignments = self.code.operands_of(line).iter().peekable();
        let mut operands = self.parsed.operands(inst).iter().zip(0..).map(|(operand, position)| {
            (operand, assignments.next_if(|assignment| assignment.position == position))
        });
        for (separator, (operand, assignment)) in
            separators("").take(inst.result_count).zip(&mut operands)
        {
            self.out.push_str(separator);
            self.operand(operand, assignment, true);
        }
        let equals = if inst.result_count > 0 { " = " } else { "" };
        let space = if inst.flags.is_empty() { "" } else { " " };
        self.out.extend([equals, inst.flags, space, opcode]);
        let mut separator = " ";
        for (operand, assignment) in operands {
            self.out.push_str(std::mem::replace(&mut separator, ", "));
            self.operand(operand, assignment, false);
        }
        self.implicit_defs(line, &mut separator);
        match line.kind {
            Kind::Remat(_) => self.location(line, separator),
            _ => self.attributes(inst.attributes, separator),
        }
        if !inst.memory.is_empty() {
            self.out.extend([" :: ", inst.memory]);
        }
    }

    /// Writes the result of `line`, `middle`, its input if it has one, and `end`.
    fn new_inst(&mut self, line: &Line, middle: &str, end: &str) {
        let named =
            self.code.operands_of(line).iter().filter(|it| it.position != Assignment::ADDED);
        for (assignment, after) in named.zip([middle, end]) {
            self.register(assignment, RegisterFlags::default());
            self.out.push_str(after);
        }
        self.implicit_defs(line, &mut ", ");
        self.location(line, ", ");
    }

    fn slot_access(&mut self, line: &Line, slot: SpillSlot) {
        let operand = &self.code.operands_of(line)[0];
        let letters = if operand.span.first.bank() == Bank::INT { "WWWXX" } else { "BHSDQ" };
        let size = operand.span.bytes.ilog2() as usize;
        let letter = &letters[size..=size];
        if operand.writes {
            self.register(operand, RegisterFlags::default());
            self.out.extend([" = LDR", letter, "ui "]);
        } else {
            self.out.extend(["STR", letter, "ui "]);
            self.register(operand, RegisterFlags::default());
            self.out.push_str(", ");
        }
        self.slot(slot);
        self.out.push_str(", 0");
        self.implicit_defs(line, &mut ", ");
        self.location(line, ", ");
        let (verb, preposition) = if operand.writes { ("load", "from") } else { ("store", "into") };
        self.out.extend([" :: (", verb, " (s"]);
        self.number(u64::from(operand.span.bytes) * 8);
        self.out.extend([") ", preposition, " "]);
        self.slot(slot);
        self.out.push(')');
    }

    fn debug(&mut self, line: &Line, inst: &Inst) {
        let operands = self.parsed.operands(inst);
        let mut changes = self.code.debug_operands_of(line).iter().peekable();
        // A second operand of 0 makes the first an address, so a slot can stand for its contents.
        let takes_slot =
            inst.opcode == "DBG_VALUE" && operands.get(1).is_some_and(|o| o.text == "$noreg");
        let mut is_in_slot = false;
        self.out.push_str(inst.opcode);
        for ((operand, position), separator) in operands.iter().zip(0..).zip(separators(" ")) {
            self.out.push_str(separator);
            match changes.next_if(|change| change.position == position).map(|it| it.location) {
                None if std::mem::take(&mut is_in_slot) => self.out.push('0'),
                None => self.out.push_str(operand.text),
                Some(DebugLocation::Register(span)) => span.write(self.out),
                Some(DebugLocation::Slot(slot)) if takes_slot => {
                    is_in_slot = true;
                    self.slot(slot);
                }
                Some(_) => self.out.push_str("$noreg"),
            }
        }
        self.attributes(inst.attributes, if operands.is_empty() { " " } else { ", " });
    }

    fn implicit_defs(&mut self, line: &Line, separator: &mut &str) {
        for span in self.code.implicit_defs_of(line) {
            self.out.extend([std::mem::replace(separator, ", "), "implicit-def "]);
            span.write(self.out);
        }
    }

    /// Writes the source location that `line` takes from another instruction.
    fn location(&mut self, line: &Line, separator: &str) {
        let attributes =
            line.located_at.map(|id| self.parsed.insts[id.index()].attributes).unwrap_or_default();
        self.attributes(
            attributes.find("debug-location").map_or("", |at| &attributes[at..]),
            separator,
        );
    }

    fn attributes(&mut self, attributes: &str, separator: &str) {
        if !attributes.is_empty() {
            self.out.extend([separator, attributes]);
        }
    }

    fn operand(&mut self, operand: &Operand, assignment: Option<&Assignment>, is_result: bool) {
        let (Some(assignment), Some(&RegisterOperand { flags, tied_def, .. })) =
            (assignment, operand.register())
        else {
            return self.out.push_str(operand.text);
        };
        self.out.push_str(match (flags.implicit, flags.def) {
            (true, true) => "implicit-def ",
            (true, false) => "implicit ",
            (false, true) if !is_result => "def ",
            (false, _) => "",
        });
        self.register(assignment, flags);
        if let Some(position) = tied_def {
            self.out.push_str("(tied-def ");
            self.number(position.into());
            self.out.push(')');
        }
    }

    fn register(&mut self, assignment: &Assignment, flags: RegisterFlags) {
        self.out.push_str(match (assignment.writes, assignment.reads, assignment.live_bytes) {
            (false, false, _) => "undef ",
            (true, _, 0) => "dead ",
            (_, true, 0) => "killed ",
            _ => "",
        });
        if flags.early_clobber {
            self.out.push_str("early-clobber ");
        }
        if assignment.is_renamable {
            self.out.push_str("renamable ");
        }
        assignment.span.write(self.out);
    }

    fn slot(&mut self, slot: SpillSlot) {
        self.out.push_str("%stack.");
        self.number(self.first_slot + slot.index() as u64);
    }

    fn number(&mut self, number: u64) {
        let places = (0..=number.checked_ilog10().unwrap_or(0)).rev();
        self.out
            .extend(places.map(|place| char::from(b'0' + (number / 10u64.pow(place) % 10) as u8)));
    }
}

/// `first`, and then commas.
fn separators(first: &str) -> impl Iterator<Item = &str> {
    std::iter::once(first).chain(std::iter::repeat(", "))
}
