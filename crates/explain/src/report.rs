//! Gathers what the page shows of one function.

use std::collections::BTreeMap;
use std::fmt;

use regsplit_greedy::History;
use regsplit_machine_ir::{Allocation, Function};
use serde::Serialize;

use crate::cause::{Cause, causes};
use crate::chart::{self, Bar, Span};
use crate::json::to_json;
use crate::listing::Listing;
use crate::pressure::Pressure;
use crate::prose::Names;
use crate::rows::{BlockInfo, Row, Rows};
use crate::story::Story;
use crate::subject::Subject;
use crate::variables::{Variable, Variables};

/// The most blocks, instructions and inserted instructions in a [`Report`], taken together.
/// Browsers cannot scroll through many more.
pub const MAX_ROWS: usize = 500_000;

/// A function has more than [`MAX_ROWS`] rows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TooLong {
    /// The function.
    pub name: String,
    /// How many it has.
    pub rows: usize,
}

impl fmt::Display for TooLong {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} takes {} rows, and a page shows at most {MAX_ROWS}", self.name, self.rows)
    }
}

impl std::error::Error for TooLong {}

/// One function's part of a [`page`](crate::page()).
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) name: String,
    /// The spills and reloads that run in one call.
    pub(crate) traffic: f32,
    pub(crate) json: String,
}

/// What the scripts read.
#[derive(Serialize)]
struct FunctionData<'a> {
    name: &'a str,
    source: Option<&'a str>,
    lines: &'a BTreeMap<u32, String>,
    banks: Vec<String>,
    blocks: &'a [BlockInfo<'a>],
    rows: &'a [Row<'a>],
    columns: usize,
    variables: &'a [VariableData<'a>],
    /// The variables that are spilled, by falling traffic.
    costliest: Vec<usize>,
}

#[derive(Serialize)]
struct VariableData<'a> {
    name: &'a str,
    values: Vec<&'a str>,
    column: usize,
    bars: Vec<Bar>,
    /// The heights at which one piece hands over to another.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cuts: Vec<f32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tethers: Vec<Span>,
    /// The rows of its inserted instructions, hottest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inserted: Vec<usize>,
    traffic: f32,
    /// The row at which it is shown: where it costs most, or else where it starts.
    anchor: usize,
    #[serde(flatten)]
    story: Story,
}

impl Report {
    /// Describes how `function` came to have `allocation`.
    ///
    /// # Panics
    /// It may, if the listing, the allocation or the history is of another function.
    pub fn new(
        listing: &Listing,
        function: &Function,
        allocation: &Allocation,
        history: &History,
    ) -> Result<Self, TooLong> {
        let rows = function.block_count() + function.inst_count() + allocation.edits.len();
        if rows > MAX_ROWS {
            return Err(TooLong { name: listing.name.clone(), rows });
        }
        let variables = &Variables::new(listing, history);
        let subject = Subject { listing, function, allocation, history, variables };
        let pressure = Pressure::new(subject);
        let rows = Rows::new(subject, &pressure);

        let (names, causes) = (Names { subject, rows: &rows }, causes(subject, &rows));
        let mut data =
            Vec::from_iter(variables.iter().map(|id| describe(names, id, causes[id].as_ref())));
        let footprints = data.iter().map(|it| chart::footprint(&it.bars, &it.tethers));
        let columns = chart::assign_columns(&Vec::from_iter(footprints));
        data.iter_mut().zip(&columns).for_each(|(variable, &column)| variable.column = column);
        let mut costliest = Vec::from_iter((0..data.len()).filter(|&id| data[id].traffic > 0.0));
        costliest.sort_by(|&a, &b| data[b].traffic.total_cmp(&data[a].traffic));

        let json = to_json(&FunctionData {
            name: &listing.name,
            source: listing.source_name.as_deref(),
            lines: &listing.source_lines,
            banks: pressure.bank_names(),
            blocks: &rows.blocks,
            rows: &rows.rows,
            columns: columns.iter().max().map_or(1, |last| last + 1),
            variables: &data,
            costliest,
        });
        let traffic = data.iter().fold(0.0, |sum, variable| sum + variable.traffic);
        Ok(Self { name: listing.name.clone(), traffic, json })
    }
}

fn describe<'a>(names: Names<'a>, id: Variable, cause: Option<&Cause>) -> VariableData<'a> {
    let Names { subject, rows } = names;
    let variable = &subject.variables[id];
    let inserted = rows.hottest_first(id);
    let bars = chart::bars(subject, rows, id);
    let start = rows.first_write(id).unwrap_or(variable.whole.segments[0].start.inst());
    let values = variable.whole.values.iter().map(|&value| &*subject.listing.values[value]);
    VariableData {
        name: &variable.name,
        values: values.collect(),
        column: 0,
        cuts: chart::cuts(rows, &bars),
        tethers: chart::tethers(rows, id, &bars),
        traffic: rows.runs(inserted.iter().filter(|&&row| rows.rows[row].kind.is_traffic())),
        anchor: rows.costliest_for(id).unwrap_or(rows.of_inst(start)),
        story: Story::new(names, id, cause, &bars),
        bars,
        inserted,
    }
}
