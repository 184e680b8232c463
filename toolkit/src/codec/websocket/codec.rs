//! From frames to messages, and the close handshake.

use super::frame::{self, BINARY, CLOSE, CONTINUATION, Header, MAX_CONTROL_PAYLOAD, PING, PONG, TEXT};
use super::{Message, Outgoing};
use crate::{CloseReason, Codec, CodecState, Error, Output, Result};

const NORMAL: u16 = 1000;
const GOING_AWAY: u16 = 1001;
const PROTOCOL_ERROR: u16 = 1002;
const INVALID_DATA: u16 = 1007;
const POLICY_VIOLATION: u16 = 1008;
const TOO_BIG: u16 = 1009;
const INTERNAL_ERROR: u16 = 1011;

fn is_sendable(code: u16) -> bool {
    matches!(code, 1000..=1003 | 1007..=1014 | 3000..=4999)
}

/// The WebSocket codec, and its protocol. Reach it with [`Handshake::upgrade`](super::Handshake::upgrade).
///
/// However the channel closes gracefully, the peer is sent a Close frame whose code says why.
#[derive(Debug)]
#[must_use]
pub struct WebSocket {
    max_message: usize,
    /// A fragmented message stays in the input, and its payload is moved together at the front.
    fragments: Option<Fragments>,
    /// The payloads of the pings that have yet to be answered.
    pings: Vec<Vec<u8>>,
    closing: Option<Box<Closing>>,
}

#[derive(Clone, Copy, Debug)]
struct Fragments {
    opcode: u8,
    /// The length of the joined payload, and where the next frame starts.
    joined: usize,
    next: usize,
}

#[derive(Debug)]
struct Closing {
    code: Option<u16>,
    reason: String,
    by: Closer,
}

#[derive(Debug, PartialEq)]
enum Closer {
    Peer,
    Handler,
    Fault,
}

impl WebSocket {
    /// Messages of up to 16 MiB.
    pub fn new() -> Self {
        Self { max_message: 16 * 1024 * 1024, fragments: None, pings: Vec::new(), closing: None }
    }

    /// A longer message is an [`Error::FrameTooLong`] as soon as its length is known, and closes with 1009.
    pub fn max_message(self, bytes: usize) -> Self {
        Self { max_message: bytes, ..self }
    }

    /// Closes the channel with this code, and as much of `reason` as fits. Reach the codec with
    /// [`Context::codec_mut`](crate::Context::codec_mut).
    ///
    /// For a code that RFC 6455 keeps off the wire, such as 1005 or 1006, the Close frame is empty.
    pub fn close_with(&mut self, code: u16, reason: &str) {
        self.close(is_sendable(code).then_some(code), reason, Closer::Handler);
    }

    /// The code and the reason of the peer's Close frame, once it has sent one.
    pub fn peer_close(&self) -> Option<(Option<u16>, &str)> {
        self.closing
            .as_ref()
            .filter(|closing| closing.by == Closer::Peer)
            .map(|closing| (closing.code, &*closing.reason))
    }

    fn close(&mut self, code: Option<u16>, reason: &str, by: Closer) {
        let reason = reason[..reason.floor_char_boundary(MAX_CONTROL_PAYLOAD - 2)].to_owned();
        self.closing.get_or_insert_with(|| Box::new(Closing { code, reason, by }));
    }

    #[cold]
    fn fault(&mut self, code: u16, cause: &'static str) -> Error {
        self.close(Some(code), cause, Closer::Fault);
        if code == TOO_BIG { Error::FrameTooLong { limit: self.max_message } } else { Error::malformed(cause) }
    }

    fn read_close(&mut self, payload: &[u8]) -> Result {
        let (code, reason) = match *payload {
            [] => (None, payload),
            [high, low, ref reason @ ..] if is_sendable(u16::from_be_bytes([high, low])) => {
                (Some(u16::from_be_bytes([high, low])), reason)
            }
            _ => return Err(self.fault(PROTOCOL_ERROR, "a close code is invalid")),
        };
        let reason =
            str::from_utf8(reason).map_err(|_| self.fault(INVALID_DATA, "a close reason is not valid UTF-8"))?;
        self.close(code, reason, Closer::Peer);
        Ok(())
    }

    #[inline]
    fn message<'a>(&mut self, opcode: u8, payload: &'a [u8]) -> Result<Message<'a>> {
        if opcode == BINARY {
            return Ok(Message::Binary(payload));
        }
        simdutf8::basic::from_utf8(payload)
            .map(Message::Text)
            .map_err(|_| self.fault(INVALID_DATA, "text is not valid UTF-8"))
    }
}

