//! Counting the tasks that have run, at the least cost to each.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};

use anyhow::Result;
use clap::ValueEnum;

/// How many tasks are queued before they are waited for.
pub const BATCH: usize = 1_000;

/// Who queues the tasks.
#[derive(Clone, Copy, ValueEnum)]
pub enum Caller {
    Thread,
    Loop,
}

static TICKS: AtomicUsize = AtomicUsize::new(0);
static GOAL: AtomicUsize = AtomicUsize::new(0);
static WAITER: OnceLock<Thread> = OnceLock::new();

/// The whole of a task's work.
pub fn tick() {
    if TICKS.fetch_add(1, Ordering::AcqRel) + 1 == GOAL.load(Ordering::Acquire) {
        WAITER.wait().unpark();
    }
}

/// Calls `start`, sleeps until there have been `goal` ticks, and tells how many there were. Only the main
/// thread calls it.
pub fn count_ticks(goal: usize, start: impl FnOnce() -> Result<()>) -> Result<usize> {
    WAITER.get_or_init(thread::current);
    GOAL.store(goal, Ordering::Release);
    start()?;
    while TICKS.load(Ordering::Acquire) < goal {
        thread::park();
    }
    Ok(TICKS.swap(0, Ordering::AcqRel))
}
