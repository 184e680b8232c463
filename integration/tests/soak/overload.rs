//! Clients that make a server hold far more than its memory budget, under a cap on its address space.

use std::io::{ErrorKind, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use eddyline::testing::wait_until;
use fastrand::Rng;
use integration::{Client, KIB, MIB, Setup, binary};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::clients::Session;
use crate::dialects::*;
use crate::judge;
use crate::target::{Target, WORKERS};
use crate::wire::request;

#[derive(Clone, Copy)]
struct Scale {
    budget: usize,
    /// One in so many of the hoarders come.
    one_in: usize,
}

const FULL: Scale = Scale { budget: 64 * MIB, one_in: 1 };

/// It fits the usual limit of 1,024 descriptors.
const SMALL: Scale = Scale { budget: 8 * MIB, one_in: 40 };

/// So many hoarders send at once, with up to so many bytes between them unless each has more.
const WAVE: usize = 100;
const WAVE_BYTES: usize = 8 * MIB;

/// Well-behaved clients that are in the middle of a small request all along. They are relieved before any
/// timeout or ping is due.
const BYSTANDERS: usize = 10;
const BYSTANDERS_WAIT: Duration = Duration::from_secs(10);

/// What the budget leaves out: code, the buffers that the loops lend, a wave that is on its way between
/// threads, and the gaps in each thread's heap.
const fn allowance(budget: usize) -> usize {
    16 * MIB + budget / 2
}

/// glibc takes address space for a thread's heap in steps of this, and twice that for a moment.
const HEAP_STEP: usize = 64 * MIB;

struct Overload<'a> {
    binary: &'a str,
    flags: &'a [&'a str],
    setup: Setup,
    /// For the well-behaved clients.
    dialect: Dialect,
    /// What the hoarder of this number sends first, and then what all send.
    opening: fn(usize) -> String,
    hoard: Vec<u8>,
    /// Fewer come where each moves a megabyte or more.
    hoarders: usize,
}

impl<'a> Overload<'a> {
    fn of(binary: &'a str, dialect: Dialect, hoard: impl Into<Vec<u8>>) -> Self {
        let (setup, opening) = (Setup::PLAIN, |_| String::new());
        Self { binary, flags: &[], setup, dialect, opening, hoard: hoard.into(), hoarders: 15_000 }
    }

    /// Fewer come, since their handshakes take most of the time.
    fn over_tls(self) -> Self {
        Self { setup: Setup::TLS, hoarders: 6000, ..self }
    }

    fn run(self, Scale { budget, one_in }: Scale) {
        static DESCRIPTORS: Mutex<()> = Mutex::new(());
        let _one_at_a_time = DESCRIPTORS.lock();
        let (connections, maximum) = (self.hoarders / one_in, getrlimit(Resource::Nofile).maximum);
        assert!(maximum.is_none_or(|limit| limit as usize > connections + 200), "raise the hard descriptor limit");
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();

        let mut command = binary(self.binary);
        command.args(self.flags).args(["--memory-budget", &budget.to_string()]);
        let (began, target) = (Instant::now(), Target::start(self.setup, &mut command));
        // Each thread takes its heap's address space when it first runs.
        wait_until_it_has_done_what_it_can(&target);
        let (resident, cap) = (target.memory("VmRSS"), target.memory("VmSize") + budget + (WORKERS + 1) * HEAP_STEP);
        target.limit(Resource::As, cap, cap);

        let mut random = Rng::with_seed(1);
        let mut begin = |name: &str| {
            let (mut session, exchange) =
                (Session::open(&target, &self.dialect, name), (self.dialect.exchange)(&mut random, name, 4 * KIB));
            // A peer that has never finished a message gives way to those who wait to be accepted.
            session.ask(&exchange);
            session.client.send(&exchange.request[..exchange.request.len() - 1]);
            move || {
                session.client.send(&exchange.request[exchange.request.len() - 1..]);
                session.expect(&exchange);
            }
        };
        let (mut hoarders, wave) = (Vec::new(), (WAVE_BYTES / self.hoard.len()).clamp(2, WAVE));
        while hoarders.len() < connections {
            let bystanders: Vec<_> = (0..BYSTANDERS).map(|index| begin(&format!("bystander{index}"))).collect();
            let since = Instant::now();
            while hoarders.len() < connections && since.elapsed() < BYSTANDERS_WAIT {
                let numbers = hoarders.len()..connections.min(hoarders.len() + wave);
                hoarders.extend(self.wave(&target, numbers, || begin("visitor")()));
            }
            bystanders.into_iter().for_each(|mut finish| finish());
        }

        let (grown, shed) =
            (target.memory("VmHWM") - resident, target.metric("connections_closed_total", "over_budget"));
        let (kept, mib) = (target.metric("connections", ""), grown as f64 / MIB as f64);
        println!("\n  {connections} hoarders: {shed} shed, {kept} open, {mib:.1} MiB more resident at the peak");
        assert!(grown <= budget + allowance(budget), "it grew by {mib:.1} MiB");
        assert!(shed > 0 && kept > 0, "it must shed some, and not all");
        hoarders.into_iter().for_each(Client::reset);
        judge::comes_to_rest(&target);
        judge::ends_well(target, began.elapsed());
    }

