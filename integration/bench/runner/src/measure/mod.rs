//! The ways in which a workload is measured.

mod beats;
mod build;
mod lateness;
mod memory;
mod operations;
mod paced;
mod rounds;
mod survey;
mod syscalls;
mod timers;

use std::time::Duration;

use anyhow::{Context, Result};

pub use paced::Rate;

use crate::contender::{Contender, Program};
use crate::cores::Cores;
use crate::driver::Driver;
use crate::figures::{Metric, Outcome, Row, Sample};
use crate::process::{Process, Talks};
use crate::programs::{self, Programs};
use crate::server::Server;
use crate::workloads::Workload;

/// Time for the JIT compiler to finish. Native servers only need their buffers to grow, and get half a round.
const JVM_WARM_UP: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy)]
pub enum Method {
    /// Alternating rounds, compared by the server's CPU time per message.
    Cost,
    /// Like `Cost`, with new servers and connections for each round. A few fast connections each keep the pace that
    /// congestion control first found for them, which moves their cost by a tenth either way.
    Afresh,
    /// Like `Cost`, where the number of messages a second matters as much.
    Turnover,
    /// Like `Turnover`, with the server and the load free to use every core.
    Unpinned,
    /// Alternating rounds at a fixed rate, compared by latency from the intended time of sending.
    Paced(Rate),
    /// The time that a clean release build takes, and the size of the binary.
    Build,
    /// Alternating rounds, compared by p99.
    Latency,
    /// The growth of resident memory while the load connects.
    Memory,
    /// System calls per message, by kind.
    Syscalls,
    /// Cost, system calls and memory in one table.
    Survey,
    /// The share of a core that heartbeats take.
    Beats,
    /// Alternating rounds, compared by CPU time per timer, and the memory that they leave.
    Timers,
    /// Alternating rounds of this many operations, by a contender that makes its own load.
    Operations(usize),
    /// How late timers run.
    Lateness,
}

impl Method {
    /// What it reports, the headline first.
    pub fn metrics(self) -> &'static [Metric] {
        use Metric::*;
        match self {
            Self::Cost | Self::Afresh | Self::Turnover | Self::Unpinned => &[Cpu, Throughput, P99],
            Self::Paced(_) => &[P50, P99, P999, Throughput, Cpu],
            Self::Build => &[BuildTime, BinarySize],
            Self::Latency => &[P99, Cpu, Throughput],
            Self::Memory => &[Resident],
            Self::Syscalls => &[Syscalls, Reads, Writes, Polls, EpollCtls],
            Self::Survey => &[Cpu, Throughput, P99, Syscalls, Resident],
            Self::Beats => &[AcrossBeats, BetweenBeats],
            Self::Timers => &[CpuPerTimer, ResidentFirst, ResidentLast, ResidentGrowth],
            Self::Operations(_) => &[Cpu, Throughput],
            Self::Lateness => &[ShortLateP50, ShortLateP99, LongLateP50, LongLateP99],
        }
    }

    /// What a table with one row for each workload shows.
    pub fn chief_metrics(self) -> &'static [Metric] {
        use Metric::*;
        match self {
            Self::Turnover | Self::Unpinned => &[Cpu, Throughput],
            Self::Paced(_) => &[P50, P99, P999],
            Self::Survey => &[Cpu, Syscalls, Resident],
            Self::Timers => &[CpuPerTimer, ResidentGrowth],
            Self::Beats | Self::Lateness | Self::Build => self.metrics(),
            _ => &self.metrics()[..1],
        }
    }

    pub fn check_tools(self) -> Result<()> {
        if self.metrics().contains(&Metric::Syscalls) {
            programs::require("strace", "--version", "strace")?;
        }
        Ok(())
    }
}

/// The turns that each contender gets.
#[derive(Debug, Clone, Copy)]
pub struct Rounds {
    pub count: u16,
    pub length: Duration,
}

/// What every measurement of a group shares.
#[derive(Debug, Clone)]
pub struct Rig {
    pub programs: Programs,
    pub cores: Cores,
    pub rounds: Rounds,
}

/// Takes one sample from a server that runs alone.
type Probe = fn(&Rig, &Workload, &Server) -> Result<Sample>;

impl Rig {
    pub fn measure(&self, workload: &'static Workload, contenders: &[Contender]) -> Result<Outcome> {
        let in_turn = |probe| self.in_turn(workload, contenders, probe);
        let rows = match workload.method {
            Method::Cost | Method::Turnover | Method::Latency => rounds::alternate(self, workload, contenders),
            Method::Afresh => rounds::afresh(self, workload, contenders),
            Method::Unpinned => {
                rounds::alternate(&Self { cores: self.cores.unpinned(), ..self.clone() }, workload, contenders)
            }
            Method::Paced(rate) => paced::alternate(self, workload, contenders, rate),
            Method::Build => contenders.iter().map(|&contender| build::measure(self, workload, contender)).collect(),
            Method::Memory => in_turn(memory::probe),
            Method::Syscalls => in_turn(syscalls::probe),
            Method::Survey => survey::measure(self, workload, contenders),
            Method::Beats => in_turn(beats::probe),
            Method::Lateness => {
                contenders.iter().map(|&contender| lateness::measure(self, workload, contender)).collect()
            }
            Method::Operations(count) => operations::alternate(self, workload, contenders, count),
            Method::Timers => timers::alternate(self, workload, contenders),
        };
        Ok(Outcome { workload, rows: rows.with_context(|| format!("{} failed", workload.name))? })
    }

    fn in_turn(&self, workload: &Workload, contenders: &[Contender], probe: Probe) -> Result<Vec<Row>> {
        let row = |&contender: &Contender| {
            let server = self.start(workload, contender)?;
            Ok(Row { contender, samples: vec![probe(self, workload, &server)?] })
        };
        contenders.iter().map(row).collect()
    }

    fn start(&self, workload: &Workload, contender: Contender) -> Result<Server> {
        eprintln!("{}: starting {}", workload.name, contender.name);
        Server::start(contender, workload.load.fixture(), &self.programs, &self.cores)
    }

    /// Starts a contender that makes its own load, on the runner's orders.
    fn start_alone(&self, workload: &Workload, contender: Contender, upstream: Option<&Server>) -> Result<Process> {
        eprintln!("{}: starting {}", workload.name, contender.name);
        let mut command = self.programs.command(contender.program);
        command.args(contender.args).args(upstream.map(|server| format!("--upstream=127.0.0.1:{}", server.port)));
        Process::spawn(contender.name.into(), command, Talks::OnStdout, &self.cores.server)
    }

    fn warm_up(&self, workload: &Workload, server: &Server) -> Result<Driver> {
        let mut driver = Driver::connect(workload, server, &self.cores)?;
        let on_jvm = server.contender.program == Program::Netty;
        driver.round(if on_jvm { JVM_WARM_UP } else { self.rounds.length / 2 })?;
        Ok(driver)
    }
}
