//! Writing responses, and deciding what becomes of the connection.

use std::cell::RefCell;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use super::decoder::Decoder;
use super::response::Content;
use super::terms::Terms;
use super::{Fields, Method, Reply, Request, Response, StatusCode, Version};
use crate::event_loop::wall_clock::unix_seconds;
use crate::{CloseReason, CodecState, Error, Output, Payload, Result};

/// A handler that streams while the channel is writable would never stop if its chunks were dropped for ever.
const MAX_DROPPED: u64 = 1024 * 1024;

#[derive(Default)]
pub(super) struct Encoder {
    phase: Phase,
    /// These four are of the request at hand.
    head_only: bool,
    tunnel: bool,
    old_client: bool,
    pub(super) owes_continue: bool,
    /// No request will follow this one.
    last: bool,
    /// Nor is the rest of this one wanted.
    cut_short: bool,
    pub(super) draining: bool,
    pub(super) refusal: Option<(StatusCode, &'static str)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Answered,
    Owed,
    /// With the bytes that are left.
    Sized(u64),
    Chunked,
    UntilClose,
    /// A streamed body that the client must not get, with how much more of it will be put up with.
    Dropping(u64),
    /// The connection no longer speaks HTTP.
    Switched,
}

impl Encoder {
    #[inline]
    pub(super) fn begin(&mut self, request: &Request<'_>, terms: Terms) {
        self.phase = Phase::Owed;
        self.head_only = matches!(*request.method, Method::HEAD);
        self.tunnel = matches!(*request.method, Method::CONNECT);
        (self.old_client, self.owes_continue) = (request.version == Version::HTTP_10, terms.expects_continue);
        self.last = !terms.keep_alive;
    }

    #[inline]
    pub(super) fn has_switched(&self) -> bool {
        self.phase == Phase::Switched
    }

    /// Whether it is amid a body that has no length.
    pub(super) fn is_ended_by_close(&self) -> bool {
        self.phase == Phase::UntilClose
    }

    #[inline(always)]
    pub(super) fn poll(&mut self, decoder: &Decoder, out: &mut Output) -> CodecState {
        if self.phase == Phase::Answered && !(self.last | self.owes_continue | decoder.is_mid_request()) {
            return CodecState::Ready;
        }
        self.poll_amid_exchange(decoder, out)
    }

    #[cold]
    fn poll_amid_exchange(&mut self, decoder: &Decoder, out: &mut Output) -> CodecState {
        self.send_continue(out);
        let expectation = decoder.is_mid_request().then(|| decoder.deadline());
        match (self.phase, expectation) {
            // Not `Waiting`, which stops every clock and hides the peer's FIN: a handler that says 200 to
            // everything, CONNECT included, would leak the channel.
            (Phase::Switched, _) => decoder.deadline(),
            (Phase::Answered, _) if self.last && (self.cut_short || expectation.is_none()) => CodecState::Finished,
            (_, Some(expectation)) => expectation,
            (Phase::Answered, None) => CodecState::Ready,
            (_, None) => CodecState::Waiting,
        }
    }

    #[inline]
    fn send_continue(&mut self, out: &mut Output) {
        if std::mem::take(&mut self.owes_continue) {
            out.put_slice(b"HTTP/1.1 100 Continue\r\n\r\n");
        }
    }

    #[inline(always)]
    pub(super) fn encode(&mut self, reply: Reply<'_>, out: &mut Output) -> Result {
        // The fields go by reference, since a move would copy them.
        match reply {
            Reply::Response(Response { status, ref fields, body }) => self.response(status, fields, body, out),
            Reply::Chunk(data) => self.chunk(data, out),
            Reply::End(ref trailers) => self.end(trailers, out),
        }
    }

