//! Measures Eddyline's apps beside a bare mio loop and their best peers. Linux only.
//!
//! A [workload](workloads) names a [load], the [contenders](contender) that serve it, a way to
//! [measure] them and the [targets](target) that the figures must meet. Every figure comes from
//! replies that the load checked. A missed target is reported; only a failure to
//! measure makes the exit status non-zero.

mod contender;
mod cores;
mod daemon;
mod driver;
mod figures;
mod fixture;
mod load;
mod measure;
mod plan;
mod process;
mod programs;
mod report;
mod server;
mod target;
mod workloads;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use cores::Cores;
use fixture::{Fixture, UPSTREAM};
use load::Load;
use measure::{Method, Rig, Rounds};
use plan::Step;
use programs::Programs;
use report::Report;

/// A round must end well within the time that the runner waits for a child.
const LONGEST_ROUND: Duration = Duration::from_secs(60);

/// Measures Eddyline's apps beside a bare mio loop and their best peers.
#[derive(Parser)]
#[command(name = "bench")]
struct Options {
    /// The groups and workloads to run [default: every group but `build`]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Run these contenders alone
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    only: Vec<String>,
    /// Rounds for each contender
    #[arg(long, default_value_t = 11, value_parser = value_parser!(u16).range(1..))]
    rounds: u16,
    /// The length of a round, such as 500ms
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = round_length)]
    round_length: Duration,
    /// Rounds outside the main group [default: as in it]
    #[arg(long, value_name = "ROUNDS", value_parser = value_parser!(u16).range(1..))]
    further_rounds: Option<u16>,
    /// The length of a round outside the main group [default: as in it]
    #[arg(long, value_name = "DURATION", value_parser = round_length)]
    further_round_length: Option<Duration>,
    /// Where to write report.md and chart.svg [default: the benchmark's target/report]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// List the groups, the workloads and their contenders
    #[arg(long)]
    list: bool,
    /// Be the first workload's load on this loopback port; the runner passes this to its children
    #[arg(long, value_name = "PORT", hide = true, requires = "names")]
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
    let plan = plan::choose(&options.names, &options.only, options.list)?;
    if let Some(port) = options.drive {
        return driver::obey(plan[0].workload.load, port);
    }
    if options.list {
        plan::list(&plan);
        return Ok(());
    }

    let programs = prepare(&plan)?;
    // Children inherit the limit.
    let (_, hard_limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard_limit, hard_limit)?;
    process::catch_signals()?;

    let main = Rounds { count: options.rounds, length: options.round_length };
    let further = Rounds {
        count: options.further_rounds.unwrap_or(main.count),
        length: options.further_round_length.unwrap_or(main.length),
    };
    let directory = options.out.unwrap_or_else(|| programs::bench_root().join("target/report"));
    let mut report = Report::begin(directory, &programs.versions(), main, further)?;
    let mut rig = Rig { programs, cores: Cores::detect()?, rounds: main };
    for Step { group, workload, contenders } in plan {
        ensure!(!process::signalled(), "stopped by a signal");
        rig.rounds = if group.is_main() { main } else { further };
        report.add(group, rig.measure(workload, &contenders))?;
    }
    report.finish()
}

fn prepare(plan: &[Step]) -> Result<Programs> {
    let (mut used, mut prebuilt) = (HashSet::new(), HashSet::new());
    for Step { workload, contenders, .. } in plan {
        workload.method.check_tools()?;
        let upstream = (workload.load.fixture() == Some(Fixture::Upstream)).then_some(&UPSTREAM);
        let needed = contenders.iter().chain(upstream).map(|contender| contender.program);
        used.extend(needed.clone());
        if !matches!(workload.method, Method::Build) {
            prebuilt.extend(needed);
        }
    }
    let mut programs = Programs::default();
    programs.prepare(prebuilt)?;
    if plan.iter().any(|step| matches!(step.workload.load, Load::Wrk { .. })) {
        programs.find_wrk()?;
    }
    used.into_iter().try_for_each(|program| programs.learn_versions(program))?;
    Ok(programs)
}

fn round_length(text: &str) -> Result<Duration> {
    let length = humantime::parse_duration(text)?;
    ensure!(
        (Duration::from_millis(1)..=LONGEST_ROUND).contains(&length),
        "a round lasts from 1ms to {LONGEST_ROUND:?}"
    );
    Ok(length)
}
