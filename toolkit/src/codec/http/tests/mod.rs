//! Each case runs in both modes, behind a handler that gathers a streamed request to look like a whole one.

mod order;
mod refusals;
mod requests;
mod responses;

use std::rc::Rc;
use std::time::Duration;

use super::*;
use crate::testing::EmbeddedChannel;
use crate::{Context, Handler, Pipeline};

const SECOND: Duration = Duration::from_secs(1);
const GET: &str = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";
const CHUNKED: &str = "POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n";
const CONTINUE: &str = "HTTP/1.1 100 Continue\r\n\r\n";

type Answer = Rc<dyn Fn(OwnedRequest) -> Result<Vec<Reply<'static>>>>;

struct Answering<B> {
    answer: Answer,
    gathered: Option<OwnedRequest>,
    mode: PhantomData<B>,
}

impl<B> Answering<B> {
    fn pipeline(codec: Http<B>, answer: Answer) -> Pipeline
    where
        B: Bodies,
        Self: Handler<Protocol = Http<B>>,
    {
        let codec = codec.max_target(32).max_head(1024).max_body(16);
        Pipeline::codec(codec).handler(Self { answer, gathered: None, mode: PhantomData }).erase()
    }
}

impl Handler for Answering<Whole> {
    type Protocol = Http;

    fn read(&mut self, ctx: &mut Context<Self>, request: Request<'_>) -> Result {
        (self.answer)(request.to_owned())?.into_iter().for_each(|reply| ctx.write(reply));
        Ok(())
    }
}

impl Handler for Answering<Streamed> {
    type Protocol = StreamingHttp;

    fn read(&mut self, ctx: &mut Context<Self>, part: Part<'_>) -> Result {
        let is_last = match part {
            Part::Head(request) => self.gathered.replace(request.to_owned()).is_none() && !request.has_body(),
            Part::Body(piece) => {
                let request = self.gathered.as_mut().unwrap();
                request.body.extend(piece.data);
                request.trailers.extend(piece.trailers.iter().map(|(name, value)| (name.into(), value.into())));
                piece.is_last
            }
        };
        if let Some(request) = self.gathered.take_if(|_| is_last) {
            (self.answer)(request)?.into_iter().for_each(|reply| ctx.write(reply));
        }
        Ok(())
    }
}

/// A channel in each mode, which takes targets of 32 bytes, heads of 1,024 and bodies of 16.
fn both_modes(answer: impl Fn(OwnedRequest) -> Result<Vec<Reply<'static>>> + 'static) -> [EmbeddedChannel; 2] {
    let answer: Answer = Rc::new(answer);
    [Answering::pipeline(Http::new(), answer.clone()), Answering::pipeline(Http::streaming(), answer)]
        .map(EmbeddedChannel::new)
}

/// Answers with the method, the path, the body and the trailers.
fn describe(request: OwnedRequest) -> Result<Vec<Reply<'static>>> {
    let trailers = request.trailers.iter().map(|(name, value)| format!(" {name}={}", value.escape_ascii()));
    let start = format!("{} {} {}", request.method, request.path, request.body.escape_ascii());
    Ok(vec![Response::ok().body(start + &trailers.collect::<String>()).into()])
}

/// Runs `check` on channels that were sent `input`: cut in two at each place, and byte by byte.
fn at_every_split(input: &str, check: impl Fn(&mut EmbeddedChannel, &str)) {
    let bytes = input.as_bytes();
    let halves = (0..bytes.len()).map(|at| vec![&bytes[..at], &bytes[at..]]);
    for pieces in halves.chain([bytes.chunks(1).collect()]) {
        for (mode, mut channel) in ["whole", "streaming"].into_iter().zip(both_modes(describe)) {
            pieces.iter().for_each(|piece| channel.send(piece));
            check(&mut channel, &format!("{input:?}, {mode}, after a first piece of {}", pieces[0].len()));
        }
    }
}

/// What the peer has been sent, less the dates.
fn sent<H>(channel: &mut EmbeddedChannel<H>) -> String {
    channel.take_text().split_inclusive("\r\n").filter(|line| !line.starts_with("Date: ")).collect()
}

fn ok(body: &str) -> String {
    format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

fn statuses(text: &str) -> Vec<u16> {
    let status = |rest: &str| rest.get(..3)?.parse().ok();
    text.split("HTTP/1.1 ").skip(1).filter_map(status).collect()
}

/// A handler for the tests that need the context.
struct Script<B: Bodies>(fn(&mut Context<Self>, B::In<'_>));

impl<B: Bodies> Handler for Script<B> {
    type Protocol = Http<B>;

    fn read(&mut self, ctx: &mut Context<Self>, message: B::In<'_>) -> Result {
        self.0(ctx, message);
        Ok(())
    }
}

fn scripted<B: Bodies>(codec: Http<B>, read: fn(&mut Context<Script<B>>, B::In<'_>)) -> EmbeddedChannel<Script<B>> {
    EmbeddedChannel::new(Pipeline::codec(codec).handler(Script(read)))
}
