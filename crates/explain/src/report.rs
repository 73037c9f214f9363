//! Gathers what the page shows of one function.

use std::fmt;

use regsplit_greedy::History;
use regsplit_machine_ir::{Allocation, Function};
use serde::Serialize;

use crate::chart::{self, Bar, Span};
use crate::json::to_json;
use crate::listing::Listing;
use crate::pressure::Pressure;
use crate::rows::{BlockInfo, Row, RowKind, Rows};
use crate::story::{self, Narrator, Sentence};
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
    banks: Vec<&'static str>,
    blocks: &'a [BlockInfo],
    rows: &'a [Row<'a>],
    lanes: usize,
    variables: &'a [VariableData<'a>],
    /// The variables that are spilled, by falling traffic.
    costliest: Vec<usize>,
}

#[derive(Serialize)]
struct VariableData<'a> {
    name: &'a str,
    values: Vec<&'a str>,
    lane: usize,
    bars: Vec<Bar>,
    /// The heights at which one piece hands over to another.
    cuts: Vec<f32>,
    tethers: Vec<Span>,
    /// The rows of its inserted instructions, hottest first.
    inserted: Vec<usize>,
    traffic: f32,
    summary: String,
    story: Vec<Sentence>,
    /// Where each piece that the story names is live.
    parts: Vec<Vec<Span>>,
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
        let subject = Subject { listing, function, allocation, variables };
        let pressure = Pressure::new(subject);
        let rows = Rows::new(subject, &pressure);

        let mut data =
            Vec::from_iter(variables.iter().map(|id| describe(subject, &rows, &pressure, id)));
        let footprints = data.iter().map(|it| chart::footprint(&it.bars, &it.tethers));
        let lanes = chart::assign_lanes(&Vec::from_iter(footprints));
        data.iter_mut().zip(&lanes).for_each(|(variable, &lane)| variable.lane = lane);
        let mut costliest = Vec::from_iter((0..data.len()).filter(|&id| data[id].traffic > 0.0));
        costliest.sort_by(|&a, &b| data[b].traffic.total_cmp(&data[a].traffic));

        let json = to_json(&FunctionData {
            name: &listing.name,
            banks: pressure.bank_names(),
            blocks: &rows.blocks,
            rows: &rows.rows,
            lanes: lanes.iter().max().map_or(1, |last| last + 1),
            variables: &data,
            costliest,
        });
        let traffic = data.iter().fold(0.0, |sum, variable| sum + variable.traffic);
        Ok(Self { name: listing.name.clone(), traffic, json })
    }
}

fn describe<'a>(
    subject: Subject<'a>,
    rows: &Rows,
    pressure: &Pressure,
    id: Variable,
) -> VariableData<'a> {
    let variable = &subject.variables[id];
    let mut inserted = rows.inserted_for(id).to_vec();
    inserted.sort_by(|&a, &b| rows.frequency(b).total_cmp(&rows.frequency(a)));
    let is_traffic =
        |&&row: &&usize| matches!(rows.rows[row].kind, RowKind::Spill | RowKind::Reload);
    let traffic =
        inserted.iter().filter(is_traffic).fold(0.0, |sum, &row| sum + rows.frequency(row));
    let bars = chart::bars(subject, rows, id);
    let (story, parts) = Narrator::new(subject, rows, pressure, id).tell();
    VariableData {
        name: variable.name,
        values: variable
            .whole
            .values
            .iter()
            .map(|&value| &*subject.listing.values[value])
            .collect(),
        lane: 0,
        cuts: chart::cuts(rows, &bars),
        tethers: chart::tethers(rows, id, &bars),
        summary: story::summary(rows, &bars, &inserted),
        bars,
        inserted,
        traffic,
        story,
        parts,
    }
}
