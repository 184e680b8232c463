//! A group's members on one loop. No borrow is held across a call into a channel, since its callbacks
//! may join and leave.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::rc::{Rc, Weak};
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use slab::Slab;

use super::lane::Lane;
use super::log::Cursor;
use super::member::Member;
use super::overseer::Overseer;
use super::sweep::Sweep;
use super::{ChannelGroup, SharedProtocol, SlowMember};
use crate::event_loop::{LoopContext, LoopLocal, Signals};
use crate::pipeline::{CloseReason, Endpoint};

/// Each loop's rosters, by their group's key.
type Rosters = RefCell<HashMap<usize, Weak<dyn Any>>>;

static ROSTERS: LazyLock<LoopLocal<Rosters>> = LazyLock::new(|| LoopLocal::new(|_| Rosters::default()));

/// A member is in `due` if it has something to get, in `caught_up` if not, and in neither while its peer
/// does not read. One that has left may linger in either.
pub(super) struct Roster<P: SharedProtocol> {
    pub(super) group: ChannelGroup<P>,
    pub(super) lane: Arc<Lane<P>>,
    pub(super) end: RefCell<Cursor<P>>,
    pub(super) members: RefCell<Slab<Rc<Member<P>>>>,
    pub(super) due: RefCell<VecDeque<Rc<Member<P>>>>,
    pub(super) caught_up: RefCell<Vec<Rc<Member<P>>>>,
    /// Its last member has left.
    pub(super) ended: Cell<bool>,
}

impl<P: SharedProtocol> Roster<P> {
    /// This loop's roster of `group`, made for the first member.
    pub(super) fn of(group: &ChannelGroup<P>, cx: &mut LoopContext) -> Rc<Self> {
        let rosters = ROSTERS.get(cx);
        if let Some(roster) = rosters.borrow().get(&group.key()).and_then(|roster| roster.upgrade()?.downcast().ok()) {
            return roster;
        }
        let mut made = None;
        cx.add_source(|cx, sweep| {
            let lane = Arc::new(Lane::new(cx.event_loop().clone(), sweep, group.0.gate.clone(), group.0.slow_member));
            group.0.lanes.rcu(|lanes| [&lanes[..], std::slice::from_ref(&lane)].concat());
            let (end, (members, due, caught_up, ended)) = (RefCell::new(Cursor::new()), Default::default());
            Sweep::new(
                made.insert(Rc::new(Self { group: group.clone(), lane, end, members, due, caught_up, ended })).clone(),
            )
        });
        let roster = made.expect("the source was built");
        rosters.borrow_mut().insert(group.key(), Rc::downgrade(&roster) as _);
        roster
    }

    /// Moves what has arrived onto the log.
    pub(super) fn pull(&self) {
        if let Some(overseer) = &self.lane.overseer {
            self.report_to(overseer);
        }
        if self.end.borrow_mut().append_from(&self.lane) {
            self.due.borrow_mut().extend(self.caught_up.borrow_mut().drain(..));
        }
    }

    /// Shows that this thread runs, and deals with what its members missed while it did not.
    fn report_to(&self, overseer: &Overseer) {
        overseer.looks.fetch_add(1, Ordering::Relaxed);
        if self.group.0.slow_member == SlowMember::Skip {
            overseer.cut_off.store(false, Ordering::SeqCst);
            let missed = overseer.missed.swap(0, Ordering::Relaxed) * self.members.borrow().len() as u64;
            self.group.0.skipped.fetch_add(missed, Ordering::Relaxed);
        } else if self.is_cut_off() {
            // As a task, since a member may be the caller.
            let members: Vec<_> = self.members.borrow().iter().map(|(_, member)| member.id.source).collect();
            self.lane.event_loop.post(move |cx| {
                for member in members {
                    Endpoint::visit(cx, member, |endpoint, _| endpoint.state.abort(CloseReason::TooSlow));
                }
            });
        }
    }

    /// About how many members have something to get, or will with the next pull.
    pub(super) fn to_serve(&self) -> usize {
        self.due.borrow().len() + self.caught_up.borrow().len()
    }

    /// Publishers go on when the backlog is down to this.
    pub(super) fn half(&self) -> usize {
        self.group.0.capacity / 2
    }

    /// Whether its members have missed broadcasts, and will get no more.
    pub(super) fn is_cut_off(&self) -> bool {
        self.group.0.slow_member != SlowMember::Skip
            && self.lane.overseer.as_ref().is_some_and(|overseer| overseer.cut_off.load(Ordering::SeqCst))
    }

    /// Returns the member's slot. It gets what is broadcast from now on.
    pub(super) fn add(&self, member: Rc<Member<P>>) -> usize {
        self.pull();
        member.cursor.replace(Some(self.end.borrow().clone()));
        self.group.0.members.fetch_add(1, Ordering::Relaxed);
        self.caught_up.borrow_mut().push(member.clone());
        self.members.borrow_mut().insert(member)
    }

    pub(super) fn remove(&self, cx: &mut LoopContext, slot: usize) {
        let member = self.members.borrow_mut().remove(slot);
        member.left.set(true);
        member.cursor.take();
        self.group.0.members.fetch_sub(1, Ordering::Relaxed);
        let remaining = self.members.borrow().len();
        if self.caught_up.borrow().len() > 2 * remaining {
            self.caught_up.borrow_mut().retain(|member| !member.left.get());
        }
        if remaining == 0 {
            self.ended.set(true);
            ROSTERS.get(cx).borrow_mut().remove(&self.group.key());
            self.group
                .0
                .lanes
                .rcu(|lanes| Vec::from_iter(lanes.iter().filter(|lane| !Arc::ptr_eq(lane, &self.lane)).cloned()));
        }
        // The backlog may have shrunk.
        cx.wake(self.lane.sweep, Signals::empty());
    }
}
