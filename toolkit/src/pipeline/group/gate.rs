//! Where publishers wait while any of a group's lanes is full.

use std::sync::Mutex;
use std::sync::atomic::{AtomicIsize, Ordering};

use crate::pipeline::mailbox::Waiters;
use crate::support::lock;

#[derive(Default)]
pub(super) struct Gate {
    /// It can dip below zero, when a loop empties a lane before the publisher that filled it has said so.
    full_lanes: AtomicIsize,
    waiters: Mutex<Waiters>,
}

impl Gate {
    #[inline]
    pub(super) fn is_shut(&self) -> bool {
        self.full_lanes.load(Ordering::SeqCst) > 0
    }

    /// Calls `enlist` if the gate is shut. Only then is there a lock.
    #[inline]
    pub(super) fn wait<T>(&self, enlist: impl FnOnce(&mut Waiters) -> T) -> Option<T> {
        let mut waiters = self.is_shut().then(|| lock(&self.waiters))?;
        self.is_shut().then(|| enlist(&mut waiters))
    }

    pub(super) fn lane_filled(&self) {
        self.full_lanes.fetch_add(1, Ordering::SeqCst);
    }

    pub(super) fn lane_drained(&self) {
        if self.full_lanes.fetch_sub(1, Ordering::SeqCst) <= 1 {
            let waiters = std::mem::take(&mut *lock(&self.waiters));
            waiters.release();
        }
    }
}
