//! Shapes of traffic that nothing was tuned to, each beside the floor and the best peer for the job.

use super::Workload;
use super::basics::{LEVEL_WITH_REDIS, PIPELINED_LINES, SMALL_ECHOES};
use super::http::small_files;
use crate::contender::{Contender, REDIS, TOKIO_TWIN, Workers, eddyline, floor, tokio};
use crate::figures::Metric::{BinarySize, BuildTime, Cpu, P50, P99};
use crate::load::{Crowd, KIB, KvCommand, Load, MIB};
use crate::measure::{Method, Rate};
use crate::target::{Target, level_with};

pub const WORKLOADS: &[Workload] = &[
    echo("echo-1b", 256, 1, SMALL_ECHO_SERVERS),
    echo("echo-4k", 256, 4 * KIB, SMALL_ECHO_SERVERS),
    Workload { method: Method::Afresh, ..echo("echo-1m", 4, MIB, LARGE_ECHO_SERVERS) },
    Workload { method: Method::Afresh, ..echo("echo-16m", 1, 16 * MIB, LARGE_ECHO_SERVERS) },
    echo("connections-1", 1, 64, SMALL_ECHO_SERVERS),
    echo("connections-10", 10, 64, SMALL_ECHO_SERVERS),
    echo("connections-1000", 1_000, 64, SMALL_ECHO_SERVERS),
    echo("connections-15000", 15_000, 64, SMALL_ECHO_SERVERS),
    lines("lines-1", Load::Echo { connections: 64, depth: 1, size: 32 }),
    lines("lines-10", Load::Echo { connections: 64, depth: 10, size: 32 }),
    lines("lines-1000", Load::Echo { connections: 64, depth: 1_000, size: 32 }),
    lines("lines-320b", Load::Echo { connections: 64, depth: 128, size: 320 }),
    lines("straddle-10", Load::Straddling { connections: 64, depth: 10, size: 32 }),
    lines("straddle-4k", Load::Straddling { connections: 64, depth: 1, size: 4 * KIB }),
    trickle("trickle-1.6m", 16 * MIB / 10),
    trickle("trickle-16m", 16 * MIB),
    Workload {
        name: "churn",
        load: Load::Visits { together: 32 },
        method: Method::Turnover,
        contenders: &[
            OUR_ECHO,
            Contender { name: "no-boss", ..eddyline("echo-server", &["--bosses", "0"]) },
            FLOOR_ECHO,
            TOKIO_SMALL_ECHO,
        ],
        targets: &[level_with(Cpu, "tokio-tuned"), level_with(Cpu, "tokio-tuned").of("no-boss")],
    },
    latency("latency-idle", Load::Echo { connections: 1, depth: 1, size: 64 }, Rate::PerSecond(5_000)),
    latency("latency-50", SMALL_ECHOES, Rate::Percent(50)),
    latency("latency-90", SMALL_ECHOES, Rate::Percent(90)),
    unpinned("cores-echo", SMALL_ECHOES, &on_all_cores("echo-server", &["echo"], &["echo-multi-thread", SMALL_BUFFER])),
    unpinned("cores-lines", PIPELINED_LINES, &on_all_cores("line-server", &["lines"], &["lines-multi-thread"])),
    million_keys("kv-get-1m", KvCommand::Get),
    million_keys("kv-set-1m", KvCommand::Set),
    pairs("rooms-900", 900),
    // As near to 10,000 as 20,000 descriptors allow, of which an app keeps a sixteenth spare.
    pairs("rooms-9000", 9_000),
    small_files("http-files-1000", 1_000),
];

pub const BUILD: &[Workload] = &[Workload {
    name: "build-echo",
    load: Load::Echo { connections: 1, depth: 1, size: 64 },
    method: Method::Build,
    contenders: &[OUR_ECHO, TOKIO_TWIN],
    targets: &[level_with(BuildTime, "tokio"), level_with(BinarySize, "tokio")],
}];

/// Tokio's buffer for each connection: a little more than a small message, or as large as the floor's.
const SMALL_BUFFER: &str = "5120";
const LARGE_BUFFER: &str = "262144";