impl Default for WebSocket {
    fn default() -> Self {
        Self::new()
    }
}

impl Codec for WebSocket {
    type Protocol = Self;
    const LEAVES_MESSAGES_INTACT: bool = true;

    #[inline]
    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, Message<'_>)) -> Result<usize> {
        loop {
            let (joined, at) = self.fragments.map_or((0, 0), |fragments| (fragments.joined, fragments.next));
            let Some(header) = Header::parse(&input[at..]).map_err(|cause| self.fault(PROTOCOL_ERROR, cause))? else {
                return Ok(0);
            };
            let is_data = header.opcode < CLOSE;
            if is_data && (header.opcode == CONTINUATION) != self.fragments.is_some() {
                return Err(self.fault(PROTOCOL_ERROR, "a message's fragments are out of order"));
            }
            if is_data && header.payload_len > (self.max_message.min(isize::MAX as usize) - joined) as u64 {
                return Err(self.fault(TOO_BIG, "a message is too long"));
            }
            let payload = at + header.len..at + header.len + header.payload_len as usize;
            let Some(bytes) = input.get_mut(payload.clone()) else { return Ok(0) };
            frame::unmask(bytes, header.mask);

            let (opcode, message) = match (header.opcode, self.fragments) {
                (CLOSE, _) => return self.read_close(bytes).map(|()| input.len()),
                (PING | PONG, _) => {
                    self.pings.extend((header.opcode == PING).then(|| bytes.to_vec()));
                    let Some(fragments) = &mut self.fragments else { return Ok(payload.end) };
                    fragments.next = payload.end;
                    continue;
                }
                (opcode, None) if header.is_final => (opcode, payload.clone()),
                (opcode, fragments) => {
                    input.copy_within(payload.clone(), joined);
                    let (opcode, joined) = (fragments.map_or(opcode, |first| first.opcode), joined + payload.len());
                    self.fragments = (!header.is_final).then_some(Fragments { opcode, joined, next: payload.end });
                    if !header.is_final {
                        continue;
                    }
                    (opcode, 0..joined)
                }
            };
            let message = self.message(opcode, &input[message])?;
            emit(self, message);
            return Ok(payload.end);
        }
    }

    #[inline]
    fn encode(&mut self, message: Outgoing<'_>, out: &mut Output) -> Result {
        self.answer_pings(out);
        match message {
            Outgoing::Text(text) => frame::put(TEXT, text.into(), out),
            Outgoing::Binary(bytes) => frame::put(BINARY, bytes, out),
            Outgoing::Ping => frame::put(PING, "".into(), out),
        }
        Ok(())
    }

    #[inline]
    fn poll(&mut self, out: &mut Output) -> CodecState {
        self.answer_pings(out);
        // After a fault the error closes the channel, so that the reason names it.
        if self.closing.as_ref().is_some_and(|closing| closing.by != Closer::Fault) {
            CodecState::Finished
        } else {
            CodecState::Ready
        }
    }

    fn encode_last(&mut self, reason: &CloseReason, out: &mut Output) {
        let code = match reason {
            CloseReason::Idle | CloseReason::Shutdown => GOING_AWAY,
            CloseReason::Error(Error::FrameTooLong { .. }) => TOO_BIG,
            CloseReason::Error(error) if error.is_peer_fault() => POLICY_VIOLATION,
            CloseReason::Error(_) => INTERNAL_ERROR,
            _ => NORMAL,
        };
        let (code, reason) = self.closing.as_ref().map_or((Some(code), ""), |closing| (closing.code, &closing.reason));
        let payload = code.map_or_else(Vec::new, |code| [&code.to_be_bytes(), reason.as_bytes()].concat());
        frame::put(CLOSE, payload.into(), out);
    }

    fn shared_encoding(&self) -> Option<u64> {
        self.pings.is_empty().then_some(0)
    }

    fn max_buffered(&self) -> usize {
        // Fragments are held with their headers, which may be as large again.
        self.max_message.saturating_mul(2).saturating_add(64 * 1024)
    }
}

impl WebSocket {
    #[inline]
    fn answer_pings(&mut self, out: &mut Output) {
        if !self.pings.is_empty() {
            std::mem::take(&mut self.pings).into_iter().for_each(|payload| frame::put(PONG, payload.into(), out));
        }
    }
}
