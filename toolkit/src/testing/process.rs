//! A server's binary, started for one test.

use std::io::{BufRead, BufReader, Read};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Signal, kill_process};

use super::wait_until;
use crate::support::lock;

/// A running server binary. Dropping this kills it.
///
/// The binary must read its address from `EDDYLINE_LISTEN` and print `listening on ADDR` once it
/// accepts, as those built on the `cli` feature do.
///
/// ```no_run
/// use std::io::{Read, Write};
/// use eddyline::testing::ServerProcess;
///
/// let server = ServerProcess::start(&mut std::process::Command::new("target/debug/echo-server"));
/// let mut client = server.connect();
/// client.write_all(b"hi")?;
/// client.read_exact(&mut [0; 2])?;
/// drop(client);
/// assert!(server.stop().success());
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct ServerProcess {
    child: Child,
    address: String,
    stdout: Transcript,
    stderr: Transcript,
}

impl ServerProcess {
    /// Starts `command` on a free loopback port, unless its flags say otherwise, and waits until it
    /// accepts.
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let command = command.env("EDDYLINE_LISTEN", "127.0.0.1:0");
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let (stdout, stderr) = (Transcript::of(child.stdout.take()), Transcript::of(child.stderr.take()));
        let mut server = Self { child, address: String::new(), stdout, stderr };
        server.address = server.wait_for_line("listening on ");
        server
    }

    /// Waits for a line on stdout that starts with `prefix`, and returns the rest of it.
    #[track_caller]
    pub fn wait_for_line(&self, prefix: &str) -> String {
        let find = || self.stdout().lines().find_map(|line| line.strip_prefix(prefix).map(str::to_owned));
        wait_until(&format!("the server prints \"{prefix}\""), || find().is_some() || self.stderr.has_ended());
        find().unwrap_or_else(|| panic!("the server ended before it printed \"{prefix}\": {}", self.stderr()))
    }

    /// The address that it listens on, as it printed it.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The same, as an IP address and port.
    #[track_caller]
    pub fn socket_addr(&self) -> SocketAddr {
        self.address.parse().expect("the server listens on an IP address")
    }

    /// Connects to it. Reads and writes fail after [`PATIENCE`](super::PATIENCE) instead of hanging the test.
    #[track_caller]
    pub fn connect(&self) -> TcpStream {
        super::connect(self.socket_addr())
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed to stdout so far.
    pub fn stdout(&self) -> String {
        lock(&self.stdout.text).clone()
    }

    /// What it has logged so far.
    pub fn stderr(&self) -> String {
        lock(&self.stderr.text).clone()
    }

    /// Sends it SIGTERM.
    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).expect("the server can be signalled");
    }

    /// Waits until it has exited, and all that it printed has been read.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_until("the server exits", || self.stdout.has_ended() && self.stderr.has_ended());
        self.child.wait().expect("the server is a child of this process")
    }

    /// Sends it SIGTERM, and waits until it has exited.
    #[track_caller]
    pub fn stop(mut self) -> ExitStatus {
        self.terminate();
        self.wait()
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        // Both fail only if it has already exited.
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if thread::panicking() {
            eprintln!("the server's log:\n{}", self.stderr());
        }
    }
}

/// The lines of a pipe, read as they come so that the server never blocks on it.
#[derive(Debug)]
struct Transcript {
    text: Arc<Mutex<String>>,
    reader: JoinHandle<()>,
}

impl Transcript {
    fn of(pipe: Option<impl Read + Send + 'static>) -> Self {
        let (text, pipe) = (Arc::<Mutex<String>>::default(), BufReader::new(pipe.expect("it was piped")));
        let shared = text.clone();
        let reader = thread::spawn(move || {
            for line in pipe.split(b'\n').map_while(Result::ok) {
                lock(&shared).extend([&*String::from_utf8_lossy(&line), "\n"]);
            }
        });
        Self { text, reader }
    }

    fn has_ended(&self) -> bool {
        self.reader.is_finished()
    }
}
