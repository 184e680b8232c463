//! What each transport costs, beside the others.

use super::Workload;
use crate::contender::{BUSY_WAIT, Contender, eddyline, eddyline_part};
use crate::load::Load;
use crate::measure::Method;

pub const WORKLOADS: &[Workload] = &[
    echo("transports-10", 10, &[EDGE, LEVEL, THREAD_PER_CHANNEL, EDGE_BUSY_WAIT]),
    echo("transports-1000", 1_000, &[EDGE, LEVEL, THREAD_PER_CHANNEL]),
    // A thread per channel takes three descriptors a connection, and the benchmark asks for only 20,000.
    echo("transports-6000", 6_000, &[EDGE, THREAD_PER_CHANNEL]),
    echo("transports-10000", 10_000, &[EDGE, LEVEL]),
    Workload {
        name: "timer-lateness",
        load: Load::Own("One-shot timers, one at a time, on an idle loop"),
        method: Method::Lateness,
        contenders: &[
            eddyline_part(EDGE.name, &["lateness", "edge"]),
            eddyline_part(LEVEL.name, &["lateness", "level"]),
            eddyline_part(THREAD_PER_CHANNEL.name, &["lateness", "thread-per-channel"]),
            eddyline_part(EDGE_BUSY_WAIT.name, &["lateness", "edge", BUSY_WAIT]),
        ],
        targets: &[],
    },
];

const EDGE: Contender = echo_server("edge", &["--transport", "edge"]);
const LEVEL: Contender = echo_server("level", &["--transport", "level"]);
const THREAD_PER_CHANNEL: Contender = echo_server("thread-per-channel", &["--transport", "thread-per-channel"]);
const EDGE_BUSY_WAIT: Contender = echo_server("edge-busy-wait", &["--transport", "edge", BUSY_WAIT]);

const fn echo_server(name: &'static str, args: &'static [&'static str]) -> Contender {
    Contender { name, ..eddyline("echo-server", args) }
}

const fn echo(name: &'static str, connections: usize, contenders: &'static [Contender]) -> Workload {
    let load = Load::Echo { connections, depth: 1, size: 64 };
    Workload { name, load, method: Method::Survey, contenders, targets: &[] }
}
