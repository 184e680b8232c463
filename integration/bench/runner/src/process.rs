//! A child that is killed when dropped, and whose output is awaited for a bounded time.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sched::CpuSet;
use nix::unistd::Pid;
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

    pub fn write_line(&mut self, line: &str) -> Result<()> {
        let stdin = self.child.stdin.as_mut().expect("piped at spawn");
        writeln!(stdin, "{line}").with_context(|| format!("{} has stopped", self.name))
    }

    pub fn read_line(&mut self) -> Result<String> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            let line = self.lines.recv_timeout(SIGNAL_CHECK);
            ensure!(!SIGNALLED.load(Ordering::Relaxed), "stopped by a signal");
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
