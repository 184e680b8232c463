//! A channel as other threads see it.

use std::fmt;
use std::sync::Arc;

use super::mailbox::Mailbox;
use super::protocol::UNKNOWN_SIZE;
use super::{ChannelContext, ChannelGroup, ChannelId, CloseReason, Context, Handler, Out, SharedProtocol};
use crate::event_loop::{EventLoop, Promise};
use crate::executor::while_blocked;
use crate::{Refusal, Refused, Result};

/// Reaches a channel from any thread. Get one with [`Context::handle`].
///
/// Everything goes through the channel's mailbox, so one sender's messages arrive whole and in order.
/// The mailbox holds 256 KiB and is emptied only while the channel is writable, so a slow peer holds
/// back the producer. A handle does not keep its channel open; to have it wait for a producer even
/// after the peer's FIN, give the producer a [`Deferred`](super::Deferred) as well.
///
/// ```
/// # use eddyline::{ChannelHandle, Handler, Result, Text};
/// fn say_goodbye(channel: &ChannelHandle<impl Handler<Protocol = Text>>) -> Result {
///     channel.write_blocking("bye")?;
///     channel.close();
///     Ok(())
/// }
/// ```
pub struct ChannelHandle<H: Handler>(pub(super) Arc<Mailbox<H>>);

impl<H: Handler> Context<'_, H> {
    /// A handle to this channel and this handler.
    pub fn handle(&mut self) -> ChannelHandle<H> {
        ChannelHandle(Mailbox::of(self))
    }

    /// Stops this channel's reading whenever `other`'s mailbox is full. If this channel is the only
    /// one that writes to `other`, and writes once per message, it never finds the mailbox full.
    pub fn throttle_by<O: Handler>(&mut self, other: &ChannelHandle<O>) {
        // The mailbox keeps the channel's remote part alive, for the weak link to find.
        other.0.throttle(&Mailbox::of(self).remote);
    }
}

impl<H: Handler> ChannelHandle<H> {
    /// The channel's id.
    pub fn id(&self) -> ChannelId {
        self.0.remote.id()
    }

    /// The channel's loop.
    pub fn event_loop(&self) -> &EventLoop {
        &self.0.remote.event_loop
    }

    /// Whether the channel has closed, is about to, or has been upgraded.
    pub fn is_closed(&self) -> bool {
        self.0.refusal().is_some()
    }

