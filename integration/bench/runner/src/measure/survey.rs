//! Cost, system calls and memory, each from a fresh server so that no method disturbs another.

use anyhow::Result;

use super::{Rig, memory, rounds, syscalls};
use crate::contender::Contender;
use crate::figures::Row;
use crate::workloads::Workload;

pub fn measure(rig: &Rig, workload: &Workload, contenders: &[Contender]) -> Result<Vec<Row>> {
    let mut rows = rounds::alternate(rig, workload, contenders)?;
    for probe in [syscalls::probe, memory::probe] {
        for (row, probed) in rows.iter_mut().zip(rig.in_turn(workload, contenders, probe)?) {
            row.samples.extend(probed.samples);
        }
    }
    Ok(rows)
}
