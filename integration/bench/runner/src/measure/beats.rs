//! The share of a core that a heartbeat server takes, between beats and over whole intervals.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Rig;
use crate::driver::Driver;
use crate::figures::{Metric, Sample};
use crate::server::Server;
use crate::workloads::Workload;

/// The heartbeat app's default.
const INTERVAL: Duration = Duration::from_secs(5);
const INTERVALS: u32 = 3;
const SLICE: Duration = Duration::from_millis(100);

struct Slice {
    pings: u64,
    cpu_time: Duration,
    length: Duration,
}

pub fn probe(rig: &Rig, workload: &Workload, server: &Server) -> Result<Sample> {
    let mut driver = Driver::connect(workload, server, &rig.cores)?;
    // Starting midway between beats keeps a beat from straddling either end.
    driver.round(INTERVAL / 2)?;

    let mut slices = Vec::new();
    let (mut then, mut cpu_then) = (Instant::now(), server.process.cpu_time()?);
    let end = then + INTERVAL * INTERVALS;
    while then < end {
        let pings = driver.round(SLICE)?.replies;
        let (now, cpu_now) = (Instant::now(), server.process.cpu_time()?);
        slices.push(Slice { pings, cpu_time: cpu_now - cpu_then, length: now - then });
        (then, cpu_then) = (now, cpu_now);
    }

    // One interval is forgiven, since each restarts at the answer and so runs a little long.
    let pings: u64 = slices.iter().map(|slice| slice.pings).sum();
    let due = workload.load.connections() as u64 * u64::from(INTERVALS - 1);
    ensure!(pings >= due, "{} sent {pings} pings where {due} were due", server.contender.name);

    // A beat's work spills into the slices on either side of its pings.
    let between: Vec<_> =
        slices.windows(3).filter(|run| run.iter().all(|slice| slice.pings == 0)).map(|run| &run[1]).collect();
    ensure!(!between.is_empty(), "{} left no pause between beats", server.contender.name);
    Ok(vec![(Metric::BetweenBeats, percent_of_core(between)), (Metric::AcrossBeats, percent_of_core(&slices))])
}

fn percent_of_core<'a>(slices: impl IntoIterator<Item = &'a Slice>) -> f64 {
    let (mut cpu_time, mut length) = (Duration::ZERO, Duration::ZERO);
    for slice in slices {
        cpu_time += slice.cpu_time;
        length += slice.length;
    }
    100.0 * cpu_time.div_duration_f64(length)
}
