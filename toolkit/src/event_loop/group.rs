//! A fixed set of loops, their threads, and the chooser that picks among them.

mod builder;

pub use builder::EventLoopGroupBuilder;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use super::select::OpenSelector;
use super::watchdog::Watchdog;
use super::{
    Chooser, Clock, EventLoop, IoRatio, LoopContext, Rundown, SelectStrategy, Selecting, Shutdown, ShutdownReport,
    dedicated,
};
use crate::Result;
use crate::selector::{Selector, Transport};
use crate::support::{lock, opaque_debug};

/// How long past the timeout a loop may take to close its channels before it counts as stuck.
const STOP_GRACE: Duration = Duration::from_secs(1);

/// Event loops that share the work of a server or client. One group can accept, serve and dial.
///
/// Clones refer to the same loops. Dropping the last one stops them at once; call
/// [`shutdown`](Self::shutdown) first to stop them gracefully.
///
/// ```
/// use eddyline::{EventLoopGroup, LeastConnections, Shutdown};
///
/// let workers = EventLoopGroup::builder().threads(2).chooser(LeastConnections::default()).build()?;
/// assert_eq!(workers.loops()[1].name(), "worker-1");
/// assert!(workers.shutdown(Shutdown::default()).is_clean());
/// # eddyline::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct EventLoopGroup(Arc<Group>);

opaque_debug!(EventLoopGroup);

struct Group {
    rundown: Arc<Rundown>,
    chooser: Box<dyn Chooser>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    watchdog: Option<Watchdog>,
    settings: Settings,
}

impl EventLoopGroup {
    /// Starts a group with the default settings.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Begins to describe a group.
    pub fn builder() -> EventLoopGroupBuilder {
        EventLoopGroupBuilder::default()
    }

    /// The loops, in the order of their indices. Under [`Transport::ThreadPerChannel`] they run listeners,
    /// tasks and timers, and each channel has a further loop of its own.
    pub fn loops(&self) -> &[EventLoop] {
        &self.0.rundown.loops
    }

    /// The loop that the chooser picks.
    pub fn next(&self) -> &EventLoop {
        let loops = self.loops();
        &loops[self.0.chooser.choose(loops) % loops.len()]
    }

    /// The transport that it runs on.
    pub fn transport(&self) -> Transport {
        self.loops()[0].transport()
    }

    /// The loop for a new channel. A dedicated one must then be given a task, or it waits for ever.
    pub(crate) fn assign(&self) -> Result<EventLoop> {
        match self.transport() {
            Transport::ThreadPerChannel => dedicated::start(&self.0.rundown, &self.0.settings),
            _ => Ok(self.next().clone()),
        }
    }

    /// Has every source on every loop run once.
    pub(crate) fn wake_sources(&self) {
        let dedicated = lock(&self.0.rundown.dedicated);
        // A dedicated loop would take this for its first task, and end before its channel came.
        let in_use =
            dedicated.loops.iter().map(|(_, event_loop)| event_loop).filter(|one| one.counters().opened.get() > 0);
        for event_loop in self.loops().iter().chain(in_use) {
            event_loop.post(|cx| cx.sources.wake_all(super::Signals::empty()));
        }
    }

    pub(crate) fn rundown(&self) -> &Arc<Rundown> {
        &self.0.rundown
    }

    /// Closes the listeners, tells the handlers, lets work in flight finish, and stops the loops once no
    /// channel is left or at the timeout. It may be called more than once.
    ///
    /// On a loop's thread it only begins the shutdown, and the report is empty.
    pub fn shutdown(&self, shutdown: Shutdown) -> ShutdownReport {
        self.0.shutdown(shutdown)
    }

    pub(crate) fn begin_shutdown(&self, shutdown: Shutdown) {
        self.0.rundown.begin(shutdown);
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Group {
    fn shutdown(&self, shutdown: Shutdown) -> ShutdownReport {
        self.rundown.begin(shutdown);
        if EventLoop::current().is_some() {
            return ShutdownReport::default();
        }
        let report = self.rundown.wait(shutdown.timeout.saturating_add(STOP_GRACE));
        let threads = std::mem::take(&mut *lock(&self.threads));
        if report.stuck_loops == 0 {
            threads.into_iter().for_each(|thread| drop(thread.join()));
        }
        report
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !lock(&self.threads).is_empty() {
            self.shutdown(Shutdown::NOW);
        }
        self.watchdog.iter().for_each(Watchdog::stop);
    }
}

/// What each loop of a group is started with.
pub(super) struct Settings {
    pub(super) name: String,
    pub(super) io_ratio: IoRatio,
    pub(super) strategy: SelectStrategy,
    pub(super) max_channel_threads: usize,
}

impl Settings {
    /// The body of a loop's thread.
    pub(super) fn runner(
        &self,
        event_loop: EventLoop,
        selector: Box<dyn Selector>,
        reopen: OpenSelector,
        watchdog: Option<Watchdog>,
    ) -> impl FnOnce() + Send + use<> {
        let (selecting, io_ratio) = (Selecting::new(selector, reopen, self.strategy), self.io_ratio);
        move || {
            let mut cx = LoopContext::new(event_loop.clone(), selecting, Clock::system(), io_ratio);
            cx.watched.by = watchdog;
            event_loop.enter(|| cx.run());
        }
    }
}

#[cfg(test)]
mod tests;