    /// Connects hoarders, which send until they have sent all, are shed or are no longer read.
    fn wave(&self, target: &Target, numbers: std::ops::Range<usize>, mut visit: impl FnMut()) -> Vec<Client> {
        let connect = |number| {
            let mut client = target.connect_narrow();
            client.send((self.opening)(number));
            client.socket().set_nonblocking(true).unwrap();
            (client, &self.hoard[..])
        };
        let (mut wave, mut quiet_rounds): (Vec<_>, _) = (numbers.map(connect).collect(), 0);
        while quiet_rounds < 2 {
            quiet_rounds += 1;
            for (client, rest) in &mut wave {
                while !rest.is_empty() {
                    match client.write(rest) {
                        Ok(len) => (*rest, quiet_rounds) = (&rest[len..], 0),
                        Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                        Err(_) => *rest = &[],
                    }
                }
            }
            visit();
            wait_until_it_has_done_what_it_can(target);
        }
        wave.into_iter().map(|(client, _)| client).collect()
    }
}

fn wait_until_it_has_done_what_it_can(target: &Target) {
    wait_until("every thread waits", || target.of_threads("State").iter().all(|state| state.starts_with(['S', 'Z'])));
}

fn longest_line() -> String {
    "x".repeat(64 * KIB - 1)
}

/// More than the kernel and a water mark hold.
fn lines() -> String {
    ("x".repeat(4 * KIB) + "\n").repeat(100)
}

/// The largest message, or as much of it as leaves room for three more.
fn fragments(scale: Scale) -> Overload<'static> {
    let fragment = |first| frame(first, Some([0; 4]), &[0; 32 * KIB]);
    let hoard = [fragment(0x02), fragment(0x00).repeat((16 * MIB).min(scale.budget / 4) / (32 * KIB) - 2)].concat();
    Overload { opening: |_| (WEBSOCKET.opening)(""), hoarders: 400, ..Overload::of("http-server", WEBSOCKET, hoard) }
}

/// The codec keeps more for each empty word than the word's own bytes.
fn words(scale: Scale) -> Overload<'static> {
    let hoard = "*1048576\r\n".to_owned() + &"$0\r\n\r\n".repeat(scale.budget / 100);
    Overload { hoarders: 400, ..Overload::of("kv-server", KV, hoard) }
}

/// A few bytes ask for a great many.
fn values() -> Overload<'static> {
    Overload::of("kv-server", KV, format!("SET key {}\n{}", "x".repeat(4 * KIB), "GET key\n".repeat(100)))
}

/// Each pair has a room, whose log keeps what one says and the other has not taken.
fn rooms() -> Overload<'static> {
    let opening = |number| format!("/join room{}\n", number / 2);
    Overload { opening, hoarders: 4000, ..Overload::of("chat-server", CHAT, lines().repeat(2)) }
}

fn relays(scale: Scale) {
    let upstream = Setup::PLAIN.app("http-server", &[]);
    let (flags, hoard) = (&["--upstream", upstream.address()], request("GET /stream?bytes=1000000", ""));
    Overload { flags, hoarders: 4000, ..Overload::of("proxy-server", WEBSOCKET, hoard) }.run(scale);
}

macro_rules! overloads {
    ($($name:ident: $run:expr,)*) => {$(
        mod $name {
            use super::*;

            const RUN: fn(Scale) = $run;

            #[test]
            fn small() {
                RUN(SMALL);
            }

            #[test]
            #[ignore = "`just soak overload` runs it"]
            fn full() {
                RUN(FULL);
            }
        }
    )*};
}

overloads! {
    unfinished_lines: |scale| Overload::of("line-server", LINES, longest_line()).run(scale),
    unfinished_lines_over_tls: |scale| Overload::of("line-server", LINES, longest_line()).over_tls().run(scale),
    unfinished_heads: |scale| {
        Overload::of("http-server", WEBSOCKET, "GET / HTTP/1.1\r\nX: ".to_owned() + &"x".repeat(63 * KIB)).run(scale)
    },
    unfinished_websocket_messages: |scale| fragments(scale).run(scale),
    unfinished_commands: |scale| words(scale).run(scale),
    unread_lines: |scale| Overload::of("line-server", LINES, lines()).run(scale),
    unread_lines_over_tls: |scale| Overload::of("line-server", LINES, lines()).over_tls().run(scale),
    unread_offloaded_replies: |scale| Overload::of("offload-server", LINES, lines()).run(scale),
    unread_values: |scale| values().run(scale),
    unread_broadcasts: |scale| rooms().run(scale),
    unread_relays: relays,
}
