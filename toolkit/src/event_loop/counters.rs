//! What a loop counts. Only its own thread writes, so a count costs a plain load and store, and any
//! thread can read one while the loop is stuck.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }
}

/// On cache lines of its own, away from the task queue that other threads write to.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Counters {
    pub(crate) bytes_read: Counter,
    pub(crate) bytes_written: Counter,
    pub(crate) io_nanos: Counter,
    pub(crate) task_nanos: Counter,
    pub(crate) timers: Counter,
    pub(crate) opened: Counter,
    pub(crate) selector_rebuilds: Counter,
    /// By the index of the reason.
    pub(crate) closed: [Counter; 16],
}

impl Counters {
    /// Adds the totals of `other`.
    pub(crate) fn absorb(&self, other: &Self) {
        self.totals().zip(other.totals()).for_each(|(own, other)| own.add(other.get()));
    }

    fn totals(&self) -> impl Iterator<Item = &Counter> {
        let Self { bytes_read, bytes_written, io_nanos, task_nanos, opened, selector_rebuilds, closed, timers: _ } =
            self;
        [bytes_read, bytes_written, io_nanos, task_nanos, opened, selector_rebuilds].into_iter().chain(closed)
    }
}
