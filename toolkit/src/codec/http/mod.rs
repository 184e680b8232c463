//! An HTTP/1.0 and 1.1 server codec, by RFC 9110 and 9112. It is a codec, not a web framework.
//!
//! - The next request is not decoded until the response to this one is complete, so pipelined responses
//!   keep their order however they are made. Every request must get a response.
//! - The codec does the framing: `Content-Length`, chunking, `Connection`, `Date`, `100 Continue`, and
//!   leaving out the body for HEAD, 204 and 304.
//! - A request that is malformed, ambiguous, too large or too slow is answered with its status, after
//!   the earlier responses, and the channel closes. So is an unhandled error: with 400 if it is
//!   [`Error::Malformed`], and otherwise with 500.
//! - After 101, or a success for CONNECT, [upgrade](crate::Context::upgrade) in the same callback or from work
//!   deferred there. Otherwise the channel closes at the peer's next byte or the read timeout.
//!
//! ```
//! use eddyline::codec::http::{Http, Request, Response, StatusCode};
//! use eddyline::{Context, Handler, Pipeline, Result};
//!
//! struct Hello;
//!
//! impl Handler for Hello {
//!     type Protocol = Http;
//!
//!     fn read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result {
//!         ctx.write(match request.path() {
//!             "/" => Response::ok().text("Hello!"),
//!             _ => Response::plain(StatusCode::NOT_FOUND),
//!         });
//!         Ok(())
//!     }
//! }
//!
//! let mut channel = eddyline::testing::EmbeddedChannel::new(Pipeline::codec(Http::new()).handler(Hello));
//! channel.send("GET / HTTP/1.1\r\nHost: example.org\r\n\r\n");
//! assert!(channel.take_text().ends_with("\r\n\r\nHello!"));
//! ```

mod body;
mod decoder;
mod encoder;
mod fields;
mod head;
mod lines;
mod request;
mod response;
mod terms;

use std::marker::PhantomData;
use std::time::Duration;

pub use ::http::{Method, StatusCode, Version};
pub use decoder::{Bodies, Streamed, Whole};
use decoder::{Decoder, Limits};
use encoder::Encoder;
pub use fields::Fields;
pub use request::{BodyPart, Headers, OwnedRequest, Part, Request};
pub use response::{Reply, Response};
use terms::Terms;

use crate::support::opaque_debug;
use crate::{CloseReason, Codec, CodecState, Error, Output, OwnedProtocol, Protocol, Result};

/// The codec and its protocol. [`Http::new`] gives the handler each [`Request`] whole, and
/// [`Http::streaming`] gives it [`Part`]s. Either way it writes [`Reply`]s.
#[must_use]
pub struct Http<B = Whole> {
    decoder: Decoder,
    encoder: Encoder,
    bodies: PhantomData<B>,
}

opaque_debug!(Http<B> where B);

/// The protocol of [`Http::streaming`].
pub type StreamingHttp = Http<Streamed>;

impl Http {
    /// Reads each request whole, with a body of up to 16 MiB.
    pub fn new() -> Self {
        Self::with_max_body(16 << 20)
    }
}

impl StreamingHttp {
    /// Reads each request's head and then its body piece by piece, up to 4 GiB.
    pub fn streaming() -> Self {
        Self::with_max_body(4 << 30)
    }
}

impl Default for Http {
    fn default() -> Self {
        Self::new()
    }
}

impl<B> Http<B> {
    fn with_max_body(body: u64) -> Self {
        let limits = Limits { target: 8 * 1024, head: 64 * 1024, body, patience: Duration::from_secs(20) };
        Self { decoder: Decoder::new(limits), encoder: Encoder::default(), bodies: PhantomData }
    }

    /// A longer request target gets 414. The default is 8 KiB.
    pub fn max_target(mut self, bytes: usize) -> Self {
        self.decoder.limits.target = bytes;
        self
    }

    /// A longer head or trailer section gets 431, as does one with over 128 fields. The default is 64 KiB.
    pub fn max_head(mut self, bytes: usize) -> Self {
        self.decoder.limits.head = bytes;
        self
    }

    /// A longer body gets 413.
    pub fn max_body(mut self, bytes: u64) -> Self {
        self.decoder.limits.body = bytes;
        self
    }

    /// A request gets 408 if its head takes longer than this from its first byte, or if its body stops for
    /// as long. The default is 20 s. The wait between requests is the channel's idle timeout.
    pub fn read_timeout(mut self, timeout: Duration) -> Self {
        self.decoder.limits.patience = timeout;
        self
    }
}

impl<B: Bodies> Protocol for Http<B> {
    type In<'a> = B::In<'a>;
    type Out<'a> = Reply<'a>;

    fn size(reply: &Reply<'_>) -> usize {
        reply.size()
    }
}

impl OwnedProtocol for Http {
    type Owned = OwnedRequest;

    fn to_owned(request: Request<'_>) -> OwnedRequest {
        request.to_owned()
    }

    fn owned_size(request: &OwnedRequest) -> usize {
        let fields = request.headers.iter().chain(&request.trailers);
        let fields: usize = fields.map(|field| size_of_val(field) + field.0.len() + field.1.len()).sum();
        request.target.len() + request.path.len() + fields + request.body.len()
    }
}

impl<B: Bodies> Codec for Http<B> {
    type Protocol = Self;
    const LEAVES_MESSAGES_INTACT: bool = true;

    #[inline(always)]
    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, B::In<'_>)) -> Result<usize> {
        B::decode(self, input, emit).map_err(|Fault(status, cause)| {
            self.encoder.refusal = Some((status, cause));
            Error::malformed(cause)
        })
    }

    /// A head is not parsed at every read, so its last bytes may hold a fault that has yet to be seen. They
    /// hold no request, since the end of a head is never overlooked.
    fn decode_last(&mut self, input: &mut [u8], _: impl FnOnce(&mut Self, B::In<'_>)) -> Result<usize> {
        self.decoder.parse_again();
        self.decode(input, |_, _| ()).and(Err(Error::Truncated))
    }

    #[inline]
    fn encode(&mut self, reply: Reply<'_>, out: &mut Output) -> Result {
        self.encoder.encode(reply, out)
    }

    #[inline(always)]
    fn poll(&mut self, out: &mut Output) -> CodecState {
        self.encoder.poll(&self.decoder, out)
    }

    fn draining(&mut self) {
        self.encoder.terms |= Terms::DRAINING;
    }

    fn encode_last(&mut self, reason: &CloseReason, out: &mut Output) {
        self.encoder.encode_last(reason, &self.decoder, out);
    }

    fn is_cut_short(&self) -> bool {
        self.encoder.is_ended_by_close()
    }

    fn max_buffered(&self) -> usize {
        // A whole chunked body is held with its framing, which may be as large again.
        let Limits { head, body, .. } = self.decoder.limits;
        usize::try_from(body).unwrap_or(usize::MAX).saturating_add(head).saturating_mul(2).saturating_add(4096)
    }
}

/// A request that must be refused, and why.
#[doc(hidden)]
#[derive(Debug)]
pub struct Fault(StatusCode, &'static str);

#[cold]
const fn bad(cause: &'static str) -> Fault {
    Fault(StatusCode::BAD_REQUEST, cause)
}

/// The items of a comma-separated field.
fn list(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests;
