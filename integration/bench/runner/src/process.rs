//! A child that is killed when dropped, what it says within a bounded time, and what it costs.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use nix::sched::CpuSet;
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::cores;

/// Long enough for the slowest step, filling a room of 10,000 that announces each arrival.
const PATIENCE: Duration = Duration::from_secs(180);

/// How soon a wait notices a signal.
const SIGNAL_CHECK: Duration = Duration::from_millis(200);

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Turns a request to stop into an error from the next wait, so that every child is dropped.
pub fn catch_signals() -> Result<()> {
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, SIGNALLED.clone())?;
    }
    Ok(())
}

pub fn signalled() -> bool {
    SIGNALLED.load(Ordering::Relaxed)
}

/// The stream on which a child talks to the runner. The other goes to the user.
#[derive(Debug, Clone, Copy)]
pub enum Talks {
    OnStdout,
    OnStderr,
}

#[derive(Debug)]
pub struct Process {
    name: String,
    child: Child,
    lines: Receiver<String>,
}

impl Process {
    pub fn spawn(name: String, mut command: Command, talks: Talks, cores: &CpuSet) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        match talks {
            Talks::OnStdout => command.stdout(writer),
            Talks::OnStderr => command.stderr(writer),
        };
        let child = cores::on(cores, || command.stdin(Stdio::piped()).spawn())?
            .with_context(|| format!("cannot start {name}"))?;
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Self { name, child, lines })
    }

    pub fn id(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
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

    pub fn check_running(&mut self) -> Result<()> {
        ensure!(self.child.try_wait()?.is_none(), "{} has stopped", self.name);
        Ok(())
    }

    /// Sends it a line of JSON, and reads one back.
    pub fn ask<T: DeserializeOwned>(&mut self, question: impl Serialize) -> Result<T> {
        self.write_line(&serde_json::to_string(&question)?)?;
        Ok(serde_json::from_str(&self.read_line()?)?)
    }

    fn write_line(&mut self, line: &str) -> Result<()> {
        let stdin = self.child.stdin.as_mut().expect("piped at spawn");
        writeln!(stdin, "{line}").with_context(|| format!("{} has stopped", self.name))
    }

    pub fn read_line(&mut self) -> Result<String> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            let line = self.lines.recv_timeout(SIGNAL_CHECK);
            ensure!(!signalled(), "stopped by a signal");
            match line {
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => bail!("{} has stopped", self.name),
            }
        }
        bail!("{} said nothing for {PATIENCE:?}", self.name)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if the child is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
