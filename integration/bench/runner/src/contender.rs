//! The servers that take part, as the table of workloads names them.

/// The contender that the targets judge.
pub const EDDYLINE: &str = "eddyline";

#[derive(Debug, Clone, Copy)]
pub struct Contender {
    pub name: &'static str,
    pub program: Program,
    pub args: &'static [&'static str],
    /// Whether it sizes itself by the machine's cores instead of running one loop.
    pub default_workers: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Program {
    /// A shipped app, whose package and binary share this name.
    App(&'static str),
    /// A binary of the `bench-peers` package.
    Peer(&'static str),
    Netty,
    Redis,
}

type Args = &'static [&'static str];

impl Contender {
    const fn new(name: &'static str, program: Program, args: Args) -> Self {
        Self { name, program, args, default_workers: false }
    }

    pub fn is_ours(&self) -> bool {
        matches!(self.program, Program::App(_))
    }
}

/// A shipped app with one worker.
pub const fn eddyline(app: &'static str, args: Args) -> Contender {
    Contender::new(EDDYLINE, Program::App(app), args)
}

/// A shipped app with as many workers as it chooses.
pub const fn eddyline_default(app: &'static str) -> Contender {
    Contender { name: "eddyline-default", default_workers: true, ..eddyline(app, &[]) }
}

pub const fn floor(args: Args) -> Contender {
    Contender::new("floor", Program::Peer("floor"), args)
}

pub const fn tokio(name: &'static str, args: Args) -> Contender {
    Contender::new(name, Program::Peer("tokio-peer"), args)
}

pub const fn ntex(args: Args) -> Contender {
    Contender::new("ntex", Program::Peer("ntex-peer"), args)
}

pub const fn netty(name: &'static str, args: Args) -> Contender {
    Contender::new(name, Program::Netty, args)
}

pub const REDIS: Contender = Contender::new("redis", Program::Redis, &["--save", "", "--appendonly", "no"]);
