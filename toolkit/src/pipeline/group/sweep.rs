//! Serving a roster's members in turn.

use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::SharedProtocol;
use super::laggards::Laggards;
use super::member::Member;
use super::roster::Roster;
use crate::event_loop::{Flow, LoopContext, Signals, Source, Time};
use crate::pipeline::Endpoint;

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

pub(super) struct Sweep<P: SharedProtocol> {
    roster: Rc<Roster<P>>,
    laggards: Laggards<P>,
    /// How many broadcasts there had been when no member was last due, and the end of any wait since.
    served: u64,
    gather_until: Option<Time>,
}

impl<P: SharedProtocol> Source for Sweep<P> {
    fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        if self.roster.ended.get() || signals.contains(Signals::TERMINATE) {
            self.laggards.end_grace(cx);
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
        self.laggards.deal_with(cx, any_blocked, signals.contains(Signals::DEADLINE));
        if !self.roster.due.borrow().is_empty() {
            return Flow::Again;
        }
        (self.served, self.gather_until) = (self.roster.end.borrow().count, None);
        Flow::Idle
    }
}

impl<P: SharedProtocol> Sweep<P> {
    pub(super) fn new(roster: Rc<Roster<P>>) -> Self {
        Self { laggards: Laggards::new(roster.clone()), roster, served: 0, gather_until: None }
    }

    /// Begins to wait for the rest of a burst, at most once until the members have caught up.
    fn begin_gathering(&mut self, cx: &mut LoopContext) -> bool {
        let (now, due) = (cx.clock.recent(), self.roster.due.borrow().len());
        let is_small = self.roster.lane.backlog.load(Ordering::Relaxed) < GATHERED.min(self.roster.half());
        let is_burst = self.roster.end.borrow().count > self.served + 1;
        let begins =
            self.gather_until.is_none() && !self.laggards.are_in_grace() && is_burst && is_small && due >= GATHER_FROM;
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
}