const OUR_ECHO: Contender = eddyline("echo-server", &[]);
pub const FLOOR_ECHO: Contender = floor(&["echo"]);
const TOKIO_SMALL_ECHO: Contender = tokio("tokio-tuned", &["echo-tuned", SMALL_BUFFER]);
const SMALL_ECHO_SERVERS: &[Contender] = &[OUR_ECHO, FLOOR_ECHO, TOKIO_SMALL_ECHO];
const LARGE_ECHO_SERVERS: &[Contender] = &[OUR_ECHO, FLOOR_ECHO, tokio("tokio-tuned", &["echo-tuned", LARGE_BUFFER])];
const LEVEL_WITH_TUNED: &[Target] = &[level_with(Cpu, "tokio-tuned")];

pub const FLOOR_LINES: Contender = floor(&["lines"]);
const TOKIO_LINES: Contender = tokio("tokio-custom", &["lines-custom"]);

const fn echo(name: &'static str, connections: usize, size: usize, contenders: &'static [Contender]) -> Workload {
    let load = Load::Echo { connections, depth: 1, size };
    Workload { name, load, method: Method::Cost, contenders, targets: LEVEL_WITH_TUNED }
}

const fn lines(name: &'static str, load: Load) -> Workload {
    const SERVERS: &[Contender] = &[eddyline("line-server", &[]), FLOOR_LINES, TOKIO_LINES];
    const TARGETS: &[Target] = &[level_with(Cpu, TOKIO_LINES.name)];
    Workload { name, load, method: Method::Cost, contenders: SERVERS, targets: TARGETS }
}

const fn trickle(name: &'static str, size: usize) -> Workload {
    const SERVERS: &[Contender] = &[eddyline("line-server", &["--max-line", "16MiB"]), FLOOR_LINES, TOKIO_LINES];
    Workload { contenders: SERVERS, ..lines(name, Load::Trickle { size, piece: KIB }) }
}

const fn latency(name: &'static str, load: Load, rate: Rate) -> Workload {
    // Too few replies lie beyond the p99.9 of a round to judge by it.
    const TARGETS: &[Target] = &[level_with(P50, "tokio-tuned"), level_with(P99, "tokio-tuned")];
    Workload { name, load, method: Method::Paced(rate), contenders: SMALL_ECHO_SERVERS, targets: TARGETS }
}

const fn unpinned(name: &'static str, load: Load, contenders: &'static [Contender]) -> Workload {
    const LEVEL: Target = level_with(Cpu, "tokio-multi-thread");
    const TARGETS: &[Target] = &[LEVEL, LEVEL.of("worker-per-core"), LEVEL.of("least-connections")];
    Workload { name, load, method: Method::Unpinned, contenders, targets: TARGETS }
}

/// The app with its defaults, and with each other choice. The floor keeps its one thread.
const fn on_all_cores(
    app: &'static str,
    floor_args: &'static [&'static str],
    tokio_args: &'static [&'static str],
) -> [Contender; 5] {
    let default = Contender { workers: Workers::Default, ..eddyline(app, &[]) };
    [
        default,
        Contender { name: "worker-per-core", workers: Workers::PerCore, ..default },
        Contender { name: "least-connections", args: &["--chooser", "least-connections"], ..default },
        floor(floor_args),
        tokio("tokio-multi-thread", tokio_args),
    ]
}

const fn million_keys(name: &'static str, command: KvCommand) -> Workload {
    const SERVERS: &[Contender] = &[eddyline("kv-server", &[]), REDIS];
    let load = Load::Kv { connections: 50, depth: 16, command, keys: 1_000_000 };
    Workload { name, load, method: Method::Cost, contenders: SERVERS, targets: LEVEL_WITH_REDIS }
}

const fn pairs(name: &'static str, rooms: usize) -> Workload {
    const SERVERS: &[Contender] =
        &[eddyline("chat-server", &[]), floor(&["chat"]), tokio("tokio-tuned", &["chat-tuned"])];
    let load = Load::Chat(Crowd { rooms, members: 2, speakers: 1 });
    Workload { name, load, method: Method::Cost, contenders: SERVERS, targets: LEVEL_WITH_TUNED }
}
