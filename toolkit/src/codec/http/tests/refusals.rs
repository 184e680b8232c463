use super::*;

/// `request` follows one that must be answered, and precedes one that must not.
#[track_caller]
fn assert_refused(request: &str, status: u16) {
    at_every_split(&format!("{GET}{request}{GET}"), |channel, case| {
        let text = sent(channel);
        assert_eq!(statuses(&text), [200, status], "{case}");
        assert!(text.contains("\r\nConnection: close\r\n") && channel.is_output_closed(), "{case}");
    });
}

fn with_fields(fields: &str) -> String {
    format!("POST / HTTP/1.1\r\nHost: h\r\n{fields}\r\n\r\n")
}

#[test]
fn a_malformed_start_or_host_gets_400() {
    let starts =
        ["GET /", "GET  / HTTP/1.1", "GET / HTTP/2.0", "G(T / HTTP/1.1", "GET /\0 HTTP/1.1", "\rGET / HTTP/1.1"];
    starts.into_iter().for_each(|start| assert_refused(&format!("{start}\r\nHost: h\r\n\r\n"), 400));
    let targets = ["GET a", "GET *", "GET ftp://h/", "GET http:///a", "GET http://u@h/", "CONNECT /", "CONNECT h"];
    targets.into_iter().for_each(|start| assert_refused(&format!("{start} HTTP/1.1\r\nHost: h\r\n\r\n"), 400));
    for hosts in ["", "Host: h\r\nHost: h\r\n", "Host: a b\r\n", "Host: h/a\r\n"] {
        assert_refused(&format!("GET / HTTP/1.1\r\n{hosts}\r\n"), 400);
    }
}

#[test]
fn a_bad_byte_is_found_anywhere_in_a_host() {
    for (before, after) in (0..18).flat_map(|before| [0, 1, 7, 8].map(|after| (before, after))) {
        assert_refused(&format!("GET / HTTP/1.1\r\nHost: {}/{}\r\n\r\n", "h".repeat(before), "h".repeat(after)), 400);
    }
}

