//! The real binary, on a free port.

use std::io;
use std::process::Command;

use assert_cmd::{cargo_bin, cargo_bin_cmd};
use eddyline::testing::{PATIENCE, ServerProcess};

#[test]
fn a_silent_client_is_pinged_then_dropped() -> io::Result<()> {
    let flags = ["--interval", "50ms", "--misses", "2"];
    let server = ServerProcess::start(Command::new(cargo_bin!("heartbeat-server")).args(flags));
    assert_eq!(io::read_to_string(server.connect())?, "PING\nPING\nBYE\n");
    assert!(server.stop().success());
    Ok(())
}

#[test]
fn a_bad_flag_is_refused() {
    cargo_bin_cmd!("heartbeat-server").args(["--interval", "0s"]).timeout(PATIENCE).assert().code(2);
}
