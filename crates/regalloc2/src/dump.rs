//! A lowered function as `.rir` text, which `regsplit alloc` replays.
//!
//! This writes only what the bridge can make, so that the drop-in need not compile the machine IR.

use core::fmt::{self, Display, Formatter};

use cranelift_entity::EntityRef;
use regsplit_contract::{Access, Bank, Block, Constraint, Function, Inst, Operand, RegSet, Value};

/// The text of a whole file that holds the function.
pub(crate) struct Dump<'a>(pub(crate) &'a Function);

impl Display for Dump<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "rir 1\n\nfunction @function {{")?;
        self.registers(f)?;
        self.values(f)?;
        self.0.blocks().try_for_each(|block| self.block(f, block))?;
        writeln!(f, "}}")
    }
}

impl Dump<'_> {
    fn registers(&self, f: &mut Formatter) -> fmt::Result {
        let file = self.0.reg_file();
        writeln!(f, "    no_classes")?;
        for class in &file.classes {
            let mut starts = RegSet::EMPTY;
            starts[class.bank] = class.starts;
            let bank = match class.bank {
                Bank::INT => "int",
                Bank::FLOAT => "float",
                _ => "vector",
            };
            writeln!(f, "    class {} {bank} bytes {} = {starts}", class.name, class.lane_bytes)?;
        }
        writeln!(
            f,
            "    allocatable {}\n    callee_saved {}",
            file.allocatable, file.callee_saved
        )?;
        writeln!(f, "    scratch {}\n    memory {}", file.scratch, file.memory)
    }

    fn values(&self, f: &mut Formatter) -> fmt::Result {
        const PER_LINE: usize = 8;
        let count = self.0.value_count();
        for first in (0..count).step_by(PER_LINE) {
            let line = (first..count).take(PER_LINE).map(Value::new);
            let declared = line.map(|value| {
                fmt::from_fn(move |f| write!(f, "{value}:{}", self.0.class_info(value).name))
            });
            writeln!(f, "    values {}", list(declared))?;
        }
        self.0.debug_values().iter().try_for_each(|request| {
            let (start, end) = (request.insts.start().index(), request.insts.end().index());
            writeln!(f, "    watch {} label {} over {start}..{end}", request.value, request.label)
        })
    }

    fn block(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let mark = if self.0.is_cold(block) { " !cold" } else { "" };
        writeln!(f, "{}:{mark}", label(block, self.0.params(block)))?;
        self.0.insts(block).iter().try_for_each(|inst| self.inst(f, block, inst))
    }

    fn inst(&self, f: &mut Formatter, block: Block, inst: Inst) -> fmt::Result {
        let operands = self.0.operands(inst);
        let is_result = |it: &&Operand| matches!(it.access(), Access::Def | Access::EarlyDef);
        let (results, inputs) = operands.split_at(operands.iter().take_while(is_result).count());
        write!(f, "    ")?;
        if !results.is_empty() {
            write!(f, "{} = ", list(results.iter().map(|&it| self.operand(it, Access::Def))))?;
        }
        write!(f, "\"op\"")?;
        if !inputs.is_empty() {
            write!(f, " {}", list(inputs.iter().map(|&it| self.operand(it, Access::Read))))?;
        }
        if inst == self.0.terminator(block) && !self.0.cfg().succs(block).is_empty() {
            write!(f, " -> {}", list(self.0.edges(block).map(|(to, args)| label(to, args))))?;
        }
        if let Some(clobbers) = self.0.clobbers(inst) {
            write!(f, " !clobbers({})", clobbers.whole)?;
        }
        writeln!(f)
    }

    /// `usual` is the access that goes without saying on this side of the `=`.
    fn operand(&self, operand: Operand, usual: Access) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "{}", operand.value().expect("the bridge names no physical register"))?;
            let access = (operand.access() != usual).then(|| operand.access());
            let constraint = fmt::from_fn(|f| match operand.constraint() {
                Constraint::Reg => write!(f, "reg"),
                Constraint::Class(class) => {
                    write!(f, "class {}", self.0.reg_file().class(class).name)
                }
                Constraint::Fixed(reg) => write!(f, "{reg}"),
                Constraint::Tied(input) => write!(f, "tied {input}"),
                Constraint::Any | Constraint::State => write!(f, "any"),
                Constraint::Stack | Constraint::StackState => write!(f, "stack"),
            });
            match (access, operand.constraint()) {
                (None, Constraint::Reg) => Ok(()),
                (None, _) => write!(f, "[{constraint}]"),
                (Some(access), Constraint::Reg) => write!(f, "[{access}]"),
                (Some(access), _) => write!(f, "[{access}, {constraint}]"),
            }
        })
    }
}

/// A block with its parameters, or an edge with its arguments.
fn label(block: Block, values: &[Value]) -> impl Display {
    fmt::from_fn(move |f| match values {
        [] => write!(f, "{block}"),
        _ => write!(f, "{block}({})", list(values.iter())),
    })
}

fn list(items: impl Iterator<Item: Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}
