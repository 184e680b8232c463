//! What handlers, stages and layers can all do to their channel.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use super::remote::Remote;
use super::stack::Sink;
use super::state::{ChannelState, Origin};
use super::{ChannelOptions, CloseReason, Flags, PauseGuard, Protocol};
use crate::Address;
use crate::event_loop::{EventLoop, LoopContext, SourceId, TimerId};
use crate::support::opaque_debug;

/// Names a channel. It carries a generation, so a later channel does not get the same id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId {
    pub(crate) event_loop: u64,
    pub(crate) source: SourceId,
}

impl ChannelId {
    pub(crate) fn new(event_loop: &EventLoop, source: SourceId) -> Self {
        Self { event_loop: event_loop.id(), source }
    }
}

impl fmt::Debug for ChannelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ChannelId({}:{:x})", self.event_loop, self.source.token())
    }
}

/// A channel, during one of its callbacks. [`Context`](super::Context),
/// [`StageContext`](super::StageContext) and [`LayerContext`](super::LayerContext) all dereference to it.
pub struct ChannelContext<'a> {
    pub(crate) state: &'a mut ChannelState,
    pub(crate) cx: &'a mut LoopContext,
}

opaque_debug!(ChannelContext<'_>);

impl ChannelContext<'_> {
    /// This channel's id.
    pub fn id(&self) -> ChannelId {
        ChannelId::new(self.cx.event_loop(), self.state.id)
    }

    /// The peer's address.
    pub fn peer_addr(&self) -> &Address {
        &self.state.ends.peer
    }

    /// This end's address.
    pub fn local_addr(&self) -> &Address {
        &self.state.ends.local
    }

    /// The channel's loop, for its [`LoopLocal`](crate::LoopLocal) state and for timers that outlive
    /// the channel.
    pub fn loop_context(&mut self) -> &mut LoopContext {
        self.cx
    }

    /// The loop's time. See [`LoopContext::now`].
    pub fn now(&self) -> Instant {
        self.cx.now()
    }

    /// Whether output is below the high water mark. A write succeeds either way, but whoever streams
    /// should stop here and go on in [`writable`](super::Handler::writable).
    #[inline]
    pub fn is_writable(&self) -> bool {
        !self.state.is_congested() && self.state.takes_writes()
    }

    /// The bytes that have been written and have yet to reach the kernel.
    pub fn pending_bytes(&self) -> usize {
        self.state.pending()
    }

    /// Changes this channel's limits and timeouts. A new idle timeout counts from now.
    pub fn configure(&mut self, change: impl FnOnce(ChannelOptions) -> ChannelOptions) {
        let options = change(*self.state.options);
        if options.idle != self.state.options.idle {
            self.state.flags |= Flags::IDLE_CHANGED;
        }
        if options != *self.state.options {
            *Arc::make_mut(&mut self.state.options) = options;
        }
    }

    /// Stops reading, from the next frame on, until the guard is dropped. The peer's FIN waits too.
    pub fn pause(&mut self) -> PauseGuard {
        self.remote().pause()
    }

    /// Stops reading, waits for deferred work, sends all that was written, then sends FIN and closes.
    /// Input is discarded meanwhile, so that a reset cannot destroy the last reply.
    pub fn close(&mut self) {
        self.state.close(CloseReason::Local);
    }

    /// Like [`close`](Self::close), but once the peer has all that was written it gets a reset instead of a
    /// FIN. That tells it that the stream was cut short.
    pub fn close_with_reset(&mut self) {
        self.state.flags |= Flags::WANTS_RESET;
        self.close();
    }

    /// Carries on until nothing is owed, then closes: no deferred work is in flight, the mailbox is
    /// empty, and the handler has stopped filling the output in [`writable`](super::Handler::writable).
    pub fn close_when_done(&mut self) {
        self.state.flags |= Flags::WANTS_CLOSE_WHEN_DONE;
    }

    /// Waits for deferred work, sends all that was written, then sends FIN and goes on reading. The
    /// channel closes when the peer has ended its stream too.
    pub fn shutdown_output(&mut self) {
        self.state.flags |= Flags::WANTS_SHUTDOWN;
        if !self.state.has(Flags::WANTS_CLOSE) {
            self.state.flags -= Flags::WANTS_RESET;
        }
    }

    /// Says that the output is whole only once [`shutdown_output`](Self::shutdown_output) has been called. Any
    /// close before that, by an idle timeout or a shutdown for instance, is
    /// [one with a reset](Self::close_with_reset). It is for a stream that has no other mark of its end.
    pub fn reset_unless_shut_down(&mut self) {
        if !self.state.has(Flags::WANTS_SHUTDOWN | Flags::OUTPUT_ENDED) {
            self.state.flags |= Flags::WANTS_RESET;
        }
    }

    /// Drops all output and resets the connection.
    pub fn abort(&mut self) {
        self.state.abort(CloseReason::Aborted);
    }

    /// Cancels a timer of this channel. Returns whether it was still set.
    pub fn cancel(&mut self, timer: TimerId) -> bool {
        self.state.extras.as_mut().is_some_and(|extras| extras.timers.remove(&timer)) && self.cx.cancel(timer)
    }

    #[inline]
    pub(super) fn reborrow(&mut self) -> ChannelContext<'_> {
        ChannelContext { state: self.state, cx: self.cx }
    }

    pub(super) fn remote(&mut self) -> &Arc<Remote> {
        let (id, hung_up, closed) = (self.state.id, self.state.has(Flags::HUNG_UP), self.state.has(Flags::SEALED));
        let new = || Arc::new(Remote::new(self.cx.event_loop().clone(), id, hung_up, closed));
        self.state.extras().remote.get_or_insert_with(new)
    }

    /// Encodes `message` into the output: all of it, or after an error or a panic none.
    #[inline(always)]
    pub(super) fn send<P: Protocol>(&mut self, sink: &mut dyn Sink<P>, message: P::Out<'_>) {
        if !self.state.takes_writes() {
            // Dropping it in place would pin it to memory, and cost the other branch a copy.
            return drop(message);
        }
        if let Err(error) = self.state.output.whole_or_nothing(
            #[inline(always)]
            |out| sink.send(message, out),
        ) {
            self.state.flags |= Flags::WRITE_FAILED;
            self.state.fail(error, Origin::Write);
        }
    }
}

/// Makes a context dereference to the [`ChannelContext`] in its `channel` field.
macro_rules! derefs_to_channel {
    ($channel:lifetime, $context:ty where $($parameters:tt)+) => {
        impl<$($parameters)+> std::ops::Deref for $context {
            type Target = ChannelContext<$channel>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &self.channel
            }
        }

        impl<$($parameters)+> std::ops::DerefMut for $context {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.channel
            }
        }
    };
}
pub(super) use derefs_to_channel;
