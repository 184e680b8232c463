//! The real binary, on a free port.

use std::io::{self, Write};
use std::process::Command;

use assert_cmd::{cargo_bin, cargo_bin_cmd};
use eddyline::testing::{PATIENCE, ServerProcess};

#[test]
fn a_request_gets_its_response() -> io::Result<()> {
    let server = ServerProcess::start(&mut Command::new(cargo_bin!("http-server")));
    let mut client = server.connect();
    client.write_all(b"GET /plaintext HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n")?;
    let response = io::read_to_string(client)?;
    assert!(response.starts_with("HTTP/1.1 200 OK\r\n") && response.ends_with("\r\n\r\nHello, World!"), "{response}");
    assert!(server.stop().success());
    Ok(())
}

#[test]
fn a_bad_flag_is_refused() {
    cargo_bin_cmd!("http-server").args(["--max-body", "big"]).timeout(PATIENCE).assert().code(2);
}
