//! Bytes, lines, blocking work, heartbeats, chat and the key-value store.

use super::Workload;
use crate::contender::{Contender, REDIS, eddyline, eddyline_default, floor, netty, ntex, tokio};
use crate::figures::Metric::{BetweenBeats, Cpu, EpollCtls, P99, Polls, Reads, Resident, Writes};
use crate::load::{Crowd, KvCommand, Load};
use crate::measure::Method;
use crate::target::{Target, at_most, level_with};

pub const MAIN: &[Workload] = &[
    Workload {
        name: "echo",
        load: SMALL_ECHOES,
        method: Method::Cost,
        contenders: ECHO_SERVERS,
        targets: &[at_most(Cpu, 1.05).times("floor")],
    },
    Workload {
        name: "bulk",
        load: BULK_ECHOES,
        method: Method::Cost,
        contenders: &[
            eddyline("echo-server", &[]),
            floor(&["echo"]),
            tokio("tokio", &["echo"]),
            tokio("tokio-tuned", &["echo-tuned"]),
            ntex(&["bulk"]),
            netty("netty", &["echo"]),
        ],
        targets: &[at_most(Cpu, 1.10).times("floor")],
    },
    Workload {
        name: "lines",
        load: PIPELINED_LINES,
        method: Method::Cost,
        contenders: &[
            eddyline("line-server", &[]),
            floor(&["lines"]),
            tokio("tokio", &["lines"]),
            tokio("tokio-tuned", &["lines-tuned"]),
            tokio("tokio-custom", &["lines-custom"]),
            ntex(&["lines"]),
            netty("netty", &["lines"]),
            netty("netty-tuned", &["lines", "tuned"]),
        ],
        targets: &[at_most(Cpu, 0.6).times("tokio-tuned")],
    },
    Workload {
        name: "fairness",
        load: Load::Floods { floods: 8, size: 8 },
        method: Method::Latency,
        contenders: &[
            eddyline("line-server", &[]),
            tokio("tokio-tuned", &["lines-tuned"]),
            ntex(&["lines"]),
            netty("netty-tuned", &["lines", "tuned"]),
        ],
        targets: &[at_most(P99, 0.5).times("ntex")],
    },
    Workload {
        name: "idle",
        load: Load::Idle { connections: 15_000 },
        method: Method::Memory,
        contenders: &[
            eddyline("line-server", &[]),
            floor(&["lines"]),
            tokio("tokio", &["lines"]),
            ntex(&["lines"]),
            netty("netty", &["lines"]),
        ],
        targets: &[at_most(Resident, 400.0)],
    },
    Workload {
        name: "syscalls",
        load: SMALL_ECHOES,
        method: Method::Syscalls,
        contenders: ECHO_SERVERS,
        // The hundredth leaves room for calls that no message causes, such as a timer's wake-up.
        targets: &[at_most(Reads, 1.01), at_most(Writes, 1.01), at_most(Polls, 0.5), at_most(EpollCtls, 0.0)],
    },
    Workload {
        name: "offload",
        load: Load::Echo { connections: 256, depth: 1, size: 32 },
        method: Method::Cost,
        contenders: OFFLOAD_SERVERS,
        targets: &[at_most(Cpu, 0.5).times("netty"), at_most(Cpu, 0.5).times("netty-tuned")],
    },
    Workload {
        name: "offload-pipelined",
        load: Load::Echo { connections: 64, depth: 16, size: 32 },
        method: Method::Cost,
        contenders: OFFLOAD_SERVERS,
        targets: &[at_most(Cpu, 0.35).times("netty-tuned")],
    },
    Workload {
        name: "chat",
        load: BUSY_ROOM,
        method: Method::Cost,
        contenders: &[
            eddyline("chat-server", &[]),
            floor(&["chat"]),
            tokio("tokio", &["chat"]),
            tokio("tokio-tuned", &["chat-tuned"]),
            netty("netty-tuned", &["chat", "tuned"]),
        ],
        targets: &[at_most(Cpu, 0.4).times("tokio-tuned")],
    },
];

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "heartbeat",
        load: Load::Heartbeat { connections: 10_000 },
        method: Method::Beats,
        contenders: &[eddyline("heartbeat-server", &[]), tokio("tokio", &["heartbeat"])],
        targets: &[at_most(BetweenBeats, 2.0)],
    },
    chat("chat-2", Crowd { rooms: 1, members: 2, speakers: 1 }),
    chat("chat-10000", Crowd { rooms: 1, members: 10_000, speakers: 5 }),
    chat("chat-rooms", Crowd { rooms: 1_000, members: 10, speakers: 1 }),
    Workload {
        name: "chat-default",
        load: BUSY_ROOM,
        method: Method::Cost,
        contenders: &[
            eddyline("chat-server", &[]),
            eddyline_default("chat-server"),
            tokio("tokio-tuned", &["chat-tuned"]),
        ],
        targets: &[],
    },
    kv("kv-get", KvCommand::Get, 1, LEVEL_WITH_REDIS),
    kv("kv-set", KvCommand::Set, 1, LEVEL_WITH_REDIS),
    kv("kv-get-16", KvCommand::Get, 16, HALF_OF_REDIS),
    kv("kv-set-16", KvCommand::Set, 16, HALF_OF_REDIS),
];

pub const SMALL_ECHOES: Load = Load::Echo { connections: 256, depth: 1, size: 64 };
pub const BULK_ECHOES: Load = Load::Echo { connections: 16, depth: 1, size: 64 * 1024 };
pub const PIPELINED_LINES: Load = Load::Echo { connections: 64, depth: 128, size: 32 };
const BUSY_ROOM: Load = Load::Chat(Crowd { rooms: 1, members: 500, speakers: 50 });

pub const LEVEL_WITH_REDIS: &[Target] = &[level_with(Cpu, "redis")];
const HALF_OF_REDIS: &[Target] = &[at_most(Cpu, 0.5).times("redis")];

const ECHO_SERVERS: &[Contender] = &[
    eddyline("echo-server", &[]),
    floor(&["echo"]),
    tokio("tokio", &["echo"]),
    tokio("tokio-tuned", &["echo-tuned"]),
    ntex(&["echo"]),
    netty("netty", &["echo"]),
];

const OFFLOAD_SERVERS: &[Contender] = &[
    eddyline("offload-server", &["--pool-threads", "4"]),
    // No pool: what the sockets alone cost.
    floor(&["lines"]),
    tokio("tokio", &["offload"]),
    tokio("tokio-tuned", &["offload-tuned"]),
    netty("netty", &["offload"]),
    netty("netty-tuned", &["offload", "tuned"]),
];

const fn chat(name: &'static str, crowd: Crowd) -> Workload {
    const SERVERS: &[Contender] = &[
        eddyline("chat-server", &[]),
        floor(&["chat"]),
        tokio("tokio-tuned", &["chat-tuned"]),
        netty("netty-tuned", &["chat", "tuned"]),
    ];
    Workload { name, load: Load::Chat(crowd), method: Method::Cost, contenders: SERVERS, targets: &[] }
}

const fn kv(name: &'static str, command: KvCommand, depth: usize, targets: &'static [Target]) -> Workload {
    const SERVERS: &[Contender] = &[eddyline("kv-server", &[]), eddyline_default("kv-server"), REDIS];
    let load = Load::Kv { connections: 50, depth, command, keys: 100_000 };
    Workload { name, load, method: Method::Cost, contenders: SERVERS, targets }
}
