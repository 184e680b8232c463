//! The router, and the responses that take more than one callback.

use std::sync::Arc;
use std::time::{Duration, Instant};

use eddyline::codec::http::{Http, Method, Part, Reply, Request, Response, StatusCode, StreamingHttp};
use eddyline::codec::websocket::Handshake;
use eddyline::{Bytes, Context, ExecutorGroup, Handler, Pipeline, Repeat, Result, TimerId};

use crate::files::{FileRequest, Files};
use crate::socket;

/// So that one request cannot take a pool thread for long.
const LONGEST_SLOW_MS: u64 = 60_000;

/// What `/stream` repeats. It is shared by all responses, and never copied.
static FILLER: [u8; 64 * 1024] = [b'x'; 64 * 1024];

/// What all connections share.
pub(crate) struct Site {
    pub(crate) slow: ExecutorGroup,
    pub(crate) files: Option<ExecutorGroup<Files>>,
    pub(crate) handshake: Handshake,
    pub(crate) max_body: u64,
}

pub(crate) fn pipeline(site: &Arc<Site>) -> Pipeline<Router> {
    Pipeline::codec(Http::streaming().max_body(site.max_body)).handler(Router { site: site.clone(), ongoing: None })
}

pub(crate) struct Router {
    site: Arc<Site>,
    ongoing: Option<Ongoing>,
}

/// A response that has begun and not ended.
enum Ongoing {
    /// Its head waits for the first of the body, so that a malformed start can still get a 400.
    EchoToBegin(Option<u64>),
    Echo,
    Stream {
        left: u64,
    },
    Events(TimerId),
}

impl Router {
    fn route(&mut self, ctx: &mut Context<Self>, request: &Request) -> Result {
        let reads = matches!(*request.method(), Method::GET | Method::HEAD);
        match request.path() {
            "/plaintext" if reads => {
                ctx.write(Response::ok().header("Content-Type", "text/plain").body("Hello, World!"))
            }
            "/json" if reads => {
                ctx.write(
                    Response::ok().header("Content-Type", "application/json").body(r#"{"message":"Hello, World!"}"#),
                );
            }
            "/echo" if request.method() == Method::HEAD => {
                ctx.write(opaque().stream(request.content_length()));
                self.end(ctx);
            }
            "/echo" if request.has_body() => self.ongoing = Some(Ongoing::EchoToBegin(request.content_length())),
            "/echo" => ctx.write(opaque()),
            "/slow" if reads => match number(request, "ms").filter(|&ms| ms <= LONGEST_SLOW_MS) {
                Some(ms) => ctx.offload(&self.site.slow, move |job| Ok(sleep(ms, || job.is_closed())), respond),
                None => ctx.write(usage(format!("/slow?ms=N, up to {LONGEST_SLOW_MS}"))),
            },
            "/stream" if reads => match number(request, "bytes") {
                Some(bytes) => {
                    ctx.write(opaque().stream(None));
                    self.ongoing =
                        Some(Ongoing::Stream { left: if request.method() == Method::HEAD { 0 } else { bytes } });
                    self.writable(ctx)?;
                }
                None => ctx.write(usage("/stream?bytes=N".to_owned())),
            },
            "/events" if reads => self.begin_events(ctx, request),
            "/ws" => _ = self.site.handshake.upgrade(ctx, request, socket::pipeline),
            "/plaintext" | "/json" | "/slow" | "/stream" | "/events" => ctx.write(reads_only()),
            path => match self.site.files.as_ref().filter(|_| path == "/files" || path.starts_with("/files/")) {
                Some(files) if reads => {
                    let (request, arrived) = (FileRequest::new(request, "/files"), Instant::now());
                    ctx.offload(files, move |job| Ok(job.state.respond(request, arrived)), respond);
                }
                Some(_) => ctx.write(reads_only()),
                None => ctx.write(Response::plain(StatusCode::NOT_FOUND)),
            },
        }
        Ok(())
    }

    fn begin_events(&mut self, ctx: &mut Context<Self>, request: &Request) {
        ctx.write(
            Response::ok().header("Content-Type", "text/event-stream").header("Cache-Control", "no-store").stream(None),
        );
        if request.method() == Method::HEAD {
            return ctx.write(Reply::end());
        }
        let mut count = 0_u64;
        let every_second = Repeat::fixed_rate(Duration::from_secs(1)).first_after(Duration::ZERO);
        let timer = ctx.schedule_repeating(every_second, move |_, ctx| {
            count += 1;
            ctx.write(Reply::chunk(format!("data: {count}\n\n")));
            Ok(())
        });
        self.ongoing = Some(Ongoing::Events(timer));
    }

    fn end(&mut self, ctx: &mut Context<Self>) {
        self.ongoing = None;
        ctx.write(Reply::end());
    }
}

impl Handler for Router {
    type Protocol = StreamingHttp;

