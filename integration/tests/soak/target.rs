//! A server under test, and what can be seen of it from outside.

use std::fs;
use std::net::SocketAddr;
use std::ops::Deref;
use std::process::Command;
use std::time::Duration;

use integration::{App, Client, KIB, Setup};
use socket2::{Domain, Socket, Type};

use crate::wire::Http;

/// With the boss, there is one loop more.
pub(crate) const WORKERS: usize = 2;

pub(crate) struct Target {
    pub(crate) app: App,
    pub(crate) setup: Setup,
    metrics: SocketAddr,
}

impl Target {
    pub(crate) fn start(setup: Setup, command: &mut Command) -> Self {
        let app = setup.app_from(command.args(["--metrics", "127.0.0.1:0", "--workers", &WORKERS.to_string()]));
        let metrics = app.wait_for_line("metrics on http://").trim_end_matches("/metrics").parse().unwrap();
        Self { app, setup, metrics }
    }

    /// The sum of the samples of one metric whose labels hold `label`.
    pub(crate) fn metric(&self, name: &str, label: &str) -> usize {
        let (page, prefix) = (Client::connect(self.metrics).fetch("GET /metrics", ""), format!("eddyline_{name}{{"));
        let samples = page.text().lines().filter(|line| line.starts_with(&prefix) && line.contains(label));
        let values = samples.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap());
        values.reduce(|sum, value| sum + value).expect("there is such a metric")
    }

    pub(crate) fn cpu_time(&self) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id())).unwrap();
        let user_and_system = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
        let ticks: u64 = user_and_system.map(|ticks| ticks.parse::<u64>().unwrap()).sum();
        Duration::from_millis(1000 * ticks / rustix::param::clock_ticks_per_second())
    }

    /// A connection for which the kernel holds little, so that what is unread soon stays with the server.
    /// On loopback the server's send buffer would grow to megabytes, were it not for the small segments.
    pub(crate) fn connect_narrow(&self) -> Client {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.set_recv_buffer_size(4 * KIB).and(socket.set_send_buffer_size(64 * KIB)).unwrap();
        socket.set_tcp_mss(1400).and(socket.set_tcp_nodelay(true)).unwrap();
        socket.connect(&self.socket_addr().into()).unwrap();
        if self.setup.tls { Client::from(socket).with_tls() } else { socket.into() }
    }
}

impl Deref for Target {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}
