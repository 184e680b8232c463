//! The real binary, on a free port.

use std::io::{self, Write};
use std::net::{Shutdown, TcpListener};
use std::process::Command;
use std::thread;

use assert_cmd::{cargo_bin, cargo_bin_cmd};
use eddyline::testing::{PATIENCE, ServerProcess};

#[test]
fn bytes_and_fin_pass_both_ways() -> io::Result<()> {
    let upstream = TcpListener::bind("127.0.0.1:0")?;
    let flags = ["--upstream".to_owned(), upstream.local_addr()?.to_string()];
    thread::spawn(move || {
        let (mut stream, _) = upstream.accept()?;
        let request = io::read_to_string(&stream)?;
        stream.write_all(request.to_uppercase().as_bytes())
    });

    let server = ServerProcess::start(Command::new(cargo_bin!("proxy-server")).args(flags));
    let mut client = server.connect();
    client.write_all(b"hello")?;
    client.shutdown(Shutdown::Write)?;
    assert_eq!(io::read_to_string(client)?, "HELLO");
    assert!(server.stop().success());
    Ok(())
}

#[test]
fn a_bad_flag_is_refused() {
    cargo_bin_cmd!("proxy-server").args(["--workers", "0"]).timeout(PATIENCE).assert().code(2);
}