#[test]
fn framing_that_two_parsers_could_read_differently_gets_400() {
    let fields = [
        "Content-Length: 5\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: chunked\r\nContent-Length: 5",
        "Content-Length: 5\r\nContent-Length: 6",
        "Content-Length: 5, 5",
        "Content-Length: +5",
        "Content-Length: -1",
        "Content-Length: 0x5",
        "Content-Length:",
        "Content-Length: 18446744073709551621",
        "Content-Length : 5",
        "Transfer-Encoding:",
        "Transfer-Encoding: identity",
        "Transfer-Encoding: xchunked",
        "Transfer-Encoding: \x0bchunked",
        "Transfer-Encoding: chunked, gzip",
        "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding:\r\n chunked",
        " Transfer-Encoding: chunked",
        "X: a\rTransfer-Encoding: chunked",
    ];
    fields.into_iter().for_each(|fields| assert_refused(&(with_fields(fields) + "0\r\n\r\n"), 400));
    assert_refused("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400);
}

#[test]
fn malformed_chunks_get_400() {
    let lines = ["\r\n", ";a\r\n", "+1\r\n", " 1\r\n", "0x1\r\n", "1 1\r\n", "1\n", "1;a\nb\r\n", "1;a\rb\r\n"];
    let bodies = lines.map(|line| format!("{line}a\r\n0\r\n\r\n"));
    let ends =
        ["1\r\nab\r\n", "1\r\na\n0\r\n\r\n", "10000000000000001\r\n", "0\r\n\n", "0\r\nA: b\n\r\n", "0\r\nA\r\n\r\n"];
    bodies.iter().map(String::as_str).chain(ends).for_each(|body| assert_refused(&format!("{CHUNKED}{body}"), 400));
    assert_refused(&format!("{CHUNKED}1;{}\r\na\r\n0\r\n\r\n", "e".repeat(1024)), 400);
}

#[test]
fn what_is_too_large_or_unsupported_gets_its_own_status() {
    let long = format!("A: {}", "a".repeat(1024));
    let cases = [
        (with_fields("Content-Length: 17"), 413),
        (with_fields("Expect: 100-continue\r\nContent-Length: 17"), 413),
        (format!("{CHUNKED}10\r\n0123456789abcdef\r\n1\r\n"), 413),
        (format!("{CHUNKED}1\r\na\r\nffffffffffffffff\r\n"), 413),
        (format!("GET /{} HTTP/1.1\r\nHost: h\r\n\r\n", "a".repeat(32)), 414),
        (format!("GET /{}\0 HTTP/1.1\r\nHost: h\r\n\r\n", "a".repeat(32)), 414),
        (with_fields("Expect: a-miracle"), 417),
        (with_fields(&long), 431),
        (with_fields(&["A:"; 128].join("\n")), 431),
        (format!("{CHUNKED}0\r\n{long}\r\n\r\n"), 431),
        (format!("{CHUNKED}0\r\n{}\r\n", "A:\r\n".repeat(129)), 431),
        (with_fields("Transfer-Encoding: gzip, chunked"), 501),
    ];
    cases.into_iter().for_each(|(request, status)| assert_refused(&request, status));
}

#[test]
fn a_long_method_is_not_taken_for_a_long_target() {
    at_every_split(&GET.replace("GET", &"M".repeat(70)), |channel, case| {
        assert_eq!(statuses(&sent(channel)), [200], "{case}");
    });
}

#[test]
fn a_request_cut_off_by_fin_gets_400() {
    for start in ["GET / HT", CHUNKED, &format!("{CHUNKED}2\r\na"), &with_fields("Content-Length: 1")] {
        at_every_split(&format!("{GET}{start}"), |channel, case| {
            channel.close_input();
            assert_eq!(statuses(&sent(channel)), [200, 400], "{case}");
        });
    }
}

#[test]
fn a_fault_before_the_fin_is_named_however_the_head_was_cut() {
    at_every_split(&format!("GET /{}", "a".repeat(32)), |channel, case| {
        channel.close_input();
        assert_eq!(statuses(&sent(channel)), [414], "{case}");
    });
}

#[test]
fn a_head_has_20_s_from_its_first_byte_and_a_body_from_its_latest() {
    let body = with_fields("Content-Length: 9");
    for (start, seconds_left) in [("GET /", 5), (&body, 20), (&format!("{CHUNKED}9\r\n"), 20)] {
        for mut channel in both_modes(describe) {
            channel.send(GET);
            channel.advance(3600 * SECOND);
            channel.send(start);
            channel.advance(15 * SECOND);
            channel.send("a");
            channel.advance((seconds_left - 1) * SECOND);
            assert_eq!(statuses(&sent(&mut channel)), [200]);
            channel.advance(SECOND);
            assert_eq!(statuses(&sent(&mut channel)), [408], "{start:?}");
            assert!(channel.is_output_closed());
        }
    }
}

#[test]
fn a_handler_that_fails_or_panics_gets_500() {
    for path in ["/fail", "/panic"] {
        for mut channel in both_modes(|request| match &*request.path {
            "/fail" => Err(Error::other("a secret")),
            "/panic" => panic!("a secret"),
            _ => describe(request),
        }) {
            channel.send(format!("{GET}GET {path} HTTP/1.1\r\nHost: h\r\n\r\n{GET}"));
            let text = sent(&mut channel);
            assert_eq!(statuses(&text), [200, 500]);
            assert!(!text.contains("secret") && channel.is_output_closed());
        }
    }
}

#[test]
fn a_switch_that_no_pipeline_takes_over_does_not_leak_the_channel() {
    let endings: [fn(&mut EmbeddedChannel); 3] =
        [|channel| channel.send(GET), EmbeddedChannel::close_input, |channel| channel.advance(20 * SECOND)];
    for end in endings {
        for mut channel in both_modes(describe) {
            channel.send("CONNECT h:443 HTTP/1.1\r\nHost: h\r\n\r\n");
            end(&mut channel);
            assert_eq!(sent(&mut channel), "HTTP/1.1 200 OK\r\n\r\n");
            assert!(channel.is_output_closed());
        }
    }
}
