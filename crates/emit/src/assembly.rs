//! Assembly text, for the GNU and LLVM assemblers on ELF and for LLVM's on Mach-O.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use regsplit_machine_ir::aarch64::{Abi, Syntax};
use regsplit_machine_ir::editable::Symbol;

use crate::item::{AsmInst, Item, Label, Target, with_offsets};
use crate::program::{Contents, Placed, Section};
use crate::{Code, OutputError, Program, macho};

const BYTES_PER_LINE: usize = 16;

/// The note that lets a linker keep branch target identification on: the sizes of its name and its
/// contents, `NT_GNU_PROPERTY_TYPE_0`, and then `GNU_PROPERTY_AARCH64_FEATURE_1_AND` with one bit.
const BTI_NOTE: &str = "
\t.section .note.gnu.property,\"a\",%note
\t.p2align 3
\t.long 4, 16, 5
\t.asciz \"GNU\"
\t.long 0xc0000000, 4, 1, 0
";

impl Program {
    /// The text for an assembler, with unwind directives for ELF and linker hints for Mach-O.
    pub fn assembly(&self) -> Result<String, OutputError> {
        let syntax = if self.abi == Abi::Apple { Syntax::Apple } else { Syntax::Gnu };
        // Assemblers disagree about escapes, and on ELF a leading dot is for sections and labels.
        self.check_names(|name| {
            !name.contains(|c: char| c.is_control() || matches!(c, '"' | '\\' | '@'))
                && (syntax == Syntax::Apple || !name.starts_with('.'))
        })?;
        if syntax == Syntax::Apple {
            for (function, relocation) in self.relocations() {
                macho::r_type(self, function, relocation)?;
            }
        }
        Ok(Printer { program: self, syntax }.to_string())
    }
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    program: &'a Program,
    syntax: Syntax,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_apple() {
            writeln!(f, "\t.build_version macos, {}, 0", macho::MIN_MACOS)?;
        }
        writeln!(f, "\t.arch armv8.3-a+dotprod")?;
        for section in Section::ALL.into_iter().filter(|&it| self.program.extent(it).size > 0) {
            self.section(f, section)?;
            for (symbol, placed) in self.program.placed_in(section) {
                self.definition(f, symbol, placed)?;
            }
        }
        if self.is_apple() {
            return writeln!(f, "\n\t.subsections_via_symbols");
        }
        if self.program.is_bti_compatible() {
            f.write_str(BTI_NOTE)?;
        }
        writeln!(f, "\n\t.section .note.GNU-stack,\"\",%progbits")
    }
}

