//! The lines of the listing: each block's label, its instructions, and the code inserted in them.

use std::borrow::Cow;
use std::ops::Not;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use regsplit_liveness::{PointKind, SlotIndex};
use regsplit_machine_ir::analysis::{DepthFirst, Frequencies, Loops};
use regsplit_machine_ir::{Block, EditKind, Inst, Lanes, Location, Operand, Value};
use serde::Serialize;

use crate::owners::owners;
use crate::pressure::{Demand, Pressure};
use crate::subject::{Subject, register_run};
use crate::variables::Variable;

/// The mark that only an opaque safepoint has in its own text.
const SAFEPOINT: &str = " !safepoint";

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

impl RowKind {
    /// Whether such a row goes to memory.
    pub(crate) fn is_traffic(self) -> bool {
        matches!(self, Self::Spill | Self::Reload)
    }
}

#[derive(Serialize)]
pub(crate) struct Row<'a> {
    pub(crate) kind: RowKind,
    text: Cow<'a, str>,
    block: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    inst: Option<u32>,
    /// The line of source. Inserted code has that of the instruction which it serves.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    operands: Vec<Use<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pressure: Vec<Demand>,
}

/// A value in a row.
#[derive(Serialize)]
struct Use<'a> {
    value: &'a str,
    variable: Variable,
    #[serde(skip_serializing_if = "Not::not")]
    reads: bool,
    #[serde(skip_serializing_if = "Not::not")]
    writes: bool,
    /// Whether it is a state value or a root, whose place is only recorded.
    #[serde(skip_serializing_if = "Not::not")]
    is_state: bool,
    /// A spill slot or registers, as `v5 of v4–v7` for some lanes of a tuple.
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<String>,
}

impl<'a> Use<'a> {
    fn new(value: &'a str, variable: Variable) -> Self {
        Self { value, variable, reads: false, writes: false, is_state: false, place: None }
    }

    fn of_value(subject: Subject<'a>, value: Value) -> Option<Self> {
        Some(Self::new(&subject.listing.values[value], subject.variables.of_value(value)?))
    }

    fn of_operand(subject: Subject<'a>, operand: Operand, location: Location) -> Option<Self> {
        let (value, access) = (operand.value()?, operand.access());
        let is_state = operand.constraint().is_state();
        let shape = subject.function.shape(value);
        let whole = |reg| register_run(shape.regs(reg));
        let place = match (location.reg(), operand.lanes()) {
            (Some(reg), Some(Lanes { first, count })) => {
                let touched = shape.regs(reg).skip(first.into()).take(count.into());
                Some(format!("{} of {}", register_run(touched), whole(reg)))
            }
            (Some(reg), None) => Some(whole(reg)),
            (None, _) => location.slot().map(|slot| slot.to_string()),
        };
        Some(Self {
            reads: access.reads(),
            writes: access.writes() && !is_state,
            is_state,
            place,
            ..Self::of_value(subject, value)?
        })
    }
}

