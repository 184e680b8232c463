//! The first phase of a turn: deciding how long to wait, waiting, and replacing a selector that has
//! stopped waiting.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use super::{LoopContext, Signals, SourceId, Time};
use crate::selector::{Opened, Readiness, Selector, Wait};

/// After this many blocking selects in a row that return early with nothing, the selector is rebuilt.
const SPIN_LIMIT: u32 = 512;

/// If it cannot be rebuilt, a pause this long keeps the spin from taking a whole core.
const PAUSE_AFTER_FAILED_REBUILD: Duration = Duration::from_millis(10);

/// What a loop does when it has nothing to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SelectStrategy {
    /// It sleeps until there is something.
    #[default]
    Block,
    /// It keeps looking, which saves the wake-up and takes a whole core.
    BusyWait,
    /// It keeps looking for this long, then sleeps.
    BusyWaitFor(Duration),
}

pub(crate) type OpenSelector = Arc<dyn Fn() -> io::Result<Opened> + Send + Sync>;

pub(crate) struct Selecting {
    selector: Box<dyn Selector>,
    is_level_triggered: bool,
    reopen: OpenSelector,
    busy_wait: Duration,
    /// When the present spell with nothing to do began, or `NEVER`.
    idle_from: Time,
    early_returns: u32,
}

impl Selecting {
    pub(crate) fn new(selector: Box<dyn Selector>, reopen: OpenSelector, strategy: SelectStrategy) -> Self {
        let busy_wait = match strategy {
            SelectStrategy::Block => Duration::ZERO,
            SelectStrategy::BusyWait => Duration::MAX,
            SelectStrategy::BusyWaitFor(duration) => duration,
        };
        let is_level_triggered = selector.is_level_triggered();
        Self { selector, is_level_triggered, reopen, busy_wait, idle_from: Time::NEVER, early_returns: 0 }
    }
}

impl LoopContext {
    pub(super) fn select(&mut self) -> io::Result<()> {
        let (busy, deadline, now) = (self.has_work(), self.next_deadline(), self.clock.recent());
        let (selecting, queue) = (&mut self.selecting, &self.event_loop.0.queue);
        selecting.idle_from = if busy { Time::NEVER } else { selecting.idle_from.min(now) };
        let sleepy = now >= selecting.idle_from + selecting.busy_wait;
        let wait = match sleepy && queue.sleep.may_block(|| !queue.is_empty()) {
            true => deadline.map_or(Wait::Forever, |deadline| Wait::Until(self.clock.instant(deadline))),
            false => Wait::No,
        };
        let mut selected = false;
        let outcome = selecting.selector.select(wait, &mut |token, readiness| {
            selected = true;
            self.sources.selected(token, readiness);
        });
        if sleepy {
            queue.sleep.woke();
        }
        if selected || !queue.is_empty() {
            selecting.idle_from = Time::NEVER;
        }

        self.clock.read();
        let early = wait != Wait::No && !selected && !self.has_work();
        self.selecting.early_returns = if early { self.selecting.early_returns + 1 } else { 0 };
        if self.selecting.early_returns >= SPIN_LIMIT {
            self.rebuild_selector();
        }
        outcome
    }

    /// No wake-up is lost, since the loop looks at its queue before it sleeps on the new selector. No event
    /// is, since registering reports whatever is ready.
    #[cold]
    fn rebuild_selector(&mut self) {
        self.selecting.early_returns = 0;
        match (self.selecting.reopen)() {
            Ok((selector, waker)) => {
                self.selecting.selector = selector;
                self.event_loop.0.queue.set_waker(waker);
                self.sources.wake_all(Signals::REGISTER);
                self.event_loop.counters().selector_rebuilds.add(1);
                self.warn(format_args!("the selector returned early {SPIN_LIMIT} times in a row, and was rebuilt"));
            }
            Err(error) => {
                self.warn(format_args!("the selector spins, and cannot be rebuilt: {error}"));
                std::thread::sleep(PAUSE_AFTER_FAILED_REBUILD);
            }
        }
    }

    #[inline]
    pub(crate) fn is_level_triggered(&self) -> bool {
        self.selecting.is_level_triggered
    }

    /// A source does this when it begins, and again on `Signals::REGISTER`.
    pub(crate) fn register(&mut self, fd: BorrowedFd<'_>, id: SourceId, interest: Readiness) -> io::Result<()> {
        self.selecting.selector.register(fd, id.token(), interest)
    }

    /// Only a level-triggered selector needs to know.
    pub(crate) fn set_interest(&mut self, fd: BorrowedFd<'_>, id: SourceId, interest: Readiness) -> io::Result<()> {
        self.selecting.selector.set_interest(fd, id.token(), interest)
    }

    /// For a descriptor that stays open, here or in another process.
    pub(crate) fn deregister(&mut self, fd: BorrowedFd<'_>) {
        // It fails only if the descriptor is not registered.
        let _ = self.selecting.selector.deregister(fd);
    }

    /// For a descriptor that is about to be closed.
    #[inline]
    pub(crate) fn release(&mut self, fd: BorrowedFd<'_>) {
        if self.is_level_triggered() {
            self.deregister(fd);
        }
    }
}
