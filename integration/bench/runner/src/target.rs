//! The limits that Eddyline's figures are held to.

use std::fmt;

use crate::contender::{EDDYLINE, FLOOR};
use crate::figures::{Metric, Outcome};

/// How far the floor differs from itself, as a share of its figure.
pub const NOISE: f64 = 0.08;

/// The share of a peer's cost that we aim for wherever the floor allows it.
const HALF: f64 = 0.5;

#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub metric: Metric,
    /// The contender that it judges.
    pub ours: &'static str,
    limit: f64,
    /// The contender whose figure the limit is a multiple of; without one the limit is absolute.
    pub peer: Option<&'static str>,
    /// Whether it asks only for a draw, so that a loss within the noise is no miss.
    pub allows_draw: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Verdict {
    /// In the limit's terms: a ratio if the target names a peer.
    pub measured: f64,
    pub grade: Grade,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Met,
    /// Behind the peer, but within the noise.
    Level,
    Missed,
}

pub const fn at_most(metric: Metric, limit: f64) -> Target {
    Target { metric, ours: EDDYLINE, limit, peer: None, allows_draw: false }
}

pub const fn level_with(metric: Metric, peer: &'static str) -> Target {
    Target { allows_draw: true, ..at_most(metric, 1.0).times(peer) }
}

impl Target {
    pub const fn times(self, peer: &'static str) -> Self {
        Self { peer: Some(peer), ..self }
    }

    pub const fn of(self, ours: &'static str) -> Self {
        Self { ours, ..self }
    }

    /// A draw in CPU time is not enough where the floor, noise and all, costs under half of the peer.
    fn in_view_of(self, outcome: &Outcome) -> Self {
        let pair = outcome.row(FLOOR).zip(self.peer.and_then(|peer| outcome.row(peer)));
        let has_room = || pair.is_some_and(|(floor, peer)| floor.ratio_to(peer, Metric::Cpu) * (1.0 + NOISE) <= HALF);
        match self.allows_draw && self.metric == Metric::Cpu && has_room() {
            true => Self { limit: HALF, allows_draw: false, ..self },
            false => self,
        }
    }

    /// There is no verdict if a contender that it needs was left out of the run.
    pub fn judge(&self, outcome: &Outcome) -> Option<Verdict> {
        let ours = outcome.row(self.ours)?;
        let measured = match self.peer {
            Some(peer) => ours.ratio_to(outcome.row(peer)?, self.metric),
            None => ours.median(self.metric),
        };
        let grade = if measured <= self.limit {
            Grade::Met
        } else if self.allows_draw && measured <= self.limit + NOISE {
            Grade::Level
        } else {
            Grade::Missed
        };
        Some(Verdict { measured, grade })
    }
}

impl Outcome {
    /// The workload's targets, as they stand given its figures.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.workload.targets.iter().map(|target| target.in_view_of(self))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.ours != EDDYLINE {
            write!(f, "{}: ", self.ours)?;
        }
        write!(f, "{} ≤ {}", self.metric.label(), self.limit)?;
        self.peer.map_or(Ok(()), |peer| write!(f, " × {peer}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contender::{REDIS, eddyline};
    use crate::figures::Row;
    use crate::workloads;

    fn grade(target: Target, our_cost: f64) -> Option<Grade> {
        let rows = [(eddyline("kv-server", &[]), our_cost), (REDIS, 60.0)]
            .map(|(contender, cost)| Row { contender, samples: vec![vec![(Metric::Cpu, cost)]] });
        let outcome = Outcome { workload: workloads::all().next()?, rows: rows.into() };
        target.judge(&outcome).map(|verdict| verdict.grade)
    }

    #[test]
    fn a_target_is_met_up_to_its_limit() {
        assert_eq!(grade(at_most(Metric::Cpu, 0.5).times("redis"), 30.0), Some(Grade::Met));
        assert_eq!(grade(at_most(Metric::Cpu, 0.49).times("redis"), 30.0), Some(Grade::Missed));
        assert_eq!(grade(at_most(Metric::Cpu, 29.0), 30.0), Some(Grade::Missed));
    }

    #[test]
    fn only_a_target_that_asks_for_a_draw_forgives_the_noise() {
        let grades = [60.0, 64.0, 66.0].map(|cost| grade(level_with(Metric::Cpu, "redis"), cost));
        assert_eq!(grades, [Grade::Met, Grade::Level, Grade::Missed].map(Some));
        assert_eq!(grade(at_most(Metric::Cpu, 1.0).times("redis"), 64.0), Some(Grade::Missed));
    }

    #[test]
    fn a_target_whose_peer_did_not_run_has_no_verdict() {
        assert_eq!(grade(at_most(Metric::Cpu, 1.0).times("floor"), 30.0), None);
    }
}
