//! What every server does.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::process::ExitStatusExt;

use eddyline::testing::{ServerProcess, wait_until};
use integration::{Setup, binary, run_to_end};
use predicates::prelude::*;
use rustix::process::Signal;

pub(crate) const SERVERS: [&str; 9] = [
    "echo-server",
    "udp-echo-server",
    "line-server",
    "heartbeat-server",
    "offload-server",
    "chat-server",
    "kv-server",
    "http-server",
    "proxy-server",
];

/// Leaves out the watchdog's, which a busy machine can cause at any time.
pub(crate) fn log_lines(server: &ServerProcess) -> usize {
    server
        .stderr()
        .lines()
        .filter(|line| !line.contains("blocked for over") && !line.contains("further warnings"))
        .count()
}

fn one_line_with(cause: &str) -> impl Predicate<str> {
    predicate::str::contains(cause).and(predicate::function(|text: &str| text.lines().count() == 1))
}

#[test]
fn a_server_says_where_it_listens_and_how_to_try_it_and_exits_0_on_either_signal() {
    for (name, signal) in SERVERS.into_iter().zip([Signal::TERM, Signal::INT].into_iter().cycle()) {
        let mut app = Setup::PLAIN.app(name, &[]);
        assert!(app.wait_for_line("try it: ").contains(&app.socket_addr().port().to_string()));
        // The proxy has no upstream here, and would warn of that.
        drop((!matches!(name, "proxy-server" | "udp-echo-server")).then(|| app.connect()));
        app.signal(signal);
        assert!(app.wait().success(), "{name}");
        assert_eq!(log_lines(&app), 1, "nothing is logged but the shutdown");
    }
}

#[test]
fn a_second_signal_ends_the_shutdown_at_once() {
    let mut app = Setup::PLAIN.app("echo-server", &["--quiet-period", "1h", "--shutdown-timeout", "1h"]);
    let mut client = app.connect();
    client.ask("hi");
    app.terminate();
    wait_until("the shutdown has begun", || app.stderr().contains("shutting down"));
    assert_eq!(client.ask("still served"), "still served");
    app.terminate();
    assert_eq!(app.wait().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_bad_flag_exits_2_with_one_line() {
    let bad = [
        ["--workers", "0"],
        ["--io-ratio", "101"],
        ["--chooser", "random"],
        ["--listen", "7000"],
        ["--idle-timeout", "soon"],
        ["--memory-budget", "lots"],
        ["--max-connections", "0"],
        ["--transport", "uring"],
        ["--busy-wait", "sometimes"],
        ["--no-such-flag", "1"],
    ];
    for (name, flag) in SERVERS.into_iter().cycle().zip(bad) {
        run_to_end(name, &flag).code(2).stdout("").stderr(one_line_with(flag[0]));
    }
}

#[test]
fn a_port_in_use_exits_1_with_one_line() {
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    for name in SERVERS {
        let address = if name.starts_with("udp") { udp.local_addr() } else { tcp.local_addr() }.unwrap().to_string();
        let cause = format!("cannot listen on {address}: Address already in use");
        run_to_end(name, &["--listen", &address]).code(1).stdout("").stderr(one_line_with(&cause));
    }
}

#[test]
fn flags_and_their_environment_variables_set_the_threads() {
    let server = ServerProcess::start(binary("echo-server").env("EDDYLINE_WORKERS", "3").args(["--bosses", "0"]));
    let names = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", server.id())).unwrap();
        threads.map(|thread| std::fs::read_to_string(thread.unwrap().path().join("comm")).unwrap()).collect::<String>()
    };
    wait_until("the workers have named themselves", || names().matches("worker-").count() == 3);
    assert!(!names().contains("boss"));
}

#[test]
fn a_busy_waiting_server_serves_and_a_bounded_one_goes_back_to_sleep() {
    assert_eq!(Setup::PLAIN.app("echo-server", &["--workers=1", "--busy-wait"]).connect().ask("hi"), "hi");
    let app = Setup::LEVEL.app("echo-server", &["--workers=1", "--busy-wait", "5ms"]);
    assert_eq!(app.connect().ask("hi"), "hi");
    app.wait_until_asleep();
}

#[test]
fn ipv6_and_host_names_can_be_listened_on() {
    for address in ["[::1]:0", "localhost:0"] {
        let app = Setup::PLAIN.app("echo-server", &["--listen", address, "--chooser", "least-connections"]);
        assert_eq!(app.connect().ask("hi"), "hi");
    }
}
