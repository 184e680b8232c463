//! Typed middleware between the codec and the handler.

use std::marker::PhantomData;
use std::time::Duration;

use super::channel_context::derefs_to_channel;
use super::driver::Event;
use super::stack::{Sink, StageEvent};
use super::{ChannelContext, Flags, Idle, In, Out, Output, Protocol};
use crate::Result;
use crate::event_loop::TimerId;
use crate::support::opaque_debug;

/// Turns each inbound message into zero or one, may answer by itself, and maps outbound ones.
///
/// ```
/// use eddyline::{Binary, Payload, Result, Stage, StageContext, StageWriter};
///
/// /// Answers pings, so that the handler never sees one.
/// struct Pong;
///
/// impl Stage for Pong {
///     type Lower = Binary;
///     type Upper = Binary;
///
///     fn read<'a>(&mut self, ctx: &mut StageContext<'a, '_, Self>, frame: &'a [u8]) -> Result<Option<&'a [u8]>> {
///         if frame != b"PING" {
///             return Ok(Some(frame));
///         }
///         ctx.write("PONG");
///         Ok(None)
///     }
///
///     fn write(&mut self, frame: Payload, next: &mut StageWriter<Self>) -> Result {
///         next.write(frame)
///     }
/// }
/// ```
#[expect(unused_variables, reason = "the names document the defaults' arguments")]
pub trait Stage: Sized + 'static {
    /// The protocol on the codec's side.
    type Lower: Protocol;

    /// The protocol on the handler's side.
    type Upper: Protocol;

    /// Whether `write` does the same in every instance and changes nothing, so that a
    /// [broadcast](super::ChannelGroup) can go through it once for many channels.
    const STATELESS_WRITE: bool = false;

    /// Returns the message to pass up, if any. An error goes to the handler's
    /// [`error`](super::Handler::error).
    fn read<'a>(
        &mut self,
        ctx: &mut StageContext<'a, '_, Self>,
        message: In<'a, Self::Lower>,
    ) -> Result<Option<In<'a, Self::Upper>>>;

    /// Writes any number of messages to `next` in place of `message`.
    fn write(&mut self, message: Out<'_, Self::Upper>, next: &mut StageWriter<Self>) -> Result;

    /// Called just before the handler's [`active`](super::Handler::active).
    fn active(&mut self, ctx: &mut StageContext<Self>) -> Result {
        Ok(())
    }

    /// An idle timeout has passed. Returns it to pass it up, which is the default.
    fn idle(&mut self, ctx: &mut StageContext<Self>, idle: Idle) -> Result<Option<Idle>> {
        Ok(Some(idle))
    }

    /// See [`Handler::footprint`](super::Handler::footprint).
    fn footprint(&self) -> usize {
        0
    }
}

/// Something that a stage will do later. It travels as `dyn Any`, since only the stage knows `S`.
pub(super) type StageCall<S> = Box<dyn FnOnce(&mut S, &mut StageContext<S>) -> Result>;

/// A stage's channel, for the length of one callback. `'frame` is the life of the message being read.
pub struct StageContext<'frame, 'a, S: Stage> {
    pub(super) channel: ChannelContext<'a>,
    pub(super) sink: &'a mut dyn Sink<S::Lower>,
    pub(super) depth: usize,
    /// Whether this is `read`, whose answers have a place in the order of replies.
    pub(super) reading: bool,
    pub(super) frame: PhantomData<&'frame ()>,
}

opaque_debug!(StageContext<'_, '_, S> where S: Stage);
derefs_to_channel!('a, StageContext<'_, 'a, S> where 'a, S: Stage);

impl<S: Stage> StageContext<'_, '_, S> {
    /// Answers the peer, bypassing the stages above and the handler.
    ///
    /// The message must own its data, since it waits if the handler
    /// [still owes earlier replies](super::Context::reply_later).
    pub fn write(&mut self, message: impl Into<Out<'static, S::Lower>>) {
        let message = message.into();
        if self.reading && self.state.has(Flags::REPLIES_LATER) {
            let call: StageCall<S> = Box::new(move |_, ctx| {
                ctx.write(message);
                Ok(())
            });
            self.channel.state.extras().parked.push((self.depth, Box::new(call)));
        } else {
            self.channel.send(self.sink, message);
        }
    }

    /// Calls `task` once `delay` has passed. Closing or upgrading the channel cancels it.
    pub fn schedule(
        &mut self,
        delay: Duration,
        task: impl FnOnce(&mut S, &mut StageContext<S>) -> Result + 'static,
    ) -> TimerId {
        let call: StageCall<S> = Box::new(task);
        let event = Event::Stage(StageEvent::Call(self.depth, Box::new(call)));
        self.schedule_call(delay, |driver, channel| driver.event(channel, event))
    }
}

/// The stages below a stage, and the codec.
pub struct StageWriter<'a, S: Stage> {
    pub(super) sink: &'a mut dyn Sink<S::Lower>,
    pub(super) out: &'a mut Output,
}

opaque_debug!(StageWriter<'_, S> where S: Stage);

impl<S: Stage> StageWriter<'_, S> {
    /// Passes `message` down.
    #[inline]
    pub fn write<'m>(&mut self, message: impl Into<Out<'m, S::Lower>>) -> Result {
        self.sink.send(message.into(), self.out)
    }
}
