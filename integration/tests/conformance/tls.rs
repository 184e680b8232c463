use std::fs;
use std::io::Write;

use eddyline::ServerBootstrap;
use eddyline::layer::{ProxyProtocol, Tls, TlsAcceptor, TlsAcceptorBuilder};
use integration::{Client, Setup, TestServer, on_line, pki};
use tempfile::{NamedTempFile, TempDir};

use crate::programs::{command, free_address, run, serve};

const PLAIN: Setup = Setup::PLAIN;

fn settings() -> TlsAcceptorBuilder {
    TlsAcceptor::builder().certificate(&pki().server.cert, &pki().server.key)
}

fn secure(bootstrap: ServerBootstrap, settings: TlsAcceptorBuilder) -> ServerBootstrap {
    let tls = settings.build().unwrap();
    bootstrap.layer(move || tls.layer())
}

/// Answers a line with the name, the protocol and the number of certificates that it sees, and closes.
fn reporter(settings: TlsAcceptorBuilder) -> TestServer {
    PLAIN.serve_on(secure(PLAIN.bootstrap(), settings), |_| {
        on_line(|ctx, _| {
            let tls = ctx.layer::<Tls>().unwrap();
            let (name, protocol) = (tls.server_name().unwrap_or("-"), tls.alpn_protocol().unwrap_or(b"-"));
            ctx.write(format!("{name} {} {}", protocol.escape_ascii(), tls.peer_certificates().count()));
            ctx.close();
        })
    })
}

/// It fails if the stream ends without close_notify.
fn s_client(server: &TestServer, authority: &str, flags: &[&str]) -> String {
    let address = server.local_addr().to_string();
    let always = ["s_client", "-quiet", "-verify_return_error", "-CAfile", authority, "-connect", &address];
    run(command("openssl", &[&always, flags].concat()), "?\n")
}

#[test]
fn openssl_agrees_on_name_protocol_and_certificates_in_both_versions() {
    let (second, client) = (pki().issue(&["b.test"]), pki().issue(&["client"]));
    let server = reporter(settings().certificate(second.cert, second.key).alpn(["x"]).client_ca(&pki().ca));
    for version in ["-tls1_2", "-tls1_3"] {
        let name = ["-servername", "b.test", "-verify_hostname", "b.test"];
        let rest = [version, "-alpn", "y,x", "-cert", &client.cert, "-key", &client.key];
        // openssl completes the client's chain from the file of authorities.
        assert_eq!(s_client(&server, &pki().ca, &[&name[..], &rest].concat()), "b.test x 2\n");
    }
}

#[test]
fn every_kind_of_key_that_openssl_writes_is_served() {
    let directory = TempDir::new().unwrap();
    let [key, cert] = ["key.pem", "cert.pem"].map(|name| directory.path().join(name).to_str().unwrap().to_owned());
    let kinds = [
        "genrsa 2048",
        "genrsa -traditional 2048",
        "ecparam -genkey -name prime256v1",
        "ecparam -genkey -name secp384r1 -noout",
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256",
        "genpkey -algorithm ed25519",
    ];
    for kind in kinds {
        fs::write(&key, run(command("openssl", &kind.split(' ').collect::<Vec<_>>()), "")).unwrap();
        run(command("openssl", &["req", "-x509", "-subj", "/CN=localhost", "-key", &key, "-out", &cert]), "");
        assert_eq!(
            s_client(&reporter(TlsAcceptor::builder().certificate(&cert, &key)), &cert, &[]),
            "- - 0\n",
            "{kind}"
        );
    }
}

#[test]
fn python_gets_a_megabyte_back_resumes_and_closes_cleanly_in_both_versions() {
    const SCRIPT: &str = r#"
import os, socket, ssl, sys
for version in ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3:
    context = ssl.create_default_context(cafile=sys.argv[1])
    context.maximum_version = version
    session = None
    for _ in range(2):
        plain = socket.create_connection(("127.0.0.1", int(sys.argv[2])))
        tls = context.wrap_socket(plain, server_hostname="localhost", session=session, suppress_ragged_eofs=False)
        reader = tls.makefile("rb")
        for _ in range(32):
            data = os.urandom(32 * 1024)
            tls.sendall(data)
            assert reader.read(len(data)) == data
        print(tls.version(), tls.session_reused)
        session = tls.session
        reader.close()
        tls.unwrap().close()
"#;
    let server = PLAIN.app("echo-server", &pki().flags());
    let port = server.socket_addr().port().to_string();
    let printed = run(command("/usr/bin/python3", &["-c", SCRIPT, &pki().ca, &port]), "");
    assert_eq!(printed, "TLSv1.2 False\nTLSv1.2 True\nTLSv1.3 False\nTLSv1.3 True\n");
}

#[test]
fn curl_gets_plaintext_twice_and_the_printed_command_works() {
    let server = PLAIN.app("http-server", &pki().flags());
    let url = format!("https://{}/plaintext", server.address());
    let body = run(command("curl", &["-sSf", "--noproxy", "*", "--cacert", &pki().ca, &url, &url]), "");
    assert_eq!(body, "Hello, World!".repeat(2));

    let mut try_it = command("sh", &["-c", &server.wait_for_line("try it: ")]);
    try_it.env("no_proxy", "*");
    assert_eq!(run(try_it, ""), "Hello, World!");
}

#[test]
fn the_systems_roots_load_and_do_not_vouch_for_the_test_authority() {
    let (server, group) = (reporter(settings()), PLAIN.group(1).build().unwrap());
    let tls = eddyline::layer::TlsConnector::new().unwrap();
    let bootstrap = PLAIN.client().layer(move || tls.layer("localhost"));
    let error = bootstrap.connect(&group, server.local_addr(), |_| integration::echo()).wait().map(drop).unwrap_err();
    assert!(error.to_string().contains("UnknownIssuer"), "{error}");
}

#[test]
fn behind_haproxy_the_handler_sees_the_real_addresses() {
    for (option, has_tls) in
        [("send-proxy", false), ("send-proxy-v2", false), ("send-proxy", true), ("send-proxy-v2", true)]
    {
        let mut bootstrap = PLAIN.bootstrap().layer(ProxyProtocol::new);
        if has_tls {
            bootstrap = secure(bootstrap, settings());
        }
        let server = PLAIN
            .serve_on(bootstrap, |_| on_line(|ctx, _| ctx.write(format!("{} {}", ctx.peer_addr(), ctx.local_addr()))));

        let (front, back, mut config) = (free_address(), server.local_addr(), NamedTempFile::new().unwrap());
        let timeouts = "timeout connect 60s\ntimeout client 60s\ntimeout server 60s";
        writeln!(config, "global\nmaxconn 16\nlisten front\nbind {front}\n{timeouts}\nserver back {back} {option}")
            .unwrap();
        let _haproxy = serve(command("haproxy", &["-db", "-f", config.path().to_str().unwrap()]), front);

        let mut client = if has_tls { Client::connect(front).with_tls() } else { Client::connect(front) };
        let own = client.socket().local_addr().unwrap().as_socket().unwrap();
        assert_eq!(client.ask("who?"), format!("{own} {front}"), "{option}");
    }
}
