//! Unix sockets' files, and restarts that refuse no connection.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};

use integration::{Client, Running, Setup, binary, run_to_end};

#[test]
fn a_stale_socket_file_is_replaced_and_a_live_one_or_another_file_never_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("echo.sock");
    let flags = ["--listen", &format!("unix:{}", path.display())];
    let refused = |cause: &str| run_to_end("echo-server", &flags).code(1).stderr(predicates::str::contains(cause));

    std::fs::write(&path, "precious").unwrap();
    refused("a file that is not a socket is in the way");
    assert_eq!(std::fs::read(&path).unwrap(), b"precious");
    std::fs::remove_file(&path).unwrap();

    drop(UnixListener::bind(&path).unwrap());
    // A process that another test is starting may hold the descriptor for a moment.
    eddyline::testing::wait_until("it is dead", || std::os::unix::net::UnixStream::connect(&path).is_err());
    let mut app = Setup::PLAIN.app("echo-server", &flags);
    refused("Address already in use");
    assert_eq!(app.connect().ask("mine"), "mine");

    app.terminate();
    assert!(app.wait().success() && !path.exists());
}

#[test]
fn with_an_activated_socket_clients_wait_out_a_restart() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    for _ in 0..2 {
        let mut early = Client::connect(address);
        early.send("early\n");
        early.close_output();

        // As systemd does: the socket is descriptor 3, and the variables name this very process.
        let mut command = Command::new("sh");
        command
            .args(["-c", r#"LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" 3<&0 </dev/null"#])
            .arg(binary("echo-server").get_program());
        command.stdin(OwnedFd::from(listener.try_clone().unwrap())).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = Running(command.spawn().unwrap());
        assert_eq!(early.rest_text(), "early\n");

        let mut first_line = vec![0; format!("listening on {address}\n").len()];
        server.0.stdout.as_mut().unwrap().read_exact(&mut first_line).unwrap();
        assert_eq!(first_line, format!("listening on {address}\n").as_bytes());
        rustix::process::kill_process(rustix::process::Pid::from_child(&server.0), rustix::process::Signal::TERM)
            .unwrap();
        assert!(server.0.wait().unwrap().success());
    }
}

#[test]
fn with_reuse_port_a_new_server_takes_over_and_the_old_one_serves_its_backlog() {
    let mut old = Setup::PLAIN.app("echo-server", &["--reuse-port"]);
    let new = Setup::PLAIN.app("echo-server", &["--reuse-port", "--listen", old.address()]);
    let mut clients = Vec::new();
    old.while_stopped(|| {
        clients.extend((0..40).map(|_| new.connect()));
        old.terminate();
    });
    clients.into_iter().for_each(|mut client| assert_eq!(client.ask("served"), "served"));
    assert!(old.wait().success() && TcpStream::connect(old.address()).is_ok());
    assert_eq!(new.connect().ask("new"), "new");
}
