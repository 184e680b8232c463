//! Resident memory per connection. It includes what a server's first connection costs once, and
//! excludes the kernel's socket memory.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::Rig;
use crate::driver::Driver;
use crate::figures::{Metric, Sample};
use crate::server::Server;
use crate::workloads::Workload;

/// Time for a server to finish starting, or to put away what it last worked on.
const SETTLE: Duration = Duration::from_millis(500);

pub fn probe(rig: &Rig, workload: &Workload, server: &Server) -> Result<Sample> {
    thread::sleep(SETTLE);
    let before = server.process.resident_bytes()?;
    let mut driver = Driver::connect(workload, server, &rig.cores)?;
    thread::sleep(SETTLE);
    let growth = server.process.resident_bytes()? - before;
    // The shortest round has one reply on each connection, which shows that all were kept.
    let connections = driver.round(Duration::ZERO)?.replies;
    Ok(vec![(Metric::Resident, growth / connections as f64)])
}
