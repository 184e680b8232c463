//! The limits that Eddyline's figures are held to.

use std::fmt;

use crate::contender::EDDYLINE;
use crate::figures::{Metric, Outcome};

#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub metric: Metric,
    limit: f64,
    /// The contender whose figure the limit is a multiple of; without one the limit is absolute.
    pub peer: Option<&'static str>,
}

#[derive(Debug, Clone, Copy)]
pub struct Verdict {
    /// In the limit's terms: a ratio if the target names a peer.
    pub measured: f64,
    pub met: bool,
}

pub const fn at_most(metric: Metric, limit: f64) -> Target {
    Target { metric, limit, peer: None }
}

impl Target {
    pub const fn times(self, peer: &'static str) -> Self {
        Self { peer: Some(peer), ..self }
    }

    /// There is no verdict if a contender that it needs was left out of the run.
    pub fn judge(&self, outcome: &Outcome) -> Option<Verdict> {
        let ours = outcome.row(EDDYLINE)?;
        let measured = match self.peer {
            Some(peer) => ours.ratio_to(outcome.row(peer)?, self.metric),
            None => ours.median(self.metric),
        };
        Some(Verdict { measured, met: measured <= self.limit })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ≤ {}", self.metric.label(), self.limit)?;
        self.peer.map_or(Ok(()), |peer| write!(f, " × {peer}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contender::{REDIS, eddyline};
    use crate::figures::Row;
    use crate::workloads::WORKLOADS;

    fn met(target: Target) -> Option<bool> {
        let rows = [(eddyline("kv-server", &[]), 30.0), (REDIS, 60.0)]
            .map(|(contender, cost)| Row { contender, samples: vec![vec![(Metric::Cpu, cost)]] });
        let outcome = Outcome { workload: &WORKLOADS[0], rows: rows.into() };
        target.judge(&outcome).map(|verdict| verdict.met)
    }

    #[test]
    fn a_target_is_met_up_to_its_limit() {
        assert_eq!(met(at_most(Metric::Cpu, 0.5).times("redis")), Some(true));
        assert_eq!(met(at_most(Metric::Cpu, 0.49).times("redis")), Some(false));
        assert_eq!(met(at_most(Metric::Cpu, 29.0)), Some(false));
    }

    #[test]
    fn a_target_whose_peer_did_not_run_has_no_verdict() {
        assert_eq!(met(at_most(Metric::Cpu, 1.0).times("floor")), None);
    }
}
