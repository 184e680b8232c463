//! The servers that take part, as the table of workloads names them.

use crate::daemon::Daemon;

/// The contender that the targets judge.
pub const EDDYLINE: &str = "eddyline";

pub const FLOOR: &str = "floor";

pub const BUSY_WAIT: &str = "--busy-wait";

#[derive(Debug, Clone, Copy)]
pub struct Contender {
    pub name: &'static str,
    pub program: Program,
    pub args: &'static [&'static str],
    pub workers: Workers,
}

/// How many loops an app is told to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Workers {
    One,
    PerCore,
    /// As many as it chooses.
    Default,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Program {
    /// A shipped app.
    App {
        package: &'static str,
        binary: &'static str,
    },
    /// A binary of the `bench-peers` package.
    Peer(&'static str),
    /// A binary of the `bench-parts` package.
    Parts(&'static str),
    /// The echo app's twin on tokio.
    Twin,
    Netty,
    Daemon(Daemon),
}

const OUR_PARTS: Program = Program::Parts("eddyline-parts");

type Args = &'static [&'static str];

impl Contender {
    const fn new(name: &'static str, program: Program, args: Args) -> Self {
        Self { name, program, args, workers: Workers::One }
    }

    /// Whether it keeps its core busy even when it has no load.
    pub fn spins(&self) -> bool {
        self.args.contains(&BUSY_WAIT)
    }

    pub fn is_ours(&self) -> bool {
        matches!(self.program, Program::App { .. } | OUR_PARTS)
    }
}

/// A shipped app with one worker.
pub const fn eddyline(app: &'static str, args: Args) -> Contender {
    eddyline_binary(app, app, args)
}

/// Like [`eddyline`], for a binary that is not named for its package.
pub const fn eddyline_binary(package: &'static str, binary: &'static str, args: Args) -> Contender {
    Contender::new(EDDYLINE, Program::App { package, binary }, args)
}

/// A shipped app with as many workers as it chooses.
pub const fn eddyline_default(app: &'static str) -> Contender {
    Contender { name: "eddyline-default", workers: Workers::Default, ..eddyline(app, &[]) }
}

pub const fn eddyline_part(name: &'static str, args: Args) -> Contender {
    Contender::new(name, OUR_PARTS, args)
}

pub const fn tokio_part(name: &'static str, args: Args) -> Contender {
    Contender::new(name, Program::Parts("tokio-parts"), args)
}

pub const fn peer(name: &'static str, binary: &'static str, args: Args) -> Contender {
    Contender::new(name, Program::Peer(binary), args)
}

pub const fn floor(args: Args) -> Contender {
    peer(FLOOR, "floor", args)
}

pub const fn tokio(name: &'static str, args: Args) -> Contender {
    peer(name, "tokio-peer", args)
}

pub const fn ntex(args: Args) -> Contender {
    peer("ntex", "ntex-peer", args)
}

pub const fn netty(name: &'static str, args: Args) -> Contender {
    Contender::new(name, Program::Netty, args)
}

pub const fn nginx(tuning: &'static str) -> Contender {
    Contender::new("nginx", Program::Daemon(Daemon::Nginx(tuning)), &[])
}

pub const fn haproxy(tuning: &'static str) -> Contender {
    Contender::new("haproxy", Program::Daemon(Daemon::Haproxy(tuning)), &[])
}

pub const TOKIO_TWIN: Contender = Contender::new("tokio", Program::Twin, &[]);
pub const REDIS: Contender =
    Contender::new("redis", Program::Daemon(Daemon::Redis), &["--save", "", "--appendonly", "no"]);
