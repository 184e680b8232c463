//! Reading requests, whole or in parts.
//!
//! Each way calls `emit` in one place, so that the compiler inlines even a large handler into the frame loop. There it
//! sees which encoder the writes go to, and works out all that is constant in a response. It gives up at a few
//! thousand instructions, so the long functions that a router calls are marked as never inlined.

use std::hint::cold_path;
use std::ops::Range;
use std::time::Duration;

use super::body::{Body, Piece, TrailerSpace, parse_trailers};
use super::head::{self, Head, Space};
use super::terms::Terms;
use super::{BodyPart, Fault, Http, Part, Request, bad};
use crate::CodecState;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) target: usize,
    pub(super) head: usize,
    pub(super) body: u64,
    pub(super) patience: Duration,
}

pub(super) struct Decoder {
    pub(super) limits: Limits,
    /// Counts the heads that had to be waited for, and pieces of bodies. Each earns the peer more time.
    milestone: u64,
    unfinished: Option<Box<Unfinished>>,
}

/// The part of a request that has begun to arrive.
enum Unfinished {
    /// With its length when it was last searched, and when it was last parsed.
    Head {
        scanned: usize,
        parsed: usize,
    },
    Body(Reading),
}

struct Reading {
    body: Body,
    /// For a whole request, which stays in the input: where its body starts, and where its data ends now
    /// that the chunks' framing is squeezed out.
    start: usize,
    end: usize,
}

impl Decoder {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, milestone: 0, unfinished: None }
    }

    pub(super) fn is_in_body(&self) -> bool {
        matches!(self.unfinished.as_deref(), Some(Unfinished::Body(_)))
    }

    #[inline]
    pub(super) fn is_mid_request(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Gives the peer until the read timeout to reach the next milestone.
    #[inline]
    pub(super) fn deadline(&self) -> CodecState {
        CodecState::Expecting { within: self.limits.patience, milestone: self.milestone }
    }

    /// httparse starts from the first byte every time. So an unfinished head is parsed again only when its
    /// end has arrived or it has doubled, which keeps the total linear.
    #[cold]
    fn is_worth_parsing_again(&mut self, input: &[u8]) -> bool {
        let Some(Unfinished::Head { scanned, parsed }) = self.unfinished.as_deref_mut() else { return true };
        let from = std::mem::replace(scanned, input.len());
        let ends_at = |at| matches!(input[..from + at], [.., b'\n'] | [.., b'\n', b'\r']);
        input.len() >= self.limits.head.min(2 * *parsed) || memchr::memchr_iter(b'\n', &input[from..]).any(ends_at)
    }

    pub(super) fn parse_again(&mut self) {
        if let Some(Unfinished::Head { parsed, .. }) = self.unfinished.as_deref_mut() {
            *parsed = 0;
        }
    }

    #[cold]
    fn wait_for_head(&mut self, len: usize) {
        self.unfinished = Some(Box::new(Unfinished::Head { scanned: len, parsed: len }));
    }

    #[inline(never)]
    fn begin_body(&mut self, len: Option<u64>, start: usize) {
        self.unfinished = Some(Box::new(Unfinished::Body(Reading { body: Body::new(len), start, end: start })));
    }
}

impl Reading {
    /// Goes on through a whole request's body. Once that has ended, returns where its data and its trailers are.
    fn gather(
        &mut self,
        input: &mut [u8],
        limits: &Limits,
        milestone: &mut u64,
    ) -> Result<Option<[Range<usize>; 2]>, Fault> {
        let trailers = loop {
            let at = self.start + self.body.used as usize;
            let (len, is_last) = match self.body.next(&input[at..], limits)? {
                Piece::Incomplete => return Ok(None),
                Piece::Framing(_) => continue,
                Piece::Trailers(len) => break at..at + len,
                Piece::Data(len) => (len, false),
                Piece::LastData(len) => (len, true),
            };
            if at > self.end {
                input.copy_within(at..at + len, self.end);
            }
            (self.end, *milestone) = (self.end + len, *milestone + 1);
            if is_last {
                break at + len..at + len;
            }
        };
        Ok(Some([self.start..self.end, trailers]))
    }
}

impl<B> Http<B> {
    /// Parses the head at the start of `input`, and begins the exchange.
    #[inline(always)]
    fn read_head<'a>(&mut self, input: &'a [u8], space: &'a mut Space<'a>) -> Result<Option<&'a Head<'a>>, Fault> {
        if self.encoder.has_switched() {
            return Err(bad("no pipeline took over after the switch of protocols"));
        }
        let decoder = &mut self.decoder;
        if decoder.is_mid_request() && !decoder.is_worth_parsing_again(input) {
            return Ok(None);
        }
        let Some(head) = head::parse(input, space, &decoder.limits)? else {
            decoder.wait_for_head(input.len());
            return Ok(None);
        };
        if decoder.is_mid_request() {
            cold_path();
            (decoder.unfinished, decoder.milestone) = (None, decoder.milestone + 1);
        }
        self.encoder.begin(head.terms);
        Ok(Some(head))
    }
}

