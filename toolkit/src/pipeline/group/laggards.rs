//! Dealing with the members that fall behind: skipping or disconnecting them, and charging them for the log.

use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::member::Member;
use super::roster::Roster;
use super::{SharedProtocol, SlowMember};
use crate::event_loop::{LoopContext, Signals, TimerId};
use crate::pipeline::footprint::CHARGED_EVERY;
use crate::pipeline::{CloseReason, Endpoint};

/// The kernel has room for a slow reader long before it says so, so during a grace period the blocked
/// members are nudged this many times.
const NUDGES: u32 = 16;

pub(super) struct Laggards<P: SharedProtocol> {
    roster: Rc<Roster<P>>,
    /// The grace period's timer, and the nudges that are left.
    grace: Option<(TimerId, u32)>,
    /// The member that the backlog is charged to, and the backlog when one was last looked for.
    debtor: Option<Rc<Member<P>>>,
    charged: usize,
}

impl<P: SharedProtocol> Laggards<P> {
    pub(super) fn new(roster: Rc<Roster<P>>) -> Self {
        Self { roster, grace: None, debtor: None, charged: 0 }
    }

    pub(super) fn are_in_grace(&self) -> bool {
        self.grace.is_some()
    }

    /// Call this after serving members, with whether any of those was left blocked.
    pub(super) fn deal_with(&mut self, cx: &mut LoopContext, any_blocked: bool, timer_fired: bool) {
        match self.roster.group.0.slow_member {
            _ if !self.is_full() => self.end_grace(cx),
            SlowMember::Skip => self.skip(),
            SlowMember::DisconnectAfter(grace) => self.give_grace(cx, grace, timer_fired),
        }
        self.charge(cx, any_blocked);
    }

    /// Charges the log to the laggard that is furthest behind, since only its leaving frees any of it.
    fn charge(&mut self, cx: &mut LoopContext, any_blocked: bool) {
        let backlog = self.roster.lane.backlog.load(Ordering::Relaxed) / CHARGED_EVERY * CHARGED_EVERY;
        let has_changed_hands = self.debtor.as_ref().map_or(any_blocked, |debtor| !debtor.lags());
        if std::mem::replace(&mut self.charged, backlog) == backlog && (backlog == 0 || !has_changed_hands) {
            return;
        }
        let offset = |member: &Rc<Member<P>>| member.cursor.borrow().as_ref().map(|cursor| cursor.offset);
        let debtor = self.all().into_iter().min_by_key(offset).filter(|_| backlog > 0);
        // The log holds each message, and its encoding for the members that are further on.
        for (member, debt) in [(std::mem::replace(&mut self.debtor, debtor.clone()), 0), (debtor, 2 * backlog)] {
            if let Some(member) = member {
                member.debt.set(debt);
                cx.recount(member.id.source);
            }
        }
    }

    fn is_full(&self) -> bool {
        self.roster.lane.stays_full(self.roster.half())
    }

    fn all(&self) -> Vec<Rc<Member<P>>> {
        self.roster.members.borrow().iter().map(|(_, member)| member).filter(|member| member.lags()).cloned().collect()
    }

    fn skip(&self) {
        for member in self.all() {
            let end = self.roster.end.borrow().clone();
            let missed = end.count - member.cursor.replace(Some(end)).map_or(0, |cursor| cursor.count);
            self.roster.group.0.skipped.fetch_add(missed, Ordering::Relaxed);
        }
        self.is_full();
    }

    fn give_grace(&mut self, cx: &mut LoopContext, grace: Duration, timer_fired: bool) {
        let nudges = match self.grace {
            Some(_) if !timer_fired => return,
            Some((_, nudges @ 1..)) => {
                self.all().iter().for_each(|member| cx.wake(member.id.source, Signals::WRITABLE));
                nudges - 1
            }
            over => {
                self.take_marks(cx, over.is_some());
                NUDGES - 1
            }
        };
        // The signal may have been that of a gathering, with the last nudge still to come.
        self.end_grace(cx);
        let next = cx.clock.recent() + (grace / NUDGES).max(Duration::from_micros(100));
        self.grace = Some((cx.signal_at(next, self.roster.lane.sweep), nudges));
    }

    /// Notes how far each member has got. With `judge`, first aborts the laggards that have not got far
    /// enough since the last time.
    fn take_marks(&self, cx: &mut LoopContext, judge: bool) {
        let members: Vec<_> = self.roster.members.borrow().iter().map(|(_, member)| member.clone()).collect();
        let end = self.roster.end.borrow().offset;
        for member in members {
            let Some(offset) = member.cursor.borrow().as_ref().map(|cursor| cursor.offset) else { continue };
            let too_slow = cx.reach(member.id.source, |endpoint: &mut Endpoint, _| {
                let reached = offset.wrapping_sub(endpoint.state.pending() as u64);
                let progress = reached.wrapping_sub(member.mark.replace(reached)).cast_signed();
                judge && member.blocked.get() && offset < end && progress < self.roster.half() as i64
            });
            if too_slow == Some(true) {
                Endpoint::visit(cx, member.id.source, |endpoint, _| endpoint.state.abort(CloseReason::TooSlow));
            }
        }
    }

    pub(super) fn end_grace(&mut self, cx: &mut LoopContext) {
        if let Some((timer, _)) = self.grace.take() {
            cx.cancel(timer);
        }
    }
}
