//! A loop's timers, with no sockets.

use super::Workload;
use crate::contender::{EDDYLINE, eddyline_part, tokio_part};
use crate::figures::Metric::ResidentGrowth;
use crate::load::Load;
use crate::measure::Method;
use crate::target::at_most;

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "timers",
    load: Load::Own("A million timers set on one thread and then cancelled, in each round"),
    method: Method::Timers,
    contenders: &[eddyline_part(EDDYLINE, &["cancel-timers"]), tokio_part("tokio", &["cancel-timers"])],
    // The allocator wanders by a few percent. A byte leaked for each timer adds a quarter in 11 rounds.
    targets: &[at_most(ResidentGrowth, 1.10)],
}];
