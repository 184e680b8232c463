//! Each server under checked load and faults.

use std::time::{Duration, Instant};
use std::{env, fs};

use integration::{KIB, Setup, binary_with_descriptors, noise};

use crate::dialects::*;
use crate::run::{Role, Run};
use crate::target::Target;
use crate::{clients, datagrams, faults, judge};

/// The twelve soaks then take 15 minutes.
const DEFAULT_SECONDS: u64 = 75;

/// The server's cache of sessions is filled first, since in a short soak its growth would pass for a leak.
const TLS_SESSIONS: usize = 256;

const STREAM_ROLES: &[Role] = &[
    clients::STEADY,
    clients::CHURN,
    clients::TRICKLE,
    faults::RESET,
    faults::SILENT,
    faults::NEVER_READ,
    faults::EXHAUST,
    faults::STOP,
];

const DATAGRAM_ROLES: &[Role] = &[datagrams::STEADY, datagrams::CHURN, datagrams::RUDE_PEERS, faults::STOP];

struct Soak<'a> {
    binary: &'a str,
    flags: &'a [&'a str],
    dialects: &'a [Dialect],
    roles: &'a [Role],
    /// Whether it opens a file or a connection to answer.
    needs_descriptors: bool,
}

impl<'a> Soak<'a> {
    fn of(binary: &'a str, dialects: &'a [Dialect]) -> Self {
        Self { binary, flags: &[], dialects, roles: STREAM_ROLES, needs_descriptors: false }
    }

    fn run(self, setup: Setup) {
        let seconds = env::var("SOAK_SECONDS").map_or(DEFAULT_SECONDS, |seconds| seconds.parse().unwrap());
        let mut command = binary_with_descriptors(self.binary, faults::DESCRIPTORS);
        command.args(["--idle-timeout", "20s"]).args(self.flags).env("GLIBC_TUNABLES", judge::A_PAGE_PER_ALLOCATION);
        let (began, target) = (Instant::now(), Target::start(setup, &mut command));
        let run = Run { target: &target, dialects: self.dialects, famine: self.needs_descriptors.then(<_>::default) };

        let (mut memory, mut steps) = (vec![target.memory("RssAnon")], vec![0; self.roles.len()]);
        for _ in (0..TLS_SESSIONS).filter(|_| setup.tls) {
            clients::Session::open(&target, &self.dialects[0], "early").finish(&[]);
        }
        for share in [1, 2] {
            let taken = run.play(self.roles, Duration::from_secs(seconds) * share / 3);
            steps.iter_mut().zip(taken).for_each(|(sum, taken)| *sum += taken);
            judge::comes_to_rest(&target);
            memory.push(target.memory("RssAnon"));
        }
        let counts = self.roles.iter().zip(&steps).map(|(role, steps)| format!("{steps} {}", role.counts));
        println!("\n  {}", counts.collect::<Vec<_>>().join(", "));
        let kib: Vec<_> = memory.iter().map(|bytes| bytes / KIB).collect();
        println!("  KiB at the start, warm and at the end: {kib:?}; CPU time: {:?}", target.cpu_time());
        assert!(!steps.contains(&0), "the soak was too short for every role to play");
        judge::gave_memory_back(memory[0], memory[1], memory[2]);
        println!("  {} log lines", judge::ends_well(target, began.elapsed()));
    }
}

fn soak_http(setup: Setup) {
    let root = tempfile::tempdir().unwrap();
    FILES.iter().for_each(|&len| fs::write(root.path().join(len.to_string()), noise(len)).unwrap());
    let flags = &["--root", root.path().to_str().unwrap()];
    Soak { flags, needs_descriptors: true, ..Soak::of("http-server", &[HTTP, WEBSOCKET]) }.run(setup);
}

fn soak_proxy(setup: Setup) {
    let upstream = Setup::PLAIN.app("echo-server", &[]);
    let flags = &["--upstream", upstream.address()];
    Soak { flags, needs_descriptors: true, ..Soak::of("proxy-server", &[ECHO]) }.run(setup);
}

macro_rules! soaks {
    ($($name:ident: $run:expr,)*) => {$(
        #[test]
        #[ignore = "`just soak` runs it"]
        fn $name() {
            $run;
        }
    )*};
}

soaks! {
    echo: Soak::of("echo-server", &[ECHO]).run(Setup::PLAIN),
    udp_echo: Soak { roles: DATAGRAM_ROLES, ..Soak::of("udp-echo-server", &[ECHO]) }.run(Setup::PLAIN),
    line: Soak::of("line-server", &[LINES]).run(Setup::PLAIN),
    heartbeat: Soak { flags: &["--interval=100ms", "--misses=100"], ..Soak::of("heartbeat-server", &[HEARTBEAT]) }
        .run(Setup::PLAIN),
    offload: Soak::of("offload-server", &[OFFLOAD]).run(Setup::PLAIN),
    chat: Soak::of("chat-server", &[CHAT]).run(Setup::PLAIN),
    kv: Soak::of("kv-server", &[KV]).run(Setup::PLAIN),
    http: soak_http(Setup::PLAIN),
    http_tls: soak_http(Setup::TLS),
    proxy: soak_proxy(Setup::PLAIN),
    proxy_level: soak_proxy(Setup::LEVEL),
    chat_thread_per_channel: Soak::of("chat-server", &[CHAT]).run(Setup::THREADS),
}
