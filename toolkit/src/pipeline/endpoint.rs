//! A channel without its socket: the pipeline, its state and its buffers. Bytes go in through
//! `receive` and come out of `wire`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::driver::{Driver, Event};
use super::held::Held;
use super::stack::StageEvent;
use super::state::ChannelState;
use super::target::Locate;
use super::{
    ChannelContext, ChannelOptions, CloseReason, Context, Ends, Flags, Handler, Idle, Leftover, Output, Pipeline,
};
use crate::event_loop::{LoopContext, Signals, SourceId, Work};
use crate::{Error, Refusal, Result};

pub(crate) struct Endpoint {
    pub(crate) state: ChannelState,
    pub(super) driver: Box<dyn Driver>,
    pub(super) held: Held,
}

impl Endpoint {
    pub(crate) fn new(id: SourceId, ends: Ends, options: Arc<ChannelOptions>, pipeline: Pipeline) -> Self {
        let (flags, output) = (Flags::INACTIVE, Output::default());
        let mut state = ChannelState { id, flags, epoch: 0, options, ends, output, replies: 0, extras: None };
        pipeline.layers.into_iter().for_each(|layer| state.add_layer(layer, Leftover::Feed));
        Self { state, driver: pipeline.driver, held: Held::default() }
    }

    /// Reaches a channel of this loop, and has it act on the changes at the end of the turn.
    pub(crate) fn visit<R>(
        cx: &mut LoopContext,
        id: SourceId,
        visit: impl FnOnce(&mut Self, &mut LoopContext) -> R,
    ) -> Option<R> {
        cx.wake(id, Signals::empty());
        cx.reach(id, visit)
    }

