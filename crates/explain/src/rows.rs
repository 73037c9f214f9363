//! The lines of the listing: each block's label, its instructions, and the code inserted in them.

use std::borrow::Cow;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use regsplit_liveness::{SlotIndex, Stage};
use regsplit_machine_ir::analysis::{DepthFirst, Frequencies, Loops};
use regsplit_machine_ir::{Block, EditKind, Function, Inst, Location, Value};
use serde::Serialize;

use crate::owners::owners;
use crate::pressure::{Demand, Pressure};
use crate::subject::Subject;
use crate::variables::Variable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RowKind {
    Block,
    Inst,
    Deleted,
    Spill,
    Reload,
    Move,
    Remat,
}

#[derive(Serialize)]
pub(crate) struct Row<'a> {
    pub(crate) kind: RowKind,
    text: Cow<'a, str>,
    block: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    inst: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    operands: Vec<Mention<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pressure: Vec<Demand>,
}

/// A value in a row.
#[derive(Serialize)]
struct Mention<'a> {
    value: &'a str,
    variable: Variable,
    writes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct BlockInfo {
    row: usize,
    frequency: f32,
    depth: u32,
    is_cold: bool,
    is_header: bool,
}

/// Where an instruction is in the listing.
#[derive(Clone, Copy)]
struct Position {
    /// The row after the previous instruction: a label, inserted code, or its own.
    top: usize,
    row: usize,
}

pub(crate) struct Rows<'a> {
    pub(crate) rows: Vec<Row<'a>>,
    pub(crate) blocks: Vec<BlockInfo>,
    positions: PrimaryMap<Inst, Position>,
    inserted: SecondaryMap<Variable, Vec<usize>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(subject: Subject<'a>, pressure: &Pressure) -> Self {
        let Subject { function, allocation, .. } = subject;
        let (mut rows, mut blocks) = (Vec::new(), block_infos(function));
        let (mut positions, mut inserted) = (PrimaryMap::new(), SecondaryMap::<_, Vec<_>>::new());
        let mut edits = allocation.edits.iter().zip(owners(subject)).peekable();
        for (block, info) in function.blocks().zip(&mut blocks) {
            info.row = rows.len();
            let mut top = rows.len();
            rows.push(Row::of_label(subject, block));
            for inst in function.insts(block).iter() {
                while let Some((edit, owner)) = edits.next_if(|(edit, _)| edit.before == inst) {
                    owner.inspect(|&owner| inserted[owner].push(rows.len()));
                    rows.push(Row::of_edit(subject, block, edit.kind, owner));
                }
                positions.push(Position { top, row: rows.len() });
                rows.push(Row { pressure: pressure.at(inst), ..Row::of_inst(subject, inst) });
                top = rows.len();
            }
        }
        Self { rows, blocks, positions, inserted }
    }

    pub(crate) fn of_inst(&self, inst: Inst) -> usize {
        self.positions[inst].row
    }

    pub(crate) fn is_label(&self, row: usize) -> bool {
        self.rows.get(row).is_some_and(|row| row.kind == RowKind::Block)
    }

    /// How often `row` runs in one call.
    pub(crate) fn frequency(&self, row: usize) -> f32 {
        self.blocks[self.rows[row].block as usize].frequency
    }

    /// The rows that move or rebuild `variable`, in order.
    pub(crate) fn inserted_for(&self, variable: Variable) -> &[usize] {
        &self.inserted[variable]
    }

    /// How far down the boundary `at` is drawn for `variable`, in rows. Between two instructions it
    /// goes through the inserted one that moves the variable, if there is one.
    pub(crate) fn height(&self, at: SlotIndex, variable: Variable) -> f32 {
        let Some(&Position { top, row }) = self.positions.get(at.inst()) else {
            return self.rows.len() as f32;
        };
        let own = self.inserted_for(variable);
        let own = &own[own.partition_point(|&r| r < top)..own.partition_point(|&r| r < row)];
        let middle = |row: &usize| *row as f32 + 0.5;
        match at.stage() {
            Stage::Entry if self.is_label(top) => top as f32,
            Stage::Entry => own.first().map_or(top as f32, middle),
            Stage::Gap => own.first().map_or(row as f32, middle),
            Stage::Early => own.last().map_or(row as f32, middle),
            Stage::Late => middle(&row),
        }
    }

    /// The rows on both sides of the run of inserted code that `row` is in.
    pub(crate) fn around(&self, row: usize) -> [usize; 2] {
        let positions = self.positions.values().as_slice();
        let Position { top, row } = positions[positions.partition_point(|at| at.row < row)];
        [if self.is_label(top) { top } else { top - 1 }, row]
    }

    /// Whether there is a row `row`, and it names `variable`.
    pub(crate) fn mentions(&self, row: usize, variable: Variable) -> bool {
        self.rows.get(row).is_some_and(|row| row.operands.iter().any(|m| m.variable == variable))
    }
}

