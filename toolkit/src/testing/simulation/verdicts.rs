//! The promises, each checked at the moment when it could be broken.

use super::connection::Connection;
use super::dice::Event;
use super::frames::Kind;
use crate::CloseReason;

/// The documented capacity.
const MAILBOX: usize = 256 * 1024;

impl Connection {
    pub(super) fn may_have_ended(&self) -> bool {
        self.ledger().ending || self.wire().reset || self.is_closed()
    }

    fn frames_arrived(&self) -> usize {
        let script = self.script.borrow();
        script.frames_in(script.sent)
    }

    /// The handler is given frame `number`.
    pub(super) fn check_message(&self, number: usize) {
        let mut ledger = self.ledger();
        assert_eq!(number, ledger.frames_read, "input is lost, repeated or reordered");
        (ledger.frames_read, ledger.message_at) = (number + 1, self.dice.now.get());
        assert!(ledger.guards.is_empty(), "a message came during a pause");
        assert!(ledger.in_flight < self.options.max_in_flight, "a message overtook deferred work");
        assert!(!ledger.closing && !ledger.upgrading && !ledger.told_input_closed, "a message came after the end");
        if !self.dice.note_if(Event::ReadAfterReset, self.wire().reset) {
            let replies = self.tap().backlog(Kind::Direct);
            assert!(replies <= self.options.high_water, "a message came with {replies} bytes of replies unsent");
        }
    }

    /// Input is bounded if the socket is read only once every whole frame has been handled.
    pub(super) fn check_before_socket_read(&self) {
        let (ledger, script) = (self.ledger(), self.script.borrow());
        if self.partner().is_none() && !ledger.ending {
            let taken = self.bytes_taken();
            assert!(ledger.activated == 0 || ledger.frames_read == script.frames_in(taken), "input piles up");
        }
    }

    /// A mailbox has taken one more letter. It is emptied into the output only below the high water mark, or
    /// ahead of a continuation or another handler.
    pub(super) fn check_mail_backlog(&self) {
        let ledger = self.ledger();
        let bound =
            self.options.high_water + (MAILBOX + ledger.largest_mail) * (1 + ledger.continued + ledger.activated);
        assert!(self.wire().reset || self.tap().backlog(Kind::Mail) <= bound, "mail piles up");
    }

    /// The peer is told that the stream is whole.
    pub(super) fn check_fin(&self) {
        self.tap().assert_nothing_owed("before a FIN");
        match self.partner() {
            Some(partner) => assert!(partner.wire().input_ended, "a relay made up a FIN"),
            None if self.ledger().activated == 0 => {}
            None => assert!(self.ledger().ending, "a FIN that nobody asked for"),
        }
    }

    pub(super) fn check_close(&self, reason: &CloseReason, reset: bool) {
        assert!(!self.is_closed(), "the socket was closed twice");
        let (was_reset, stopped) = (self.wire().reset, self.dice.has_occurred(Event::Stop));
        if !reset && !was_reset && !self.wire().output_ended {
            self.check_fin();
        }
        if reason.is_graceful() && reset && !was_reset && !stopped {
            assert!(self.wire().output.is_empty(), "a reset destroyed the last reply");
        }
        if self.partner().is_some() {
            return self.check_relay_close(reason);
        }
        if reason.is_graceful() {
            self.tap().assert_nothing_owed("after a graceful close");
        }

        let (ledger, now, backed_up) = (self.ledger(), self.dice.now.get(), !self.wire().output.is_empty());
        assert_eq!(ledger.activated, ledger.retired, "closed did not come");
        let has_cause = match reason {
            CloseReason::Local | CloseReason::Idle => ledger.ending || ledger.activated == 0,
            CloseReason::PeerClosed => self.wire().input_ended,
            CloseReason::Shutdown => self.dice.has_occurred(Event::Shutdown),
            CloseReason::Upgraded => false,
            CloseReason::Error(_) => ledger.failed,
            CloseReason::Aborted => ledger.aborted,
            CloseReason::Broken(_) => was_reset,
            CloseReason::Stalled => backed_up && now - self.kernel().wrote_at >= self.options.stall(),
            CloseReason::OverBudget => self.dice.has_occurred(Event::Budget),
            CloseReason::TooSlow => backed_up,
            CloseReason::Forced => stopped,
        };
        assert!(has_cause, "closed as {reason} without cause");
        let excused = ledger.ending || ledger.awaiting_room > 0 || ledger.activated == 0 || self.may_have_given_up();
        if matches!(reason, CloseReason::PeerClosed | CloseReason::Broken(_)) && !excused {
            assert_eq!(ledger.frames_read, self.frames_arrived(), "input that had arrived was dropped");
        }
    }

