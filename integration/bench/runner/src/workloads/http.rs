//! HTTP and WebSocket.

use super::Workload;
use crate::contender::{Contender, eddyline, floor, netty, nginx, ntex, peer};
use crate::figures::Metric::Cpu;
use crate::fixture::{FILES, Files};
use crate::load::{KIB, Load, MIB, Request};
use crate::measure::Method;
use crate::target::{Target, at_most, level_with};

pub const MAIN: &[Workload] = &[
    Workload {
        name: "http",
        load: Load::Wrk { connections: 256, depth: 1 },
        method: Method::Cost,
        contenders: &[OURS, FLOOR, HYPER, NTEX, MAY_MINIHTTP, NETTY],
        targets: &[at_most(Cpu, 1.08).times("floor")],
    },
    Workload {
        name: "http-pipelined",
        load: Load::Wrk { connections: 256, depth: 16 },
        method: Method::Cost,
        contenders: &[OURS, FLOOR, PARSING_FLOOR, HYPER, NTEX, MAY_MINIHTTP, NETTY],
        targets: &[at_most(Cpu, 0.9).times("may_minihttp")],
    },
];

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "http-pipelined-checked",
        load: Load::Http { connections: 256, depth: 16, request: Request::Plaintext },
        method: Method::Cost,
        contenders: &[OURS, FLOOR, MAY_MINIHTTP],
        targets: &[level_with(Cpu, "may_minihttp")],
    },
    Workload {
        name: "http-browser",
        load: Load::Http { connections: 256, depth: 1, request: Request::Browser },
        method: Method::Cost,
        contenders: &[OURS, HYPER, NTEX, MAY_MINIHTTP],
        targets: &[level_with(Cpu, "hyper"), level_with(Cpu, "ntex"), level_with(Cpu, "may_minihttp")],
    },
    Workload {
        name: "http-upload",
        load: Load::Http { connections: 4, depth: 1, request: Request::Upload(MIB) },
        method: Method::Afresh,
        contenders: &[OURS, peer("hyper", "hyper-peer", &["http-bulk"]), ntex(&["http-bulk"])],
        targets: &[level_with(Cpu, "hyper"), level_with(Cpu, "ntex")],
    },
    small_files("http-file-1k", 1),
    Workload {
        name: "http-file-100m",
        load: Load::Http { connections: 2, depth: 1, request: Request::File(Files { count: 1, size: 100 * MIB }) },
        method: Method::Afresh,
        contenders: &[OURS_WITH_FILES, nginx("tcp_nopush off;")],
        targets: &[level_with(Cpu, "nginx")],
    },
    Workload {
        name: "ws-64",
        load: Load::WebSocket { connections: 256, size: 64 },
        method: Method::Cost,
        contenders: &[OURS, tungstenite(&["1024"]), FASTWEBSOCKETS],
        targets: LEVEL_WITH_WEBSOCKETS,
    },
    Workload {
        name: "ws-64k",
        load: Load::WebSocket { connections: 16, size: 64 * KIB },
        method: Method::Cost,
        contenders: &[OURS, tungstenite(&["66560"]), FASTWEBSOCKETS],
        targets: LEVEL_WITH_WEBSOCKETS,
    },
];

const OURS: Contender = eddyline("http-server", &[]);
const OURS_WITH_FILES: Contender = eddyline("http-server", &["--root", FILES]);
const FLOOR: Contender = floor(&["http"]);
const PARSING_FLOOR: Contender = peer("floor-httparse", "floor", &["httparse"]);
const NETTY: Contender = netty("netty", &["http"]);
const HYPER: Contender = peer("hyper", "hyper-peer", &["http"]);
const NTEX: Contender = ntex(&["http"]);
const MAY_MINIHTTP: Contender = peer("may_minihttp", "may_minihttp-peer", &[]);
const FASTWEBSOCKETS: Contender = peer("fastwebsockets", "fastwebsockets-peer", &[]);

const LEVEL_WITH_WEBSOCKETS: &[Target] = &[level_with(Cpu, "tokio-tungstenite"), level_with(Cpu, "fastwebsockets")];

pub const fn small_files(name: &'static str, count: usize) -> Workload {
    // Corking puts the head and a small file in one packet, but makes a large file dearer.
    const SERVERS: &[Contender] = &[OURS_WITH_FILES, nginx("tcp_nopush on;")];
    const TARGETS: &[Target] = &[level_with(Cpu, "nginx")];
    let load = Load::Http { connections: 256, depth: 1, request: Request::File(Files { count, size: KIB }) };
    Workload { name, load, method: Method::Cost, contenders: SERVERS, targets: TARGETS }
}

/// Its argument is the size of its read buffer: a little more than a frame.
const fn tungstenite(args: &'static [&'static str]) -> Contender {
    peer("tokio-tungstenite", "tokio-tungstenite-peer", args)
}
