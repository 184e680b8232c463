//! A fixed set of loops, their threads, and the chooser that picks among them.

use std::num::NonZero;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::watchdog::Watchdog;
use super::{Chooser, Clock, EventLoop, IoRatio, LoopContext, RoundRobin, Rundown, Shutdown, ShutdownReport};
use crate::selector::Edge;
use crate::support::{lock, opaque_debug};
use crate::{Error, Result};

/// Far more than any machine has cores, and few enough to refuse a typing mistake at once.
const MAX_THREADS: usize = 4096;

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
}

impl EventLoopGroup {
    /// Starts a group with the default settings.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Begins to describe a group.
    pub fn builder() -> EventLoopGroupBuilder {
        EventLoopGroupBuilder {
            name: "worker".to_owned(),
            threads: 2 * thread::available_parallelism().map_or(1, NonZero::get),
            io_ratio: Ok(IoRatio::DEFAULT),
            chooser: Box::new(RoundRobin::default()),
            watchdog: Some(Duration::from_millis(100)),
        }
    }

    /// The loops, in the order of their indices.
    pub fn loops(&self) -> &[EventLoop] {
        &self.0.rundown.loops
    }

    /// The loop that the chooser picks.
    pub fn next(&self) -> &EventLoop {
        let loops = self.loops();
        &loops[self.0.chooser.choose(loops) % loops.len()]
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

/// The settings of an [`EventLoopGroup`].
#[must_use]
pub struct EventLoopGroupBuilder {
    name: String,
    threads: usize,
    io_ratio: Result<IoRatio>,
    chooser: Box<dyn Chooser>,
    watchdog: Option<Duration>,
}

opaque_debug!(EventLoopGroupBuilder);

impl EventLoopGroupBuilder {
    /// Names the threads `NAME-0`, `NAME-1` and so on. The default is `worker`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The number of loops, from 1 to 4,096. The default is twice the number of cores.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The percentage of a busy loop's time that goes to I/O rather than tasks, from 1 to 100. The
    /// default is 50. At 100 there is no timing: each turn runs the tasks that are queued by then.
    pub fn io_ratio(self, percent: u8) -> Self {
        Self { io_ratio: IoRatio::new(percent), ..self }
    }

    /// How a loop is picked for a new channel. The default is [`RoundRobin`].
    pub fn chooser(self, chooser: impl Chooser) -> Self {
        Self { chooser: Box::new(chooser), ..self }
    }

    /// Logs a warning when one callback or task holds a loop for longer than `threshold`, naming the loop,
    /// the handler, the callback and the peer. The default is 100 ms, and `None` turns it off.
    pub fn watchdog(self, threshold: impl Into<Option<Duration>>) -> Self {
        Self { watchdog: threshold.into().map(|threshold| threshold.max(Duration::from_millis(1))), ..self }
    }

    /// Starts the threads.
    pub fn build(self) -> Result<EventLoopGroup> {
        let Self { name, threads, io_ratio, chooser, watchdog } = self;
        let io_ratio = io_ratio?;
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::misuse(format!("a group needs from 1 to {MAX_THREADS} threads, not {threads}")));
        }
        let failed = |error| Error::io(format_args!("cannot start {threads} {name} loops"), error);
        let open = |index| {
            let (selector, waker) = Edge::new().map_err(failed)?;
            Ok((EventLoop::new(format!("{name}-{index}"), index, waker), selector))
        };
        let (loops, selectors): (Vec<_>, Vec<_>) = (0..threads).map(open).collect::<Result<_>>()?;

        let watchdog = watchdog.map(|threshold| Watchdog::start(&name, loops.clone(), threshold));
        let watchdog = watchdog.transpose().map_err(failed)?;
        // If a thread fails to start, dropping the group stops those that did.
        let group = Group { rundown: Rundown::new(loops.clone()), chooser, threads: Mutex::default(), watchdog };
        for (event_loop, selector) in loops.into_iter().zip(selectors) {
            let (running, watchdog) = (group.rundown.running(), group.watchdog.clone());
            let thread = thread::Builder::new().name(event_loop.name().to_owned()).spawn(move || {
                let mut cx = LoopContext::new(event_loop.clone(), Box::new(selector), Clock::system(), io_ratio);
                cx.watched.by = watchdog;
                event_loop.enter(|| cx.run());
                drop((event_loop, running));
            });
            lock(&group.threads).push(thread.map_err(failed)?);
        }
        Ok(EventLoopGroup(Arc::new(group)))
    }
}
