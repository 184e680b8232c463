//! A channel's deadlines, all behind one timer.
//!
//! Activity only stamps a time. The timer is moved when a deadline comes closer; when it fires early
//! because a deadline has receded, it is set again.

use std::time::Duration;

use super::{Channel, Socket, Status};
use crate::event_loop::{LoopContext, Time, TimerId};
use crate::pipeline::{CloseReason, Flags, Idle};

/// Once the peer has taken everything, a closing channel waits through this much silence for its FIN.
const LINGER: Duration = Duration::from_secs(2);

/// Nothing signals that the peer has taken everything, which a close with a reset waits for.
const DELIVERY_POLL: Duration = Duration::from_millis(20);

const UNSAMPLED: u32 = u32::MAX;

pub(super) struct Timeouts {
    /// When a byte last moved either way, or the channel itself was last holding back.
    active: Time,
    /// When each idle clock last started, by `Idle`.
    idle_from: [Time; 3],
    /// When output last made progress or the present wait began, and `NEVER` with nothing to wait for.
    waiting_from: Time,
    /// When the timer fires. `timer` means nothing while this is `NEVER`.
    armed_for: Time,
    timer: TimerId,
    /// The kernel's send queue when last looked at, since the last write.
    send_queue: u32,
    /// When the frame timeout started, as a `Time::short`. It means nothing without `Flags::FRAME_TIMED`.
    frame_from: u32,
}

impl Timeouts {
    pub(super) fn new(now: Time) -> Self {
        Self {
            active: now,
            idle_from: [now; 3],
            waiting_from: Time::NEVER,
            armed_for: Time::NEVER,
            timer: TimerId::NONE,
            send_queue: 0,
            frame_from: 0,
        }
    }

    #[inline]
    pub(super) fn restart_idle_clocks(&mut self, now: Time) {
        (self.active, self.idle_from) = (now, [now; 3]);
    }

    #[inline]
    pub(super) fn read(&mut self, now: Time) {
        self.stamp(Idle::Read, now);
    }

    #[inline]
    pub(super) fn wrote(&mut self, now: Time) {
        self.stamp(Idle::Write, now);
        (self.waiting_from, self.send_queue) = (Time::NEVER, UNSAMPLED);
    }

    /// The wait for the rest of the input begins, and the peer will take nothing more.
    pub(super) fn broke(&mut self) {
        (self.waiting_from, self.send_queue) = (Time::NEVER, 0);
    }

    pub(super) fn restart_stall_clock(&mut self) {
        self.waiting_from = Time::NEVER;
    }

    #[inline]
    fn stamp(&mut self, kind: Idle, now: Time) {
        self.active = now;
        self.idle_from[kind as usize] = now;
        self.idle_from[Idle::Both as usize] = now;
    }

    pub(super) fn cancel(&mut self, cx: &mut LoopContext) {
        if std::mem::replace(&mut self.armed_for, Time::NEVER) != Time::NEVER {
            cx.cancel(self.timer);
        }
    }
}

impl<S: Socket> Channel<S> {
    #[inline]
    fn idle_deadline(&self, kind: Idle) -> Time {
        let state = &self.endpoint.state;
        match state.has(Flags::WANTS_CLOSE | Flags::INACTIVE) {
            true => Time::NEVER,
            false => self.timeouts.idle_from[kind as usize] + state.options.idle[kind as usize],
        }
    }

    #[inline]
    fn stall_deadline(&self) -> Time {
        self.timeouts.waiting_from + self.endpoint.state.options.stall()
    }

    #[inline]
    fn frame_deadline(&self, now: Time) -> Time {
        match self.endpoint.state.has(Flags::FRAME_TIMED) {
            true => now.lengthen(self.timeouts.frame_from) + self.endpoint.state.options.frame,
            false => Time::NEVER,
        }
    }

    /// When a lingering channel stops waiting for FIN, or a quiet one is closed for a shutdown.
    #[inline]
    fn silence_deadline(&self, cx: &LoopContext) -> Time {
        match cx.draining() {
            _ if self.is_lingering() && self.endpoint.state.has(Flags::WANTS_RESET) => {
                self.timeouts.active + DELIVERY_POLL
            }
            Some((_, quiet)) if self.is_lingering() => self.timeouts.active + quiet.min(LINGER),
            None if self.is_lingering() => self.timeouts.active + LINGER,
            Some((began, quiet)) if !self.endpoint.state.has(Flags::WANTS_CLOSE) => {
                self.timeouts.active.max(began) + quiet
            }
            _ => Time::NEVER,
        }
    }

    /// Makes sure that the timer fires no later than the nearest deadline.
    #[inline]
    pub(super) fn set_deadline(&mut self, cx: &mut LoopContext) {
        self.status.set(Status::HOLDING_BACK, self.endpoint.state.is_holding_back());
        // Activity only moves idle deadlines further off.
        let only_idle = self.has_only_idle_deadlines(cx);
        if !(only_idle && self.status.contains(Status::ONLY_IDLE_DEADLINES)) {
            self.status.set(Status::ONLY_IDLE_DEADLINES, only_idle);
            self.move_timer(cx);
        }
    }

