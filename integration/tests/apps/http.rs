mod files;
pub(crate) mod wire;

use std::thread;

use integration::{KIB, MIB, Setup, UPGRADE, in_every_setup, noise};
use wire::{Http, request};

const HELLO: &str = "Hello, World!";
const GIB: usize = 1024 * MIB;

/// The masked frame in RFC 6455, section 5.7.
const HELLO_FRAME: &[u8] = b"\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58";

in_every_setup! {
    fn every_route_answers_on_one_connection(setup) {
        let (text, opaque) = ("text/plain; charset=utf-8", "application/octet-stream");
        let cases = [
            ("GET /plaintext", 200, "text/plain", HELLO),
            ("GET http://h/plaintext?a", 200, "text/plain", HELLO),
            ("HEAD /plaintext", 200, "text/plain", ""),
            ("GET /json", 200, "application/json", r#"{"message":"Hello, World!"}"#),
            ("DELETE /echo", 200, opaque, ""),
            ("GET /slow?a=b&ms=1", 200, text, "slept 1\n"),
            ("GET /slow?ms=60001", 400, text, "usage: /slow?ms=N, up to 60000\n"),
            ("GET /stream?bytes=0", 200, opaque, ""),
            ("GET /stream?bytes=200000", 200, opaque, &"x".repeat(200_000)),
            ("HEAD /stream?bytes=9000000", 200, opaque, ""),
            ("GET /stream", 400, text, "usage: /stream?bytes=N\n"),
            ("HEAD /events", 200, "text/event-stream", ""),
            ("GET /ws", 426, text, "426 Upgrade Required: this is a WebSocket endpoint\n"),
            ("POST /json", 405, text, "405 Method Not Allowed\n"),
            ("GET /files/", 404, text, "404 Not Found\n"),
            ("CONNECT h:1", 404, text, "404 Not Found\n"),
        ];
        let app = setup.app("http-server", &[]);
        let mut client = app.connect();
        for (start, status, kind, body) in cases {
            let response = client.fetch(start, "");
            assert_eq!((response.status, response.field("Content-Type"), response.text()), (status, kind, body), "{start}");
            assert!(response.field("Date").ends_with(" GMT"));
        }
    }

    fn a_body_comes_back_while_it_is_still_being_sent(setup) {
        let app = setup.app("http-server", &[]);
        let mut client = app.connect();
        client.send(request("PUT /echo", "Expect: 100-continue\r\nContent-Length: 4\r\n"));
        assert_eq!(client.head().status, 100);
        client.send("ab");
        assert_eq!((client.head().field("Content-Length"), client.receive(2)), ("4", b"ab".into()));
        client.send(format!("cd{}2\r\nef\r\n", request("POST /echo", "Transfer-Encoding: chunked\r\n")));
        assert_eq!((client.receive(2), client.head().status, client.chunk()), (b"cd".into(), 200, b"ef".into()));
        client.send("0\r\nSum: 1\r\n\r\n");
        assert_eq!(client.chunk(), b"");
    }

    fn a_large_body_that_gets_no_echo_is_skipped(setup) {
        let app = setup.app("http-server", &[]);
        let mut client = app.connect();
        for (start, status) in [("HEAD /echo", 200), ("HEAD /missing", 404)] {
            client.send([request(start, "Content-Length: 3000000\r\n").into_bytes(), noise(3_000_000)].concat());
            assert_eq!(client.head().status, status);
        }
        assert_eq!(client.fetch("GET /plaintext", "").text(), HELLO);
    }

    fn slow_fast_and_malformed_in_one_write_get_200_200_400_and_a_close(setup) {
        let app = setup.app("http-server", &[]);
        for malformed in ["junk\r\n\r\n".into(), request("PUT /echo", "Transfer-Encoding: chunked\r\n") + "z\r\n"] {
            let mut client = app.connect();
            client.send([request("GET /slow?ms=50", ""), request("GET /plaintext", ""), malformed].concat());
            let [slow, fast, refusal] = [(); 3].map(|()| client.response());
            assert_eq!((slow.text(), fast.text(), refusal.status), ("slept 50\n", HELLO, 400));
            assert_eq!(client.rest(), b"");
        }
    }

    fn a_client_that_half_closes_gets_every_response(setup) {
        let app = setup.app("http-server", &[]);
        let mut client = app.connect();
        client.send(["GET /slow?ms=20", "GET /stream?bytes=9000000", "GET /plaintext"].map(|start| request(start, "")).concat());
        client.close_output();
        assert_eq!([(); 3].map(|()| client.response().body.len()), [9, 9_000_000, 13]);
        assert_eq!(client.rest(), b"");
    }

    fn an_error_reply_during_an_8_mib_upload_arrives_whole(setup) {
        let app = setup.app("http-server", &["--max-body", "1MiB"]);
        let mut client = app.connect();
        client.send(request("POST /echo", &format!("Content-Length: {}\r\n", 8 * MIB)));
        client.send(noise(8 * MIB));
        assert_eq!(client.response().text(), "413 Payload Too Large: the body is too long\n");
        assert_eq!(client.rest(), b"");
    }

    fn an_upgrade_keeps_the_first_frame_and_answers_a_close_before_fin(setup) {
        let app = setup.app("http-server", &["--allow-origin", "https://friend"]);
        let mut client = app.connect();
        assert_eq!(client.fetch("GET /ws", &format!("{UPGRADE}Origin: https://other\r\n")).status, 403);
        client.send([request("GET /ws", &format!("{UPGRADE}Origin: https://friend\r\n")).as_bytes(), HELLO_FRAME].concat());
        assert_eq!(client.head().field("Sec-WebSocket-Accept"), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
        assert_eq!(client.receive(7), b"\x81\x05Hello");
        client.send(b"\x88\x82\0\0\0\0\x03\xe8");
        assert_eq!(client.rest(), b"\x88\x02\x03\xe8");
    }

    fn a_shutdown_ends_events_and_websockets_cleanly(setup) {
        let mut app = setup.app("http-server", &["--quiet-period", "1h"]);
        let (mut events, mut socket) = (app.connect(), app.connect());
        socket.send(request("GET /ws", UPGRADE));
        events.send(request("GET /events", ""));
        assert_eq!((socket.head().status, events.head().status), (101, 200));
        assert_eq!([events.chunk(), events.chunk()], [b"data: 1\n\n", b"data: 2\n\n"]);
        app.terminate();
        while !events.chunk().is_empty() {}
        assert_eq!(socket.rest(), b"\x88\x1d\x03\xe9the server is shutting down");
        drop((events, socket));
        assert!(app.wait().success() && !app.stderr().contains("timed out"));
    }

    fn a_client_that_leaves_an_endless_response_frees_its_channel(setup) {
        let app = setup.app("http-server", &[]);
        for start in ["GET /events", "GET /stream?bytes=99999999999999"] {
            let mut client = app.connect();
            client.send(request(start, ""));
            assert_eq!(client.head().status, 200);
        }
    }
}

/// Takes 1 GiB with `receive`, and before each quarter lets the server stop and wait for the reader.
fn assert_small_for_a_slow_reader(app: &integration::App, mut receive: impl FnMut() -> usize) {
    let mut received = 0;
    for quarter in 1..=4 {
        app.wait_until_asleep();
        while received < quarter * GIB / 4 {
            received += receive();
        }
    }
    let peak = app.memory("VmHWM");
    println!("VmHWM: {} KiB", peak / KIB);
    assert_eq!(received, GIB);
    assert!(peak < 24 * MIB);
}

#[test]
fn a_1_gib_upload_is_echoed_in_24_mib() {
    let (app, block) = (Setup::PLAIN.app("http-server", &["--workers", "2"]), noise(MIB));
    let mut client = app.connect();
    let mut writer = client.writer();
    writer.send(request("POST /echo", &format!("Content-Length: {GIB}\r\n")));
    thread::scope(|scope| {
        scope.spawn(|| (0..GIB / MIB).for_each(|_| writer.send(&block)));
        assert_eq!(client.head().status, 200);
        assert_small_for_a_slow_reader(&app, || {
            assert!(client.receive(MIB) == block);
            MIB
        });
    });
}

#[test]
fn a_1_gib_stream_is_sent_in_24_mib() {
    let app = Setup::PLAIN.app("http-server", &["--workers", "2"]);
    let mut client = app.connect();
    client.send(request(&format!("GET /stream?bytes={GIB}"), ""));
    assert_eq!(client.head().status, 200);
    assert_small_for_a_slow_reader(&app, || client.chunk().len());
    assert_eq!(client.chunk(), b"");
}
