//! The real binary, on a free port.

use std::io::{self, Write};
use std::net::Shutdown;
use std::process::Command;

use assert_cmd::{cargo_bin, cargo_bin_cmd};
use eddyline::testing::{PATIENCE, ServerProcess};

#[test]
fn a_value_that_was_set_can_be_read() -> io::Result<()> {
    let server = ServerProcess::start(&mut Command::new(cargo_bin!("kv-server")));
    let mut client = server.connect();
    client.write_all(b"SET river Wye\r\nGET river\r\n")?;
    client.shutdown(Shutdown::Write)?;
    assert_eq!(io::read_to_string(client)?, "+OK\r\n$3\r\nWye\r\n");
    assert!(server.stop().success());
    Ok(())
}

#[test]
fn a_bad_flag_is_refused() {
    cargo_bin_cmd!("kv-server").args(["--max-memory", "plenty"]).timeout(PATIENCE).assert().code(2);
}
