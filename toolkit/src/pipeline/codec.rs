//! Turning bytes into messages and back.

use std::time::Duration;

use super::{CloseReason, In, Out, Output, Protocol};
use crate::{Error, Result};

/// Cuts the byte stream into messages, and encodes the replies. Each channel has its own.
///
/// ```
/// use eddyline::{Binary, Codec, Error, Output, Payload, Result};
///
/// /// A length byte, then that many bytes.
/// struct Short;
///
/// impl Codec for Short {
///     type Protocol = Binary;
///
///     fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
///         let end = 1 + usize::from(input[0]);
///         let Some(frame) = input.get(1..end) else { return Ok(0) };
///         emit(self, frame);
///         Ok(end)
///     }
///
///     fn encode(&mut self, frame: Payload, out: &mut Output) -> Result {
///         out.put_u8(frame.len().try_into().map_err(|_| Error::misuse("frame over 255 bytes"))?);
///         out.put(frame);
///         Ok(())
///     }
/// }
///
/// eddyline::testing::DecoderVerifier::new(|| Short).decodes(b"\x02hi\x00", [&b"hi"[..], b""]);
/// ```
pub trait Codec: Sized + 'static {
    /// The messages that this codec reads and writes.
    type Protocol: Protocol;

    /// Whether `decode` emits only from the bytes that it uses, and changes none of them afterwards. A large reply
    /// that borrows from its message is then sent from the read buffer.
    #[doc(hidden)]
    const LEAVES_MESSAGES_INTACT: bool = false;

    /// Decodes at most one message from the start of `input`, hands it to `emit`, and returns how many
    /// bytes it used. `Ok(0)` means that it needs more: the next call gets the same bytes and more.
    ///
    /// `input` is never empty, and may be changed in place. `emit` runs the rest of the pipeline, which
    /// may call [`encode`](Self::encode), so bring the codec's state up to date first.
    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, In<'_, Self::Protocol>)) -> Result<usize>;

    /// Appends `message` to `out`. After an error, whatever was appended is taken back.
    fn encode(&mut self, message: Out<'_, Self::Protocol>, out: &mut Output) -> Result;

    /// Called with the bytes that `decode` left when the peer ended its stream. By default they are an
    /// [`Error::Truncated`]. `Ok(0)` ignores them.
    fn decode_last(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, In<'_, Self::Protocol>)) -> Result<usize> {
        let _ = (input, emit);
        Err(Error::Truncated)
    }

    /// Says what the codec is ready for, and appends anything that it owes the peer by itself, such as the
    /// answer to a ping. It is called after each `decode` and each callback.
    #[inline]
    fn poll(&mut self, out: &mut Output) -> CodecState {
        let _ = out;
        CodecState::Ready
    }

    /// A graceful shutdown has begun.
    fn draining(&mut self) {}

    /// Appends the protocol's last word, if it has one, when the channel closes gracefully.
    fn encode_last(&mut self, reason: &CloseReason, out: &mut Output) {
        let _ = (reason, out);
    }

    /// Whether a FIN now would pass for the end of a message that is not complete. If so, a close
    /// [ends with a reset](super::ChannelContext::close_with_reset).
    fn is_cut_short(&self) -> bool {
        false
    }

    /// `Some` if `encode` keeps no state, so that a [broadcast](super::ChannelGroup) can be encoded once for
    /// many channels. Codecs of one type must return the same number only if they encode alike.
    fn shared_encoding(&self) -> Option<u64> {
        None
    }

    /// Whether `decode` can find the next frame after the error that it just returned, when called
    /// again with the same input. If not, the channel closes even though the handler took the error.
    fn can_recover(&self) -> bool {
        false
    }

    /// The most bytes that `decode` may leave unused while it asks for more. Past it the channel gets
    /// [`Error::FrameTooLong`], so a codec that sets no limit of its own still has one: 16 MiB.
    fn max_buffered(&self) -> usize {
        16 * 1024 * 1024
    }

    /// The memory that it keeps besides the undecoded input, which counts toward the memory budget.
    fn footprint(&self) -> usize {
        0
    }
}

/// What a codec is ready for. See [`Codec::poll`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodecState {
    /// More input, whenever it comes.
    Ready,
    /// More input, in time. If this is still the answer after `within`, with the same `milestone`, the
    /// channel gets [`Error::FrameTimedOut`].
    Expecting {
        /// How long the peer has.
        within: Duration,
        /// A change of this number starts the clock afresh.
        milestone: u64,
    },
    /// No input until the handler has written more. The peer's FIN waits too.
    Waiting,
    /// Nothing: the conversation is over, and the channel closes.
    Finished,
}
