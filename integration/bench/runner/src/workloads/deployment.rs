//! TLS, proxying and UDP.

use super::Workload;
use super::basics::{BULK_ECHOES, SMALL_ECHOES};
use crate::contender::{Contender, eddyline, eddyline_binary, haproxy, peer, tokio};
use crate::figures::Metric::{Cpu, Resident};
use crate::fixture::{CERTIFICATE, KEY};
use crate::load::Load;
use crate::measure::Method;
use crate::target::{Target, level_with};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "tls-echo",
        load: Load::Tls(&SMALL_ECHOES),
        method: Method::Cost,
        contenders: TLS_SERVERS,
        targets: LEVEL_WITH_RUSTLS,
    },
    Workload {
        name: "tls-bulk",
        load: Load::Tls(&BULK_ECHOES),
        method: Method::Cost,
        contenders: &[OUR_TLS, tokio_rustls(&["--tls-cert", CERTIFICATE, "--tls-key", KEY, "--bulk"])],
        targets: LEVEL_WITH_RUSTLS,
    },
    Workload {
        name: "tls-handshakes",
        load: Load::Handshakes,
        method: Method::Cost,
        contenders: TLS_SERVERS,
        targets: LEVEL_WITH_RUSTLS,
    },
    Workload {
        name: "tls-idle",
        load: Load::Tls(&Load::Idle { connections: 5_000 }),
        method: Method::Memory,
        contenders: TLS_SERVERS,
        targets: &[level_with(Resident, "tokio-rustls")],
    },
    Workload {
        name: "proxy",
        load: Load::Relayed(&SMALL_ECHOES),
        method: Method::Cost,
        contenders: &[OUR_PROXY, haproxy(""), TOKIO_PROXY],
        targets: LEVEL_WITH_PROXIES,
    },
    Workload {
        name: "proxy-bulk",
        load: Load::Relayed(&BULK_ECHOES),
        method: Method::Cost,
        contenders: &[OUR_PROXY, haproxy("option splice-request\noption splice-response"), TOKIO_PROXY],
        targets: LEVEL_WITH_PROXIES,
    },
    Workload {
        name: "udp-echo",
        // Few enough that all of their datagrams fit in a socket's default receive buffer.
        load: Load::Datagrams { clients: 64, size: 64 },
        method: Method::Cost,
        contenders: &[eddyline_binary("echo-server", "udp-echo-server", &[]), tokio("tokio", &["udp-echo"])],
        targets: &[level_with(Cpu, "tokio")],
    },
];

const TLS_FLAGS: &[&str] = &["--tls-cert", CERTIFICATE, "--tls-key", KEY];
const OUR_TLS: Contender = eddyline("echo-server", TLS_FLAGS);
const TLS_SERVERS: &[Contender] = &[OUR_TLS, tokio_rustls(TLS_FLAGS)];
const LEVEL_WITH_RUSTLS: &[Target] = &[level_with(Cpu, "tokio-rustls")];

const OUR_PROXY: Contender = eddyline("proxy-server", &[]);
const TOKIO_PROXY: Contender = tokio("tokio", &["proxy"]);
const LEVEL_WITH_PROXIES: &[Target] = &[level_with(Cpu, "haproxy"), level_with(Cpu, "tokio")];

const fn tokio_rustls(args: &'static [&'static str]) -> Contender {
    peer("tokio-rustls", "tokio-rustls-peer", args)
}
