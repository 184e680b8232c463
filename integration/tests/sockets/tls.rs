use std::io::{Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use eddyline::layer::{TlsAcceptor, TlsConnector};
use eddyline::testing::{PATIENCE, connect, wait_until};
use eddyline::{ClientBootstrap, Leftover, ServerBootstrap};
use integration::{KIB, MIB, Setup, echo, noise, on_line, pki};
use rustls::{ClientConnection, StreamOwned};

const PLAIN: Setup = Setup::PLAIN;

fn secure() -> ServerBootstrap {
    let tls = pki().acceptor();
    PLAIN.bootstrap().layer(move || tls.layer())
}

fn rustls_client() -> ClientConnection {
    ClientConnection::new(pki().client_config(), "localhost".try_into().unwrap()).unwrap()
}

#[test]
fn a_request_in_the_same_packet_as_the_handshakes_end_is_answered() {
    let server = PLAIN.serve_on(secure(), |_| echo());
    let (mut socket, mut tls) = (connect(server.local_addr().inet().unwrap()), rustls_client());
    tls.writer().write_all(b"early").unwrap();
    tls.write_tls(&mut socket).unwrap();
    while tls.is_handshaking() {
        assert_ne!(tls.read_tls(&mut socket).unwrap(), 0);
        tls.process_new_packets().unwrap();
    }
    // One vectored write, of Finished and the request.
    tls.write_tls(&mut socket).unwrap();
    assert!(!tls.wants_write());
    let mut reply = [0; 5];
    StreamOwned::new(tls, socket).read_exact(&mut reply).unwrap();
    assert_eq!(&reply, b"early");
}

#[test]
fn plain_text_that_a_pause_held_up_is_read_on_resuming_with_no_more_input() {
    let (guards, paused) = mpsc::channel();
    let server = PLAIN.serve_on(secure(), move |_| {
        let guards = guards.clone();
        on_line(move |ctx, line| {
            ctx.write(line);
            guards.send(ctx.pause()).unwrap();
        })
    });
    let mut client = server.connect().with_tls();
    client.send("a\nb\nc\n");
    for line in ["a", "b", "c"] {
        assert_eq!(client.line(), line);
        drop(paused.recv_timeout(PATIENCE).unwrap());
    }
}

#[test]
fn a_slow_reader_gets_all_of_a_large_last_reply_and_then_close_notify() {
    let bootstrap = secure().socket_options(|options| options.send_buffer(64 * KIB));
    let server = PLAIN.serve_on(bootstrap, |_| {
        integration::on_bytes(|ctx, _| {
            ctx.write(noise(16 * MIB));
            ctx.close();
        })
    });
    let mut client = server.connect().with_tls();
    client.send("?");
    wait_until("the reply waits for the reader", || server.buffered_bytes() > 8 * MIB);
    assert!(client.rest() == noise(16 * MIB));
}

#[test]
fn both_directions_flow_at_once_and_a_half_close_is_answered() {
    let server = PLAIN.serve_on(secure(), |_| echo());
    let mut client = server.connect().with_tls();
    let mut writer = client.writer();
    let sending = thread::spawn(move || {
        writer.send(noise(16 * MIB));
        writer.close_output();
    });
    assert!(client.rest() == noise(16 * MIB));
    sending.join().unwrap();
}

#[test]
fn half_a_hello_is_dropped_at_the_deadline() {
    let tls = TlsAcceptor::builder().certificate(&pki().server.cert, &pki().server.key);
    let tls = tls.handshake_timeout(Duration::from_millis(50)).build().unwrap();
    let server = PLAIN.serve_on(PLAIN.bootstrap().layer(move || tls.layer()), |_| echo());
    let (mut client, mut hello) = (server.connect(), Vec::new());
    rustls_client().write_tls(&mut hello).unwrap();
    client.send(&hello[..hello.len() / 2]);
    assert_eq!(client.rest(), b"");
}

#[test]
fn a_client_may_change_keys_in_the_middle_of_the_stream() {
    let server = PLAIN.serve_on(secure(), |_| echo());
    let mut client = StreamOwned::new(rustls_client(), connect(server.local_addr().inet().unwrap()));
    for round in 0..3 {
        let mut reply = [9];
        client.write_all(&[round]).and_then(|()| client.read_exact(&mut reply)).unwrap();
        assert_eq!(reply, [round]);
        client.conn.refresh_traffic_keys().unwrap();
    }
}

#[test]
fn a_client_that_waits_in_the_backlog_is_served_later() {
    let server = PLAIN.serve_on(secure().max_connections(1), |_| echo());
    let mut first = server.connect().with_tls();
    assert_eq!(first.ask("1"), "1");
    let mut second = server.connect().with_tls();
    second.send("2");
    second.close_output();
    drop(first);
    assert_eq!(second.rest_text(), "2");
}

#[test]
fn starttls_turns_a_plain_connection_into_a_secure_one() {
    let server = PLAIN.serve(|_| {
        on_line(|ctx, line| {
            ctx.write(line);
            if line == "STARTTLS" {
                ctx.add_layer(pki().acceptor().layer(), Leftover::Reject);
            }
        })
    });
    let mut client = server.connect();
    assert_eq!(client.ask("STARTTLS"), "STARTTLS");
    assert_eq!(client.with_tls().ask("secret"), "secret");
}

#[test]
fn one_port_serves_tls_and_plain_text() {
    let tls = pki().acceptor();
    let server = PLAIN.serve(move |_| tls.or_plain(|_| echo()).pipeline());
    assert_eq!([server.connect().ask("plain"), server.connect().with_tls().ask("secret")], ["plain", "secret"]);
}

#[test]
fn connecting_completes_after_the_handshake_or_says_why_it_failed() {
    let (server, group) = (PLAIN.serve_on(secure(), |_| echo()), PLAIN.group(1).build().unwrap());
    let (lines, received) = mpsc::channel();
    let connect = |tls: TlsConnector| {
        let (address, lines) = (server.local_addr().to_string(), lines.clone());
        let bootstrap = ClientBootstrap::new().layer(move || tls.layer(&address));
        let pipeline = move |_: &mut _| on_line(move |_, line| lines.send(line.to_owned()).unwrap());
        bootstrap.connect(&group, server.local_addr(), pipeline).wait()
    };
    let channel = connect(pki().connector()).unwrap();
    channel.write("hi").unwrap();
    assert_eq!(received.recv_timeout(PATIENCE).unwrap(), "hi");
    channel.close();

    let stranger = TlsConnector::builder().trust(pki().issue(&["stranger"]).cert).build().unwrap();
    let error = connect(stranger).map(drop).unwrap_err().to_string();
    assert!(error.contains("UnknownIssuer"), "{error}");
}
