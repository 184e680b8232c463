//! The tables of workloads. A new one is an entry in a table and, for a new protocol, a [`Load`].

mod basics;
mod deployment;
mod http;
mod interfaces;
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

pub fn all() -> impl Iterator<Item = &'static Workload> {
    [
        basics::WORKLOADS,
        timers::WORKLOADS,
        http::WORKLOADS,
        transports::WORKLOADS,
        deployment::WORKLOADS,
        interfaces::WORKLOADS,
    ]
    .into_iter()
    .flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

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
