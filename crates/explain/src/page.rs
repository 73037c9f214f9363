//! Puts reports into the page that draws them.

use serde::Serialize;

use crate::json::to_json;
use crate::report::Report;

const MARKUP: &str = include_str!("assets/page.html");
const STYLE: &str = include_str!("assets/page.css");
const SCRIPTS: [&str; 10] = [
    include_str!("assets/base.js"),
    include_str!("assets/text.js"),
    include_str!("assets/layout.js"),
    include_str!("assets/chart.js"),
    include_str!("assets/listing.js"),
    include_str!("assets/address.js"),
    include_str!("assets/panel.js"),
    include_str!("assets/find.js"),
    include_str!("assets/navigation.js"),
    include_str!("assets/input.js"),
];

#[derive(Serialize)]
struct IndexEntry<'a> {
    name: &'a str,
    traffic: f32,
}

/// An HTML page that needs no other file. It opens at the function whose spills cost most.
///
/// # Panics
/// If there is no report.
pub fn page(reports: &[Report]) -> String {
    assert!(!reports.is_empty(), "a page shows at least one function");
    let mut reports = Vec::from_iter(reports);
    reports.sort_by(|a, b| b.traffic.total_cmp(&a.traffic));
    let index = reports.iter().map(|r| IndexEntry { name: &r.name, traffic: r.traffic });

    let mut page = format!("{MARKUP}<style>\n{STYLE}</style>\n");
    let mut add_data = |attribute, json: &str| {
        page.extend(["<script type=\"application/json\" ", attribute, ">", json, "</script>\n"]);
    };
    add_data("id=\"index\"", &to_json(&Vec::from_iter(index)));
    reports.iter().for_each(|report| add_data("class=\"report\"", &report.json));
    page + "<script>\n\"use strict\";\n" + &SCRIPTS.concat() + "</script>\n</html>\n"
}
