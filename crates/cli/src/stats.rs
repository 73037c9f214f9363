//! The counters that `--stats` prints.

use std::io::{self, Write};

use crate::error::{Error, Result};

/// How to print counters.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Style {
    /// One `name value` line each
    Text,
    /// One JSON object
    Json,
}

/// The `--stats` option.
#[derive(Debug, clap::Args)]
pub(crate) struct StatsArgs {
    /// Print counters on standard error
    #[arg(long, value_name = "STYLE", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "text")]
    stats: Option<Style>,
}

impl StatsArgs {
    /// Whether the user asked for counters.
    pub(crate) fn is_wanted(&self) -> bool {
        self.stats.is_some()
    }

    /// Prints `counters`, if the user asked for them.
    pub(crate) fn print(&self, Counters(counters): &Counters) -> Result<()> {
        let text = match self.stats {
            None => return Ok(()),
            Some(Style::Text) => {
                counters.iter().map(|(name, count)| format!("{name} {count}\n")).collect()
            }
            Some(Style::Json) => {
                let fields = counters.iter().map(|(name, count)| format!("\"{name}\": {count}"));
                format!("{{{}}}\n", Vec::from_iter(fields).join(", "))
            }
        };
        io::stderr().write_all(text.as_bytes()).map_err(|error| Error::writing("<stderr>", &error))
    }
}

/// Sums by name, in the order in which the names first came.
#[derive(Clone, Debug, Default)]
pub(crate) struct Counters(Vec<(&'static str, u64)>);

impl Counters {
    /// Adds to the counter called `name`, which has only letters, digits and hyphens.
    pub(crate) fn add(&mut self, name: &'static str, count: u64) {
        match self.0.iter_mut().find(|counter| counter.0 == name) {
            Some(counter) => counter.1 += count,
            None => self.0.push((name, count)),
        }
    }

    /// Adds to several counters.
    pub(crate) fn add_all(&mut self, counts: impl IntoIterator<Item = (&'static str, u64)>) {
        counts.into_iter().for_each(|(name, count)| self.add(name, count));
    }
}
