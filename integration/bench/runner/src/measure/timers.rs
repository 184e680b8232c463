//! What a timer costs to set and cancel, and whether a round of them leaves anything behind.

use anyhow::Result;

use super::{Rig, operations, rounds};
use crate::contender::Contender;
use crate::figures::{Metric, Row, Sample};
use crate::process::Process;
use crate::workloads::Workload;

/// How many timers are set at once.
const TIMERS: usize = 1_000_000;

const MIB: f64 = 1024.0 * 1024.0;

pub fn alternate(rig: &Rig, workload: &Workload, contenders: &[Contender]) -> Result<Vec<Row>> {
    let start = |contender| {
        let mut process = rig.start_alone(workload, contender, None)?;
        sample(&mut process)?;
        Ok((process.resident_bytes()?, process))
    };
    let running = rounds::take_turns(rig, workload, contenders, start, |(_, process)| sample(process))?;
    let with_memory = |((first, process), mut row): ((f64, Process), Row)| {
        let last = process.resident_bytes()?;
        row.samples.push(vec![
            (Metric::ResidentFirst, first / MIB),
            (Metric::ResidentLast, last / MIB),
            (Metric::ResidentGrowth, last / first),
        ]);
        Ok(row)
    };
    running.into_iter().map(with_memory).collect()
}

fn sample(process: &mut Process) -> Result<Sample> {
    Ok(vec![(Metric::CpuPerTimer, operations::cost(process, TIMERS)?)])
}
