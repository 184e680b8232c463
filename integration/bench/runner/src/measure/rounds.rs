//! All contenders stay up and take turns, so that the machine's moods fall on them alike.

use anyhow::Result;

use super::Rig;
use crate::contender::Contender;
use crate::driver::Driver;
use crate::figures::{Metric, Row, Sample};
use crate::server::Server;
use crate::workloads::Workload;

pub fn alternate(rig: &Rig, workload: &Workload, contenders: &[Contender]) -> Result<Vec<Row>> {
    let start = |contender| start(rig, workload, contender);
    let mut rows = Vec::new();
    // One that spins would take the core in the others' turns, so it has its rounds alone.
    for together in contenders.chunk_by(|a, b| !a.spins() && !b.spins()) {
        let running = take_turns(rig, workload, together, start, |(server, driver)| sample(rig, server, driver, None))?;
        rows.extend(running.into_iter().map(|(_, row)| row));
    }
    Ok(rows)
}

/// Starts each contender anew for each of its turns.
pub fn afresh(rig: &Rig, workload: &Workload, contenders: &[Contender]) -> Result<Vec<Row>> {
    let rows = take_turns(rig, workload, contenders, Ok, |&mut contender| {
        let (server, driver) = &mut start(rig, workload, contender)?;
        sample(rig, server, driver, None)
    })?;
    Ok(rows.into_iter().map(|(_, row)| row).collect())
}

/// The server is dropped first, so it never sees its clients vanish.
fn start(rig: &Rig, workload: &Workload, contender: Contender) -> Result<(Server, Driver)> {
    let server = rig.start(workload, contender)?;
    let driver = rig.warm_up(workload, &server)?;
    Ok((server, driver))
}

/// Starts every contender, samples each once in every round, and hands them back still running.
pub fn take_turns<T>(
    rig: &Rig,
    workload: &Workload,
    contenders: &[Contender],
    start: impl Fn(Contender) -> Result<T>,
    sample: impl Fn(&mut T) -> Result<Sample>,
) -> Result<Vec<(T, Row)>> {
    let mut running = Vec::new();
    for &contender in contenders {
        running.push((start(contender)?, Row { contender, samples: Vec::new() }));
    }
    for round in 0..usize::from(rig.rounds.count) {
        eprintln!("{}: round {} of {}", workload.name, round + 1, rig.rounds.count);
        // Each round starts with a different contender, so that none always goes first.
        for turn in 0..contenders.len() {
            let (subject, row) = &mut running[(round + turn) % contenders.len()];
            row.samples.push(sample(subject)?);
        }
    }
    Ok(running)
}

pub fn sample(rig: &Rig, server: &Server, driver: &mut Driver, rate: Option<f64>) -> Result<Sample> {
    let before = server.process.cpu_time()?;
    let tally = driver.round_at(rig.rounds.length, rate)?;
    let cpu_time = server.process.cpu_time()? - before;
    let replies = tally.replies as f64;
    Ok(vec![
        (Metric::Cpu, cpu_time.as_nanos() as f64 / replies),
        (Metric::Throughput, replies / tally.elapsed.as_secs_f64()),
        (Metric::P50, tally.p50.as_secs_f64() * 1e6),
        (Metric::P999, tally.p999.as_secs_f64() * 1e6),
        (Metric::P99, tally.p99.as_secs_f64() * 1e6),
    ])
}