impl<'a> Row<'a> {
    fn new(kind: RowKind, block: Block, text: impl Into<Cow<'a, str>>) -> Self {
        let (text, block) = (text.into(), block.as_u32());
        Self { kind, text, block, inst: None, operands: Vec::new(), pressure: Vec::new() }
    }

    fn of_label(subject: Subject<'a>, block: Block) -> Self {
        let params = subject.function.params(block).iter();
        let operands = params.filter_map(|&v| mention(subject, v, true, Location::NONE)).collect();
        Self { operands, ..Self::new(RowKind::Block, block, &subject.listing.labels[block]) }
    }

    fn of_inst(subject: Subject<'a>, inst: Inst) -> Self {
        let Subject { function, allocation, listing, .. } = subject;
        let placed = function.operands(inst).iter().zip(allocation.locations_of(function, inst));
        let operands = placed.filter_map(|(operand, &location)| {
            mention(subject, operand.value()?, operand.access().writes(), location)
        });
        let kind = if allocation.is_deleted(inst) { RowKind::Deleted } else { RowKind::Inst };
        let row = Self::new(kind, function.block_of(inst), &listing.insts[inst]);
        Self { inst: Some(inst.as_u32()), operands: operands.collect(), ..row }
    }

    fn of_edit(
        subject: Subject<'a>,
        block: Block,
        edit: EditKind,
        owner: Option<Variable>,
    ) -> Self {
        let (kind, verb, route) = match edit {
            EditKind::Move { from, to, .. } => {
                let (kind, verb) = match (from.slot(), to.slot()) {
                    (_, Some(_)) => (RowKind::Spill, "spill"),
                    (Some(_), _) => (RowKind::Reload, "reload"),
                    _ => (RowKind::Move, "move"),
                };
                (kind, verb, format!("{from} → {to}"))
            }
            EditKind::Remat { to, .. } => (RowKind::Remat, "rebuild", format!("in {to}")),
        };
        let named = owner.map(|variable| {
            let value = subject.variables[variable].name;
            Mention { value, variable, writes: false, place: None }
        });
        let text = match &named {
            Some(named) => format!("{verb} {}  {route}", named.value),
            None => format!("{verb} {route}"),
        };
        Self { operands: named.into_iter().collect(), ..Self::new(kind, block, text) }
    }
}

fn mention<'a>(
    subject: Subject<'a>,
    value: Value,
    writes: bool,
    at: Location,
) -> Option<Mention<'a>> {
    let place = (at != Location::NONE).then(|| at.to_string());
    let variable = subject.variables.of_value(value)?;
    Some(Mention { value: &subject.listing.values[value], variable, writes, place })
}

fn block_infos(function: &Function) -> Vec<BlockInfo> {
    let (mut order, mut loops) = (DepthFirst::default(), Loops::default());
    let mut frequencies = Frequencies::default();
    order.compute(function.cfg());
    loops.compute(function.cfg(), &order);
    frequencies.compute(function, &order, &loops);
    let info = |block| BlockInfo {
        row: 0,
        frequency: frequencies.get(block),
        depth: loops.depth(block),
        is_cold: function.is_cold(block),
        is_header: loops.innermost(block).is_some_and(|id| loops.header(id) == block),
    };
    function.blocks().map(info).collect()
}
