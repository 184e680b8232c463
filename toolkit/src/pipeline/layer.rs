//! Middleware on the byte stream, under the codec.

use std::any::Any;
use std::time::Duration;

use super::channel_context::derefs_to_channel;
use super::{ChannelContext, Flags, Output};
use crate::copying::append;
use crate::event_loop::Time;
use crate::support::opaque_debug;
use crate::{Address, Result};

/// Transforms the bytes between the socket and the codec. It is called once per read, not per frame.
///
/// Every method has a default that passes bytes through. An error closes the channel, after sending
/// what the layer has already passed down.
///
/// ```
/// use eddyline::{Layer, LayerContext, Result};
///
/// /// Reads everything in lower case.
/// struct Lower;
///
/// impl Layer for Lower {
///     fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
///         input.make_ascii_lowercase();
///         ctx.inbound().extend_from_slice(input);
///         Ok(())
///     }
/// }
/// ```
#[expect(unused_variables, reason = "the names document the defaults' arguments")]
pub trait Layer: Any {
    /// The first call.
    fn start(&mut self, ctx: &mut LayerContext) -> Result {
        Ok(())
    }

    /// Takes all of `input`, and appends what it stands for to [`inbound`](LayerContext::inbound).
    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        append(ctx.inbound(), input);
        Ok(())
    }

    /// Takes some of `data`, puts what stands for it in [`outbound`](LayerContext::outbound), and
    /// returns how much it took. After `Ok(0)` it is asked again once it has read or been woken.
    fn write(&mut self, ctx: &mut LayerContext, data: &[u8]) -> Result<usize> {
        ctx.outbound().put_slice(data);
        Ok(data.len())
    }

    /// No more input will come.
    fn input_closed(&mut self, ctx: &mut LayerContext) -> Result {
        Ok(())
    }

    /// No more output will come, so this is the time for any last bytes.
    fn output_closed(&mut self, ctx: &mut LayerContext) -> Result {
        Ok(())
    }

    /// The time asked for with [`wake_after`](LayerContext::wake_after) has come.
    fn wake(&mut self, ctx: &mut LayerContext) -> Result {
        Ok(())
    }

    /// While any layer says so, the handler does not become active.
    fn is_handshaking(&self) -> bool {
        false
    }

    /// While any layer says so, the socket is not read and the idle clocks stop. Decoding goes on.
    fn is_holding_input(&self) -> bool {
        false
    }

    /// Whether all that it would do from now on is pass bytes through. It is then taken off the channel.
    fn is_done(&self) -> bool {
        false
    }

    /// The memory that its buffers take, which counts toward the memory budget.
    fn footprint(&self) -> usize {
        0
    }
}

/// What becomes of undecoded input when a layer is [added](super::Context::add_layer).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Leftover {
    /// It is the new layer's first input. If the layer is added later than in `read`, the start of a frame
    /// that the codec has already seen stays with the codec.
    Feed,
    /// It is an error that closes the channel. STARTTLS needs this: the client must wait for the
    /// reply, so anything already there was injected.
    Reject,
}

/// A layer's channel, for the length of one call.
pub struct LayerContext<'a> {
    pub(super) channel: ChannelContext<'a>,
    pub(super) inbound: &'a mut Vec<u8>,
    pub(super) outbound: &'a mut Output,
    pub(super) wake_at: &'a mut Time,
}

opaque_debug!(LayerContext<'_>);
derefs_to_channel!('a, LayerContext<'a> where 'a);

impl LayerContext<'_> {
    /// Bytes on their way to the codec. Only append to it.
    pub fn inbound(&mut self) -> &mut Vec<u8> {
        self.inbound
    }

    /// Bytes on their way to the socket.
    pub fn outbound(&mut self) -> &mut Output {
        self.outbound
    }

    /// Tells the pipeline that the peer has ended its stream, without waiting for its FIN.
    pub fn end_input(&mut self) {
        self.state.flags |= Flags::INPUT_ENDED | Flags::UNDECODED;
    }

    /// Says that the stream was cut rather than ended, so that an unfinished last frame is an
    /// [`Error::Truncated`](crate::Error::Truncated) whatever the codec would make of it.
    pub fn mark_input_truncated(&mut self) {
        self.state.flags |= Flags::INPUT_TRUNCATED;
    }

    /// Calls [`Layer::wake`] after `delay`, or never. It replaces the previous request.
    pub fn wake_after(&mut self, delay: impl Into<Option<Duration>>) {
        *self.wake_at = delay.into().map_or(Time::NEVER, |delay| self.channel.cx.clock.read() + delay);
    }

    /// Changes the address that the pipeline sees as its peer's.
    pub fn set_peer_addr(&mut self, peer: Address) {
        self.state.ends.peer = peer;
    }

    /// Changes the address that the pipeline sees as its own.
    pub fn set_local_addr(&mut self, local: Address) {
        self.state.ends.local = local.into();
    }
}
