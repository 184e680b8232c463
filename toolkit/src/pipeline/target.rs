//! Finding a handler again, from a timer or a task, behind the channel's one trait object.

use std::any::Any;
use std::time::Duration;

use super::driver::Driver;
use super::stack::Sink;
use super::{ChannelContext, Context, Endpoint, Handler};
use crate::Result;
use crate::event_loop::{LoopContext, SourceId, TimerId, Work};

/// A handler, and the stages and codec that it writes to.
pub(super) type Parts<'a, H> = (&'a mut H, &'a mut dyn Sink<<H as Handler>::Protocol>);

/// Splits a pipeline into its parts. It knows the pipeline's full type, which `H` alone does not tell.
pub(super) struct Locate<H: Handler>(pub(super) fn(&mut dyn Any) -> Option<Parts<'_, H>>);

impl<H: Handler> Locate<H> {
    pub(super) fn run(
        self,
        driver: &mut dyn Driver,
        channel: &mut ChannelContext<'_>,
        callback: impl FnOnce(&mut H, &mut Context<H>) -> Result,
    ) -> Result {
        let Some((handler, sink)) = self.0(driver) else { return Ok(()) };
        callback(handler, &mut Context { channel: channel.reborrow(), sink, locate: self })
    }
}

/// One handler on one channel of this loop.
pub(super) struct Target<H: Handler> {
    pub(super) source: SourceId,
    pub(super) epoch: u32,
    pub(super) locate: Locate<H>,
}

impl<H: Handler> Target<H> {
    /// Runs `callback`, unless the channel has closed or been upgraded.
    pub(super) fn call(self, cx: &mut LoopContext, callback: impl FnOnce(&mut H, &mut Context<H>) -> Result) {
        Endpoint::visit(cx, self.source, |endpoint, cx| {
            if endpoint.state.epoch == self.epoch {
                endpoint.call(cx, Work::Timer, |driver, channel| self.locate.run(driver, channel, callback));
            }
        });
    }
}

impl ChannelContext<'_> {
    /// Sets a timer that closing or upgrading the channel cancels.
    pub(super) fn schedule_call(
        &mut self,
        delay: Duration,
        task: impl FnOnce(&mut dyn Driver, &mut ChannelContext<'_>) -> Result + 'static,
    ) -> TimerId {
        let source = self.state.id;
        let timer = self.cx.schedule_with_id(delay, move |cx, timer| {
            Endpoint::visit(cx, source, |endpoint, cx| {
                endpoint.state.extras().timers.remove(&timer);
                endpoint.call(cx, Work::Timer, task);
            });
        });
        self.state.extras().timers.insert(timer);
        timer
    }
}

impl<H: Handler> Copy for Locate<H> {}
impl<H: Handler> Clone for Locate<H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: Handler> Copy for Target<H> {}
impl<H: Handler> Clone for Target<H> {
    fn clone(&self) -> Self {
        *self
    }
}
