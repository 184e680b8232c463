//! A loop's task queue: many producers, first in first out, bounded, and closed exactly.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{PoisonError, RwLock};

use crossbeam_queue::SegQueue;

use super::counters::Counter;
use super::sleep::Sleep;
use super::{LoopContext, SourceId};
use crate::selector::Waker;
use crate::{Refusal, Refused};

pub(super) enum Task {
    Run(Box<dyn FnOnce(&mut LoopContext) + Send>),
    /// The commonest task, which needs no allocation.
    Wake(SourceId),
}

/// The top bit of `admitted`.
const CLOSED: u64 = 1 << 63;

pub(super) struct TaskQueue {
    tasks: SegQueue<Task>,
    /// All the tasks that were ever admitted. Sharing a word with `CLOSED` means that none slips in late,
    /// to sit in a dead queue with whatever socket it owns.
    admitted: AtomicU64,
    /// How many of those the loop has taken. Only it writes here.
    taken: Counter,
    pub(super) sleep: Sleep,
    waker: RwLock<Waker>,
}

impl TaskQueue {
    pub(super) fn new(waker: Waker) -> Self {
        let (tasks, admitted, taken, sleep) = Default::default();
        Self { tasks, admitted, taken, sleep, waker: waker.into() }
    }

    /// Queues `task` unless `limit` are already waiting.
    pub(super) fn push<T>(&self, limit: usize, task: T, wrap: impl FnOnce(T) -> Task) -> Result<(), Refused<T>> {
        let before = self.admitted.fetch_add(1, Ordering::Relaxed);
        if before >= CLOSED || self.waiting_of(before) >= limit {
            self.admitted.fetch_sub(1, Ordering::Relaxed);
            let reason = if before >= CLOSED { Refusal::Stopped } else { Refusal::Full };
            return Err(Refused { reason, value: task });
        }
        self.tasks.push(wrap(task));
        if self.sleep.must_wake() {
            self.wake();
        }
        Ok(())
    }

    pub(super) fn wake(&self) {
        if let Err(error) = self.waker.read().unwrap_or_else(PoisonError::into_inner)() {
            log::error!("cannot wake an event loop: {error}");
        }
    }

    pub(super) fn set_waker(&self, waker: Waker) {
        *self.waker.write().unwrap_or_else(PoisonError::into_inner) = waker;
    }

    pub(super) fn pop(&self) -> Option<Task> {
        let task = self.tasks.pop()?;
        self.taken.add(1);
        Some(task)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Includes any task that a producer is about to push.
    pub(super) fn waiting(&self) -> usize {
        self.waiting_of(self.admitted.load(Ordering::Relaxed) & !CLOSED)
    }

    fn waiting_of(&self, admitted: u64) -> usize {
        admitted.saturating_sub(self.taken.get()) as usize
    }

    pub(super) fn close(&self) {
        self.admitted.fetch_or(CLOSED, Ordering::Relaxed);
    }
}
