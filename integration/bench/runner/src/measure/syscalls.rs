//! System calls per message in steady state, counted by strace on all of a server's threads.
//!
//! Tracing slows the server, so each poll finds more to do than it would untraced.

use std::process::Command;

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, kill};

use super::{ROUND, Rig};
use crate::figures::{Metric, Sample};
use crate::process::{Process, Talks};
use crate::server::Server;
use crate::workloads::Workload;

const KINDS: &[(Metric, &[&str])] = &[
    (Metric::Syscalls, &[TOTAL]),
    (Metric::Reads, &["read", "readv", "recvfrom", "recvmsg", "recvmmsg"]),
    (Metric::Writes, &["write", "writev", "sendto", "sendmsg", "sendmmsg"]),
    (Metric::Polls, &["epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "ppoll"]),
    (Metric::EpollCtls, &["epoll_ctl"]),
];

/// The name of the summary's last row.
const TOTAL: &str = "total";

pub fn probe(rig: &Rig, workload: &Workload, server: &Server) -> Result<Sample> {
    let mut driver = rig.warm_up(workload, server)?;
    let mut command = Command::new("strace");
    command.args(["-c", "-f", "-U", "calls,name", "-p", &server.process.id().to_string()]);
    let mut strace = Process::spawn("strace".into(), command, Talks::OnStderr, &rig.cores.server)?;
    let greeting = strace.read_line()?;
    ensure!(greeting.contains("attached"), "tracing needs the right to use ptrace: {greeting}");

    let replies = driver.round(ROUND)?.replies;
    kill(strace.id(), Signal::SIGINT)?;
    let counts = read_summary(&mut strace)?;
    let per_message = |names: &[&str]| {
        let of_kind = counts.iter().filter(|(name, _)| names.contains(&name.as_str()));
        of_kind.map(|(_, calls)| calls).sum::<u64>() as f64 / replies as f64
    };
    Ok(KINDS.iter().map(|&(metric, names)| (metric, per_message(names))).collect())
}

fn read_summary(strace: &mut Process) -> Result<Vec<(String, u64)>> {
    let mut counts = Vec::new();
    loop {
        let line = strace.read_line()?;
        if let Some((calls, name)) = line.trim().split_once(' ')
            && let Ok(calls) = calls.parse()
        {
            counts.push((name.to_owned(), calls));
            if name == TOTAL {
                return Ok(counts);
            }
        }
    }
}