#[derive(Serialize)]
pub(crate) struct BlockInfo<'a> {
    name: &'a str,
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
    pub(crate) blocks: Vec<BlockInfo<'a>>,
    positions: PrimaryMap<Inst, Position>,
    inserted: SecondaryMap<Variable, Vec<usize>>,
    first_writes: SecondaryMap<Variable, Option<Inst>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(subject: Subject<'a>, pressure: &Pressure) -> Self {
        let Subject { function, allocation, listing, .. } = subject;
        let (mut rows, mut blocks) = (Vec::new(), block_infos(subject));
        let (mut positions, mut inserted) = (PrimaryMap::new(), SecondaryMap::<_, Vec<_>>::new());
        let mut first_writes = SecondaryMap::<_, Option<_>>::new();
        let mut edits = allocation.edits.iter().zip(owners(subject)).peekable();
        for (block, info) in function.blocks().zip(&mut blocks) {
            info.row = rows.len();
            let mut top = rows.len();
            rows.push(Row::of_label(subject, block));
            for inst in function.insts(block).iter() {
                while let Some((edit, owner)) = edits.next_if(|(edit, _)| edit.before == inst) {
                    owner.inspect(|&owner| inserted[owner].push(rows.len()));
                    let row = Row::of_edit(subject, block, edit.kind, owner);
                    // Spills follow the instruction that they serve, and the rest precedes it.
                    let previous = rows.last().and_then(|it: &Row| it.line);
                    let line =
                        previous.filter(|_| row.kind == RowKind::Spill).or(listing.lines[inst]);
                    rows.push(Row { line, ..row });
                }
                positions.push(Position { top, row: rows.len() });
                let row = Row { pressure: pressure.at(inst), ..Row::of_inst(subject, inst) };
                for written in row.operands.iter().filter(|it| it.writes) {
                    first_writes[written.variable].get_or_insert(inst);
                }
                rows.push(row);
                top = rows.len();
            }
        }
        Self { rows, blocks, positions, inserted, first_writes }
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

    /// How often `inst` runs in one call.
    pub(crate) fn runs_of(&self, inst: Inst) -> f32 {
        self.frequency(self.of_inst(inst))
    }

    /// How often `rows` run in one call, taken together.
    pub(crate) fn runs<'r>(&self, rows: impl IntoIterator<Item = &'r usize>) -> f32 {
        rows.into_iter().fold(0.0, |sum, &row| sum + self.frequency(row))
    }

    pub(crate) fn block_name(&self, row: usize) -> &str {
        self.blocks[self.rows[row].block as usize].name
    }

    pub(crate) fn starts_block(&self, inst: Inst) -> bool {
        self.is_label(self.positions[inst].top)
    }

    /// The first instruction in the layout that writes `variable`.
    pub(crate) fn first_write(&self, variable: Variable) -> Option<Inst> {
        self.first_writes[variable]
    }

    /// The rows that move or rematerialise `variable`, in order.
    pub(crate) fn inserted_for(&self, variable: Variable) -> &[usize] {
        &self.inserted[variable]
    }

    /// The same rows by falling frequency.
    pub(crate) fn hottest_first(&self, variable: Variable) -> Vec<usize> {
        let mut inserted = self.inserted_for(variable).to_vec();
        inserted.sort_by(|&a, &b| self.frequency(b).total_cmp(&self.frequency(a)));
        inserted
    }

    /// The hottest spill or reload of `variable`, or else its hottest inserted row.
    pub(crate) fn costliest_for(&self, variable: Variable) -> Option<usize> {
        let inserted = self.hottest_first(variable).into_iter();
        inserted.min_by_key(|&row| !self.rows[row].kind.is_traffic())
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
        match at.kind() {
            PointKind::Entry if self.is_label(top) => top as f32,
            PointKind::Entry => own.first().map_or(top as f32, middle),
            PointKind::Gap => own.first().map_or(row as f32, middle),
            PointKind::Early => own.last().map_or(row as f32, middle),
            PointKind::Late => middle(&row),
        }
    }

    /// The rows on both sides of the run of inserted code that `row` is in.
    pub(crate) fn around(&self, row: usize) -> [usize; 2] {
        let Position { top, row } = self.positions[self.inst_after(row)];
        [if self.is_label(top) { top } else { top - 1 }, row]
    }

    /// The instruction that the inserted `row` is in front of.
    pub(crate) fn inst_after(&self, row: usize) -> Inst {
        Inst::new(self.positions.values().as_slice().partition_point(|at| at.row < row))
    }

    /// That instruction, and the one before it in its block.
    pub(crate) fn insts_around(&self, row: usize) -> impl Iterator<Item = Inst> + Clone + use<> {
        let next = self.inst_after(row);
        [next].into_iter().chain((!self.starts_block(next)).then(|| Inst::new(next.index() - 1)))
    }

    /// Whether there is a row `row`, and it names `variable`.
    pub(crate) fn names(&self, row: usize, variable: Variable) -> bool {
        self.rows.get(row).is_some_and(|row| row.operands.iter().any(|m| m.variable == variable))
    }
}

impl<'a> Row<'a> {
    fn new(kind: RowKind, block: Block, text: impl Into<Cow<'a, str>>) -> Self {
        let (text, block) = (text.into(), block.as_u32());
        Self {
            kind,
            text,
            block,
            inst: None,
            line: None,
            operands: Vec::new(),
            pressure: Vec::new(),
        }
    }

    fn of_label(subject: Subject<'a>, block: Block) -> Self {
        let params = subject.function.params(block).iter();
        let operands = params
            .filter_map(|&it| Some(Use { writes: true, ..Use::of_value(subject, it)? }))
            .collect();
        Self { operands, ..Self::new(RowKind::Block, block, &subject.listing.labels[block]) }
    }

    fn of_inst(subject: Subject<'a>, inst: Inst) -> Self {
        let Subject { function, allocation, listing, .. } = subject;
        let placed = function.operands(inst).iter().zip(allocation.locations_of(function, inst));
        let operands = placed.filter_map(|(&it, &location)| Use::of_operand(subject, it, location));
        let kind = if allocation.is_deleted(inst) { RowKind::Deleted } else { RowKind::Inst };
        let mut row = Self::new(kind, function.block_of(inst), &listing.insts[inst]);
        if function.is_safepoint(inst) && !row.text.contains(SAFEPOINT) {
            row.text += SAFEPOINT;
        }
        Self {
            inst: Some(inst.as_u32()),
            line: listing.lines[inst],
            operands: operands.collect(),
            ..row
        }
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
            EditKind::Remat { to, .. } => (RowKind::Remat, "remat", format!("in {to}")),
        };
        let named = owner.map(|variable| Use::new(&subject.variables[variable].name, variable));
        let text = match &named {
            Some(named) => format!("{verb} {}  {route}", named.value),
            None => format!("{verb} {route}"),
        };
        Self { operands: named.into_iter().collect(), ..Self::new(kind, block, text) }
    }
}

fn block_infos(Subject { function, listing, .. }: Subject<'_>) -> Vec<BlockInfo<'_>> {
    let (mut order, mut loops) = (DepthFirst::default(), Loops::default());
    let mut frequencies = Frequencies::default();
    order.compute(function.cfg());
    loops.compute(function.cfg(), &order);
    frequencies.compute(function, &order, &loops);
    let info = |block| BlockInfo {
        name: listing.block_name(block),
        row: 0,
        frequency: frequencies.get(block),
        depth: loops.depth(block),
        is_cold: function.is_cold(block),
        is_header: loops.innermost(block).is_some_and(|id| loops.header(id) == block),
    };
    function.blocks().map(info).collect()
}