    /// Whether a limit may have ended the wait of a broken channel for the rest of its input.
    fn may_have_given_up(&self) -> bool {
        let waited = self.kernel().reset_at.is_some_and(|at| self.dice.now.get() - at >= self.options.stall());
        waited || [Event::Stop, Event::Shutdown, Event::Budget].into_iter().any(|event| self.dice.has_occurred(event))
    }

    fn check_relay_close(&self, reason: &CloseReason) {
        let partner = self.partner().unwrap();
        let partner_broke = matches!(partner.wire().closed.as_deref(), Some(CloseReason::Broken(_)));
        let idles = self.options.idle.iter().any(|idle| *idle <= self.dice.now.get());
        if reason.is_graceful() && partner_broke && !partner.may_have_given_up() && !idles && !self.wire().reset {
            assert_eq!(self.kernel().bytes_written, partner.script.borrow().sent, "a relay dropped input at a reset");
        }
    }

    pub(super) fn check_relay_at_rest(&self, partner: &Self) {
        if !(self.is_blocked() || self.wire().reset || partner.wire().reset) {
            let passed_on = self.kernel().bytes_written == partner.script.borrow().sent;
            assert!(passed_on && self.wire().output_ended == partner.wire().input_ended, "a relay is stuck");
        }
    }

    /// No peer can make a channel wait for ever.
    pub(super) fn check_deadlines(&self) {
        let (kernel, now, stall) = (self.kernel(), self.dice.now.get(), self.options.stall());
        if let Some(reset_at) = kernel.reset_at {
            let progress = reset_at.max(kernel.read_at).max(self.ledger().message_at);
            assert!(now - progress <= 2 * stall, "a broken channel outlived the stall timeout");
        } else if let Some(stuck_at) = kernel.stuck_at {
            assert!(now - stuck_at <= 2 * stall, "stuck output outlived the stall timeout");
        }
    }

    /// The loop is about to sleep, so whatever is left undone must have a reason to wait. `closing` is the
    /// channel's own view, and `gate_may_be_shut` says that the group could be holding back its publishers.
    pub(super) fn check_at_rest(&self, closing: bool, gate_may_be_shut: bool) {
        let (blocked, was_reset) = (self.is_blocked(), self.wire().reset);
        let ledger = self.ledger();
        assert!(closing || ledger.timers.iter().all(|(_, due)| *due > self.dice.now.get()), "a timer is overdue");
        let held = !ledger.guards.is_empty() || gate_may_be_shut && self.dice.has_occurred(Event::Publish);
        let working = !ledger.tokens.is_empty() && !ledger.panicked;
        if was_reset {
            return assert!(held || working || ledger.napping_layers > 0, "a reset went unnoticed");
        } else if blocked {
            return;
        }

        self.tap().assert_nothing_owed("though the socket has room");
        if !ledger.panicked {
            assert_eq!(ledger.in_flight, ledger.tokens.len(), "a continuation was not called");
            assert_eq!(ledger.calls_in_mail, 0, "mail was not delivered");
        }
        if !ledger.ending {
            assert_eq!((ledger.awaiting_flush, ledger.frames_to_stream), (0, 0), "a writer was not called back");
        }
        if working {
            return;
        }
        let ended = self.wire().output_ended || !self.wire().output.is_empty() && closing;
        let done = ledger.told_input_closed && !ledger.upgrading;
        assert!(
            ended || !(ledger.must_end || closing || done) || self.awaits_delivery_poll(closing),
            "no FIN was sent"
        );
        if !closing {
            assert!(!ledger.upgrading, "an upgrade did not happen");
        }
        if !closing && !held {
            assert_eq!(ledger.frames_read, self.frames_arrived(), "input waits for no reason");
            assert_eq!(ledger.told_input_closed, self.wire().input_ended, "the FIN waits for no reason");
        }
    }

    /// A close with a reset looks at the send queue only now and then.
    fn awaits_delivery_poll(&self, closing: bool) -> bool {
        closing && (self.dice.has_occurred(Event::CloseWithReset) || self.dice.has_occurred(Event::RemoteEnd))
    }
}