    #[inline(never)]
    fn chunk(&mut self, data: Payload<'_>, out: &mut Output) -> Result {
        let len = data.len() as u64;
        match &mut self.phase {
            Phase::Sized(left) | Phase::Dropping(left) => {
                *left = left.checked_sub(len).ok_or_else(|| Error::misuse("a streamed body is too long"))?;
            }
            // An empty chunk would end the body.
            Phase::Chunked if len == 0 => return Ok(()),
            Phase::Chunked => std::fmt::Write::write_fmt(out, format_args!("{len:x}\r\n")).map_err(Error::other)?,
            Phase::UntilClose => {}
            _ => return Err(Error::misuse("there is no streamed response for this chunk")),
        }
        if !matches!(self.phase, Phase::Dropping(_)) {
            out.put(data);
        }
        if self.phase == Phase::Chunked {
            out.put_slice(b"\r\n");
        }
        Ok(())
    }

    #[inline(never)]
    fn end(&mut self, trailers: &Fields, out: &mut Output) -> Result {
        match self.phase {
            Phase::Chunked => {
                out.put_slice(b"0\r\n");
                trailers.put(out)?;
                out.put_slice(b"\r\n");
            }
            Phase::Sized(0) | Phase::UntilClose | Phase::Dropping(_) => {}
            Phase::Sized(_) => return Err(Error::misuse("a streamed body is too short")),
            _ => return Err(Error::misuse("there is no streamed response to end")),
        }
        self.phase = Phase::Answered;
        Ok(())
    }

    #[inline(always)]
    fn response(&mut self, status: StatusCode, fields: &Fields, body: Content<'_>, out: &mut Output) -> Result {
        let is_plainly_final =
            self.phase == Phase::Owed && !(self.tunnel | self.owes_continue) && status.as_u16() >= 200;
        if !is_plainly_final && !self.begin_unusual(status, fields, out)? {
            return Ok(());
        }
        put_status_line(status, out);
        fields.put(out)?;
        if !fields.has_date {
            put_date(out);
        }
        let bodiless = matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        let streaming = match body.len() {
            _ if bodiless => Phase::Answered,
            Some(len) => {
                put_content_length(len, out);
                Phase::Sized(len)
            }
            None => self.begin_unsized(out),
        };
        if fields.closes | self.last | self.draining | self.old_client {
            self.put_connection(fields.closes, out);
        }
        out.put_slice(b"\r\n");

        self.phase = Phase::Answered;
        match (body, bodiless || self.head_only) {
            (Content::Full(data), false) => out.put(data),
            (Content::File(region), false) => out.put_file(region),
            (Content::Stream(_), false) => self.phase = streaming,
            (Content::Stream(_), true) => self.phase = Phase::Dropping(MAX_DROPPED),
            (_, true) => {}
        }
        Ok(())
    }

    /// Deals with `100 Continue`, and writes all of an interim response or a switch of protocols. Returns
    /// whether the response is a final one, and has yet to be written.
    #[cold]
    fn begin_unusual(&mut self, status: StatusCode, fields: &Fields, out: &mut Output) -> Result<bool> {
        if self.phase != Phase::Owed {
            return Err(Error::misuse("there is no request for this response to answer"));
        }
        let switches = status == StatusCode::SWITCHING_PROTOCOLS || self.tunnel && status.is_success();
        if status.is_informational() && self.old_client {
            return if switches { Err(Error::misuse("HTTP/1.0 cannot switch protocols")) } else { Ok(false) };
        }
        // A response that is taken back must leave no trace in what follows.
        fields.check()?;
        // A success means that the body is wanted. After anything else the client may or may not send it,
        // so there is no telling where its next request would start.
        if self.owes_continue && status.as_u16() >= 300 {
            (self.owes_continue, self.cut_short, self.last) = (false, true, true);
        }
        self.send_continue(out);
        if !switches && !status.is_informational() {
            return Ok(true);
        }
        put_status_line(status, out);
        fields.put(out)?;
        out.put_slice(b"\r\n");
        self.phase = if switches { Phase::Switched } else { Phase::Owed };
        Ok(false)
    }

