//! Writing responses, and deciding what becomes of the connection.

use std::hint::cold_path;
use std::mem::{self, ManuallyDrop};

use bytes::BufMut;

use super::decoder::Decoder;
use super::fields::Marks;
use super::lines::{END, date, put_status_line};
use super::response::Content;
use super::terms::Terms;
use super::{Fields, Reply, Response, StatusCode};
use crate::{CloseReason, CodecState, Error, Output, Payload, Result};

/// A handler that streams while the channel is writable would never stop if its chunks were dropped for ever.
const MAX_DROPPED: u64 = 1024 * 1024;

/// Appends pieces with one test for room. A loop would hide their lengths from the compiler for too long.
macro_rules! put_all {
    ($out:expr, $($piece:expr),+) => {
        let mut room = $out.put_room(0 $(+ $piece.len())+);
        $(room.put_slice($piece);)+
    };
}

#[derive(Default)]
pub(super) struct Encoder {
    phase: Phase,
    pub(super) terms: Terms,
    /// Of a body that is `Sized` or `Dropping`.
    left: u64,
    pub(super) refusal: Option<(StatusCode, &'static str)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Answered,
    Owed,
    Sized,
    Chunked,
    UntilClose,
    /// A streamed body that the client must not get.
    Dropping,
    /// The connection no longer speaks HTTP.
    Switched,
}

impl Encoder {
    #[inline]
    pub(super) fn begin(&mut self, terms: Terms) {
        (self.phase, self.terms) = (Phase::Owed, terms | self.terms & Terms::DRAINING);
    }

    #[inline]
    pub(super) fn has_switched(&self) -> bool {
        self.phase == Phase::Switched
    }

    /// Whether the exchange is the usual one, and has come to `phase`.
    #[inline(always)]
    fn is_plainly(&self, phase: Phase) -> bool {
        self.phase == phase && self.terms.is_empty()
    }

    /// Whether it is amid a body that has no length.
    pub(super) fn is_ended_by_close(&self) -> bool {
        self.phase == Phase::UntilClose
    }

    #[inline(always)]
    pub(super) fn poll(&mut self, decoder: &Decoder, out: &mut Output) -> CodecState {
        if !self.is_plainly(Phase::Answered) || decoder.is_mid_request() {
            return self.poll_amid_exchange(decoder, out);
        }
        CodecState::Ready
    }

    #[cold]
    fn poll_amid_exchange(&mut self, decoder: &Decoder, out: &mut Output) -> CodecState {
        self.send_continue(out);
        let expectation = decoder.is_mid_request().then(|| decoder.deadline());
        match (self.phase, expectation) {
            // Not `Waiting`, which stops every clock and hides the peer's FIN: a handler that says 200 to
            // everything, CONNECT included, would leak the channel.
            (Phase::Switched, _) => decoder.deadline(),
            (Phase::Answered, _) if self.terms.contains(Terms::LAST | Terms::CUT_SHORT) => CodecState::Finished,
            (Phase::Answered, None) if self.terms.contains(Terms::LAST) => CodecState::Finished,
            (_, Some(expectation)) => expectation,
            (Phase::Answered, None) => CodecState::Ready,
            (_, None) => CodecState::Waiting,
        }
    }

    #[inline]
    fn send_continue(&mut self, out: &mut Output) {
        if self.terms.contains(Terms::OWES_CONTINUE) {
            self.terms -= Terms::OWES_CONTINUE;
            out.put_slice(b"HTTP/1.1 100 Continue\r\n\r\n");
        }
    }

    /// The usual response gets a copy of `put_head` from which the compiler has taken all that cannot apply.
    #[inline(always)]
    pub(super) fn encode(&mut self, reply: Reply<'_>, out: &mut Output) -> Result {
        // Neither path leaves anything in it to drop. A drop, or a move of the whole, would pin it to memory.
        let mut reply = ManuallyDrop::new(reply);
        if let Reply::Response(Response { status: StatusCode::OK, fields, body: Content::Full(data) }) = &mut *reply
            && self.is_plainly(Phase::Owed)
            && fields.marks.is_empty()
        {
            self.put_head(StatusCode::OK, fields, Some(data.len() as u64), out);
            out.put_from(data);
            return Ok(());
        }
        cold_path();
        self.encode_any(mem::replace(&mut *reply, Reply::end()), out)
    }

    #[inline(never)]
    fn encode_any(&mut self, reply: Reply<'_>, out: &mut Output) -> Result {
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
        match self.phase {
            Phase::Sized | Phase::Dropping => {
                self.left = self.left.checked_sub(len).ok_or_else(|| Error::misuse("a streamed body is too long"))?;
            }
            // An empty chunk would end the body.
            Phase::Chunked if len == 0 => return Ok(()),
            Phase::Chunked => std::fmt::Write::write_fmt(out, format_args!("{len:x}\r\n")).map_err(Error::other)?,
            Phase::UntilClose => {}
            _ => return Err(Error::misuse("there is no streamed response for this chunk")),
        }
        if self.phase != Phase::Dropping {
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
                out.put_slice(b"0");
                trailers.put_last(out)?;
            }
            Phase::Sized if self.left > 0 => return Err(Error::misuse("a streamed body is too short")),
            Phase::Sized | Phase::UntilClose | Phase::Dropping => {}
            _ => return Err(Error::misuse("there is no streamed response to end")),
        }
        self.phase = Phase::Answered;
        Ok(())
    }