/// Empty lines before a request are ignored, as RFC 9112 asks.
#[inline]
fn blank_line(input: &[u8]) -> Option<usize> {
    match input {
        // First, so that a request costs one test.
        [b' '..=u8::MAX, ..] => None,
        [b'\n', ..] => Some(1),
        [b'\r', b'\n', ..] => Some(2),
        [b'\r'] => Some(0),
        _ => None,
    }
}

/// How [`Http`] hands over a request's body: [`Whole`] or [`Streamed`].
pub trait Bodies: Sized + 'static {
    /// What the handler reads.
    type In<'a>;

    #[doc(hidden)]
    fn decode(
        codec: &mut Http<Self>,
        input: &mut [u8],
        emit: impl FnOnce(&mut Http<Self>, Self::In<'_>),
    ) -> Result<usize, Fault>;
}

/// With the rest of its [`Request`].
#[derive(Debug)]
pub enum Whole {}

/// In [`Part`]s, as it arrives.
#[derive(Debug)]
pub enum Streamed {}

impl Bodies for Whole {
    type In<'a> = Request<'a>;

    #[inline(always)]
    fn decode(codec: &mut Http, input: &mut [u8], emit: impl FnOnce(&mut Http, Request<'_>)) -> Result<usize, Fault> {
        // It goes round again for a body that is chunked or has not all come.
        loop {
            let (space, trailer_space) = (&mut Space::new(), &mut TrailerSpace::uninit());
            let Decoder { limits, milestone, unfinished } = &mut codec.decoder;
            let (request, used) = if let Some(Unfinished::Body(reading)) = unfinished.as_deref_mut() {
                let Some([body, trailers]) = reading.gather(input, limits, milestone)? else { return Ok(0) };
                let Some(head) = head::parse(input, space, limits)? else { return Ok(0) };
                let (used, trailers) = (trailers.end, parse_trailers(&input[trailers], trailer_space)?);
                *unfinished = None;
                (Request { head, body: &input[body], trailers }, used)
            } else {
                if let Some(len) = blank_line(input) {
                    return Ok(len);
                }
                let Some(head) = codec.read_head(input, space)? else { return Ok(0) };
                let Some(body) = head.body_len.and_then(|len| input[head.len..].get(..len.try_into().ok()?)) else {
                    codec.decoder.begin_body(head.body_len, head.len);
                    continue;
                };
                (Request::new(head, body), head.len + body.len())
            };
            codec.encoder.terms -= Terms::OWES_CONTINUE;
            emit(codec, request);
            return Ok(used);
        }
    }
}

impl Bodies for Streamed {
    type In<'a> = Part<'a>;

    #[inline(always)]
    fn decode(
        codec: &mut Http<Self>,
        input: &mut [u8],
        emit: impl FnOnce(&mut Http<Self>, Part<'_>),
    ) -> Result<usize, Fault> {
        let (space, trailer_space) = (&mut Space::new(), &mut TrailerSpace::uninit());
        let Decoder { limits, milestone, unfinished } = &mut codec.decoder;
        let (part, used) = if let Some(Unfinished::Body(reading)) = unfinished.as_deref_mut() {
            cold_path();
            let (data, trailers, is_last) = match reading.body.next(input, limits)? {
                Piece::Incomplete => return Ok(0),
                Piece::Framing(len) => return Ok(len),
                Piece::Data(len) => (len, 0, false),
                Piece::LastData(len) => (len, 0, true),
                Piece::Trailers(len) => (0, len, true),
            };
            *milestone += 1;
            let fields = parse_trailers(&input[..trailers], trailer_space)?;
            unfinished.take_if(|_| is_last);
            (Part::Body(BodyPart { data: &input[..data], is_last, trailers: fields }), data + trailers)
        } else {
            if let Some(len) = blank_line(input) {
                return Ok(len);
            }
            let Some(head) = codec.read_head(input, space)? else { return Ok(0) };
            let request = Request::new(head, &[]);
            if request.has_body() {
                codec.decoder.begin_body(head.body_len, 0);
            }
            (Part::Head(request), head.len)
        };
        emit(codec, part);
        Ok(used)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Codec;

    #[test]
    fn a_head_sent_byte_by_byte_is_parsed_a_linear_amount() {
        for field in [format!("A: {}\r\n", "a".repeat(60_000)), format!("A: {}\n", "a".repeat(400)).repeat(120)] {
            let mut head = format!("GET / HTTP/1.1\r\nHost: h\r\n{field}\r\n").into_bytes();
            let (mut codec, mut total, whole) = (Http::new(), 0, head.len());
            for len in 1..whole {
                assert_eq!(codec.decode(&mut head[..len], |_, _| ()).unwrap(), 0);
                let Some(&Unfinished::Head { scanned, parsed }) = codec.decoder.unfinished.as_deref() else { panic!() };
                assert_eq!(scanned, len, "the search goes on from here");
                total += if parsed == len { len } else { 0 };
            }
            assert_eq!(codec.decode(&mut head, |_, _| ()).unwrap(), whole);
            assert_eq!(total, 65_535, "it is parsed at each power of two");
        }
    }
}
