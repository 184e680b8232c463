//! What a handler can do to its channel.

use std::any::{Any, TypeId};
use std::time::Duration;

use super::channel_context::derefs_to_channel;
use super::stack::Sink;
use super::target::{Locate, Target};
use super::{ChannelContext, Flags, Handler, Layer, Leftover, Out, Pipeline};
use crate::Result;
use crate::event_loop::{LoopContext, Repeat, TimerId};
use crate::support::opaque_debug;

/// A handler's channel, for the length of one callback. See [`ChannelContext`] for closing, pausing and
/// addresses.
///
/// To reach the channel from another thread, take a [`handle`](Self::handle):
///
/// ```
/// # use eddyline::{Binary, Context, Handler};
/// fn greet(ctx: &mut Context<impl Handler<Protocol = Binary>>) {
///     let handle = ctx.handle();
///     std::thread::scope(|scope| drop(scope.spawn(move || handle.write("hi"))));
/// }
/// ```
///
/// The context itself cannot leave the loop's thread:
///
/// ```compile_fail,E0277
/// # use eddyline::{Binary, Context, Handler};
/// fn greet(ctx: &mut Context<impl Handler<Protocol = Binary>>) {
///     std::thread::scope(|scope| drop(scope.spawn(move || ctx.write("hi"))));
/// }
/// ```
pub struct Context<'a, H: Handler> {
    pub(super) channel: ChannelContext<'a>,
    pub(super) sink: &'a mut dyn Sink<H::Protocol>,
    pub(super) locate: Locate<H>,
}

opaque_debug!(Context<'_, H> where H: Handler);
derefs_to_channel!('a, Context<'a, H> where 'a, H: Handler);

impl<H: Handler> Context<'_, H> {
    /// Encodes `message` into the channel's output. The loop flushes before it next sleeps, so the
    /// replies to messages that arrived together leave together.
    ///
    /// If it cannot be encoded, the handler's [`error`](Handler::error) is called once this callback has
    /// returned, and writes until then are dropped.
    #[inline(always)]
    pub fn write<'m>(&mut self, message: impl Into<Out<'m, H::Protocol>>) {
        self.channel.send(self.sink, message.into());
    }

    /// Calls `then` once everything written so far has reached the kernel, unless the channel closes.
    /// A close after the peer's FIN waits for it.
    pub fn when_flushed(&mut self, then: impl FnOnce(&mut H, &mut Context<H>) -> Result + 'static) {
        let target = self.target();
        let then = move |handler: &mut H, ctx: &mut Context<H>| {
            ctx.state.extras().awaiting_flush -= 1;
            then(handler, ctx)
        };
        self.state.extras().awaiting_flush += 1;
        let marker = move |cx: &mut LoopContext| _ = cx.schedule(Duration::ZERO, move |cx| target.call(cx, then));
        self.channel.state.put_marker(self.channel.cx, Box::new(marker));
    }

    /// Calls `task` once `delay` has passed. Closing or upgrading the channel cancels it.
    pub fn schedule(
        &mut self,
        delay: Duration,
        task: impl FnOnce(&mut H, &mut Context<H>) -> Result + 'static,
    ) -> TimerId {
        let target = self.target();
        self.schedule_call(delay, move |driver, channel| target.locate.run(driver, channel, task))
    }

    /// Calls `task` again and again, until it is cancelled or the channel closes or upgrades.
    pub fn schedule_repeating(
        &mut self,
        repeat: Repeat,
        mut task: impl FnMut(&mut H, &mut Context<H>) -> Result + 'static,
    ) -> TimerId {
        let target = self.target();
        let timer = self.cx.schedule_repeating(repeat, move |cx| target.call(cx, &mut task));
        self.state.extras().timers.insert(timer);
        timer
    }

    /// The pipeline's codec, or one of its stages, if it has one of type `C`. A change applies from the
    /// next frame on, even if that has already arrived.
    pub fn codec_mut<C: Any>(&mut self) -> Option<&mut C> {
        self.channel.state.flags |= Flags::UNDECODED;
        self.sink.find(TypeId::of::<C>())?.downcast_mut()
    }

    /// Hands the channel, and any input that is not decoded yet, to another pipeline.
    ///
    /// It happens once this callback has returned, deferred work has completed and the mailbox is
    /// drained. Then this handler's timers are cancelled, its handles report the upgrade, and it gets
    /// `closed`. The channel's layers stay, and the new pipeline's go on top.
    pub fn upgrade<N>(&mut self, pipeline: Pipeline<N>) {
        self.state.extras().upgrade = Some(pipeline.erase());
    }

    /// Puts `layer` under the codec. What has been written so far bypasses it; everything later goes
    /// through it. `leftover` decides about input that has arrived and is not decoded yet.
    pub fn add_layer(&mut self, layer: impl Layer, leftover: Leftover) {
        self.state.add_layer(Box::new(layer), leftover);
    }

    /// Says, in `read`, that the reply to this message will come from
    /// [`read_complete`](Handler::read_complete) or from work deferred there. Whatever a stage answers
    /// to a later message then waits its turn.
    #[inline]
    pub fn reply_later(&mut self) {
        self.state.flags |= Flags::REPLIES_LATER;
    }

    pub(super) fn target(&self) -> Target<H> {
        Target { source: self.state.id, epoch: self.state.epoch, locate: self.locate }
    }
}
