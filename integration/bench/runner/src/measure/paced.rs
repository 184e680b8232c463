//! Latency at a fixed rate, which is the same for every contender.

use std::cell::Cell;

use anyhow::Result;

use super::{Rig, rounds};
use crate::contender::Contender;
use crate::figures::Row;
use crate::workloads::Workload;

#[derive(Debug, Clone, Copy)]
pub enum Rate {
    PerSecond(u32),
    /// Of capacity: what the slowest contender answers in one round in which every reply is followed by a request.
    Percent(u32),
}

pub fn alternate(rig: &Rig, workload: &Workload, contenders: &[Contender], rate: Rate) -> Result<Vec<Row>> {
    let capacity = Cell::new(f64::INFINITY);
    let start = |contender| {
        let server = rig.start(workload, contender)?;
        let mut driver = rig.warm_up(workload, &server)?;
        if let Rate::Percent(_) = rate {
            let tally = driver.round(rig.rounds.length)?;
            capacity.update(|least| least.min(tally.replies as f64 / tally.elapsed.as_secs_f64()));
        }
        Ok((server, driver))
    };
    // Every contender has started before the first is sampled.
    let per_second = || match rate {
        Rate::PerSecond(requests) => f64::from(requests),
        Rate::Percent(percent) => capacity.get() * f64::from(percent) / 100.0,
    };
    let running = rounds::take_turns(rig, workload, contenders, start, |(server, driver)| {
        rounds::sample(rig, server, driver, Some(per_second()))
    })?;
    Ok(running.into_iter().map(|(_, row)| row).collect())
}