    #[inline(always)]
    fn has_only_idle_deadlines(&self, cx: &LoopContext) -> bool {
        let state = &self.endpoint.state;
        !state.has(Flags::INACTIVE | Flags::WANTS_CLOSE | Flags::SEALED | Flags::IDLE_CHANGED)
            && !self.status.contains(Status::BROKEN)
            && state.pending() == 0
            && !self.endpoint.awaits_rest_of_frame()
            && self.endpoint.layers_deadline() == Time::NEVER
            && cx.draining().is_none()
    }

    #[inline(never)]
    fn move_timer(&mut self, cx: &mut LoopContext) {
        let mid_frame = self.endpoint.awaits_rest_of_frame();
        let (now, state, timeouts) = (cx.clock.recent(), &mut self.endpoint.state, &mut self.timeouts);
        if mid_frame && !state.has(Flags::FRAME_TIMED) {
            timeouts.frame_from = now.short();
        }
        state.flags.set(Flags::FRAME_TIMED, mid_frame);
        if state.take(Flags::IDLE_CHANGED) {
            timeouts.idle_from = [now; 3];
        }
        let closing = state.has(Flags::WANTS_CLOSE) && state.in_flight() == 0;
        let waiting = state.pending() > 0 || closing || self.status.contains(Status::BROKEN);
        timeouts.waiting_from = if waiting { timeouts.waiting_from.min(now) } else { Time::NEVER };

        let others = self.stall_deadline().min(self.silence_deadline(cx)).min(self.endpoint.layers_deadline());
        let others = others.min(self.frame_deadline(now));
        let deadline = Idle::ALL.into_iter().fold(others, |nearest, kind| nearest.min(self.idle_deadline(kind)));
        if deadline < self.timeouts.armed_for {
            self.timeouts.cancel(cx);
            self.timeouts.timer = cx.signal_at(deadline, self.endpoint.state.id);
            self.timeouts.armed_for = deadline;
        }
    }

    /// Acts on whichever deadlines have passed.
    pub(super) fn check_deadlines(&mut self, cx: &mut LoopContext) {
        let now = cx.turn_began();
        self.timeouts.cancel(cx);
        self.status -= Status::ONLY_IDLE_DEADLINES;
        if self.endpoint.layers_deadline() <= now {
            self.endpoint.wake_layers(cx, now);
        }
        if self.frame_deadline(cx.clock.recent()) <= now && self.endpoint.awaits_rest_of_frame() {
            self.endpoint.frame_timed_out();
        }
        let idle = |channel: &Self, kind| {
            channel.idle_deadline(kind) <= now && !channel.endpoint.state.has(Flags::IDLE_CHANGED)
        };
        let due = self.stall_deadline().min(self.silence_deadline(cx)) <= now;
        if !due && !Idle::ALL.into_iter().any(|kind| idle(self, kind)) {
            return;
        }

        let undelivered = self.sample_send_queue(now);
        if self.stall_deadline() <= now {
            return match self.is_lingering() && !undelivered {
                true => self.status |= Status::FIN_RECEIVED,
                false => self.endpoint.state.abort(CloseReason::Stalled),
            };
        }
        if self.silence_deadline(cx) <= now {
            match self.is_lingering() {
                true if !undelivered => self.status |= Status::FIN_RECEIVED,
                false if self.endpoint.state.pending() == 0 && !self.endpoint.state.is_holding_back() => {
                    self.endpoint.state.close(CloseReason::Shutdown);
                }
                // Look again after another such period, which is at least a millisecond.
                _ => self.timeouts.active = now + Duration::from_millis(1),
            }
        }
        for kind in Idle::ALL {
            if idle(self, kind) {
                self.timeouts.idle_from[kind as usize] = now;
                self.endpoint.idle(cx, kind);
                if kind == Idle::Read {
                    self.endpoint.state.flags |= Flags::STILL_SILENT;
                }
            }
        }
    }

    /// For a channel whose peer has never sent a message, while its server is full.
    #[cold]
    pub(super) fn give_way_if_silent(&mut self, now: Time) {
        let state = &self.endpoint.state;
        if state.has(Flags::WANTS_CLOSE) || state.is_holding_back() || state.pending() > 0 {
            return;
        }
        self.sample_send_queue(now);
        // Bytes that never reach the codec, such as a trickled TLS record, are no sign of life.
        let last = match self.endpoint.awaits_rest_of_frame() {
            true => self.timeouts.active,
            false => self.timeouts.idle_from[Idle::Write as usize],
        };
        if last + self.endpoint.state.options.silence_when_full <= now && self.lease.give_room() {
            self.endpoint.state.abort(CloseReason::Idle);
        }
    }

    /// Counts it as a write if the peer has been taking bytes out of the kernel's queue. Returns whether
    /// any are still there.
    fn sample_send_queue(&mut self, now: Time) -> bool {
        if self.timeouts.send_queue == 0 {
            return false;
        }
        // Our FIN takes up one place in the queue.
        let len = self.socket.send_queue_len().saturating_sub(self.status.contains(Status::FIN_QUEUED).into());
        let before = std::mem::replace(&mut self.timeouts.send_queue, len);
        if len < before && (len > 0 || before != UNSAMPLED) {
            self.timeouts.stamp(Idle::Write, now);
            self.timeouts.restart_stall_clock();
        }
        len > 0
    }
}
