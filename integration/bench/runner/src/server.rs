//! A running contender, and what the kernel says that it costs.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::contender::{Contender, Program};
use crate::cores::{self, Cores};
use crate::process::{Process, Talks};
use crate::programs::Programs;

#[derive(Debug)]
pub struct Server {
    pub contender: Contender,
    pub port: u16,
    process: Process,
    /// Holds the files that a killed server cannot remove.
    _scratch: TempDir,
}

impl Server {
    /// Returns once the server accepts connections.
    pub fn start(contender: Contender, programs: &Programs, cores: &Cores) -> Result<Self> {
        let scratch = TempDir::new()?;
        let mut command = programs.command(contender.program);
        command.args(contender.args).current_dir(&scratch).env("TMPDIR", scratch.path());
        let mut redis_port = None;
        match contender.program {
            Program::App(_) => configure_app(&mut command, contender),
            Program::Redis => redis_port = Some(configure_redis(&mut command)?),
            Program::Peer(_) | Program::Netty => {}
        }

        // An app counts the cores that it may use as it starts, so its default must see them all.
        let first_cores = if contender.default_workers { &cores.all } else { &cores.server };
        let mut process = Process::spawn(contender.name.into(), command, Talks::OnStdout, first_cores)?;
        let port = match redis_port {
            Some(port) => {
                while !process.read_line()?.contains("Ready to accept connections") {}
                port
            }
            None => announced_port(&process.read_line()?)?,
        };
        if contender.default_workers {
            cores::confine(process.id(), &cores.all_but_load)?;
        }
        Ok(Self { contender, port, process, _scratch: scratch })
    }

    pub fn id(&self) -> Pid {
        self.process.id()
    }

    /// The time that all of its threads have run, in the kernel and out of it.
    pub fn cpu_time(&self) -> Result<Duration> {
        Ok(clock_getcpuclockid(self.id())?.now()?.into())
    }

    /// Counted from the page tables, which unlike the running total in `status` are exact.
    pub fn resident_bytes(&self) -> Result<f64> {
        let totals = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.id()))?;
        let size = totals.lines().find_map(|line| line.strip_prefix("Rss:")?.strip_suffix("kB"));
        Ok(size.context("the kernel gave no resident size")?.trim().parse::<f64>()? * 1024.0)
    }
}

fn configure_app(command: &mut Command, contender: Contender) {
    command.args(["--listen", "127.0.0.1:0"]);
    if !contender.default_workers {
        command.args(["--workers", "1"]);
    }
    // Every other setting stays at its default, whatever the user's shell exports.
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"EDDYLINE_") {
            command.env_remove(name);
        }
    }
}

/// Redis takes port 0 to mean no TCP at all, so it is given a port that was free a moment ago.
fn configure_redis(command: &mut Command) -> Result<u16> {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
    command.args(["--bind", "127.0.0.1", "--port", &port.to_string()]);
    Ok(port)
}

fn announced_port(line: &str) -> Result<u16> {
    line.strip_prefix("listening on ")
        .and_then(|address| address.parse::<SocketAddr>().ok())
        .map(|address| address.port())
        .with_context(|| format!("expected `listening on ADDR`, but the server said {line:?}"))
}
