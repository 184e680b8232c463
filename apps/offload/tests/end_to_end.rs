//! The real binary, on a free port.

use std::io::{self, Write};
use std::net::Shutdown;
use std::process::Command;

use assert_cmd::{cargo_bin, cargo_bin_cmd};
use eddyline::testing::{PATIENCE, ServerProcess};

#[test]
fn replies_come_in_order() -> io::Result<()> {
    let server = ServerProcess::start(&mut Command::new(cargo_bin!("offload-server")));
    let mut client = server.connect();
    client.write_all(b"put river Wye\nsleep 1\nget river\n")?;
    client.shutdown(Shutdown::Write)?;
    assert_eq!(io::read_to_string(client)?, "ok\nslept 1\nWye\n");
    assert!(server.stop().success());
    Ok(())
}

#[test]
fn a_bad_flag_is_refused() {
    cargo_bin_cmd!("offload-server").args(["--pool-threads", "0"]).timeout(PATIENCE).assert().code(2);
}
