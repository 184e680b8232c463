use std::fs;
use std::io::Read;

use eddyline::testing::{ServerProcess, wait_until};
use integration::{App, Client, MIB, Setup, binary, noise, pki, run_to_end};
use rustix::process::Signal;

fn echo(flags: &[&str]) -> App {
    Setup::PLAIN.app("echo-server", flags)
}

fn is_served(server: &App) -> bool {
    let mut client = server.connect().with_tls();
    // The write fails only if the refusal has already come.
    let _ = std::io::Write::write_all(&mut client, b"?");
    client.read_exact(&mut [0]).is_ok()
}

#[test]
fn the_flags_serve_tls_and_print_a_command_that_speaks_it() {
    let server = echo(&pki().flags());
    assert_eq!(server.connect().with_tls().ask("hi"), "hi");
    let port = server.socket_addr().port();
    assert_eq!(server.wait_for_line("try it: "), format!("openssl s_client -quiet -host 127.0.0.1 -port {port}"));
}

#[test]
fn the_variables_put_tls_above_the_proxy_header() {
    let (cert, key) = (pki().server.cert.as_str(), pki().server.key.as_str());
    let variables = [("EDDYLINE_TLS_CERT", cert), ("EDDYLINE_TLS_KEY", key), ("EDDYLINE_PROXY_PROTOCOL", "1")];
    let server = ServerProcess::start(binary("echo-server").envs(variables));
    let mut client = Client::connect(server.socket_addr());
    client.send("PROXY UNKNOWN\r\n");
    assert_eq!(client.with_tls().ask("hi"), "hi");
}

#[test]
fn a_file_goes_through_tls_rather_than_around_it() {
    let (root, content) = (tempfile::tempdir().unwrap(), noise(3 * MIB));
    fs::write(root.path().join("big"), &content).unwrap();
    let server =
        Setup::PLAIN.app("http-server", &[&pki().flags()[..], &["--root", root.path().to_str().unwrap()]].concat());
    let mut client = server.connect().with_tls();
    client.send("GET /files/big HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
    assert!(client.rest().ends_with(&content));
}

#[test]
fn with_a_client_ca_a_client_without_a_certificate_is_refused() {
    assert!(!is_served(&echo(&[&pki().flags()[..], &["--tls-client-ca", &pki().ca]].concat())));
}

#[test]
fn a_file_that_cannot_be_used_exits_1_with_one_line() {
    let (cert, other_key) = (pki().server.cert.as_str(), pki().issue(&["other"]).key);
    let cases = [
        (["--tls-cert", "missing.pem", "--tls-key", &other_key], "cannot read missing.pem"),
        (["--tls-cert", cert, "--tls-key", &other_key], "does not match"),
        (["--tls-cert", &other_key, "--tls-key", cert], "no PEM certificate"),
    ];
    for (flags, expected) in cases {
        let stderr = run_to_end("echo-server", &flags).code(1).stdout("").get_output().stderr.clone();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(stderr.contains(expected) && stderr.lines().count() == 1, "{stderr}");
    }
}

#[test]
fn a_tls_flag_without_a_certificate_is_an_error_rather_than_plain_text() {
    for flag in ["--tls-key", "--tls-client-ca"] {
        run_to_end("echo-server", &[flag, &pki().ca]).code(2);
    }
}

#[test]
fn sighup_loads_a_new_certificate_and_keeps_the_old_one_if_that_is_bad() {
    let (files, next) = (pki().issue(&["localhost"]), pki().issue(&["another.test"]));
    let server = echo(&["--tls-cert", &files.cert, "--tls-key", &files.key]);
    let mut open = server.connect().with_tls();
    assert_eq!(open.ask("before"), "before");

    fs::copy(&next.cert, &files.cert).unwrap();
    server.signal(Signal::HUP);
    wait_until("the mismatch is logged", || server.stderr().contains("keeping the old certificate"));
    assert!(is_served(&server));

    fs::copy(&next.key, &files.key).unwrap();
    server.signal(Signal::HUP);
    wait_until("the reload is logged", || server.stderr().contains("reloaded the certificate"));
    assert!(!is_served(&server), "the new certificate is not for localhost");
    assert_eq!(open.ask("after"), "after");
}
