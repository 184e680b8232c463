//! Serving a roster's members in turn, and dealing with those that fall behind.

use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::member::Member;
use super::roster::Roster;
use super::{SharedProtocol, SlowMember};
use crate::event_loop::{Flow, LoopContext, Signals, Source, Time, TimerId};
use crate::pipeline::footprint::CHARGED_EVERY;
use crate::pipeline::{CloseReason, Endpoint};

/// Members served per turn. The rest wait, and whatever is broadcast by then joins their one write.
const MEMBERS_PER_TURN: usize = 32;

/// In a burst, a member that is served before its end needs a second write. So once a second broadcast has
/// come, a large room waits for a tenth of the time that serving it takes, unless the writes are large already.
const GATHER_FROM: usize = 128;
const GATHER_PER_MEMBER: Duration = Duration::from_nanos(500);
const LONGEST_GATHER: Duration = Duration::from_millis(1);
const GATHERED: usize = 32 * 1024;

/// How much one member is given at a time.
const SERVING: usize = 128 * 1024;

/// The kernel has room for a slow reader long before it says so, so during a grace period the blocked
/// members are nudged this many times.
const NUDGES: u32 = 16;

pub(super) struct Sweep<P: SharedProtocol> {
    roster: Rc<Roster<P>>,
    /// The grace period's timer, and the nudges that are left.
    grace: Option<(TimerId, u32)>,
    /// The member that the backlog is charged to, and the backlog when one was last looked for.
    debtor: Option<Rc<Member<P>>>,
    charged: usize,
    /// How many broadcasts there had been when no member was last due, and the end of any wait since.
    served: u64,
    gather_until: Option<Time>,
}

impl<P: SharedProtocol> Source for Sweep<P> {
    fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        if self.roster.ended.get() || signals.contains(Signals::TERMINATE) {
            self.end_grace(cx);
            return Flow::Done;
        }
        if self.gather_until.is_some_and(|until| cx.clock.recent() < until) {
            return Flow::Idle;
        }
        self.roster.pull();
        if self.begin_gathering(cx) {
            return Flow::Idle;
        }
        let mut any_blocked = false;
        for _ in 0..MEMBERS_PER_TURN {
            let Some(member) = self.roster.due.borrow_mut().pop_front() else { break };
            self.serve(cx, member.clone());
            any_blocked |= member.blocked.get();
        }
        match self.roster.group.0.slow_member {
            _ if !self.is_full() => self.end_grace(cx),
            SlowMember::Skip => self.skip_laggards(),
            SlowMember::DisconnectAfter(grace) => self.give_grace(cx, grace, signals.contains(Signals::DEADLINE)),
        }
        self.charge(cx, any_blocked);
        if !self.roster.due.borrow().is_empty() {
            return Flow::Again;
        }
        (self.served, self.gather_until) = (self.roster.end.borrow().count, None);
        Flow::Idle
    }
}

impl<P: SharedProtocol> Sweep<P> {
    pub(super) fn new(roster: Rc<Roster<P>>) -> Self {
        Self { roster, grace: None, debtor: None, charged: 0, served: 0, gather_until: None }
    }

    /// Begins to wait for the rest of a burst, at most once until the members have caught up.
    fn begin_gathering(&mut self, cx: &mut LoopContext) -> bool {
        let (now, due) = (cx.clock.recent(), self.roster.due.borrow().len());
        let is_small = self.roster.lane.backlog.load(Ordering::Relaxed) < GATHERED.min(self.half());
        let is_burst = self.roster.end.borrow().count > self.served + 1;
        let begins = self.gather_until.is_none() && self.grace.is_none() && is_burst && is_small && due >= GATHER_FROM;
        if begins {
            let until = now + LONGEST_GATHER.min(GATHER_PER_MEMBER.saturating_mul(due as u32));
            cx.signal_at(*self.gather_until.insert(until), self.roster.lane.sweep);
        }
        begins
    }

    fn serve(&self, cx: &mut LoopContext, member: Rc<Member<P>>) {
        if member.left.get() {
            return;
        }
        let is_over = |endpoint: &Endpoint| endpoint.state.pending() > endpoint.state.options.high_water;
        let may_block = cx.reach(member.id.source, |endpoint: &mut Endpoint, cx| {
            endpoint.borrow_buffers(cx);
            member.feed(endpoint, cx, SERVING);
            is_over(endpoint)
        });
        cx.run_source(member.id.source);
        if may_block == Some(true) {
            cx.reach(member.id.source, |endpoint, cx| is_over(endpoint).then(|| self.block(&member, endpoint, cx)));
        }
        let at_end = member.cursor.borrow().as_ref().filter(|_| !member.blocked.get()).map(|cursor| cursor.is_at_end());
        match at_end {
            Some(true) => self.roster.caught_up.borrow_mut().push(member),
            Some(false) => self.roster.due.borrow_mut().push_back(member),
            None => {}
        }
    }

    /// Leaves `member` out until all that it has been given has reached the kernel.
    #[cold]
    fn block(&self, member: &Rc<Member<P>>, endpoint: &mut Endpoint, cx: &mut LoopContext) {
        member.blocked.set(true);
        let (roster, member) = (Rc::downgrade(&self.roster), member.clone());
        let unblock = move |cx: &mut LoopContext| {
            let Some(roster) = roster.upgrade() else { return };
            member.blocked.set(false);
            roster.due.borrow_mut().push_back(member);
            cx.wake(roster.lane.sweep, Signals::empty());
        };
        endpoint.state.put_marker(cx, Box::new(unblock));
    }

    /// Charges the log to the laggard that is furthest behind, since only its leaving frees any of it.
    fn charge(&mut self, cx: &mut LoopContext, any_blocked: bool) {
        let backlog = self.roster.lane.backlog.load(Ordering::Relaxed) / CHARGED_EVERY * CHARGED_EVERY;
        let has_changed_hands = self.debtor.as_ref().map_or(any_blocked, |debtor| !debtor.lags());
        if std::mem::replace(&mut self.charged, backlog) == backlog && (backlog == 0 || !has_changed_hands) {
            return;
        }
        let offset = |member: &Rc<Member<P>>| member.cursor.borrow().as_ref().map(|cursor| cursor.offset);
        let debtor = self.laggards().into_iter().min_by_key(offset).filter(|_| backlog > 0);
        // The log holds each message, and its encoding for the members that are further on.
        for (member, debt) in [(std::mem::replace(&mut self.debtor, debtor.clone()), 0), (debtor, 2 * backlog)] {
            if let Some(member) = member {
                member.debt.set(debt);
                cx.recount(member.id.source);
            }
        }
    }

    /// Publishers go on when the backlog is down to this.
    fn half(&self) -> usize {
        self.roster.group.0.capacity / 2
    }

    fn is_full(&self) -> bool {
        self.roster.lane.stays_full(self.half())
    }

    fn laggards(&self) -> Vec<Rc<Member<P>>> {
        self.roster.members.borrow().iter().map(|(_, member)| member).filter(|member| member.lags()).cloned().collect()
    }

    fn skip_laggards(&self) {
        for member in self.laggards() {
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
                self.laggards().iter().for_each(|member| cx.wake(member.id.source, Signals::WRITABLE));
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
                judge && member.blocked.get() && offset < end && progress < self.half() as i64
            });
            if too_slow == Some(true) {
                Endpoint::visit(cx, member.id.source, |endpoint, _| endpoint.state.abort(CloseReason::TooSlow));
            }
        }
    }

    fn end_grace(&mut self, cx: &mut LoopContext) {
        if let Some((timer, _)) = self.grace.take() {
            cx.cancel(timer);
        }
    }
}
