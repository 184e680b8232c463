//! How long after its deadline a timer runs, on a loop with nothing else to do.

use anyhow::Result;

use super::Rig;
use crate::contender::Contender;
use crate::figures::{Metric, Row};
use crate::workloads::Workload;

/// Enough for five to lie beyond the p99.
const TIMERS: usize = 500;

/// Each delay in microseconds, with the metrics of its p50 and p99.
const DELAYS: [(u64, Metric, Metric); 2] =
    [(200, Metric::ShortLateP50, Metric::ShortLateP99), (5_000, Metric::LongLateP50, Metric::LongLateP99)];

pub fn measure(rig: &Rig, workload: &Workload, contender: Contender) -> Result<Row> {
    let mut process = rig.start_alone(workload, contender, None)?;
    let mut sample = Vec::new();
    for (delay, p50, p99) in DELAYS {
        let mut nanos = (0..TIMERS).map(|_| process.ask(delay)).collect::<Result<Vec<u64>>>()?;
        nanos.sort_unstable();
        let micros = |percentile: usize| nanos[TIMERS * percentile / 100 - 1] as f64 / 1000.0;
        sample.extend([(p50, micros(50)), (p99, micros(99))]);
    }
    Ok(Row { contender, samples: vec![sample] })
}
