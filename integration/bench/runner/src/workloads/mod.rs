//! The tables of workloads. A new one is an entry in a table and, for a new protocol, a [`Load`].

mod basics;
mod deployment;
mod http;
mod interfaces;
mod shapes;
mod timers;
mod transports;

use crate::contender::Contender;
use crate::load::Load;
use crate::measure::Method;
use crate::target::Target;

#[derive(Debug)]
pub struct Workload {
    pub name: &'static str,
    pub load: Load,
    pub method: Method,
    pub contenders: &'static [Contender],
    pub targets: &'static [Target],
}

/// Workloads that are chosen and reported together.
#[derive(Debug)]
pub struct Group {
    pub name: &'static str,
    tables: &'static [&'static [Workload]],
    pub only_when_named: bool,
}

pub const GROUPS: &[Group] = &[
    Group::new(MAIN, &[basics::MAIN, http::MAIN]),
    Group::new("apps", &[basics::WORKLOADS, timers::WORKLOADS, http::WORKLOADS, deployment::WORKLOADS]),
    Group::new("transports", &[transports::WORKLOADS]),
    Group::new("shapes", &[shapes::WORKLOADS]),
    Group::new("interfaces", &[interfaces::WORKLOADS]),
    Group { only_when_named: true, ..Group::new("build", &[shapes::BUILD]) },
];

const MAIN: &str = "main";

impl Group {
    const fn new(name: &'static str, tables: &'static [&'static [Workload]]) -> Self {
        Self { name, tables, only_when_named: false }
    }

    /// Whether it holds the project's chief targets, and so is reported in full.
    pub fn is_main(&self) -> bool {
        self.name == MAIN
    }

    pub fn workloads(&self) -> impl Iterator<Item = &'static Workload> + use<> {
        self.tables.iter().copied().flatten()
    }
}

pub fn all() -> impl Iterator<Item = &'static Workload> {
    GROUPS.iter().flat_map(Group::workloads)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_groups_or_workloads_share_a_name() {
        let mut seen = std::collections::HashSet::new();
        for name in GROUPS.iter().map(|group| group.name).chain(all().map(|workload| workload.name)) {
            assert!(seen.insert(name), "{name}");
        }
    }

    #[test]
    fn every_target_names_a_metric_and_a_peer_that_its_workload_has() {
        for workload in all() {
            for target in workload.targets {
                assert!(workload.method.metrics().contains(&target.metric), "{}", workload.name);
                let present = |peer| workload.contenders.iter().any(|other| other.name == peer);
                assert!(present(target.ours) && target.peer.is_none_or(present), "{}", workload.name);
            }
        }
    }
}
