//! The real binary, on a free port.

use std::io::{self, BufRead, BufReader, Write};
use std::process::Command;

use assert_cmd::{cargo_bin, cargo_bin_cmd};
use eddyline::testing::{PATIENCE, ServerProcess};

#[test]
fn a_line_reaches_another_member() -> io::Result<()> {
    let server = ServerProcess::start(&mut Command::new(cargo_bin!("chat-server")));
    let mut heard = BufReader::new(server.connect()).lines().map(Result::unwrap);
    assert!(heard.next().is_some_and(|line| line.starts_with("* welcome")));

    let mut ann = server.connect();
    ann.write_all(b"/nick ann\nhello\n")?;
    assert_eq!(heard.find(|line| !line.starts_with("* ")).as_deref(), Some("ann: hello"));
    drop((ann, heard));
    assert!(server.stop().success());
    Ok(())
}

#[test]
fn a_bad_flag_is_refused() {
    cargo_bin_cmd!("chat-server").args(["--max-line", "long"]).timeout(PATIENCE).assert().code(2);
}
