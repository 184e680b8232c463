//! Measures Eddyline's apps beside a bare mio loop and their best peers. Linux only.
//!
//! A [workload](workloads) names a [load], the [contenders](contender) that serve it, a way to
//! [measure] them and the [targets](target) that the figures must meet. Every figure comes from
//! replies that the load checked byte for byte. A missed target is reported; only a failure to
//! measure makes the exit status non-zero.

mod contender;
mod cores;
mod daemon;
mod driver;
mod figures;
mod fixture;
mod load;
mod measure;
mod process;
mod programs;
mod report;
mod server;
mod target;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use contender::Contender;
use cores::Cores;
use fixture::{Fixture, UPSTREAM};
use measure::Rig;
use programs::Programs;
use report::Report;
use workloads::Workload;

/// Measures Eddyline's apps beside a bare mio loop and their best peers.
#[derive(Parser)]
#[command(name = "bench")]
struct Options {
    /// The workloads to run [default: all]
    #[arg(value_name = "WORKLOAD", value_parser = workload_parser(), hide_possible_values = true)]
    workloads: Vec<&'static Workload>,
    /// Run these contenders alone
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    only: Vec<String>,
    /// One-second rounds for each contender
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Where to write report.md and chart.svg [default: the benchmark's target/report]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// List the workloads and their contenders
    #[arg(long)]
    list: bool,
    /// Be the first workload's load on this loopback port; the runner passes this to its children
    #[arg(long, value_name = "PORT", hide = true, requires = "workloads")]
    drive: Option<u16>,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Result<()> {
    if let Some(port) = options.drive {
        return driver::obey(options.workloads[0].load, port);
    }
    let plan = plan(&options)?;
    if options.list {
        for (workload, contenders) in plan {
            let names: Vec<_> = contenders.iter().map(|contender| contender.name).collect();
            println!("{:<18} {}\n{:<18} {}", workload.name, workload.load, "", names.join(","));
        }
        return Ok(());
    }

    let mut programs = Programs::default();
    for (workload, contenders) in &plan {
        workload.method.check_tools()?;
        if workload.load.fixture() == Some(Fixture::Upstream) {
            programs.prepare(UPSTREAM.program)?;
        }
        for contender in contenders {
            programs.prepare(contender.program)?;
        }
    }
    // Children inherit the limit.
    let (_, hard_limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard_limit, hard_limit)?;
    process::catch_signals()?;

    let mut report = Report::begin(programs.versions(), options.rounds)?;
    let rig = Rig { programs, cores: Cores::detect()?, rounds: options.rounds };
    for (workload, contenders) in plan {
        report.add(rig.measure(workload, &contenders)?);
    }
    report.finish(&options.out.unwrap_or_else(|| programs::bench_root().join("target/report")))
}

fn workload_parser() -> impl TypedValueParser<Value = &'static Workload> {
    PossibleValuesParser::new(workloads::all().map(|workload| workload.name))
        .try_map(|name| workloads::all().find(|workload| workload.name == name).ok_or("unknown"))
}

/// The chosen workloads, each with its chosen contenders.
fn plan(options: &Options) -> Result<Vec<(&'static Workload, Vec<Contender>)>> {
    let mut workloads = options.workloads.clone();
    if workloads.is_empty() {
        workloads.extend(workloads::all());
    }
    for name in &options.only {
        let mut contenders = workloads.iter().flat_map(|workload| workload.contenders);
        ensure!(
            contenders.any(|contender| contender.name == name),
            "no chosen workload has a contender named {name}; see --list"
        );
    }
    let chosen =
        |contender: &Contender| options.only.is_empty() || options.only.iter().any(|name| name == contender.name);
    Ok(workloads
        .into_iter()
        .map(|workload| (workload, workload.contenders.iter().copied().filter(chosen).collect()))
        .filter(|(_, contenders): &(_, Vec<_>)| !contenders.is_empty())
        .collect())
}
