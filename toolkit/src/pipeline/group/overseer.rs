//! Keeping a blocked thread from holding up a group.
//!
//! The sweep judges slow members, but on a dedicated loop it cannot run while the handler blocks. One of
//! the fixed loops therefore watches such a lane while it is full, and cuts it off if it is not looked at.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use super::lane::Lane;
use super::{SharedProtocol, SlowMember};
use crate::event_loop::{EventLoop, LoopContext};

/// A group that skips gives its members no grace, but a thread that only waits for a core needs some.
const GRACE_BEFORE_SKIPPING: Duration = Duration::from_millis(500);

pub(super) struct Overseer {
    event_loop: EventLoop,
    grace: Duration,
    watching: AtomicBool,
    /// Counts the times that the lane's own loop has looked at it.
    pub(super) looks: AtomicU64,
    /// The lane takes no more broadcasts.
    pub(super) cut_off: AtomicBool,
    /// The broadcasts that it has not taken.
    pub(super) missed: AtomicU64,
}

impl Overseer {
    pub(super) fn new(event_loop: EventLoop, slow_member: SlowMember) -> Self {
        let grace = match slow_member {
            SlowMember::DisconnectAfter(grace) => grace.max(Duration::from_millis(1)),
            SlowMember::Skip => GRACE_BEFORE_SKIPPING,
        };
        let (watching, looks, cut_off, missed) = Default::default();
        Self { event_loop, grace, watching, looks, cut_off, missed }
    }

    /// Call this when `lane` has filled.
    pub(super) fn watch<P: SharedProtocol>(lane: &Arc<Lane<P>>) {
        let Some(overseer) = lane.overseer.as_ref().filter(|overseer| !overseer.watching.swap(true, Ordering::SeqCst))
        else {
            return;
        };
        let (lane, looks, grace) = (Arc::downgrade(lane), overseer.looks.load(Ordering::Relaxed), overseer.grace);
        let judge = move |_: &mut LoopContext| lane.upgrade().iter().for_each(|lane| Self::judge(lane, looks));
        overseer.event_loop.post(move |cx| _ = cx.schedule(grace, judge));
    }

    fn judge<P: SharedProtocol>(lane: &Arc<Lane<P>>, earlier_looks: u64) {
        let Some(overseer) = &lane.overseer else { return };
        overseer.watching.store(false, Ordering::SeqCst);
        if !lane.is_full() {
            return;
        }
        if overseer.looks.load(Ordering::Relaxed) != earlier_looks {
            return Self::watch(lane);
        }
        overseer.cut_off.store(true, Ordering::SeqCst);
        lane.stays_full(usize::MAX);
        lane.wake_sweep(None);
    }
}
