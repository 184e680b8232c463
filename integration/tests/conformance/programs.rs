//! Starting outside programs.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};

use eddyline::testing::{PATIENCE, wait_until};
use integration::Running;

const HOW_TO_INSTALL: &str = "integration/install-conformance-tools installs everything that these tests need";

/// Starts `command`, which is killed when the value is dropped.
#[track_caller]
pub(crate) fn spawn(command: &mut Command) -> Running {
    Running(command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}; {HOW_TO_INSTALL}")))
}

/// Runs `command` with `input`, asserts that it succeeds, and returns its stdout.
#[track_caller]
pub(crate) fn run(command: Command, input: impl Into<Vec<u8>>) -> String {
    let mut command = assert_cmd::Command::from_std(command);
    let output = command.write_stdin(input).timeout(2 * PATIENCE).output();
    let output = output.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}; {HOW_TO_INSTALL}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?} ended with {}:\n{stdout}\n{stderr}", output.status);
    stdout
}

/// A command with its arguments.
pub(crate) fn command(program: &str, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}

/// For a program that cannot listen on port 0.
pub(crate) fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// Starts a server, and waits until it accepts at `address`.
#[track_caller]
pub(crate) fn serve(mut command: Command, address: SocketAddr) -> Running {
    let server = spawn(command.stdin(Stdio::null()).stdout(Stdio::null()));
    wait_until(&format!("{command:?} accepts"), || TcpStream::connect(address).is_ok());
    server
}

/// Starts a Redis that keeps nothing on disk.
pub(crate) fn redis_server(address: SocketAddr) -> Running {
    let port = address.port().to_string();
    serve(
        command("redis-server", &["--bind", "127.0.0.1", "--port", &port, "--save", "", "--appendonly", "no"]),
        address,
    )
}
