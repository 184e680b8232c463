//! System calls per message in steady state, counted by strace.
//!
//! Tracing slows the server, so each poll finds more to do than it would untraced.
//!
//! strace cannot keep up with thousands of threads, so a server that has one for each connection is
//! counted on an even sample of them. Traced threads would fall behind the rest, so the load then
//! comes in waves of one message on every connection.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Rig;
use crate::cores;
use crate::driver::Driver;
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

/// More than any server has that shares its threads among connections.
const MOST_TRACED: usize = 100;

/// A call is counted when strace sees it return, which for a wave's writes is after the replies arrive.
const CATCH_UP: Duration = Duration::from_millis(200);

pub fn probe(rig: &Rig, workload: &Workload, server: &Server) -> Result<Sample> {
    let mut driver = rig.warm_up(workload, server)?;
    let threads = cores::threads(server.process.id())?;
    let stride = threads.len().div_ceil(MOST_TRACED);
    // Counting from the newest passes over those that the server started with.
    let traced: Vec<_> = threads.rchunks_exact(stride).map(|run| run[stride - 1]).collect();
    let share_traced = traced.len() as f64 / threads.len() as f64;
    let mut strace = attach(rig, &traced)?;

    let length = rig.rounds.length;
    let replies = if stride == 1 { driver.round(length)?.replies } else { waves(&mut driver, length)? };
    kill(strace.id(), Signal::SIGINT)?;
    let counts = read_summary(&mut strace)?;
    let per_message = |names: &[&str]| {
        let of_kind = counts.iter().filter(|(name, _)| names.contains(&name.as_str()));
        of_kind.map(|(_, calls)| calls).sum::<u64>() as f64 / share_traced / replies as f64
    };
    Ok(KINDS.iter().map(|&(metric, names)| (metric, per_message(names))).collect())
}

fn attach(rig: &Rig, threads: &[Pid]) -> Result<Process> {
    let mut command = Command::new("strace");
    command.args(["-c", "-U", "calls,name"]).args(threads.iter().map(|thread| format!("--attach={thread}")));
    let mut strace = Process::spawn("strace".into(), command, Talks::OnStderr, &rig.cores.server)?;
    for _ in threads {
        let greeting = strace.read_line()?;
        ensure!(greeting.contains("attached"), "tracing needs the right to use ptrace: {greeting}");
    }
    Ok(strace)
}

/// The replies to a round in which every connection sends equally often.
fn waves(driver: &mut Driver, length: Duration) -> Result<u64> {
    let (start, mut replies) = (Instant::now(), 0);
    while start.elapsed() < length {
        replies += driver.round(Duration::ZERO)?.replies;
    }
    thread::sleep(CATCH_UP);
    Ok(replies)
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
