//! Work that finishes elsewhere, while the channel waits for it.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use super::driver::Driver;
use super::remote::Remote;
use super::{ChannelContext, Context, Endpoint, Flags, Handler};
use crate::event_loop::{LoopContext, Promise, Work};
use crate::support::opaque_debug;
use crate::{Error, Result};

/// Takes the outcome as a `&mut Option<Result<T>>`, so that the channel need not know `T`.
pub(super) type Continuation = Box<dyn FnOnce(&mut dyn Driver, &mut ChannelContext<'_>, &mut dyn Any) -> Result>;

/// A token for work that a channel waits for. Any thread or async task may complete it.
///
/// If it is dropped instead, by a panic for one, the channel gets [`Error::Abandoned`].
///
/// ```
/// # use eddyline::{Context, Handler, Text};
/// fn answer(ctx: &mut Context<impl Handler<Protocol = Text>>) {
///     let token = ctx.defer::<String>(|_, ctx, reply| reply.map(|reply| ctx.write(reply)));
///     std::thread::spawn(move || token.complete("done".to_owned()));
/// }
/// ```
#[must_use = "dropping the token completes it with an error"]
pub struct Deferred<T: Send + 'static> {
    pub(super) remote: Arc<Remote>,
    /// Its continuation's slot, until it is completed.
    slot: Option<usize>,
    value: PhantomData<fn(T)>,
}

opaque_debug!(Deferred<T> where T: Send + 'static);

impl<H: Handler> Context<'_, H> {
    /// Returns a token, and calls `then` on this loop with whatever completes it.
    ///
    /// Until then the channel decodes nothing more, so replies keep their order, unless
    /// [`max_in_flight`](super::ChannelOptions::max_in_flight) is raised. The peer's FIN, a close, an
    /// upgrade and a graceful shutdown all wait for it. If the connection breaks, `then` is called only
    /// if input that had arrived waits behind it.
    pub fn defer<T: Send + 'static>(
        &mut self,
        then: impl FnOnce(&mut H, &mut Context<H>, Result<T>) -> Result + 'static,
    ) -> Deferred<T> {
        let locate = self.locate;
        let continuation: Continuation = Box::new(move |driver, channel, outcome| {
            let outcome = outcome.downcast_mut().and_then(Option::take).unwrap_or(Err(Error::Abandoned));
            locate.run(driver, channel, |handler, ctx| then(handler, ctx, outcome))
        });
        let slot = (!self.state.has(Flags::RETIRING)).then(|| self.state.extras().in_flight.insert(continuation));
        Deferred { remote: self.remote().clone(), slot, value: PhantomData }
    }

    /// [Defers](Self::defer) until the channel is [writable](ChannelContext::is_writable). With it a long
    /// reply can be written in parts, while later messages wait their turn.
    pub fn when_writable(&mut self, then: impl FnOnce(&mut H, &mut Context<H>) -> Result + 'static) {
        let token = self.defer(|handler, ctx, _| then(handler, ctx));
        if self.state.is_congested() || self.state.has(Flags::OUTPUT_LOST) {
            self.state.extras().awaiting_room.push(token);
        } else {
            token.complete(());
        }
    }

    /// [Defers](Self::defer) until `promise` completes: a connection, or a task on another loop.
    pub fn when<T: Send + 'static>(
        &mut self,
        promise: Promise<T>,
        then: impl FnOnce(&mut H, &mut Context<H>, Result<T>) -> Result + 'static,
    ) {
        let token = self.defer(then);
        promise.then(|outcome| token.finish(outcome));
    }
}

impl<T: Send + 'static> Deferred<T> {
    /// Completes the work with `value`.
    pub fn complete(self, value: T) {
        self.finish(Ok(value));
    }

    /// Completes the work with a value or an error.
    pub fn finish(mut self, outcome: Result<T>) {
        self.send(outcome);
    }

    /// Whether the channel has gone, so that nobody will see the result.
    pub fn is_closed(&self) -> bool {
        self.remote.is_closed()
    }

    /// Whether the peer has sent its FIN, or the channel has gone. TCP does not tell a client that has
    /// left from one that has only finished sending, so the protocol must.
    pub fn is_input_closed(&self) -> bool {
        self.remote.is_input_closed()
    }

    fn send(&mut self, outcome: Result<T>) {
        if let Some(slot) = self.slot.take() {
            self.remote.visit(move |endpoint, cx| endpoint.resume(cx, slot, &mut Some(outcome)));
        }
    }
}

impl<T: Send + 'static> Drop for Deferred<T> {
    fn drop(&mut self) {
        self.send(Err(Error::Abandoned));
    }
}

impl Endpoint {
    fn resume(&mut self, cx: &mut LoopContext, slot: usize, outcome: &mut dyn Any) {
        let before = self.state.pending();
        self.borrow_buffers(cx);
        // What the work wrote through a handle comes before what its continuation writes.
        self.deliver_mail(cx);
        if let Some(continuation) = self.state.extras().in_flight.try_remove(slot) {
            self.call(cx, Work::Continuation, |driver, channel| continuation(driver, channel, outcome));
        }
        self.state.count_replies(before);
        if self.state.in_flight() == 0 {
            self.state.flags -= Flags::REPLIES_LATER;
        }
    }
}
