//! What an operation costs in a program that makes its own load, on the runner's orders.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::{Rig, rounds};
use crate::contender::{Contender, Program};
use crate::figures::{Metric, Row, Sample};
use crate::process::Process;
use crate::server::Server;
use crate::workloads::Workload;

/// A round calls the same few methods a million times, so these are ample for the JIT compiler.
const JVM_WARM_UP_ROUNDS: usize = 10;

pub fn alternate(rig: &Rig, workload: &Workload, contenders: &[Contender], count: usize) -> Result<Vec<Row>> {
    let upstream = workload.load.fixture().map(|_| Server::start_upstream(&rig.programs, &rig.cores)).transpose()?;
    let start = |contender: Contender| {
        let mut process = rig.start_alone(workload, contender, upstream.as_deref())?;
        for _ in 0..if contender.program == Program::Netty { JVM_WARM_UP_ROUNDS } else { 1 } {
            cost(&mut process, count)?;
        }
        Ok(process)
    };
    let running = rounds::take_turns(rig, workload, contenders, start, |process| sample(process, count))?;
    Ok(running.into_iter().map(|(_, row)| row).collect())
}

fn sample(process: &mut Process, count: usize) -> Result<Sample> {
    let start = Instant::now();
    let cost = cost(process, count)?;
    Ok(vec![(Metric::Cpu, cost), (Metric::Throughput, count as f64 / start.elapsed().as_secs_f64())])
}

/// Orders `count` operations, checks that all were done, and tells the CPU nanoseconds of one.
pub fn cost(process: &mut Process, count: usize) -> Result<f64> {
    let before = process.cpu_time()?;
    let done: usize = process.ask(count)?;
    let cpu_time = process.cpu_time()? - before;
    ensure!(done == count, "{count} operations were ordered, but {done} were done");
    Ok(cpu_time.as_nanos() as f64 / count as f64)
}
