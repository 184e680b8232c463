//! What a channel does between callbacks, and in what order.
//!
//! `next_step` is a pure function of the state. The loop asks it both what to do and whether anything
//! is left to do, so no wish that a callback recorded can be forgotten.

use super::driver::Event;
use super::stack::StageEvent;
use super::state::{Extras, Failure, Origin};
use super::{CloseReason, Endpoint, Flags, Leftover};
use crate::Refusal;
use crate::event_loop::{LoopContext, Work};

/// More than any sequence that ends. A handler that keeps raising events goes on next turn.
const STEPS_PER_SETTLE: usize = 16;

/// The flags that can call for a step.
const UNSETTLED: Flags = Flags::INACTIVE
    .union(Flags::INPUT_ENDED)
    .union(Flags::OUTPUT_LOST)
    .union(Flags::WANTS_CLOSE)
    .union(Flags::WANTS_SHUTDOWN)
    .union(Flags::WANTS_CLOSE_WHEN_DONE)
    .union(Flags::TELL_WRITABLE)
    .union(Flags::TELL_DRAINING);

enum Step {
    StartLayers,
    Activate,
    ReleaseParked,
    Error,
    LeaveGroups,
    CloseMailbox(Refusal),
    Seal,
    Upgrade,
    Draining,
    Writable,
    Mail,
    InputClosed,
    PrepareShutdown,
    EndOutput,
    Close,
}

fn has_mail(extras: &Extras) -> bool {
    extras.mailbox.as_ref().is_some_and(|mailbox| mailbox.is_due())
}

impl Endpoint {
    #[inline]
    pub(crate) fn is_settled(&self) -> bool {
        self.is_plain() || self.next_step().is_none()
    }

    /// Does what callbacks have asked for, and delivers the events that wait.
    #[inline]
    pub(crate) fn settle(&mut self, cx: &mut LoopContext) {
        if !self.is_plain() {
            self.take_steps(cx);
        }
    }

    /// Whether it is clear at a glance that there is no step to take.
    #[inline(always)]
    fn is_plain(&self) -> bool {
        let asks_nothing = |extras: &Extras| {
            extras.failures.is_empty()
                && extras.parked.is_empty()
                && extras.upgrade.is_none()
                && extras.layers.unstarted.is_none()
                && !has_mail(extras)
        };
        let is_plain = !self.state.has(UNSETTLED) && self.state.extras.as_deref().is_none_or(asks_nothing);
        // Mail can come at any moment, and wakes the channel when it does.
        debug_assert!(!is_plain || matches!(self.next_step(), None | Some(Step::Mail)));
        is_plain
    }

