//! The report's text.

use super::number;
use crate::contender::EDDYLINE;
use crate::figures::{Metric, Outcome, Row};
use crate::measure::{Method, Rate, Rounds};
use crate::target::{Grade, NOISE, Target};

pub fn preamble(machine: &str, versions: &[&str], main: Rounds, further: Rounds) -> String {
    let rounds = |Rounds { count, length }| format!("{count} of {}", humantime::format_duration(length));
    format!(
        "# Benchmark\n\n- Machine: {machine}\n- Versions: {}\n\
         - Rounds per contender: {} in the main group, and {} in the others. A figure is the median round, \
         and a ratio is the median of the per-round ratios.\n\
         - Where the aim is to match a peer, \"level\" is behind it by no more than the noise, {:.0}%.\n",
        versions.join(", "),
        rounds(main),
        rounds(further),
        NOISE * 100.0,
    )
}

/// What was done, in words.
pub fn shape(outcome: &Outcome) -> String {
    let load = outcome.workload.load;
    match outcome.workload.method {
        Method::Build => "A clean release build, on every core".into(),
        Method::Unpinned => format!("{load}; nothing pinned"),
        Method::Paced(rate) => {
            let sent = outcome.rows.iter().map(|row| row.median(Metric::Throughput)).fold(0.0, f64::max);
            let rate = match rate {
                Rate::PerSecond(requests) => format!("{} a second", number(requests.into())),
                Rate::Percent(percent) => {
                    format!("{} a second, {percent}% of the slowest contender's capacity", number(sent))
                }
            };
            let clients = if load.connections() == 1 {
                "1 connection".into()
            } else {
                format!("{} connections", load.connections())
            };
            format!("{clients}, open loop at {rate}")
        }
        _ => load.to_string(),
    }
}

pub fn section(outcome: &Outcome) -> String {
    let workload = outcome.workload;
    let metrics = workload.method.metrics();
    let ours = outcome.row(EDDYLINE);

    let mut header = vec!["contender".to_owned()];
    header.extend(metrics.iter().map(|metric| metric.label().to_owned()));
    header.extend(ours.map(|_| format!("{EDDYLINE} ÷ this")));
    let cells = |row: &Row| {
        let mut cells = vec![row.contender.name.to_owned()];
        cells.extend(metrics.iter().map(|&metric| number(row.median(metric))));
        cells.extend(ours.map(|ours| number(ours.ratio_to(row, outcome.headline()))));
        cells
    };
    let table = table(header, outcome.rows.iter().map(cells).collect(), 1);
    format!("\n## {}\n\n{}.\n\n{table}", workload.name, shape(outcome))
}

pub fn verdicts(outcomes: &[Outcome]) -> String {
    let cells = |outcome: &Outcome, target: &Target| {
        let (measured, verdict) = match target.judge(outcome) {
            Some(verdict) => (number(verdict.measured), word(verdict.grade)),
            None => (String::new(), "not run"),
        };
        vec![outcome.workload.name.to_owned(), target.to_string(), measured, verdict.to_owned()]
    };
    let rows: Vec<_> =
        outcomes.iter().flat_map(|outcome| outcome.targets().map(|target| cells(outcome, &target))).collect();
    if rows.is_empty() {
        return String::new();
    }
    let header = ["workload", "target", "measured", "verdict"].map(String::from).to_vec();
    format!("\n## Targets\n\n{}", table(header, rows, 2))
}

pub fn word(grade: Grade) -> &'static str {
    match grade {
        Grade::Met => "met",
        Grade::Level => "level",
        Grade::Missed => "**MISSED**",
    }
}

/// Padded, so that it also reads well in a terminal. The first `labels` columns align left.
pub fn table(header: Vec<String>, rows: Vec<Vec<String>>, labels: usize) -> String {
    let widths: Vec<_> = (0..header.len())
        .map(|column| rows.iter().chain([&header]).map(move |row| row[column].chars().count()))
        .map(|lengths| lengths.max().unwrap_or_default())
        .collect();
    let rule = widths
        .iter()
        .enumerate()
        .map(|(column, width)| "-".repeat(width - 1) + if column < labels { "-" } else { ":" })
        .collect();
    let line = |row: Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if column < labels { format!("| {cell:<width$} ") } else { format!("| {cell:>width$} ") }
        });
        cells.collect::<String>() + "|\n"
    };
    [header, rule].into_iter().chain(rows).map(line).collect()
}
