//! Writes finished code, or a refusal, as records for the pass.

use regsplit_llvm::machine::{Refusal, Site, Span};
use regsplit_llvm::rewrite::{Code, DebugLocation, DebugOperand, Kind, Line};

use crate::abi::{self, LineKind, NONE, Slice};

/// The lists that an [`abi::Outcome`] points into.
#[derive(Default)]
pub(crate) struct Answer {
    refusal: Option<Refusal>,
    blocks: Vec<abi::CodeBlock>,
    lines: Vec<abi::Line>,
    assignments: Vec<abi::Assignment>,
    live_ins: Vec<abi::Span>,
    slots: Vec<u16>,
}

impl Answer {
    pub(crate) fn set_refusal(&mut self, refusal: Refusal) {
        *self = Self { refusal: Some(refusal), ..Self::default() };
    }

    pub(crate) fn set_code(&mut self, code: &Code) {
        self.refusal = None;
        let blocks = code.blocks.iter().map(|block| abi::CodeBlock {
            line_end: block.lines.end as u32,
            live_in_end: block.live_ins.end as u32,
            edge: block.edge.map_or([NONE; 2], |ends| ends.map(|end| end as u32)),
        });
        refill(&mut self.blocks, blocks);
        refill(&mut self.live_ins, code.live_ins.iter().copied().map(span));
        refill(&mut self.slots, code.slots.values().copied());
        self.lines.clear();
        self.assignments.clear();
        code.lines.iter().for_each(|line| self.add_line(code, line));
    }

    fn add_line(&mut self, code: &Code, line: &Line) {
        let (kind, subject) = match line.kind {
            Kind::Input(inst) => (LineKind::Input, inst as u32),
            Kind::Remat(inst) => (LineKind::Remat, inst as u32),
            Kind::Kill(inst) => (LineKind::Kill, inst as u32),
            Kind::Debug(inst) => (LineKind::Debug, inst as u32),
            Kind::DebugAgain(inst) => (LineKind::DebugAgain, inst as u32),
            Kind::Move => (LineKind::Move, NONE),
            Kind::Zero => (LineKind::Zero, NONE),
            Kind::ZeroExtend => (LineKind::ZeroExtend, NONE),
            Kind::ImplicitDef => (LineKind::ImplicitDef, NONE),
            Kind::Spill(slot) => (LineKind::Spill, slot.as_u32()),
            Kind::Reload(slot) => (LineKind::Reload, slot.as_u32()),
        };
        self.assignments.extend(code.debug_operands_of(line).iter().map(debug_operand));
        self.assignments.extend(code.operands_of(line).iter().map(|operand| abi::Assignment {
            is_last: (operand.reads || operand.writes) && operand.live_bytes == 0,
            is_renamable: operand.is_renamable,
            ..assignment(operand.position.into(), span(operand.span))
        }));
        code.widened(line).for_each(|wide| self.assignments.push(assignment(NONE, span(wide))));
        self.lines.push(abi::Line {
            kind,
            subject,
            located_at: line.located_at.map_or(NONE, |inst| inst as u32),
            assignment_end: self.assignments.len() as u32,
        });
    }

    pub(crate) fn view(&self) -> abi::Outcome<'_> {
        abi::Outcome {
            refusal: Slice::new(self.refusal.as_ref().map_or("", |it| &it.cause).as_bytes()),
            refused_inst: match self.refusal {
                Some(Refusal { site: Site::Inst(inst), .. }) => inst as u32,
                _ => NONE,
            },
            blocks: Slice::new(&self.blocks),
            lines: Slice::new(&self.lines),
            assignments: Slice::new(&self.assignments),
            live_ins: Slice::new(&self.live_ins),
            slots: Slice::new(&self.slots),
        }
    }
}

fn refill<T>(list: &mut Vec<T>, items: impl Iterator<Item = T>) {
    list.clear();
    list.extend(items);
}

fn span(Span { first, count, bytes }: Span) -> abi::Span {
    abi::Span { bank: first.bank().index() as u8, first: first.number(), count, bytes }
}

fn assignment(position: u32, registers: abi::Span) -> abi::Assignment {
    abi::Assignment { position, slot: NONE, registers, is_last: false, is_renamable: false }
}

fn debug_operand(operand: &DebugOperand) -> abi::Assignment {
    let nowhere = assignment(operand.position.into(), abi::Span::default());
    match operand.location {
        DebugLocation::Nowhere => nowhere,
        DebugLocation::Register(registers) => {
            abi::Assignment { registers: span(registers), ..nowhere }
        }
        DebugLocation::Slot(slot) => abi::Assignment { slot: slot.as_u32(), ..nowhere },
    }
}
