//! The report's picture: a panel of bars for each workload, each on a linear scale of its own.
//!
//! It paints its own background, so it stays readable when the page's theme is not the system's.

use super::number;
use crate::figures::{Outcome, Row};

const COLUMNS: usize = 2;
const MARGIN: usize = 24;
const HEADING: usize = 72;
const PANEL_WIDTH: usize = 420;
const PANEL_HEADING: usize = 24;
const PANEL_GAP: usize = 26;
const BAR_PITCH: usize = 20;
const BAR_START: usize = 120;
const LONGEST_BAR: f64 = 230.0;

const STYLE: &str = "\
text { font: 12px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 18px; font-weight: 600 }
.name { font-size: 14px; font-weight: 600 }
.note { fill: #59636e }
.page { fill: #ffffff; stroke: #d1d9e0 }
.peer rect { fill: #aeb7c2 }
.ours rect { fill: #0d9488 }
.ours text { font-weight: 600 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .note { fill: #9198a1 }
  .page { fill: #0d1117; stroke: #3d444d }
  .peer rect { fill: #57606c }
  .ours rect { fill: #2dd4bf }
}";

pub fn draw(outcomes: &[Outcome], machine: &str) -> String {
    let mut panels = String::new();
    let mut top = HEADING + PANEL_GAP;
    for band in outcomes.chunks(COLUMNS) {
        for (column, outcome) in band.iter().enumerate() {
            panels += &panel(outcome, MARGIN + column * PANEL_WIDTH, top);
        }
        let bars = band.iter().map(|outcome| outcome.rows.len()).max().unwrap_or_default();
        top += PANEL_HEADING + bars * BAR_PITCH + PANEL_GAP;
    }
    let (width, height) = (2 * MARGIN + COLUMNS * PANEL_WIDTH, top - PANEL_GAP);
    let machine = machine.replace('&', "&amp;").replace('<', "&lt;");
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="-1 -1 {} {}" role="img">
<title>Eddyline beside its peers</title>
<style>
{STYLE}
</style>
<rect class="page" width="{width}" height="{height}" rx="8"/>
<text class="title" x="{MARGIN}" y="38">Eddyline beside its peers</text>
<text class="note" x="{MARGIN}" y="58">Shorter is better. {machine}</text>
{panels}</svg>
"#,
        width + 2,
        height + 2,
    )
}

fn panel(outcome: &Outcome, left: usize, top: usize) -> String {
    let metric = outcome.headline();
    let mut rows: Vec<_> = outcome.rows.iter().map(|row| (row, row.median(metric))).collect();
    rows.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    let largest = rows.last().map_or(1.0, |&(_, value)| value);
    let bars: String = rows
        .iter()
        .enumerate()
        .map(|(place, &(row, value))| bar(row, value, value / largest, PANEL_HEADING + place * BAR_PITCH))
        .collect();
    format!(
        r#"<g transform="translate({left} {top})">
<text><tspan class="name">{}</tspan><tspan class="note" dx="8">{}</tspan></text>
{bars}</g>
"#,
        outcome.workload.name,
        metric.label(),
    )
}

fn bar(row: &Row, value: f64, share: f64, baseline: usize) -> String {
    let class = if row.contender.is_ours() { "ours" } else { "peer" };
    // Even the least value leaves a mark.
    let length = (share * LONGEST_BAR).max(1.5);
    format!(
        r#"<g class="{class}" transform="translate({BAR_START} {baseline})">
<text x="-8" text-anchor="end">{}</text><rect y="-11" width="{length:.1}" height="14" rx="2"/><text x="{length:.1}" dx="6">{}</text>
</g>
"#,
        row.contender.name,
        number(value),
    )
}