    /// Runs a callback, unless the channel is past having any. An error goes to the handler, and a
    /// panic closes the channel.
    #[inline]
    pub(super) fn call(
        &mut self,
        cx: &mut LoopContext,
        kind: Work,
        callback: impl FnOnce(&mut dyn Driver, &mut ChannelContext<'_>) -> Result,
    ) {
        self.call_driver(cx, kind, |driver, channel| {
            let result = callback(driver, channel);
            driver.poll(channel);
            channel.state.report(result);
        });
    }

    /// The same, for a call that itself polls the codec and reports errors.
    #[inline(always)]
    pub(super) fn call_driver(
        &mut self,
        cx: &mut LoopContext,
        kind: Work,
        callback: impl FnOnce(&mut dyn Driver, &mut ChannelContext<'_>),
    ) {
        if self.state.has(Flags::SEALED | Flags::ABORTED) {
            return;
        }
        self.show(cx);
        let (driver, state) = (&mut *self.driver, &mut self.state);
        if let Err((kind, panic)) = cx.watch_from(kind, |cx| callback(driver, &mut ChannelContext { state, cx })) {
            self.break_down(cx, kind, panic);
        }
    }

    /// Tells the watchdog whose callbacks come next.
    #[inline]
    pub(super) fn show(&self, cx: &mut LoopContext) {
        cx.show_channel(self.driver.handler_name(), &self.state.ends.peer);
    }

    pub(super) fn tell(&mut self, cx: &mut LoopContext, kind: Work, event: Event<'_>) {
        self.call(cx, kind, |driver, channel| driver.event(channel, event));
    }

    /// Runs `callback` with the handler, if that is an `H`.
    pub(crate) fn with_handler<H: Handler>(
        &mut self,
        cx: &mut LoopContext,
        callback: impl FnOnce(&mut H, &mut Context<H>) -> Result,
    ) {
        if let Ok(locate) = self.driver.locate().downcast::<Locate<H>>() {
            self.call(cx, Work::Mail, |driver, channel| locate.run(driver, channel, callback));
        }
    }

    pub(crate) fn idle(&mut self, cx: &mut LoopContext, idle: Idle) {
        self.tell(cx, Work::Idle, Event::Stage(StageEvent::Idle(idle)));
    }

    /// The peer's FIN has arrived.
    pub(crate) fn hung_up(&mut self) {
        self.state.flags |= Flags::HUNG_UP;
        if let Some(remote) = self.state.extras.as_ref().and_then(|extras| extras.remote.as_ref()) {
            remote.hung_up.store(true, Ordering::Release);
        }
    }

    /// Closes without trusting the pipeline any further. What was written is still sent.
    #[cold]
    pub(super) fn break_down(&mut self, cx: &mut LoopContext, kind: Work, error: Error) {
        self.close_for(cx, kind.name(), error);
        if kind != Work::Layer {
            // No more steps will be taken, and the output cannot pass a layer that has not started.
            self.start_layers(cx);
            self.say_last_word(cx);
        }
        self.state.flags |= Flags::SEALED | Flags::OUTPUT_ENDED;
        self.detach(cx, Refusal::Closed);
    }

    /// Lets the codec tell the peer why the channel closes.
    pub(super) fn say_last_word(&mut self, cx: &mut LoopContext) {
        let Some(reason) = self.state.extras().reason.take() else { return };
        if !self.state.has(Flags::OUTPUT_ENDED | Flags::INACTIVE | Flags::WANTS_RESET) {
            let (driver, state) = (&mut self.driver, &mut self.state);
            cx.contain(Work::Encode, |cx| driver.event(&mut ChannelContext { state, cx }, Event::Seal(&reason)));
        }
        self.state.close(reason);
    }

    /// Closes because of an error, which is worth a warning unless the peer caused it.
    pub(super) fn close_for(&mut self, cx: &mut LoopContext, place: &str, error: Error) {
        if !error.is_peer_fault() {
            let (peer, handler) = (&self.state.ends.peer, self.driver.handler_name());
            cx.warn(format_args!("closing {peer} after an error in {place} of {handler}: {error}"));
        }
        self.state.close(CloseReason::Error(error));
    }

    /// Cuts every tie to the current handler.
    pub(super) fn detach(&mut self, cx: &mut LoopContext, refusal: Refusal) {
        let Some(extras) = &mut self.state.extras else { return };
        if let (Some(remote), Refusal::Closed) = (&extras.remote, refusal) {
            remote.closed.store(true, Ordering::Release);
        }
        // These hold users' values, whose `Drop` may panic.
        cx.contain(Work::Drop, |cx| {
            if let Some(mailbox) = extras.mailbox.take() {
                mailbox.close(refusal);
                mailbox.discard();
            }
            while let Some(timer) = extras.timers.pop_first() {
                cx.cancel(timer);
            }
            while let Some((_, seat)) = extras.groups.pop_first() {
                seat.leave(cx);
            }
            extras.in_flight.clear();
            extras.awaiting_room.clear();
            extras.parked.clear();
            extras.awaiting_flush = 0;
            extras.upgrade = None;
            extras.shortcut = None;
        });
    }

    /// Gives the handler its last callback.
    pub(super) fn retire_handler(&mut self, cx: &mut LoopContext, reason: &CloseReason, refusal: Refusal) {
        self.detach(cx, refusal);
        if !self.state.has(Flags::INACTIVE) {
            self.state.flags |= Flags::RETIRING;
            self.show(cx);
            let (driver, state) = (&mut self.driver, &mut self.state);
            cx.contain(Work::Closed, |cx| driver.event(&mut ChannelContext { state, cx }, Event::Closed(reason)));
            self.state.flags -= Flags::RETIRING;
            self.detach(cx, refusal);
        }
    }

    /// Ends the channel, for the reason that was recorded.
    pub(crate) fn finish(&mut self, cx: &mut LoopContext) -> CloseReason {
        self.state.flags |= Flags::SEALED | Flags::OUTPUT_ENDED;
        let reason = self.state.extras().reason.take().unwrap_or(CloseReason::Local);
        log::debug!("{} closed: {}", self.state.ends.peer, reason.to_string().escape_debug());
        self.retire_handler(cx, &reason, Refusal::Closed);
        self.held.clear(&mut cx.buffers);
        if let Some(mut observer) = self.state.extras().observer.take() {
            let why = Error::other(format!("the connection to {} ended ({reason})", self.state.ends.peer));
            cx.contain(Work::Task, |cx| observer.ended(cx, why));
        }
        reason
    }

    /// Whether the held input may contain a whole frame.
    pub(crate) fn has_undecoded(&self) -> bool {
        self.state.has(Flags::UNDECODED) && !self.held.is_empty()
    }

    /// Whether the channel holds back its input for something that can end though nothing is sent any more.
    pub(crate) fn will_resume_without_output(&self) -> bool {
        let awaits_room = self.state.extras.as_ref().is_some_and(|extras| !extras.awaiting_room.is_empty());
        self.state.is_holding_back() && !self.state.has(Flags::WANTS_CLOSE | Flags::CODEC_WAITS) && !awaits_room
    }
}
