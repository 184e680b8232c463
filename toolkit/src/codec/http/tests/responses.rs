use super::*;

const OLD: &str = "GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n";
const HEAD: &str = "HEAD / HTTP/1.1\r\nHost: h\r\n\r\n";

/// What the peer gets when `request` is answered with `replies`, and whether FIN follows.
fn exchange(request: &str, replies: Vec<Reply<'static>>) -> (String, bool) {
    let [whole, streaming] = both_modes(move |_| Ok(replies.clone())).map(|mut channel| {
        channel.send(request);
        (sent(&mut channel), channel.is_output_closed())
    });
    assert_eq!(whole, streaming);
    whole
}

fn whole(status: u16) -> Vec<Reply<'static>> {
    vec![Response::new(status.try_into().unwrap()).body("hi").into()]
}

fn streamed(len: Option<u64>) -> Vec<Reply<'static>> {
    let end = Reply::End(Fields::default().with("Sum", "1"));
    vec![Response::ok().stream(len).into(), Reply::chunk("0123456789"), Reply::chunk(""), Reply::chunk("a"), end]
}

#[test]
fn the_framing_suits_the_request_and_the_status() {
    let cases = [
        (GET, whole(299), "299 \r\nContent-Length: 2\r\n\r\nhi"),
        (GET, whole(204), "204 No Content\r\n\r\n"),
        (GET, whole(304), "304 Not Modified\r\n\r\n"),
        (GET, streamed(Some(11)), "200 OK\r\nContent-Length: 11\r\n\r\n0123456789a"),
        (
            GET,
            streamed(None),
            "200 OK\r\nTransfer-Encoding: chunked\r\n\r\na\r\n0123456789\r\n1\r\na\r\n0\r\nSum: 1\r\n\r\n",
        ),
        (GET, [whole(103), whole(204)].concat(), "103 Early Hints\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n"),
        (HEAD, whole(200), "200 OK\r\nContent-Length: 2\r\n\r\n"),
        (HEAD, streamed(Some(99)), "200 OK\r\nContent-Length: 99\r\n\r\n"),
        (HEAD, streamed(None), "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"),
        (OLD, [whole(103), whole(200)].concat(), "200 OK\r\nContent-Length: 2\r\nConnection: keep-alive\r\n\r\nhi"),
    ];
    for (request, replies, wire) in cases {
        assert_eq!(exchange(&request.repeat(2), replies), (format!("HTTP/1.1 {wire}").repeat(2), false));
    }
}

#[test]
fn the_last_response_says_so_and_later_requests_are_ignored() {
    let sized = "Content-Length: 2\r\nConnection: close\r\n\r\nhi";
    let cases = [
        ("GET / HTTP/1.0\r\n\r\n", whole(200), sized),
        ("GET / HTTP/1.1\r\nHost: h\r\nConnection: TE, CLOSE\r\n\r\n", whole(200), sized),
        (GET, vec![Response::ok().header("connection", "close").body("hi").into()], sized),
        (OLD, streamed(None), "Connection: close\r\n\r\n0123456789a"),
    ];
    for (request, replies, wire) in cases {
        assert_eq!(exchange(&format!("{request}{GET}"), replies), (format!("HTTP/1.1 200 OK\r\n{wire}"), true));
    }
}

#[test]
fn a_field_cannot_inject_a_line() {
    let fields =
        [("A", "b\r\nEvil: 1"), ("A", "b\nEvil: 1"), ("A", "\rEvil"), ("A", "\0"), ("Evil: 1\r\nA", "b"), ("", "b")];
    for (name, value) in fields {
        let header = vec![Response::ok().header(name, value).into()];
        let trailer = vec![Response::ok().stream(None).into(), Reply::End(Fields::default().with(name, value))];
        let (text, closed) = exchange(GET, header);
        assert_eq!((statuses(&text), text.contains("Evil"), closed), (vec![500], false, true));
        assert_eq!(exchange(GET, trailer), ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n".into(), true));
    }
}

#[test]
fn fields_of_any_length_keep_their_order() {
    for len in 0..110 {
        let fields = [("A", "a".repeat(len)), ("Bb", "b".repeat(40)), ("C", String::new())];
        let response = fields.iter().fold(Response::ok(), |response, (name, value)| response.header(name, value));
        let lines = fields.map(|(name, value)| format!("{name}: {value}\r\n")).concat();
        let expected = format!("HTTP/1.1 200 OK\r\n{lines}Content-Length: 0\r\n\r\n");
        assert_eq!(exchange(GET, vec![response.into()]), (expected, false));
    }
}

#[test]
fn a_reply_that_would_break_the_framing_closes_the_channel_instead() {
    let cases = [
        (GET, streamed(Some(10)), 200, "0123456789"),
        (GET, streamed(Some(12)), 200, "0123456789a"),
        (GET, [whole(200), whole(201)].concat(), 200, "hi"),
        (GET, vec![Reply::chunk("stray")], 500, "the handler failed\n"),
        (GET, vec![Reply::end()], 500, "the handler failed\n"),
        (OLD, whole(101), 500, "the handler failed\n"),
    ];
    for (request, replies, status, end) in cases {
        let (text, closed) = exchange(&request.repeat(2), replies);
        assert_eq!((statuses(&text), text.ends_with(end), closed), (vec![status], true, true), "{text}");
    }
}

#[test]
fn there_is_one_date_and_it_is_the_present_unless_the_handler_gave_one() {
    let mut channel = scripted(Http::new(), |ctx, request| {
        ctx.write(request.query().into_iter().fold(Response::ok(), |response, date| response.header("Date", date)));
    });
    let before = std::time::SystemTime::now() - SECOND;
    channel.send(format!("{GET}GET /?then HTTP/1.1\r\nHost: h\r\n\r\n"));
    let text = channel.take_text();
    let dates: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("Date: ")).collect();
    assert!((before..std::time::SystemTime::now()).contains(&httpdate::parse_http_date(dates[0]).unwrap()));
    assert_eq!(dates[1..], ["then"]);
}

#[test]
fn a_body_with_no_length_that_fails_midway_does_not_end_with_a_fin() {
    let head = || Reply::from(Response::ok().stream(None));
    for mut channel in both_modes(move |_| Ok(vec![head(), Reply::chunk("half"), head()])) {
        channel.send(OLD);
        assert!(sent(&mut channel).ends_with("half"));
        assert!(channel.close_reason().is_some() && !channel.is_output_closed());
    }
}
