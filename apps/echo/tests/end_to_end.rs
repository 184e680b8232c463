//! The real binary, on a free port.

use std::io::{self, Write};
use std::net::{Shutdown, UdpSocket};
use std::process::Command;

use assert_cmd::{cargo_bin, cargo_bin_cmd};
use eddyline::testing::{PATIENCE, ServerProcess};

#[test]
fn bytes_come_back() -> io::Result<()> {
    let server = ServerProcess::start(&mut Command::new(cargo_bin!("echo-server")));
    let mut client = server.connect();
    client.write_all(b"hello")?;
    client.shutdown(Shutdown::Write)?;
    assert_eq!(io::read_to_string(client)?, "hello");
    assert!(server.stop().success());
    Ok(())
}

#[test]
fn a_datagram_comes_back() -> io::Result<()> {
    let server = ServerProcess::start(&mut Command::new(cargo_bin!("udp-echo-server")));
    let (client, mut reply) = (UdpSocket::bind("127.0.0.1:0")?, [0; 16]);
    client.set_read_timeout(Some(PATIENCE))?;
    client.send_to(b"hello", server.socket_addr())?;
    let len = client.recv(&mut reply)?;
    assert_eq!(&reply[..len], b"hello");
    assert!(server.stop().success());
    Ok(())
}

#[test]
fn a_bad_flag_is_refused() {
    cargo_bin_cmd!("echo-server").args(["--workers", "0"]).timeout(PATIENCE).assert().code(2);
}
