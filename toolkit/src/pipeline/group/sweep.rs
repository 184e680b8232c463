//! Serving a roster's members in turn.

use std::rc::Rc;
use std::sync::atomic::Ordering;

use super::SharedProtocol;
use super::gathering::Gathering;
use super::laggards::Laggards;
use super::member::Member;
use super::roster::Roster;
use crate::event_loop::{Flow, LoopContext, Offer, Signals, Source};
use crate::pipeline::Endpoint;

/// Members served per turn. The rest wait, and whatever is broadcast by then joins their one write.
const MEMBERS_PER_TURN: usize = 32;

/// Below this a backlog makes for writes that cost more for the call than for their bytes.
const SMALL_BACKLOG: usize = 32 * 1024;

/// How much one member is given at a time.
const SERVING: usize = 128 * 1024;

pub(super) struct Sweep<P: SharedProtocol> {
    roster: Rc<Roster<P>>,
    laggards: Laggards<P>,
    gathering: Gathering,
}

impl<P: SharedProtocol> Source for Sweep<P> {
    fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        if self.roster.ended.get() || signals.contains(Signals::TERMINATE) {
            self.laggards.end_grace(cx);
            return Flow::Done;
        }
        if self.gathering.is_waiting(cx.clock.recent()) || self.begin_gathering(cx) {
            return Flow::Idle;
        }
        self.gathering.serving(cx.clock.recent());
        self.roster.pull();
        let mut any_blocked = false;
        for _ in 0..MEMBERS_PER_TURN {
            let Some(member) = self.roster.due.borrow_mut().pop_front() else { break };
            any_blocked |= !member.left.get() && self.serve(cx, member);
        }
        self.laggards.deal_with(cx, any_blocked, signals.contains(Signals::DEADLINE));
        if !self.roster.due.borrow().is_empty() {
            return Flow::Again;
        }
        self.gathering.caught_up(cx.clock.recent(), self.roster.end.borrow().count, self.roster.to_serve());
        Flow::Idle
    }
}

impl<P: SharedProtocol> Sweep<P> {
    pub(super) fn new(roster: Rc<Roster<P>>) -> Self {
        Self { laggards: Laggards::new(roster.clone()), roster, gathering: Gathering::default() }
    }

    /// The burst stays in the lane meanwhile, so that it becomes one batch.
    fn begin_gathering(&mut self, cx: &mut LoopContext) -> bool {
        let is_small = self.roster.lane.backlog.load(Ordering::Relaxed) < SMALL_BACKLOG.min(self.roster.half());
        if self.laggards.are_in_grace() || !is_small {
            return false;
        }
        let broadcasts = self.roster.end.borrow().count + self.roster.lane.len() as u64;
        let until = self.gathering.begin(cx.clock.recent(), broadcasts, self.roster.to_serve());
        until.map(|until| cx.signal_at(until, self.roster.lane.sweep)).is_some()
    }

    /// Returns whether the member is now blocked.
    fn serve(&self, cx: &mut LoopContext, member: Rc<Member<P>>) -> bool {
        if !Self::feed(cx, &member) {
            cx.flush_source(member.id.source, Signals::empty());
            cx.reach(member.id.source, |endpoint: &mut Endpoint, cx| {
                if endpoint.state.pending() > endpoint.state.options.high_water {
                    self.block(&member, endpoint, cx);
                }
            });
        }
        if member.blocked.get() {
            return true;
        }
        let at_end = member.cursor.borrow().as_ref().map(|cursor| cursor.is_at_end());
        match at_end {
            Some(true) => self.roster.caught_up.borrow_mut().push(member),
            Some(false) => self.roster.due.borrow_mut().push_back(member),
            None => {}
        }
        false
    }

    /// Returns whether all of it went straight from the log to the socket, so that the channel need not run.
    fn feed(cx: &mut LoopContext, member: &Member<P>) -> bool {
        let for_the_socket = cx.reach(member.id.source, |endpoint: &mut Endpoint, cx| {
            endpoint.borrow_buffers(cx);
            let run = member.feed(endpoint, cx, SERVING)?;
            if endpoint.is_clear_to_the_socket() && endpoint.is_settled() && !run.bytes().is_empty() {
                endpoint.state.output.return_buffer(&mut cx.buffers);
                return Some(run);
            }
            run.put(0, &mut endpoint.state);
            None
        });
        let Some(run) = for_the_socket.flatten() else { return false };
        let sent = cx.offer(member.id.source, Offer::Bytes(run.bytes()));
        let is_done = sent == run.bytes().len();
        if !is_done {
            cx.reach(member.id.source, |endpoint: &mut Endpoint, _| run.put(sent, &mut endpoint.state));
        }
        is_done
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
