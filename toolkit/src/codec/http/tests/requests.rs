use super::*;
use crate::testing::DecoderVerifier;

#[test]
fn valid_requests_read_the_same_at_every_split() {
    let cases = [
        (GET.to_owned(), "GET / "),
        (format!("\r\n\n{GET}"), "GET / "),
        ("PURGE /a?b HTTP/1.1\nhOsT:h\n\n".into(), "PURGE /a "),
        ("OPTIONS * HTTP/1.1\r\nHost: h\r\n\r\n".into(), "OPTIONS * "),
        (format!("GET /?{} HTTP/1.1\r\nHost: h\r\n\r\n", "q".repeat(30)), "GET / "),
        ("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 016 \r\n\r\n0123456789abcdef".into(), "PUT / 0123456789abcdef"),
        ("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\ncontent-length: 1\r\n\r\na".into(), "PUT / a"),
        (format!("{CHUNKED}0\r\n\r\n"), "POST / "),
        (
            format!("{CHUNKED}A;x=\"y\"\r\n0123456789\r\n006 ;z\r\nab\r\ncd\r\n00\r\n\r\n"),
            "POST / 0123456789ab\\r\\ncd",
        ),
        (format!("{CHUNKED}1\r\na\r\n0\r\nSum: 1\r\nContent-Length: 9\r\n\r\n"), "POST / a Sum=1 Content-Length=9"),
    ];
    for (request, seen) in cases {
        at_every_split(&format!("{request}{GET}"), |channel, case| {
            assert_eq!(sent(channel), ok(seen) + &ok("GET / "), "{case}");
            assert!(!channel.is_output_closed(), "{case}");
        });
    }
}

/// The verifier's handler never answers, so this does not wait for it to.
struct Impatient(Http);

impl Codec for Impatient {
    type Protocol = Http;

    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, Request<'_>)) -> Result<usize> {
        let mut codec = std::mem::take(&mut self.0);
        let used = codec.decode(input, |_, request| emit(self, request));
        self.0 = codec;
        used
    }

    fn encode(&mut self, reply: Reply<'_>, out: &mut Output) -> Result {
        self.0.encode(reply, out)
    }
}

#[test]
fn headers_and_trailers_survive_the_unchunking_and_stay_apart() {
    let field = |name: &str, value: &str| (name.to_owned(), value.as_bytes().to_vec());
    let request = OwnedRequest {
        method: Method::POST,
        target: "/".into(),
        path: "/".into(),
        version: Version::HTTP_11,
        headers: vec![field("Host", "h"), field("Transfer-Encoding", "chunked")],
        body: b"abc".into(),
        trailers: vec![field("Host", "other")],
    };
    let input = format!("{CHUNKED}1\r\na\r\n2\r\nbc\r\n0\r\nHost: other\r\n\r\n");
    let verifier = DecoderVerifier::new(|| Impatient(Http::new()));
    verifier.decodes(input.repeat(2), [request.clone(), request.clone()]);
    verifier.fails(format!("{input}{CHUNKED}1\r\n"), [request], |error| matches!(error, Error::Truncated));
}

#[test]
fn an_absolute_target_overrides_the_host() {
    let cases = [
        ("/a?b?c", r#"h /a Some("b?c")"#),
        ("//other/a", "h //other/a None"),
        ("http://other:81/a?b", r#"other:81 /a Some("b")"#),
        ("HTTPS://[::1]", "[::1] / None"),
        ("http://other?b", r#"other / Some("b")"#),
    ];
    let mut channel = scripted(Http::new(), |ctx, request| {
        ctx.write(Response::ok().body(format!("{} {} {:?}", request.host(), request.path(), request.query())));
    });
    for (target, seen) in cases {
        channel.send(format!("GET {target} HTTP/1.1\r\nHost: h\r\n\r\n"));
        assert_eq!(sent(&mut channel), ok(seen));
    }
}

#[test]
fn continue_is_sent_once_in_its_turn_and_only_if_a_body_is_awaited() {
    let head = |version, len| {
        format!("PUT / HTTP/{version}\r\nHost: h\r\nExpect: 100-Continue\r\nContent-Length: {len}\r\n\r\n")
    };
    for mut channel in both_modes(describe) {
        channel.send(format!("{GET}{}", head("1.1", 2)));
        assert_eq!(sent(&mut channel), ok("GET / ") + CONTINUE);
        channel.send("a");
        channel.send(format!("b{}", head("1.1", 0)));
        assert_eq!(sent(&mut channel), ok("PUT / ab") + &ok("PUT / "));
        channel.send(head("1.0", 2));
        assert_eq!(sent(&mut channel), "");
    }
}

#[test]
fn an_early_answer_either_asks_for_the_body_and_skips_it_or_refuses_it_and_closes() {
    let expect = "Expect: 100-continue\r\n";
    for (status, field, answers) in [(200, expect, &[100, 200, 204][..]), (403, expect, &[403]), (403, "", &[403, 204])]
    {
        let mut channel = scripted(Http::streaming(), |ctx, part| {
            if let Part::Head(request) = part {
                ctx.write(Response::new(request.path()[1..].parse().unwrap_or(StatusCode::NO_CONTENT)));
            }
        });
        channel.send(format!("PUT /{status} HTTP/1.1\r\nHost: h\r\n{field}Content-Length: {}\r\n\r\n", GET.len()));
        channel.send(GET.repeat(2));
        assert_eq!(statuses(&sent(&mut channel)), answers);
        assert_eq!(channel.is_output_closed(), answers == [403]);
    }
}

#[test]
fn requests_and_responses_convert_to_and_from_the_http_crates() {
    for mut channel in both_modes(|request| {
        let (head, body) = ::http::Request::try_from(request)?.into_parts();
        assert_eq!((head.method, head.uri.query(), head.version), (Method::PUT, Some("b"), Version::HTTP_11));
        let start = ::http::Response::builder().status(201).header("content-length", "99");
        let response = head.headers.get_all("x").iter().fold(start, |response, value| response.header("y", value));
        Ok(vec![response.body(body).unwrap().into()])
    }) {
        channel.send("PUT /a?b HTTP/1.1\r\nHost: h\r\nX: 1\r\nx: 2\r\nContent-Length: 2\r\n\r\nhi");
        assert_eq!(sent(&mut channel), "HTTP/1.1 201 Created\r\ny: 1\r\ny: 2\r\nContent-Length: 2\r\n\r\nhi");
        channel.send("GET /<> HTTP/1.1\r\nHost: h\r\n\r\n");
        assert_eq!(statuses(&sent(&mut channel)), [400], "`http::Uri` rejects it, which is the client's fault");
    }
}

#[test]
fn a_refusal_that_could_not_be_written_refuses_nothing() {
    struct Relents;

    impl Handler for Relents {
        type Protocol = StreamingHttp;

        fn read(&mut self, ctx: &mut Context<Self>, _: Part<'_>) -> Result {
            ctx.write(Response::new(StatusCode::FORBIDDEN).header("A", "\n"));
            Ok(())
        }

        fn error(&mut self, ctx: &mut Context<Self>, _: Error) -> Result {
            ctx.write(Response::ok());
            Ok(())
        }
    }

    let mut channel = EmbeddedChannel::new(Pipeline::codec(Http::streaming()).handler(Relents));
    channel.send("PUT / HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    assert_eq!((statuses(&sent(&mut channel)), channel.is_output_closed()), (vec![100, 200], false));
}
