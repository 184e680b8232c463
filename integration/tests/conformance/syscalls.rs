//! What the main paths ask of the kernel. These are counts, so a busy machine does not change them.

use std::io::Read;
use std::ops::RangeInclusive;
use std::time::Duration;

use integration::{App, Client, PLAINTEXT, Setup, UPGRADE};

use crate::strace::{Calls, Trace};

const ROUNDS: usize = 200;

/// Asserts that each round made this many calls of each kind, on average, and none of any other.
#[track_caller]
fn assert_per_round(calls: &Calls, budget: &[(&str, RangeInclusive<usize>)]) {
    for (kind, allowed) in budget {
        let count = calls.get(*kind).copied().unwrap_or(0);
        let within = (allowed.start() * ROUNDS..=allowed.end() * ROUNDS).contains(&count);
        assert!(within, "expected {allowed:?} × {kind} in each of {ROUNDS} rounds, but got {calls:?}");
    }
    let is_budgeted = |kind: &String| budget.iter().any(|(budgeted, _)| budgeted == kind);
    assert!(calls.keys().all(is_budgeted), "expected only {budget:?} in each of {ROUNDS} rounds, but got {calls:?}");
}

fn one_worker(name: &str) -> App {
    Setup::PLAIN.app(name, &["--workers", "1"])
}

/// The calls in [`ROUNDS`] rounds, after as many in which buffers grow.
fn calls(app: &App, mut round: impl FnMut()) -> Calls {
    let mut rounds = || (0..ROUNDS).for_each(|_| round());
    rounds();
    Trace::attach(app).calls(rounds)
}

/// Each round sends `request`, and gets `len` bytes that end with `ending`.
fn exchange_calls(app: &App, mut client: Client, request: &[u8], len: usize, ending: &[u8]) -> Calls {
    calls(app, || {
        client.send(request);
        assert!(client.receive(len).ends_with(ending));
    })
}

fn echo_calls(app: &App, request: &str) -> Calls {
    exchange_calls(app, app.connect(), request.as_bytes(), request.len(), request.as_bytes())
}

const ONE_EXCHANGE: &[(&str, RangeInclusive<usize>)] = &[("read", 1..=1), ("write", 1..=1), ("poll", 0..=1)];

#[test]
fn a_message_costs_a_read_a_write_and_at_most_one_poll() {
    assert_per_round(&echo_calls(&one_worker("echo-server"), "message"), ONE_EXCHANGE);
}

#[test]
fn a_pipelined_batch_costs_as_much_as_one_message() {
    assert_per_round(&echo_calls(&one_worker("line-server"), &"line\n".repeat(128)), ONE_EXCHANGE);
}

#[test]
fn tls_adds_no_call() {
    assert_per_round(&echo_calls(&Setup::TLS.app("echo-server", &["--workers", "1"]), "message"), ONE_EXCHANGE);
}

#[test]
fn pipelined_http_requests_cost_as_much_as_one_message() {
    let (app, (request, reply_len)) = (one_worker("http-server"), PLAINTEXT);
    let calls = exchange_calls(&app, app.connect(), request.repeat(16).as_bytes(), 16 * reply_len, b"World!");
    assert_per_round(&calls, ONE_EXCHANGE);
}

#[test]
fn a_batch_of_websocket_messages_costs_as_much_as_one() {
    let app = one_worker("http-server");
    let mut client = app.connect();
    client.send(format!("GET /ws HTTP/1.1\r\nHost: h\r\n{UPGRADE}\r\n"));
    while !client.line().trim().is_empty() {}
    assert_per_round(&exchange_calls(&app, client, &b"\x82\x82\0\0\0\0hi".repeat(16), 16 * 4, b"hi"), ONE_EXCHANGE);
}

#[test]
fn a_batch_of_blocking_jobs_shares_its_wake_ups_and_its_write() {
    let app = Setup::PLAIN.app("offload-server", &["--workers", "1", "--pool-threads", "1"]);
    // A second write wakes the loop. The rest is room for a busy machine, where a batch may outlast its time slice.
    let budget = [("read", 1..=1), ("write", 1..=6), ("poll", 0..=6), ("futex", 0..=6), ("timerfd_settime", 0..=2)];
    let mut calls = echo_calls(&app, &"line\n".repeat(32));
    // When a heap grows, or a queue yields to its producer, depends on how the two threads interleave.
    calls.retain(|kind, _| !["mprotect", "madvise", "sched_yield"].contains(&kind.as_str()));
    assert_per_round(&calls, &budget);
}

#[test]
fn a_batch_of_broadcasts_costs_one_write_for_each_member() {
    const LISTENERS: usize = 40;
    let app = one_worker("chat-server");
    let member = |nick: String| {
        let mut client = app.connect();
        client.send(format!("/nick {nick}\n/join room\n"));
        while client.line() != "* you are in room" {}
        client
    };
    let mut listeners: Vec<_> = (0..LISTENERS).map(|index| member(format!("m{index}"))).collect();
    let mut speaker = member("s".to_owned());
    speaker.send("start\n");
    listeners.iter_mut().for_each(|listener| while listener.line() != "s: start" {});
    let (said, heard) = ("hi\n".repeat(16), "s: hi\n".repeat(16));
    let calls = calls(&app, || {
        speaker.send(&said);
        listeners.iter_mut().for_each(|listener| assert_eq!(listener.receive(heard.len()), heard.as_bytes()));
    });
    assert_per_round(&calls, &[("read", 1..=1), ("write", LISTENERS..=LISTENERS), ("poll", 0..=3)]);
}

#[test]
fn a_connection_is_accepted_and_closed_in_a_few_calls() {
    let app = Setup::PLAIN.app("echo-server", &["--workers", "1", "--bosses", "0"]);
    let calls = calls(&app, || {
        let mut client = app.connect();
        assert_eq!(client.ask("a"), "a");
        client.close_output();
        assert!(client.rest().is_empty());
    });
    let budget = [
        // The second finds that nobody else is waiting.
        ("accept4", 1..=2),
        ("epoll_ctl", 1..=1),
        // The line, and the FIN.
        ("read", 2..=2),
        ("write", 1..=1),
        // How many events one poll finds depends on how soon the client acts.
        ("poll", 0..=5),
        // A debug build checks a descriptor before closing it.
        ("fcntl", 0..=1),
        ("close", 1..=1),
    ];
    assert_per_round(&calls, &budget);
}

#[test]
fn an_idle_server_makes_no_calls() {
    let app = Setup::PLAIN.app("echo-server", &[]);
    let mut client = app.connect();
    let trace = Trace::attach(&app);
    assert!(!trace.all_calls(|| assert_eq!(client.ask("a"), "a")).is_empty(), "the count works");
    // Long enough to show a tick of one second.
    client.socket().set_read_timeout(Some(Duration::from_millis(1500))).unwrap();
    assert_eq!(trace.all_calls(|| assert!(client.read(&mut [0]).is_err())), Calls::new());
}
