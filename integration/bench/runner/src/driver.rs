//! Runs each contender's load in a child of its own.
//!
//! All contenders keep their connections through all rounds, and together those can be more than
//! one process may hold. The child connects, says so, then answers each length and optional
//! rate that it reads with the tally of such a round. It ends with its input.

use std::process::Command;
use std::time::Duration;
use std::{env, io};

use anyhow::Result;

use crate::cores::Cores;
use crate::load::{Load, Tally};
use crate::process::{Process, Talks};
use crate::server::Server;
use crate::workloads::Workload;

/// The runner's end.
#[derive(Debug)]
pub struct Driver(Process);

impl Driver {
    /// Returns once every connection is set up.
    pub fn connect(workload: &Workload, server: &Server, cores: &Cores) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args([workload.name, "--drive", &server.port.to_string()]).current_dir(&server.scratch);
        let name = format!("the load on {}", server.contender.name);
        let mut process = Process::spawn(name, command, Talks::OnStdout, &cores.load)?;
        process.read_line()?;
        Ok(Self(process))
    }

    pub fn round(&mut self, length: Duration) -> Result<Tally> {
        self.round_at(length, None)
    }

    /// With a `rate`, the load sends that many requests a second whether or not they are answered.
    pub fn round_at(&mut self, length: Duration, rate: Option<f64>) -> Result<Tally> {
        self.0.ask((length, rate))
    }
}

/// The child's end.
pub fn obey(load: Load, port: u16) -> Result<()> {
    let mut client = load.connect(port)?;
    println!("connected");
    for line in io::stdin().lines() {
        let tally = match serde_json::from_str(&line?)? {
            (length, Some(rate)) => client.round_at(length, rate)?,
            (length, None) => client.round(length)?,
        };
        println!("{}", serde_json::to_string(&tally)?);
    }
    Ok(())
}