    /// Queues `message` without waiting. It comes back if the mailbox is full or closed.
    pub fn write(
        &self,
        message: impl Into<Out<'static, H::Protocol>>,
    ) -> Result<(), Refused<Out<'static, H::Protocol>>> {
        self.0.write(message.into(), false)
    }

    /// Queues `message`, and blocks while there is no room. Waiting on a loop's thread is an error.
    /// A job that waits here gives up its place in its pool, so slow peers cannot occupy the pool.
    pub fn write_blocking(&self, message: impl Into<Out<'static, H::Protocol>>) -> Result {
        offer_blocking(message.into(), |message| self.write(message), || self.room())
    }

    /// Queues `message`, and waits while there is no room. It works on any async runtime.
    pub async fn write_async(&self, message: impl Into<Out<'static, H::Protocol>>) -> Result {
        self.offer_async(message.into(), |mailbox, message| mailbox.write(message, false)).await
    }

    /// Completes when the mailbox has room, or has closed.
    pub fn room(&self) -> Promise<()> {
        self.0.room()
    }

    /// Runs `call` with the handler, on its loop and in order with this sender's writes. It comes back if the
    /// mailbox is full or closed. What it has captured cannot be measured, so it counts for 1 KiB.
    pub fn execute<F>(&self, call: F) -> Result<(), Refused<F>>
    where
        F: FnOnce(&mut H, &mut Context<H>) -> Result + Send + 'static,
    {
        self.0.call(UNKNOWN_SIZE, call)
    }

    /// Like [`execute`](Self::execute) for a call that holds `size` bytes, and waits for room like
    /// [`write_blocking`](Self::write_blocking).
    pub fn execute_blocking(
        &self,
        size: usize,
        call: impl FnOnce(&mut H, &mut Context<H>) -> Result + Send + 'static,
    ) -> Result {
        offer_blocking(call, |call| self.0.call(size, call), || self.room())
    }

    /// The same, on any async runtime.
    pub async fn execute_async(
        &self,
        size: usize,
        call: impl FnOnce(&mut H, &mut Context<H>) -> Result + Send + 'static,
    ) -> Result {
        self.offer_async(call, |mailbox, call| mailbox.call(size, call)).await
    }

    /// Like `offer_blocking`, for this channel's mailbox and without blocking.
    async fn offer_async<T>(&self, mut value: T, offer: impl Fn(&Mailbox<H>, T) -> Result<(), Refused<T>>) -> Result {
        while let Some(refused) = retry(offer(&self.0, value))? {
            value = refused;
            self.room().await?;
        }
        Ok(())
    }

    /// [Joins](Context::join) the channel to `group`, in order with this sender's writes.
    pub fn join(&self, group: &ChannelGroup<H::Protocol>) -> Result
    where
        H::Protocol: SharedProtocol,
    {
        let group = group.clone();
        Ok(self.execute(move |_, ctx| {
            ctx.join(&group);
            Ok(())
        })?)
    }

    /// Has the channel [leave](ChannelContext::leave) `group`, in order with this sender's writes.
    pub fn leave<P: SharedProtocol>(&self, group: &ChannelGroup<P>) -> Result {
        let group = group.clone();
        Ok(self.execute(move |_, ctx| {
            ctx.leave(&group);
            Ok(())
        })?)
    }

    /// Completes once all that this sender has queued has reached the kernel. It fails if the channel
    /// ends first.
    pub fn flushed(&self) -> Promise<()> {
        let (completer, promise) = Promise::new();
        let queued = self.0.call_unbounded(Box::new(|_, ctx| {
            ctx.channel.state.put_marker(ctx.channel.cx, Box::new(|_| completer.complete(Ok(()))));
            Ok(())
        }));
        queued.map_or_else(
            |refusal| Promise::ready(Err(refusal.into())),
            |()| promise.completed_by(Some(self.event_loop())),
        )
    }

    /// [Closes](ChannelContext::close) the channel, behind what is already queued.
    pub fn close(&self) {
        self.0.end(true, Box::new(|_, ctx| ending(ctx, |channel| channel.close())));
    }

    /// [Closes the channel with a reset](ChannelContext::close_with_reset), behind what is already queued.
    pub fn close_with_reset(&self) {
        self.0.end(true, Box::new(|_, ctx| ending(ctx, |channel| channel.close_with_reset())));
    }

    /// [Ends the channel's output](ChannelContext::shutdown_output), behind what is already queued.
    pub fn shutdown_output(&self) {
        self.0.end(false, Box::new(|_, ctx| ending(ctx, |channel| channel.shutdown_output())));
    }

    /// Resets the connection, ahead of whatever is queued.
    pub fn abort(&self) {
        if self.0.refusal() != Some(Refusal::Upgraded) {
            self.0.remote.visit(|endpoint, _| endpoint.state.abort(CloseReason::Aborted));
        }
    }
}

fn ending(channel: &mut ChannelContext<'_>, end: fn(&mut ChannelContext<'_>)) -> Result {
    end(channel);
    Ok(())
}

/// Offers `value` until it is taken or refused for good, and waits for `room` in between.
pub(super) fn offer_blocking<T>(
    mut value: T,
    offer: impl Fn(T) -> Result<(), Refused<T>>,
    room: impl Fn() -> Promise<()>,
) -> Result {
    while let Some(refused) = retry(offer(value))? {
        value = refused;
        while_blocked(|| room().wait())?;
    }
    Ok(())
}

/// The value, if it is worth offering again.
pub(super) fn retry<T>(attempt: Result<(), Refused<T>>) -> Result<Option<T>> {
    match attempt {
        Ok(()) => Ok(None),
        Err(Refused { reason: Refusal::Full, value }) => Ok(Some(value)),
        Err(refused) => Err(refused.into()),
    }
}

impl<H: Handler> Clone for ChannelHandle<H> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<H: Handler> fmt::Debug for ChannelHandle<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ChannelHandle").field(&self.id()).finish()
    }
}