    #[cold]
    fn begin_unsized(&mut self, out: &mut Output) -> Phase {
        if self.old_client {
            self.last = true;
            return Phase::UntilClose;
        }
        out.put_slice(b"Transfer-Encoding: chunked\r\n");
        Phase::Chunked
    }

    #[cold]
    fn put_connection(&mut self, closes: bool, out: &mut Output) {
        self.cut_short |= closes;
        self.last |= closes || self.draining;
        out.put_slice(if self.last { b"Connection: close\r\n" } else { b"Connection: keep-alive\r\n" });
    }

    /// Answers the request that the close would leave unanswered, unless its response has begun.
    pub(super) fn encode_last(&mut self, reason: &CloseReason, decoder: &Decoder, out: &mut Output) {
        let mid_request = decoder.is_mid_request();
        let (status, cause) = match (self.refusal, reason) {
            (Some(refusal), _) => refusal,
            (_, CloseReason::Error(Error::FrameTimedOut) | CloseReason::Idle) if mid_request => {
                (StatusCode::REQUEST_TIMEOUT, "the request did not arrive in time")
            }
            (_, CloseReason::Error(Error::FrameTooLong { .. })) if mid_request || self.phase == Phase::Owed => {
                (StatusCode::PAYLOAD_TOO_LARGE, "the request is too long")
            }
            (_, CloseReason::Error(Error::Truncated) | CloseReason::PeerClosed) if mid_request => {
                (StatusCode::BAD_REQUEST, "the request is incomplete")
            }
            (_, CloseReason::Error(Error::Malformed(_))) if self.phase == Phase::Owed => {
                (StatusCode::BAD_REQUEST, "the request is malformed")
            }
            (_, CloseReason::Error(_)) if self.phase == Phase::Owed => {
                (StatusCode::INTERNAL_SERVER_ERROR, "the handler failed")
            }
            _ => return,
        };
        if self.phase == Phase::Answered && !decoder.is_in_body() {
            // The head was never understood, so nothing is known of this request.
            *self = Self::default();
        } else if self.phase != Phase::Owed {
            return;
        }
        (self.phase, self.owes_continue) = (Phase::Owed, false);
        let response = Response::new(status).header("Connection", "close").text(format!("{status}: {cause}\n"));
        let _ = self.encode(response.into(), out);
    }
}

#[inline(always)]
fn put_status_line(status: StatusCode, out: &mut Output) {
    if status == StatusCode::OK { out.put_slice(b"HTTP/1.1 200 OK\r\n") } else { put_other_status_line(status, out) }
}

#[cold]
fn put_other_status_line(status: StatusCode, out: &mut Output) {
    ["HTTP/1.1 ", status.as_str(), " ", status.canonical_reason().unwrap_or(""), "\r\n"]
        .into_iter()
        .for_each(|piece| out.put_slice(piece.as_bytes()));
}

#[inline(always)]
fn put_content_length(len: u64, out: &mut Output) {
    out.put_slice(b"Content-Length: ");
    // Byte by byte, since there are too few for a call to copy them to pay.
    for digit in itoa::Buffer::new().format(len).bytes() {
        out.put_u8(digit);
    }
    out.put_slice(b"\r\n");
}

#[inline(always)]
fn put_date(out: &mut Output) {
    const LINE: usize = "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n".len();
    thread_local! {
        static CACHED: RefCell<(u64, [u8; LINE])> = const { RefCell::new((u64::MAX, [0; LINE])) };
    }
    CACHED.with_borrow_mut(|(cached, line)| {
        let now = unix_seconds();
        if *cached != now {
            *cached = now;
            format_date(now, line);
        }
        out.put_slice(line);
    });
}

#[cold]
fn format_date(seconds: u64, mut line: &mut [u8]) {
    // It cannot fail: every date has the same length.
    let _ = write!(line, "Date: {}\r\n", httpdate::HttpDate::from(UNIX_EPOCH + Duration::from_secs(seconds)));
}
