//! A whole group in one table: a row for each workload, and one more for each further form of ours.

use super::markdown::{shape, word};
use super::number;
use crate::contender::{EDDYLINE, FLOOR};
use crate::figures::{Metric, Outcome, Row};
use crate::target::Target;

/// It is not padded, since a few long shapes would make every row as long.
pub fn table(group: &str, outcomes: &[Outcome]) -> String {
    let rows: String = outcomes.iter().flat_map(rows).map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!(
        "\n## {group}\n\nA figure is {} unless its row says otherwise.\n\n\
         | workload | shape | {EDDYLINE} | {FLOOR} | best peer | {EDDYLINE} ÷ peer | verdict |\n\
         |---|---|--:|--:|--:|--:|---|\n{rows}",
        Metric::Cpu.label(),
    )
}

fn rows(outcome: &Outcome) -> Vec<[String; 7]> {
    let metrics = outcome.workload.method.chief_metrics();
    let each =
        |cell: &dyn Fn(Metric) -> String| metrics.iter().map(|&metric| cell(metric)).collect::<Vec<_>>().join(" / ");
    let figures = |row: &Row| each(&|metric| number(row.median(metric)));

    let mut shape = shape(outcome);
    if metrics != [Metric::Cpu] {
        shape += &format!(" ({})", each(&|metric| metric.label().into()));
    }
    // Only the first row has what all of them share.
    let mut shared = Some([shape, outcome.row(FLOOR).map(figures).unwrap_or_default()]);
    let row = |ours: &Row| {
        let [shape, floor] = shared.take().unwrap_or_default();
        let name = match ours.contender.name {
            EDDYLINE => outcome.workload.name.into(),
            form => format!("{}, {}", outcome.workload.name, form.trim_start_matches("eddyline-")),
        };
        let targets: Vec<_> = outcome.targets().filter(|target| target.ours == ours.contender.name).collect();
        let [peer, ratios] = best_peer(outcome, &targets).map_or_else(Default::default, |best| {
            [format!("{} {}", best.contender.name, figures(best)), each(&|metric| ratio(ours.ratio_to(best, metric)))]
        });
        [name, shape, figures(ours), floor, peer, ratios, verdict(outcome, &targets)]
    };
    outcome.rows.iter().filter(|row| row.contender.is_ours()).map(row).collect()
}

/// The best of the peers that `targets` name, since others may do another job, or else of all.
fn best_peer<'a>(outcome: &'a Outcome, targets: &[Target]) -> Option<&'a Row> {
    let named: Vec<_> = targets.iter().filter_map(|target| target.peer).collect();
    let peers = outcome.rows.iter().filter(|row| !row.contender.is_ours() && row.contender.name != FLOOR);
    peers
        .filter(|row| named.is_empty() || named.contains(&row.contender.name))
        .min_by(|a, b| a.median(outcome.headline()).total_cmp(&b.median(outcome.headline())))
}

/// A peer's figure can be zero.
fn ratio(value: f64) -> String {
    if value.is_finite() { number(value) } else { "-".into() }
}

/// The worst of the verdicts. It states the limit, unless that is to be level with the peer.
fn verdict(outcome: &Outcome, targets: &[Target]) -> String {
    let verdicts = targets.iter().filter_map(|target| Some((target.judge(outcome)?.grade, target)));
    match verdicts.max_by_key(|&(grade, _)| grade) {
        Some((grade, target)) if target.allows_draw => word(grade).into(),
        Some((grade, target)) => format!("{} ({target})", word(grade)),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workloads;

    fn rows_for(name: &str, costs: &[f64]) -> Vec<[String; 7]> {
        let workload = workloads::all().find(|workload| workload.name == name).unwrap();
        let row = |(&contender, &cost)| Row { contender, samples: vec![vec![(Metric::Cpu, cost)]] };
        rows(&Outcome { workload, rows: workload.contenders.iter().zip(costs).map(row).collect() })
    }

    #[test]
    fn a_row_has_the_cheapest_peer_and_the_worst_verdict() {
        let rows = rows_for("http-browser", &[100.0, 200.0, 50.0, 99.0]);
        assert_eq!(rows[0][2..], ["100", "", "ntex 50.0", "2.00", "**MISSED**"]);
    }

    #[test]
    fn a_draw_is_a_miss_where_the_floor_leaves_room_for_half() {
        let verdict = |ours, floor| rows_for("echo-1b", &[ours, floor, 100.0])[0][6].clone();
        assert_eq!(verdict(60.0, 47.0), "met");
        assert_eq!(verdict(60.0, 46.0), "**MISSED** (CPU ns per message ≤ 0.5 × tokio-tuned)");
        assert_eq!(verdict(50.0, 46.0), "met (CPU ns per message ≤ 0.5 × tokio-tuned)");
    }

    #[test]
    fn a_further_form_of_ours_has_a_row_and_is_no_peer() {
        let rows = rows_for("kv-get", &[100.0, 50.0, 200.0]);
        assert_eq!(rows[0][4..], ["redis 200", "0.500", "met"]);
        assert_eq!(rows[1], ["kv-get, default", "", "50.0", "", "redis 200", "0.250", ""]);
    }
}
