//! The HTTP decoder and hyper's read the same requests out of generated pipelines.

use std::cell::RefCell;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{self, Poll, Waker};

use eddyline::codec::http::{Headers, Http, Part, Request, Response, StreamingHttp};
use eddyline::testing::EmbeddedChannel;
use eddyline::{Context, Handler, Pipeline, Result};
use fastrand::Rng;
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::Incoming;
use hyper::header::{HeaderName, HeaderValue};

#[derive(Debug, PartialEq)]
struct Seen {
    start: String,
    headers: HeaderMap,
    body: Vec<u8>,
    trailers: HeaderMap,
}

#[test]
fn both_modes_read_what_hyper_does_however_the_input_is_cut() {
    for seed in 0..500 {
        let random = &mut Rng::with_seed(seed);
        let count = random.usize(1..6);
        let input: Vec<u8> = (0..count).flat_map(|_| request(random)).collect();
        let expected = by_hyper(&input);
        assert_eq!(expected.len(), count, "seed {seed}");

        let log = Log::default();
        let whole = Pipeline::codec(Http::new()).handler(Whole(log.clone())).erase();
        let streaming = Pipeline::codec(Http::streaming()).handler(Streaming(log.clone())).erase();
        for mut channel in [whole, streaming].map(EmbeddedChannel::new) {
            let (mut rest, most) = (&input[..], pick(random, &[8, 200, input.len()]));
            while !rest.is_empty() {
                channel.send(rest.split_off(..random.usize(1..=most).min(rest.len())).unwrap());
            }
            assert_eq!(log.take(), expected, "seed {seed}: {}", input.escape_ascii());
        }
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Up to `most` characters.
fn word(random: &mut Rng, alphabet: &str, most: usize) -> String {
    let alphabet: Vec<char> = alphabet.chars().collect();
    (0..random.usize(..=most)).map(|_| pick(random, &alphabet)).collect()
}

fn field(random: &mut Rng, name: &str, value: &str) -> String {
    let name: String = name.chars().map(|c| if random.bool() { c.to_ascii_uppercase() } else { c }).collect();
    format!("{name}:{}{value}{}\r\n", word(random, " \t", 2), word(random, " \t", 2))
}

fn any_fields(random: &mut Rng, most: usize) -> Vec<String> {
    let any_field = |random: &mut Rng| {
        let (name, value) = (word(random, "ab1!#$%&'*+-.^_`|~", 2), word(random, "aZ0 \t,;:=\"\\é", 70));
        field(random, &format!("x{name}"), &value)
    };
    (0..random.usize(..=most)).map(|_| any_field(random)).collect()
}

/// Bytes that a decoder which has lost its place would take for framing.
fn data(random: &mut Rng) -> Vec<u8> {
    let pieces: [&[u8]; 6] = [b"\r\n", b"0\r\n\r\n", b"GET / HTTP/1.1\r\n", b"\0\xff", b"a", b"\n"];
    (0..random.usize(1..20)).flat_map(|_| pick(random, &pieces)).copied().collect()
}

fn request(random: &mut Rng) -> Vec<u8> {
    const PATH: &str = "az09/-._~%!$&'()*+,;=:@";
    let (old, mut fields, mut body) = (random.u8(..5) == 0, any_fields(random, 12), Vec::new());
    fields.push(field(random, "host", "example.org"));
    fields.extend(old.then(|| field(random, "connection", "keep-alive")));
    match random.u8(..3) {
        0 if !old => {
            fields.push(field(random, "transfer-encoding", "chunked"));
            let chunks: Vec<_> = (0..random.usize(..4)).map(|_| data(random)).collect();
            for chunk in chunks.iter().chain([&Vec::new()]) {
                let (width, extension) = (random.usize(..5), pick(random, &["", "", ";a", " ;a=b;c=\"d e\""]));
                let size = format!("{:0width$x}", chunk.len());
                body.extend(
                    format!("{}{extension}\r\n", if random.bool() { size.to_uppercase() } else { size }).bytes(),
                );
                body.extend(if chunk.is_empty() { any_fields(random, 3).concat().into() } else { chunk.clone() });
                body.extend(b"\r\n");
            }
        }
        1 => {
            body = data(random);
            fields.push(field(random, "content-length", &body.len().to_string()));
        }
        _ => {}
    }
    random.shuffle(&mut fields);
    let method = pick(random, &["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "M-SEARCH", "get"]);
    let (origin, query) = (pick(random, &["", "", "http://example.org:81"]), pick(random, &["", "?", "?a=/?b"]));
    let (blank, path, minor) = (pick(random, &["", "", "\r\n"]), word(random, PATH, 40), u8::from(!old));
    let head = format!("{blank}{method} {origin}/{path}{query} HTTP/1.{minor}\r\n{}\r\n", fields.concat());
    [head.into_bytes(), body].concat()
}

type Log = Rc<RefCell<Vec<Seen>>>;

fn map(fields: Headers) -> HeaderMap {
    let entry = |(name, value)| (HeaderName::try_from(name).unwrap(), HeaderValue::from_bytes(value).unwrap());
    fields.iter().map(entry).collect()
}

fn seen(request: &Request) -> Seen {
    let (method, target, version) = (request.method(), request.target(), request.version());
    Seen {
        start: format!("{method} {target} {version:?} {} {:?}", request.path(), request.query()),
        headers: map(request.headers()),
        body: request.body().to_vec(),
        trailers: map(request.trailers()),
    }
}

struct Whole(Log);

impl Handler for Whole {
    type Protocol = Http;

    fn read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result {
        self.0.borrow_mut().push(seen(&request));
        ctx.write(Response::ok());
        Ok(())
    }
}

struct Streaming(Log);

impl Handler for Streaming {
    type Protocol = StreamingHttp;

    fn read(&mut self, ctx: &mut Context<Self>, part: Part) -> Result {
        let mut log = self.0.borrow_mut();
        match part {
            Part::Head(request) => {
                log.push(seen(&request));
                ctx.write(Response::ok());
            }
            Part::Body(piece) => {
                let request = log.last_mut().unwrap();
                request.body.extend(piece.data);
                request.trailers.extend(map(piece.trailers));
            }
        }
        Ok(())
    }
}

fn by_hyper(input: &[u8]) -> Vec<Seen> {
    let log = Log::default();
    let service = hyper::service::service_fn(|request: hyper::Request<Incoming>| async {
        let (head, body) = request.into_parts();
        let (body, uri) = (body.collect().await?, head.uri);
        let start = format!("{} {uri} {:?} {} {:?}", head.method, head.version, uri.path(), uri.query());
        let trailers = body.trailers().cloned().unwrap_or_default();
        log.borrow_mut().push(Seen { start, headers: head.headers, body: body.to_bytes().into(), trailers });
        hyper::Result::Ok(hyper::Response::new(String::new()))
    });
    let mut builder = hyper::server::conn::http1::Builder::new();
    let mut connection = pin!(builder.half_close(true).serve_connection(Recording(input), service));
    // Nothing here ever waits, so polling again is all that a wake-up would do.
    let ended =
        (0..10_000).find_map(|_| match connection.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => Some(outcome),
            Poll::Pending => None,
        });
    ended.expect("hyper finishes").expect("hyper accepts the input");
    log.take()
}

/// A connection that plays its bytes back, and ignores what it is sent.
struct Recording<'a>(&'a [u8]);

impl hyper::rt::Read for Recording<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut task::Context,
        mut to: hyper::rt::ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        let len = self.0.len().min(to.remaining());
        to.put_slice(self.0.split_off(..len).unwrap());
        Poll::Ready(Ok(()))
    }
}

impl hyper::rt::Write for Recording<'_> {
    fn poll_write(self: Pin<&mut Self>, _: &mut task::Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut task::Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut task::Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
