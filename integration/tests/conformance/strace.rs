//! The system calls of a running server, as strace sees them.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use eddyline::testing::wait_until;
use integration::{App, Running};
use tempfile::TempDir;

use crate::programs::{command, spawn};

/// A watchdog looks at its loops no more often than this.
const WATCHDOG_LOOK: Duration = Duration::from_millis(25);

/// How many calls there were of each kind.
pub(crate) type Calls = BTreeMap<String, usize>;

pub(crate) struct Trace<'a> {
    app: &'a App,
    _strace: Running,
    directory: TempDir,
}

impl<'a> Trace<'a> {
    pub(crate) fn attach(app: &'a App) -> Self {
        app.wait_until_asleep();
        let directory = TempDir::new().unwrap();
        let args = ["-q", "-ff", "-o", "calls", "-p", &app.id().to_string()];
        let mut strace = spawn(command("strace", &args).current_dir(&directory));
        wait_until("every thread is traced", || {
            assert!(strace.0.try_wait().unwrap().is_none(), "strace has ended; it needs the right to use ptrace");
            app.of_threads("TracerPid").iter().all(|tracer| tracer != "0")
        });
        Self { app, _strace: strace, directory }
    }

    /// The calls of every thread, from the server's sleep before `act` to its sleep after.
    pub(crate) fn all_calls(&self, act: impl FnOnce()) -> Calls {
        self.calls_of(|_| true, act).0
    }

    /// The same, without those that depend on how long `act` takes: a watchdog's, and the wake-ups that it
    /// is sent.
    pub(crate) fn calls(&self, act: impl FnOnce()) -> Calls {
        let (mut calls, took) = self.calls_of(|thread| !thread.starts_with("watch-"), act);
        let looks = (took.as_millis() / WATCHDOG_LOOK.as_millis()) as usize;
        let watchdogs = self.app.of_threads("Name").iter().filter(|name| name.starts_with("watch-")).count();
        calls.retain(|kind, count| kind != "futex" || *count > watchdogs * (looks + 2));
        calls
    }

    fn calls_of(&self, counts: fn(&str) -> bool, act: impl FnOnce()) -> (Calls, Duration) {
        let before = self.so_far(counts);
        let began = Instant::now();
        act();
        let took = began.elapsed();
        let mut calls = self.so_far(counts);
        before.iter().for_each(|(kind, count)| *calls.get_mut(kind).unwrap() -= count);
        calls.retain(|_, count| *count > 0);
        (calls, took)
    }

    /// A call is written out before it is let into the kernel, so none is missing once the server sleeps.
    fn so_far(&self, counts: fn(&str) -> bool) -> Calls {
        self.app.wait_until_asleep();
        let mut calls = Calls::new();
        for (thread, name) in self.app.of_threads("Pid").iter().zip(self.app.of_threads("Name")) {
            let lines = fs::read_to_string(self.directory.path().join(format!("calls.{thread}"))).unwrap();
            for (call, _) in lines.lines().filter_map(|line| line.split_once('(')).filter(|_| counts(&name)) {
                *calls.entry(kind(call).to_owned()).or_default() += 1;
            }
        }
        calls
    }
}

fn kind(call: &str) -> &str {
    match call {
        "readv" | "recvfrom" | "recvmsg" => "read",
        "writev" | "sendto" | "sendmsg" => "write",
        "epoll_wait" | "epoll_pwait" | "epoll_pwait2" => "poll",
        other => other,
    }
}
