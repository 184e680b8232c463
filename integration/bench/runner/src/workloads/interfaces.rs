//! Each interface that users call, in programs written for the purpose, beside the same job on a peer.

use super::Workload;
use super::basics::BULK_ECHOES;
use super::shapes::{FLOOR_ECHO, FLOOR_LINES};
use crate::contender::{EDDYLINE, eddyline_part as ours, netty, tokio_part as tokio};
use crate::figures::Metric::Cpu;
use crate::load::{Framing, Load};
use crate::measure::Method;
use crate::target::{Target, level_with};

/// A workload in which Eddyline and tokio run the same subcommand, and so does Netty if it is named. A floor
/// follows a semicolon.
macro_rules! twins {
    ($name:literal, $load:expr, $method:expr, $args:expr $(, $netty:literal)? $(; $floor:expr)?) => {
        Workload {
            name: $name,
            load: $load,
            method: $method,
            contenders: &[ours(EDDYLINE, &$args), tokio("tokio", &$args) $(, netty($netty, &$args))? $(, $floor)?],
            targets: &[level(EDDYLINE, "tokio") $(, level(EDDYLINE, $netty))?],
        }
    };
}

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "payloads",
        load: LINES,
        method: Method::Cost,
        contenders: &[
            ours(EDDYLINE, &["slice"]),
            ours("eddyline-vec", &["vec"]),
            ours("eddyline-bytes", &["bytes"]),
            ours("eddyline-bytes-mut", &["bytes-mut"]),
            // Text comes through the UTF-8 stage.
            ours("eddyline-str", &["str"]),
            ours("eddyline-string", &["string"]),
            FLOOR_LINES,
            tokio("tokio", &["bytes"]),
            tokio("tokio-vec", &["vec"]),
            tokio("tokio-string", &["string"]),
        ],
        targets: &[
            level(EDDYLINE, "tokio"),
            level("eddyline-vec", "tokio-vec"),
            level("eddyline-bytes", "tokio"),
            level("eddyline-bytes-mut", "tokio"),
            level("eddyline-str", "tokio-string"),
            level("eddyline-string", "tokio-string"),
        ],
    },
    Workload {
        name: "payloads-64k",
        load: BULK_ECHOES,
        method: Method::Cost,
        contenders: &[
            ours(EDDYLINE, &["slice"]),
            ours("eddyline-vec", &["vec"]),
            ours("eddyline-bytes", &["bytes"]),
            ours("eddyline-string", &["string"]),
            FLOOR_LINES,
            tokio("tokio", &["bytes"]),
            tokio("tokio-string", &["string"]),
        ],
        targets: &[
            level(EDDYLINE, "tokio"),
            level("eddyline-vec", "tokio"),
            level("eddyline-bytes", "tokio"),
            level("eddyline-string", "tokio-string"),
        ],
    },
    // None of these has anything to do to this load, so the peer is tokio with nothing in their place.
    Workload {
        name: "stages-and-layers",
        load: LINES,
        method: Method::Cost,
        contenders: &[
            ours(EDDYLINE, &["slice"]),
            ours("eddyline-1-stage", &["one-stage"]),
            ours("eddyline-5-stages", &["five-stages"]),
            ours("eddyline-logging", &["logging"]),
            ours("eddyline-rate-limit", &["rate-limit"]),
            ours("eddyline-first-bytes", &["first-bytes"]),
            FLOOR_LINES,
            tokio("tokio", &["bytes"]),
        ],
        targets: &[
            level("eddyline-1-stage", "tokio"),
            level("eddyline-5-stages", "tokio"),
            level("eddyline-logging", "tokio"),
            level("eddyline-rate-limit", "tokio"),
            level("eddyline-first-bytes", "tokio"),
        ],
    },
    twins!("proxy-protocol", Load::Proxied(&LINES), Method::Cost, ["proxied"]),
    twins!("delimited", frames(Framing::Crlf), Method::Cost, ["delimited"]; FLOOR_LINES),
    twins!("fixed-length", LINES, Method::Cost, ["fixed-length"]; FLOOR_ECHO),
    twins!("length-prefixed", frames(Framing::LengthPrefixed), Method::Cost, ["length-prefixed"]; FLOOR_ECHO),
    // Each line goes to another thread by itself, one or 16 at a time. Only a blocking handler takes batches.
    Workload {
        name: "other-threads",
        load: FEWER_LINES,
        method: Method::Cost,
        contenders: &[
            ours(EDDYLINE, &["offload", "1"]),
            ours("eddyline-offload-16", &["offload", "16"]),
            ours("eddyline-defer", &["defer", "1"]),
            ours("eddyline-defer-16", &["defer", "16"]),
            ours("eddyline-blocking", &["blocking"]),
            tokio("tokio", &["offload", "1"]),
            tokio("tokio-offload-16", &["offload", "16"]),
            tokio("tokio-defer", &["defer", "1"]),
            tokio("tokio-defer-16", &["defer", "16"]),
            tokio("tokio-blocking", &["blocking"]),
        ],
        targets: &[
            level(EDDYLINE, "tokio"),
            level("eddyline-offload-16", "tokio-offload-16"),
            level("eddyline-defer", "tokio-defer"),
            level("eddyline-defer-16", "tokio-defer-16"),
            level("eddyline-blocking", "tokio-blocking"),
        ],
    },
    twins!("defer-unpinned", FEWER_LINES, Method::Unpinned, ["defer", "1"]),
    twins!("handle-1", Load::Own("One thread writes 32 B messages to a channel"), MILLION, ["handle", "1"]),
    twins!("handle-4", Load::Own("Four threads write 32 B messages to one channel"), MILLION, ["handle", "4"]),
    twins!("execute", FROM_A_THREAD, MILLION, ["execute", "thread"], "netty"),
    twins!("execute-on-loop", FROM_THE_LOOP, MILLION, ["execute", "loop"], "netty"),
    twins!("submit", FROM_A_THREAD, MILLION, ["submit", "thread"], "netty"),
    twins!("submit-on-loop", FROM_THE_LOOP, MILLION, ["submit", "loop"], "netty"),
    twins!("dial", DIALS, Method::Operations(10_000), ["dial"]),
    Workload {
        name: "timers-fire",
        load: Load::Own("A million timers, due within 200 ms; per timer"),
        method: MILLION,
        contenders: &[
            ours(EDDYLINE, &["fire-timers"]),
            tokio("tokio", &["fire-timers"]),
            tokio("tokio-delay-queue", &["fire-queued-timers"]),
        ],
        targets: &[level(EDDYLINE, "tokio"), level(EDDYLINE, "tokio-delay-queue")],
    },
    twins!("timers-10m", TEN_MILLION_TIMERS, Method::Operations(10_000_000), ["cancel-timers"]),
];

const LINES: Load = Load::Echo { connections: 64, depth: 128, size: 32 };
const FEWER_LINES: Load = Load::Echo { connections: 64, depth: 16, size: 32 };
const FROM_A_THREAD: Load = Load::Own("Another thread queues empty tasks, 1,000 at a time; per task");
const FROM_THE_LOOP: Load = Load::Own("The loop queues empty tasks for itself, 1,000 at a time; per task");
const DIALS: Load = Load::Relayed(&Load::Own("Connections dialled 50 at a time and reset after one line"));
const TEN_MILLION_TIMERS: Load = Load::Own("Ten million timers set on one thread and then cancelled; per timer");

const MILLION: Method = Method::Operations(1_000_000);

const fn frames(framing: Framing) -> Load {
    Load::Frames { connections: 64, depth: 128, size: 32, framing }
}

const fn level(ours: &'static str, peer: &'static str) -> Target {
    level_with(Cpu, peer).of(ours)
}