impl Printer<'_> {
    fn is_apple(self) -> bool {
        self.syntax == Syntax::Apple
    }

    fn section(self, f: &mut fmt::Formatter<'_>, section: Section) -> fmt::Result {
        match (section, self.is_apple()) {
            (Section::Text, _) => writeln!(f, "\t.text"),
            (Section::Data, _) => writeln!(f, "\n\t.data"),
            (Section::ReadOnly, false) => writeln!(f, "\n\t.section .rodata"),
            (Section::Zeroed, false) => writeln!(f, "\n\t.bss"),
            (Section::ReadOnly, true) => {
                writeln!(f, "\n\t.section {}", macho::names(section).join(","))
            }
            (Section::Zeroed, true) => Ok(()),
        }
    }

    fn definition(
        self,
        f: &mut fmt::Formatter<'_>,
        symbol: Symbol,
        placed: &Placed,
    ) -> fmt::Result {
        let (name, size, align) =
            (self.name(symbol), placed.extent.size, placed.extent.align.ilog2());
        writeln!(f)?;
        if self.program.entries[symbol].is_exported {
            writeln!(f, "\t.globl {name}")?;
        }
        if self.is_apple() && placed.section == Section::Zeroed {
            let section = macho::names(placed.section).join(",");
            return writeln!(f, "\t.zerofill {section},{name},{size},{align}");
        }
        if !self.is_apple() {
            let kind = if placed.section == Section::Text { "function" } else { "object" };
            writeln!(f, "\t.type {name}, %{kind}\n\t.size {name}, {size}")?;
        }
        writeln!(f, "\t.p2align {align}, 0\n{name}:")?;
        match &placed.contents {
            Contents::Code(code) => self.function(f, symbol, code),
            Contents::Data(_) => data(f, placed.bytes(), size),
        }
    }

    fn function(self, f: &mut fmt::Formatter<'_>, function: Symbol, code: &Code) -> fmt::Result {
        let hints = if self.is_apple() { code.hints().hints } else { Vec::new() };
        let hinted = BTreeSet::from_iter(hints.iter().flat_map(|hint| hint.positions()));
        let hint_label = |offset: u32| format!("Lloh{}_{offset}", function.as_u32());
        let used_labels = used_labels(code);
        if !self.is_apple() {
            writeln!(f, "\t.cfi_startproc")?;
        }
        let mut latest_label = None;
        for (offset, item) in with_offsets(&code.items) {
            match item {
                Item::Inst(line) => {
                    if hinted.contains(&offset) {
                        writeln!(f, "{}:", hint_label(offset))?;
                    }
                    self.line(f, function, line)?;
                }
                Item::Label(label) if used_labels.contains(label) => {
                    writeln!(f, "{}:", latest_label.insert(self.label(function, *label)))?;
                }
                Item::Table(cases) => {
                    let table = latest_label.as_ref().ok_or(fmt::Error)?;
                    for &case in code.labels.list(*cases) {
                        writeln!(f, "\t.long {} - {table}", self.label(function, case))?;
                    }
                }
                Item::Literal(bits) => writeln!(f, "\t.quad {bits:#018x}")?,
                Item::Padding => writeln!(f, "\t.long 0")?,
                Item::Cfi(step) if !self.is_apple() => writeln!(f, "\t{step}")?,
                Item::Label(_) | Item::Successors(_) | Item::Cfi(_) => {}
            }
        }
        for hint in &hints {
            let labels = Vec::from_iter(hint.positions().iter().copied().map(hint_label));
            writeln!(f, "\t.loh {} {}", hint.kind(), labels.join(", "))?;
        }
        if self.is_apple() { Ok(()) } else { writeln!(f, "\t.cfi_endproc") }
    }

    fn line(self, f: &mut fmt::Formatter<'_>, function: Symbol, line: &AsmInst) -> fmt::Result {
        if line.is_raw {
            return writeln!(f, "\t.inst {:#010x}", line.word);
        }
        let inst = line.decoded();
        let (name, addend) = match line.target {
            Target::Label(label) => (self.label(function, label), 0),
            Target::Symbol(target) => (self.name(target.symbol), target.addend),
            Target::None | Target::Literal(_) | Target::OwnLiteral(..) => {
                return writeln!(f, "\t{inst}");
            }
        };
        writeln!(f, "\t{}", inst.display_with_target(self.syntax, name, addend.into()))
    }

    fn label(self, function: Symbol, label: Label) -> String {
        format!("{}{}_{label}", if self.is_apple() { "L" } else { ".L" }, function.as_u32())
    }

    fn name(self, symbol: Symbol) -> String {
        let name = &self.program.entries[symbol].name;
        let name = if self.is_apple() { format!("_{name}") } else { name.clone() };
        let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !name.starts_with(|c: char| c.is_ascii_digit());
        if is_word && !resembles_operand(&name) { name } else { format!("\"{name}\"") }
    }
}

/// Whether an assembler might take `name` for a register, a shift or an extension.
fn resembles_operand(name: &str) -> bool {
    const WORDS: [&str; 20] = [
        "sp", "wsp", "xzr", "wzr", "fp", "lr", "ip", "za", "zt", "pn", "ffr", "vg", "nzcv", "fpcr",
        "fpsr", "lsl", "lsr", "asr", "ror", "msl",
    ];
    let name = name.to_ascii_lowercase();
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    WORDS.contains(&stem)
        || stem.len() == 1 && name.len() > 1
        || name.len() == 4 && (name.starts_with("uxt") || name.starts_with("sxt"))
}

fn used_labels(code: &Code) -> BTreeSet<Label> {
    let mut labels = BTreeSet::new();
    for item in &code.items {
        match item {
            Item::Inst(AsmInst { target: Target::Label(label), .. }) => labels.extend([label]),
            Item::Table(cases) => labels.extend(code.labels.list(*cases)),
            _ => {}
        }
    }
    labels
}

fn data(f: &mut fmt::Formatter<'_>, bytes: &[u8], size: u32) -> fmt::Result {
    for line in bytes.chunks(BYTES_PER_LINE) {
        let numbers = Vec::from_iter(line.iter().map(|byte| format!("{byte:#04x}")));
        writeln!(f, "\t.byte {}", numbers.join(", "))?;
    }
    match size as usize - bytes.len() {
        0 => Ok(()),
        zeros => writeln!(f, "\t.space {zeros}"),
    }
}
