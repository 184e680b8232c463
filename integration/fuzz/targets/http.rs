//! HTTP requests, read whole and streamed, and the framing of their responses.

#![no_main]

use eddyline::codec::http::{
    Bodies, Http, Method, OwnedRequest, Part, Reply, Response, StatusCode, StreamingHttp, Version,
};
use eddyline::{Context, Pipeline};
use fuzz::http::Message;
use fuzz::{Case, Delivery, Event, Recorder, Watched};

/// Lets the input start in each part of a request.
const OPENINGS: [&str; 4] =
    ["", "GET /", "POST / HTTP/1.1\r\nHost: h\r\n", "POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut case = Case::new(input);
    let (opening, chunked) = (case.pick(&OPENINGS), case.flag());
    let head = opening.len() + case.limit(64 * 1024);
    let limits = Limits { target: case.limit(8 * 1024), head, body: case.limit(16 << 20) };
    if opening == OPENINGS[3] && case.flag() {
        case.wire = in_chunks(&case.wire);
    }
    let closing = case.pick(&["", "\r\n", "\r\n\r\n"]);
    case.wire.extend(closing.bytes());
    case.wire.splice(..0, opening.bytes());

    let streamed = case.either_way(|delivery| {
        let mut gathered = None;
        let handler = Recorder::<StreamingHttp, _>::new(move |ctx, part| {
            gather(&mut gathered, part).inspect(|request| answer(ctx, request, chunked))
        });
        run(delivery, &case.wire, Watched::new(|| limits.on(Http::streaming()), limits.head.max(1024)), handler)
    });
    check(&case.wire, &streamed, &limits);

    // A whole request waits with its chunks' framing, so past this bound it may be refused unless it comes at once.
    let most_held = 2 * (limits.head + limits.body) + 4096;
    if case.wire.len() <= most_held {
        let whole = case.either_way(|delivery| {
            let handler = Recorder::<Http, _>::new(move |ctx, request| {
                Some(request.to_owned()).inspect(|request| answer(ctx, request, chunked))
            });
            run(delivery, &case.wire, Watched::new(|| limits.on(Http::new()), most_held), handler)
        });
        assert_eq!(whole, streamed, "the two modes differ for \"{}\"", case.wire.escape_ascii());
    }
});

/// Makes a chunk of each line before the first NUL, since random sizes are seldom right. The rest follows the
/// last chunk as it is.
fn in_chunks(script: &[u8]) -> Vec<u8> {
    let mut halves = script.splitn(2, |&byte| byte == 0);
    let lines = halves.next().unwrap_or_default().split_inclusive(|&byte| byte == b'\n');
    let chunks = lines.flat_map(|line| [format!("{:x}\r\n", line.len()).as_bytes(), line, b"\r\n"].concat());
    chunks.chain(*b"0\r\n").chain(halves.flatten().copied()).collect()
}

struct Limits {
    target: usize,
    head: usize,
    body: usize,
}

impl Limits {
    fn on<B>(&self, codec: Http<B>) -> Http<B> {
        codec.max_target(self.target).max_head(self.head).max_body(self.body as u64)
    }
}

#[derive(Debug, PartialEq)]
struct Conversation {
    exchanges: Vec<(OwnedRequest, Message)>,
    /// The status that the next request was refused with.
    refusal: Option<String>,
}

fn gather(gathered: &mut Option<OwnedRequest>, part: Part) -> Option<OwnedRequest> {
    let is_last = match part {
        Part::Head(request) => {
            assert_eq!(gathered.replace(request.to_owned()), None, "a head came in the middle of a body");
            !request.has_body()
        }
        Part::Body(piece) => {
            let request = gathered.as_mut().expect("a body follows a head");
            request.body.extend(piece.data);
            request.trailers.extend(piece.trailers.iter().map(|(name, value)| (name.into(), value.into())));
            piece.is_last
        }
    };
    gathered.take_if(|_| is_last)
}

/// Sends the body back. A success for CONNECT would end the HTTP.
fn answer<B: Bodies>(ctx: &mut Context<Recorder<Http<B>, OwnedRequest>>, request: &OwnedRequest, chunked: bool) {
    let response =
        Response::new(if request.method == Method::CONNECT { StatusCode::FORBIDDEN } else { StatusCode::OK });
    if !chunked || request.version != Version::HTTP_11 {
        return ctx.write(response.body(&request.body[..]));
    }
    ctx.write(response.stream(None));
    request.body.chunks(100).for_each(|data| ctx.write(Reply::chunk(data)));
    ctx.write(Reply::end());
}

fn run<B: Bodies>(
    delivery: Delivery,
    wire: &[u8],
    codec: Watched<Http<B>>,
    handler: Recorder<Http<B>, OwnedRequest>,
) -> Conversation {
    let outcome = handler.record(|handler| delivery.run(Pipeline::codec(codec).handler(handler), wire));
    let output = &mut &outcome.output[..];
    let exchange = |request: &OwnedRequest| {
        let response = Message::response(output, request.method == Method::HEAD);
        (request.clone(), response.expect("each request gets a well-formed response"))
    };
    let exchanges = outcome.messages().map(exchange).collect();

    let refusal = Message::response(output, true).map(|refusal| {
        assert_eq!(refusal.header("connection").as_deref(), Some("close"));
        assert!(output.is_empty() || refusal.header("content-length") == Some(output.len().to_string()));
        refusal.start
    });
    assert!(refusal.is_some() || output.is_empty(), "more was sent than the responses");
    let failed = !matches!(outcome.events.last(), None | Some(Event::Message(_)));
    assert!(refusal.is_some() || !failed || wire.ends_with(b"\r"), "a request failed and got no answer");
    Conversation { exchanges, refusal }
}

/// What was accepted is what another parser reads there, and is neither ambiguous nor over a limit.
fn check(mut wire: &[u8], conversation: &Conversation, limits: &Limits) {
    let mut is_over = false;
    for (request, response) in &conversation.exchanges {
        let sent = Message::request(&mut wire).expect("what was accepted is a request");
        assert_eq!(sent.start, format!("{} {}", request.method, request.target));
        assert_eq!((&sent.headers, &sent.body, &sent.trailers), (&request.headers, &request.body, &request.trailers));
        assert!(sent.header("content-length").is_none() || sent.header("transfer-encoding").is_none());
        assert!(request.target.len() <= limits.target && request.body.len() <= limits.body);
        assert!(request.method == Method::HEAD || response.body == request.body);
        assert!(!is_over, "a request was read after the last");
        is_over = response.header("connection").as_deref() == Some("close");
    }
    let is_blank = wire.iter().all(|byte| b"\r\n".contains(byte));
    assert!(is_over || is_blank || conversation.refusal.is_some(), "a request was ignored");
}
