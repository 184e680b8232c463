//! A running contender, in a directory of its own.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::contender::{Contender, Program, Workers};
use crate::cores::{self, Cores};
use crate::fixture::{self, Fixture, UPSTREAM};
use crate::process::{Process, Talks};
use crate::programs::Programs;

/// How long a daemon may take to listen, and how often it is tried meanwhile.
const START_UP: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub struct Server {
    pub contender: Contender,
    pub port: u16,
    pub process: Process,
    /// Holds its fixture, and the files that a killed server cannot remove.
    pub scratch: TempDir,
    _upstream: Option<Box<Server>>,
}

impl Server {
    /// Returns once the server accepts connections.
    pub fn start(contender: Contender, fixture: Option<Fixture>, programs: &Programs, cores: &Cores) -> Result<Self> {
        let scratch = TempDir::new()?;
        let mut upstream = None;
        match fixture {
            Some(Fixture::Files(files)) => files.write(scratch.path())?,
            Some(Fixture::Certificate) => fixture::write_certificate(scratch.path())?,
            Some(Fixture::Upstream) => upstream = Some(Self::start_upstream(programs, cores)?),
            None => {}
        }
        let upstream_address = upstream.as_ref().map(|upstream| format!("127.0.0.1:{}", upstream.port));

        let mut command = programs.command(contender.program);
        command.args(contender.args).current_dir(&scratch).env("TMPDIR", scratch.path());
        let mut given_port = None;
        match contender.program {
            Program::App { .. } => configure_app(&mut command, contender)?,
            Program::Daemon(daemon) => {
                given_port = Some(daemon.configure(&mut command, scratch.path(), upstream_address.as_deref())?)
            }
            Program::Peer(_) | Program::Parts(_) | Program::Twin | Program::Netty => {}
        }
        // A daemon has it in its settings.
        if let (Some(address), None) = (&upstream_address, given_port) {
            command.args(["--upstream", address]);
        }

        // An app counts the cores that it may use as it starts, so its default must see them all.
        let first_cores = if contender.workers == Workers::One { &cores.server } else { &cores.all };
        let mut process = Process::spawn(contender.name.into(), command, Talks::OnStdout, first_cores)?;
        let port = match given_port {
            Some(port) => await_listener(&mut process, port).map(|()| port)?,
            None => announced_port(&process.read_line()?)?,
        };
        if contender.workers != Workers::One {
            cores::confine(process.id(), &cores.all_but_load)?;
        }
        Ok(Self { contender, port, process, scratch, _upstream: upstream })
    }

    /// It runs beside the load, so that the server's core is the proxy's alone.
    pub fn start_upstream(programs: &Programs, cores: &Cores) -> Result<Box<Self>> {
        let upstream = Self::start(UPSTREAM, None, programs, cores)?;
        cores::confine(upstream.process.id(), &cores.load)?;
        Ok(Box::new(upstream))
    }
}

fn configure_app(command: &mut Command, contender: Contender) -> Result<()> {
    command.args(["--listen", "127.0.0.1:0"]);
    match contender.workers {
        Workers::One => command.args(["--workers", "1"]),
        Workers::PerCore => command.args(["--workers", &thread::available_parallelism()?.to_string()]),
        Workers::Default => command,
    };
    // Every other setting stays at its default, whatever the user's shell exports.
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"EDDYLINE_") {
            command.env_remove(name);
        }
    }
    Ok(())
}

fn await_listener(process: &mut Process, port: u16) -> Result<()> {
    let deadline = Instant::now() + START_UP;
    while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
        process.check_running()?;
        ensure!(Instant::now() < deadline, "nothing listens on port {port} after {START_UP:?}");
        thread::sleep(RETRY);
    }
    Ok(())
}

fn announced_port(line: &str) -> Result<u16> {
    line.strip_prefix("listening on ")
        .and_then(|address| address.parse::<SocketAddr>().ok())
        .map(|address| address.port())
        .with_context(|| format!("expected `listening on ADDR`, but the server said {line:?}"))
}
