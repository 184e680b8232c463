//! The example servers' binaries, and what `/proc` says about one that is running.

use std::collections::HashMap;
use std::fs;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use eddyline::Address;
use eddyline::testing::{PATIENCE, ServerProcess, wait_until};
use escargot::format::Message;
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};

use crate::{Client, Setup};

/// Cargo builds no other package's binaries for a test, so they could be missing or stale.
static BINARIES: LazyLock<HashMap<String, PathBuf>> = LazyLock::new(|| {
    // ring's build script watches these, so with the test's values it and the test's own build would undo each other.
    let of_this_package =
        |name: &String| ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|start| name.starts_with(start));
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(of_this_package);
    let build = names.fold(escargot::CargoBuild::new(), |build, name| build.env_remove(name));
    // With an example among the targets, features resolve as for the tests, and no library is built twice.
    let messages = build.args(["--workspace", "--bins", "--example", "cert"]).current_release().exec().unwrap();
    let executable = |message: escargot::error::CargoResult<escargot::Message>| match message.unwrap().decode().unwrap()
    {
        Message::CompilerArtifact(built) => Some((built.target.name.into_owned(), built.executable?.into_owned())),
        _ => None,
    };
    messages.filter_map(executable).collect()
});

/// A command that runs the freshly built binary `name`.
pub fn binary(name: &str) -> Command {
    let mut command = Command::new(&BINARIES[name]);
    command.env_remove("RUST_LOG");
    command
}

/// The same, under a descriptor limit that it cannot raise.
pub fn binary_with_descriptors(name: &str, limit: usize) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -n {limit} && exec \"$0\" \"$@\"")]).arg(&BINARIES[name]);
    command.env_remove("RUST_LOG");
    command
}

/// Runs a binary that is expected to exit by itself.
pub fn run_to_end(name: &str, args: &[&str]) -> assert_cmd::assert::Assert {
    assert_cmd::Command::from_std(binary(name)).args(args).timeout(PATIENCE).assert()
}

/// A client's process, killed when the test ends.
#[derive(Debug)]
pub struct Running(pub std::process::Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A running example server. Dropping it checks that its descriptor count is back where it began.
#[derive(Debug)]
pub struct App {
    process: ServerProcess,
    setup: Setup,
    descriptors: usize,
}

impl Setup {
    /// Starts an example server, and asserts that it runs on this setup's transport.
    pub fn app(self, name: &str, args: &[&str]) -> App {
        self.app_from(binary(name).args(args))
    }

    /// The same, from a command that takes the common flags last.
    pub fn app_from(self, command: &mut Command) -> App {
        let process = ServerProcess::start(command.args(self.flags()));
        assert!(process.wait_for_line("running on the ").starts_with(&format!("{} transport", self.transport)));
        let mut app = App { process, setup: self, descriptors: 0 };
        app.descriptors = app.descriptors().unwrap();
        app
    }
}

impl App {
    /// Connects to it.
    pub fn connect(&self) -> Client {
        self.setup
            .connect(&self.unix_path().map_or_else(|| self.socket_addr().into(), |path| Address::Unix(path.into())))
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Does `act` while the server is stopped, so that it then sees everything in one batch of events.
    pub fn while_stopped(&self, act: impl FnOnce()) {
        self.signal(Signal::STOP);
        wait_until("the server has stopped", || self.of_threads("State").iter().all(|state| state.starts_with('T')));
        act();
        self.signal(Signal::CONT);
    }

    /// Lets it open `more` descriptors than it has now.
    pub fn limit_descriptors(&self, more: usize) {
        let limit = self.descriptors().unwrap() + more;
        self.limit(Resource::Nofile, limit, limit);
    }

    /// Sets one of its limits.
    pub fn limit(&self, resource: Resource, soft: usize, hard: usize) {
        prlimit(Some(self.pid()), resource, Rlimit { current: Some(soft as u64), maximum: Some(hard as u64) }).unwrap();
    }

    /// How many descriptors it has opened since it began to accept, and not closed.
    pub fn extra_descriptors(&self) -> usize {
        self.descriptors().unwrap().saturating_sub(self.descriptors)
    }

    /// A size in its status, such as `RssAnon` or `VmHWM`, in bytes.
    pub fn memory(&self, field: &str) -> usize {
        self.of_threads(field)[0].trim_end_matches(" kB").parse::<usize>().unwrap() * 1024
    }

    /// Waits until all of its threads sleep, and none has run for a while. A server that spins or ticks
    /// never gets there.
    #[track_caller]
    pub fn wait_until_asleep(&self) {
        const WHILE: Duration = Duration::from_millis(400);
        let asleep = || self.of_threads("State").iter().all(|state| state.starts_with('S'));
        let switches = || asleep().then(|| self.of_threads("voluntary_ctxt_switches"));
        wait_until("the server sleeps", || {
            switches().is_some_and(|before| {
                std::thread::sleep(WHILE);
                switches() == Some(before)
            })
        });
    }

    /// One field of each thread's status.
    pub fn of_threads(&self, field: &str) -> Vec<String> {
        let value = |thread: std::io::Result<fs::DirEntry>| {
            let status = fs::read_to_string(thread.ok()?.path().join("status")).ok()?;
            status.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().to_owned()))
        };
        fs::read_dir(format!("/proc/{}/task", self.id())).unwrap().filter_map(value).collect()
    }

    fn unix_path(&self) -> Option<&Path> {
        self.address().strip_prefix("unix:").map(Path::new)
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.id().try_into().unwrap()).unwrap()
    }

    /// `None` once it has exited.
    fn descriptors(&self) -> Option<usize> {
        Some(fs::read_dir(format!("/proc/{}/fd", self.id())).ok()?.count())
    }
}

impl Deref for App {
    type Target = ServerProcess;

    fn deref(&self) -> &ServerProcess {
        &self.process
    }
}

impl DerefMut for App {
    fn deref_mut(&mut self) -> &mut ServerProcess {
        &mut self.process
    }
}

impl Drop for App {
    fn drop(&mut self) {
        // It is about to be killed, which would leave the file.
        let _ = self.unix_path().map(fs::remove_file);
        if !std::thread::panicking() {
            wait_until("the descriptors are freed", || {
                self.descriptors().is_none_or(|count| count <= self.descriptors)
            });
            assert!(!self.stderr().contains("panicked"), "{}", self.stderr());
        }
    }
}