    fn next_step(&self) -> Option<Step> {
        let state = &self.state;
        let extra = |test: fn(&Extras) -> bool| state.extras.as_deref().is_some_and(test);
        let owes_nothing = state.in_flight() == 0;
        let after_mail = |refusal, step| match state.extras.as_deref() {
            Some(extras) if !extras.groups.is_empty() => Step::LeaveGroups,
            Some(Extras { mailbox: Some(_), .. }) => Step::CloseMailbox(refusal),
            _ => step,
        };
        let failure = state.extras.as_ref().and_then(|extras| extras.failures.front());
        let in_turn = |failure: &Failure| {
            matches!(failure.origin, Origin::Event | Origin::Write) || owes_nothing || state.options.max_in_flight > 1
        };
        let done_writing = || !state.is_congested() && !extra(|extras| extras.awaiting_flush > 0);
        let both_ended = state.flags.contains(Flags::INPUT_CLOSED | Flags::OUTPUT_ENDED);

        Some(if state.has(Flags::SEALED | Flags::ABORTED) {
            return None;
        } else if extra(|extras| extras.layers.unstarted.is_some()) {
            Step::StartLayers
        } else if state.has(Flags::OUTPUT_LOST) && extra(|extras| !extras.groups.is_empty()) {
            // It would hold back the publishers for as long as it has input left.
            Step::LeaveGroups
        } else if state.has(Flags::INACTIVE) {
            match (state.has(Flags::WANTS_CLOSE), self.is_handshaking()) {
                (true, _) => Step::Seal,
                (false, false) => Step::Activate,
                (false, true) => state.has(Flags::INPUT_ENDED).then_some(Step::Close)?,
            }
        } else if owes_nothing && extra(|extras| !extras.parked.is_empty()) {
            Step::ReleaseParked
        } else if failure.is_some_and(in_turn) {
            Step::Error
        } else if owes_nothing && state.has(Flags::WANTS_CLOSE) {
            after_mail(Refusal::Closed, Step::Seal)
        } else if owes_nothing && extra(|extras| extras.upgrade.is_some()) {
            after_mail(Refusal::Upgraded, Step::Upgrade)
        } else if state.has(Flags::TELL_DRAINING) {
            Step::Draining
        } else if state.has(Flags::TELL_WRITABLE) {
            Step::Writable
        } else if !state.is_congested() && extra(has_mail) {
            Step::Mail
        } else if state.has(Flags::INPUT_ENDED) && self.held.is_empty() && state.can_decode() {
            Step::InputClosed
        } else if owes_nothing && state.has(Flags::WANTS_SHUTDOWN) {
            if state.has(Flags::SHUTDOWN_PREPARED) { Step::EndOutput } else { Step::PrepareShutdown }
        } else if owes_nothing && (both_ended || state.has(Flags::WANTS_CLOSE_WHEN_DONE) && done_writing()) {
            Step::Close
        } else {
            return None;
        })
    }

    fn take_steps(&mut self, cx: &mut LoopContext) {
        for _ in 0..STEPS_PER_SETTLE {
            let Some(step) = self.next_step() else { return };
            match step {
                Step::StartLayers => self.start_layers(cx),
                Step::Activate => {
                    self.state.flags -= Flags::INACTIVE;
                    self.tell_observer_active(cx);
                    self.tell(cx, Work::Active, Event::Stage(StageEvent::Active));
                }
                Step::ReleaseParked => self.release_parked(cx),
                Step::Error => self.deliver_error(cx),
                Step::LeaveGroups => {
                    for seat in std::mem::take(&mut self.state.extras().groups).into_values() {
                        seat.catch_up(self, cx);
                        seat.leave(cx);
                    }
                }
                Step::CloseMailbox(refusal) => self.close_mailbox(cx, refusal),
                Step::Seal => self.seal(cx),
                Step::Upgrade => self.upgrade(cx),
                Step::Draining => {
                    self.state.flags -= Flags::TELL_DRAINING;
                    self.tell(cx, Work::Draining, Event::Draining);
                }
                Step::Writable => {
                    self.state.flags -= Flags::TELL_WRITABLE;
                    let awaiting = self.state.extras.iter_mut().flat_map(|extras| extras.awaiting_room.drain(..));
                    awaiting.for_each(|token| token.complete(()));
                    // A handler that streams would fill the output again before the mail ever had its turn.
                    if self.state.extras.as_deref().is_some_and(has_mail) {
                        self.deliver_mail(cx);
                    }
                    self.tell(cx, Work::Writable, Event::Writable);
                }
                Step::Mail => self.deliver_mail(cx),
                Step::InputClosed => {
                    self.state.flags |= Flags::INPUT_CLOSED;
                    self.tell(cx, Work::InputClosed, Event::InputClosed);
                }
                Step::PrepareShutdown => self.prepare_shutdown(cx),
                Step::EndOutput => {
                    self.state.flags -= Flags::WANTS_SHUTDOWN;
                    self.state.flags |= Flags::OUTPUT_ENDED;
                }
                Step::Close => {
                    let by_peer = self.state.has(Flags::INPUT_ENDED);
                    self.state.close(if by_peer { CloseReason::PeerClosed } else { CloseReason::Local });
                }
            }
        }
    }