    fn read(&mut self, ctx: &mut Context<Self>, part: Part) -> Result {
        let piece = match part {
            Part::Head(request) => return self.route(ctx, &request),
            Part::Body(piece) => piece,
        };
        if let Some(Ongoing::EchoToBegin(len)) = self.ongoing {
            ctx.write(opaque().stream(len));
            self.ongoing = Some(Ongoing::Echo);
        }
        // While the client does not read these, the channel does not read more of the body.
        if let Some(Ongoing::Echo) = self.ongoing {
            ctx.write(Reply::chunk(piece.data));
            if piece.is_last {
                self.end(ctx);
            }
        }
        Ok(())
    }

    fn writable(&mut self, ctx: &mut Context<Self>) -> Result {
        let Some(Ongoing::Stream { left }) = &mut self.ongoing else { return Ok(()) };
        while *left > 0 && ctx.is_writable() {
            let len = (*left).min(FILLER.len() as u64);
            ctx.write(Reply::chunk(Bytes::from_static(&FILLER[..len as usize])));
            *left -= len;
        }
        if *left == 0 {
            self.end(ctx);
        }
        Ok(())
    }

    /// Other responses end by themselves.
    fn draining(&mut self, ctx: &mut Context<Self>) -> Result {
        if let Some(Ongoing::Events(timer)) = self.ongoing {
            ctx.cancel(timer);
            self.end(ctx);
            ctx.close();
        }
        Ok(())
    }
}

fn respond(_: &mut Router, ctx: &mut Context<Router>, response: Result<Response<'static>>) -> Result {
    ctx.write(response?);
    Ok(())
}

/// Stands for any blocking work.
fn sleep(ms: u64, client_has_gone: impl Fn() -> bool) -> Response<'static> {
    const NAP_MS: u64 = 100;
    for slept in (0..ms).step_by(NAP_MS as usize).take_while(|_| !client_has_gone()) {
        std::thread::sleep(Duration::from_millis(NAP_MS.min(ms - slept)));
    }
    Response::ok().text(format!("slept {ms}\n"))
}

/// For bytes that a client chose, which a browser must never run as a page.
fn opaque() -> Response<'static> {
    Response::ok().header("Content-Type", "application/octet-stream").header("X-Content-Type-Options", "nosniff")
}

fn number(request: &Request, name: &str) -> Option<u64> {
    request.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?.parse().ok()
}

fn usage(form: String) -> Response<'static> {
    Response::new(StatusCode::BAD_REQUEST).text(format!("usage: {form}\n"))
}

fn reads_only() -> Response<'static> {
    Response::plain(StatusCode::METHOD_NOT_ALLOWED).header("Allow", "GET, HEAD")
}

#[cfg(test)]
mod tests {
    use eddyline::testing::EmbeddedChannel;

    use super::*;

    fn get(target: &str) -> EmbeddedChannel<Router> {
        let slow = ExecutorGroup::builder().threads(1).build().unwrap();
        let site = Site { slow, files: None, handshake: Handshake::new(), max_body: 1024 };
        let mut channel = EmbeddedChannel::new(pipeline(&Arc::new(site)));
        channel.send(format!("GET {target} HTTP/1.1\r\nHost: test\r\n\r\n"));
        channel
    }

    #[test]
    fn a_path_finds_its_route() {
        assert!(get("/plaintext").take_text().ends_with("\r\n\r\nHello, World!"));
        assert!(get("/nowhere").take_text().starts_with("HTTP/1.1 404 "));
    }

    #[test]
    fn an_event_comes_each_second() {
        let mut channel = get("/events");
        channel.advance(Duration::from_millis(2500));
        assert_eq!(channel.take_text().matches("data: ").count(), 3);
    }
}
