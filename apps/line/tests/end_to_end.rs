//! The real binary, on a free port.

use std::io::{self, Write};
use std::net::Shutdown;
use std::process::Command;

use assert_cmd::{cargo_bin, cargo_bin_cmd};
use eddyline::testing::{PATIENCE, ServerProcess};

#[test]
fn lines_come_back() -> io::Result<()> {
    let server = ServerProcess::start(&mut Command::new(cargo_bin!("line-server")));
    let mut client = server.connect();
    client.write_all(b"one\r\ntwo\n")?;
    client.shutdown(Shutdown::Write)?;
    assert_eq!(io::read_to_string(client)?, "one\ntwo\n");
    assert!(server.stop().success());
    Ok(())
}

#[test]
fn a_bad_flag_is_refused() {
    cargo_bin_cmd!("line-server").args(["--max-line", "long"]).timeout(PATIENCE).assert().code(2);
}