    fn response(&mut self, status: StatusCode, fields: &Fields, body: Content<'_>, out: &mut Output) -> Result {
        if !self.begin_response(status, fields, out)? {
            return Ok(());
        }
        match (self.put_head(status, fields, body.len(), out), body) {
            (Some(_), Content::Full(data)) => out.put(data),
            (Some(_), Content::File(region)) => out.put_file(region),
            (Some(streaming), Content::Stream(len)) => (self.phase, self.left) = (streaming, len.unwrap_or(0)),
            (None, Content::Stream(_)) => (self.phase, self.left) = (Phase::Dropping, MAX_DROPPED),
            (None, _) => {}
        }
        Ok(())
    }

    /// Answers the request with a final head, of `fields` that are valid. Returns how the body is framed, unless the
    /// client must get none.
    #[inline(always)]
    fn put_head(&mut self, status: StatusCode, fields: &Fields, len: Option<u64>, out: &mut Output) -> Option<Phase> {
        let (mut terms, marks, mut digits) = (self.terms, fields.marks, itoa::Buffer::new());
        let (framing, name, value) = match (status, len) {
            (StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED, _) => (None, "", ""),
            (_, Some(len)) => (Some(Phase::Sized), "\r\nContent-Length: ", digits.format(len)),
            (_, None) if terms.contains(Terms::OLD_CLIENT) => (Some(Phase::UntilClose), "", ""),
            (_, None) => (Some(Phase::Chunked), "\r\nTransfer-Encoding: ", "chunked"),
        };
        if marks.contains(Marks::CLOSES) {
            terms |= Terms::LAST | Terms::CUT_SHORT;
        } else if terms.contains(Terms::DRAINING) || framing == Some(Phase::UntilClose) {
            terms |= Terms::LAST;
        }
        let connection: &[u8] = match (terms.contains(Terms::LAST), terms.contains(Terms::OLD_CLIENT)) {
            (true, _) => b"\r\nConnection: close",
            (false, true) => b"\r\nConnection: keep-alive",
            (false, false) => b"",
        };
        (self.phase, self.terms) = (Phase::Answered, terms);
        let start: &[u8] = match status {
            StatusCode::OK => b"HTTP/1.1 200 OK",
            _ => {
                put_status_line(status, out);
                b""
            }
        };
        let ((first, rest), date) = (fields.lines(), date());
        let (dated, date): (&[u8], &[u8]) =
            if marks.contains(Marks::DATED) { (b"", b"") } else { (b"\r\nDate: ", &date) };
        put_all!(out, start, first, rest, dated, date, name.as_bytes(), value.as_bytes(), connection, END);
        framing.filter(|_| !terms.contains(Terms::HEAD_ONLY))
    }

    /// Deals with `100 Continue`, and writes all of an interim response or a switch of protocols. Returns
    /// whether the response is a final one, and has yet to be written.
    fn begin_response(&mut self, status: StatusCode, fields: &Fields, out: &mut Output) -> Result<bool> {
        if self.phase != Phase::Owed {
            return Err(Error::misuse("there is no request for this response to answer"));
        }
        let switches =
            status == StatusCode::SWITCHING_PROTOCOLS || self.terms.contains(Terms::TUNNEL) && status.is_success();
        if status.is_informational() && self.terms.contains(Terms::OLD_CLIENT) {
            return if switches { Err(Error::misuse("HTTP/1.0 cannot switch protocols")) } else { Ok(false) };
        }
        // A response that is taken back must leave no trace in what follows.
        fields.check()?;
        // A success means that the body is wanted. After anything else the client may or may not send it,
        // so there is no telling where its next request would start.
        if self.terms.contains(Terms::OWES_CONTINUE) && status.as_u16() >= 300 {
            self.terms = (self.terms - Terms::OWES_CONTINUE) | Terms::LAST | Terms::CUT_SHORT;
        }
        self.send_continue(out);
        if !switches && !status.is_informational() {
            return Ok(true);
        }
        put_status_line(status, out);
        fields.put_last(out)?;
        self.phase = if switches { Phase::Switched } else { Phase::Owed };
        Ok(false)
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
        (self.phase, self.terms) = (Phase::Owed, self.terms - Terms::OWES_CONTINUE);
        let response = Response::new(status).header("Connection", "close").text(format!("{status}: {cause}\n"));
        let _ = self.encode_any(response.into(), out);
    }
}