    fn release_parked(&mut self, cx: &mut LoopContext) {
        let before = self.state.pending();
        for (depth, call) in std::mem::take(&mut self.state.extras().parked) {
            self.tell(cx, Work::Encode, Event::Stage(StageEvent::Call(depth, call)));
        }
        self.state.count_replies(before);
    }

    fn deliver_error(&mut self, cx: &mut LoopContext) {
        let Some(Failure { error, origin }) = self.state.extras().failures.pop_front() else { return };
        if origin == Origin::Write {
            self.state.flags -= Flags::WRITE_FAILED;
        }
        let (before, waiting, mut verdict) = (self.state.pending(), self.state.extras().failures.len(), Ok(()));
        self.call(cx, Work::Error, |driver, channel| {
            verdict = driver.event(channel, Event::Error(error));
            Ok(())
        });
        self.state.count_replies(before);
        // An error raised while handling one would otherwise come round for ever.
        let raised = self.state.extras().failures.drain(waiting..).next();
        match (verdict, raised) {
            (Err(error), _) | (Ok(()), Some(Failure { error, .. })) => {
                // Replies that are still in flight must not go out behind a missing one.
                if origin == Origin::Write {
                    self.state.flags |= Flags::WRITE_FAILED;
                }
                self.state.extras().failures.clear();
                self.close_for(cx, "the pipeline", error);
            }
            (Ok(()), None) if origin == Origin::Stream => self.state.close(CloseReason::Local),
            (Ok(()), None) => {}
        }
    }

    pub(super) fn deliver_mail(&mut self, cx: &mut LoopContext) {
        if let Some(mailbox) = self.state.extras().mailbox.clone() {
            self.call(cx, Work::Mail, |driver, channel| mailbox.deliver(driver, channel));
        }
    }

    fn close_mailbox(&mut self, cx: &mut LoopContext, refusal: Refusal) {
        self.state.extras().mailbox.iter().for_each(|mailbox| mailbox.close(refusal));
        self.deliver_mail(cx);
        self.state.extras().mailbox = None;
    }

    /// What this delivers may defer work, which the end of the output must then wait for.
    fn prepare_shutdown(&mut self, cx: &mut LoopContext) {
        self.state.extras().mailbox.iter().for_each(|mailbox| mailbox.refuse_writes());
        self.state.flags |= Flags::SHUTDOWN_PREPARED;
        for seat in self.state.extras().groups.values().cloned().collect::<Vec<_>>() {
            seat.catch_up(self, cx);
        }
        self.deliver_mail(cx);
    }

    fn seal(&mut self, cx: &mut LoopContext) {
        self.say_last_word(cx);
        self.state.flags |= Flags::SEALED | Flags::OUTPUT_ENDED;
        self.held.clear(&mut cx.buffers);
        self.detach(cx, Refusal::Closed);
    }

    fn upgrade(&mut self, cx: &mut LoopContext) {
        let Some(pipeline) = self.state.extras().upgrade.take() else { return };
        self.retire_handler(cx, &CloseReason::Upgraded, Refusal::Upgraded);
        let old = std::mem::replace(&mut self.driver, pipeline.driver);
        cx.contain(Work::Drop, |_| drop(old));
        self.held.prepend(pipeline.replay, &mut cx.buffers);

        let state = &mut self.state;
        state.epoch = state.epoch.wrapping_add(1);
        state.flags -= Flags::CODEC_WAITS | Flags::CODEC_EXPECTS | Flags::INPUT_CLOSED | Flags::WANTS_CLOSE_WHEN_DONE;
        state.flags |= Flags::INACTIVE | Flags::UNDECODED;
        state.flags.set(Flags::TELL_DRAINING, cx.draining().is_some());
        pipeline.layers.into_iter().for_each(|layer| state.add_layer(layer, Leftover::Feed));
    }
}
