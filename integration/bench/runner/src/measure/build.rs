//! One clean release build, on every core and with the sources already fetched.

use anyhow::Result;
use tempfile::TempDir;

use super::Rig;
use crate::contender::Contender;
use crate::figures::{Metric, Row};
use crate::load::KIB;
use crate::workloads::Workload;

pub fn measure(rig: &Rig, workload: &Workload, contender: Contender) -> Result<Row> {
    let (mut rig, directory) = (rig.clone(), TempDir::new()?);
    let (time, bytes) = rig.programs.build_clean(contender.program, directory.path())?;
    // What was built must work.
    let server = rig.start(workload, contender)?;
    rig.warm_up(workload, &server)?;
    let sample = vec![(Metric::BuildTime, time.as_secs_f64()), (Metric::BinarySize, bytes as f64 / KIB as f64)];
    Ok(Row { contender, samples: vec![sample] })
}
