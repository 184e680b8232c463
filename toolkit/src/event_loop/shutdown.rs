//! Ending a group's loops. They stop together, since a loop with no channels may still hold state
//! that another loop's channels need.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, thread};

use super::dedicated::Dedicated;
use super::{EventLoop, LoopContext, Signals, Time, Work};
use crate::support::{catch, lock};

/// How long a graceful shutdown may take.
#[derive(Clone, Copy, Debug)]
pub struct Shutdown {
    /// A channel is closed once it has owed nothing and moved no byte for this long. 2 s by default.
    pub quiet_period: Duration,
    /// Whatever is left after this long is forced. 15 s by default.
    pub timeout: Duration,
}

impl Shutdown {
    /// Forces everything at once.
    pub const NOW: Self = Self { quiet_period: Duration::ZERO, timeout: Duration::ZERO };
}

impl Default for Shutdown {
    fn default() -> Self {
        Self { quiet_period: Duration::from_secs(2), timeout: Duration::from_secs(15) }
    }
}

/// What a shutdown had to force.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShutdownReport {
    /// Channels that were still open at the timeout.
    pub forced_channels: usize,
    /// Loops that were left behind, blocked in a callback.
    pub stuck_loops: usize,
    /// Jobs that were still queued or running on the server's pools.
    pub abandoned_jobs: usize,
}

impl ShutdownReport {
    /// Whether nothing had to be forced.
    pub fn is_clean(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for ShutdownReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { forced_channels, stuck_loops, abandoned_jobs } = self;
        write!(f, "{forced_channels} channels forced, {stuck_loops} loops stuck, {abandoned_jobs} jobs abandoned")
    }
}

/// What the loops of one group share in order to end together.
pub(crate) struct Rundown {
    pub(crate) loops: Vec<EventLoop>,
    pub(crate) dedicated: Mutex<Dedicated>,
    /// Fixed loops that have sources left or have not heard of the shutdown yet, and all dedicated ones.
    busy: AtomicUsize,
    forced_channels: AtomicUsize,
    running: Mutex<usize>,
    ended: Condvar,
}

impl Rundown {
    pub(crate) fn new(loops: Vec<EventLoop>) -> Arc<Self> {
        let busy = AtomicUsize::new(loops.len());
        Arc::new(Self {
            loops,
            dedicated: Mutex::default(),
            busy,
            forced_channels: 0.into(),
            running: 0.into(),
            ended: Condvar::new(),
        })
    }

    pub(crate) fn begin(self: &Arc<Self>, shutdown: Shutdown) {
        let mut dedicated = lock(&self.dedicated);
        dedicated.closed = true;
        for event_loop in self.loops.iter().chain(dedicated.loops.iter().map(|(_, event_loop)| event_loop)) {
            let rundown = self.clone();
            event_loop.post(move |cx| cx.begin_drain(rundown, shutdown));
        }
    }

    pub(super) fn one_more_busy(&self) {
        self.busy.fetch_add(1, Ordering::SeqCst);
    }

    /// After the last, the loops stop.
    pub(super) fn one_less_busy(&self) {
        if self.busy.fetch_sub(1, Ordering::SeqCst) == 1 {
            self.loops.iter().for_each(|event_loop| event_loop.post(|cx| cx.stopping = true));
        }
    }

    /// Counts a loop's thread until the value is dropped.
    pub(super) fn running(self: &Arc<Self>) -> impl Drop + Send + use<> {
        struct Running(Arc<Rundown>);
        impl Drop for Running {
            fn drop(&mut self) {
                *lock(&self.0.running) -= 1;
                self.0.ended.notify_all();
            }
        }
        *lock(&self.running) += 1;
        Running(self.clone())
    }

    pub(super) fn wait(&self, timeout: Duration) -> ShutdownReport {
        let waited = self.ended.wait_timeout_while(lock(&self.running), timeout, |running| *running > 0);
        let stuck_loops = *waited.unwrap_or_else(PoisonError::into_inner).0;
        ShutdownReport { forced_channels: self.forced_channels.load(Ordering::Relaxed), stuck_loops, abandoned_jobs: 0 }
    }
}

/// One loop's part in a shutdown.
pub(super) struct Drain {
    rundown: Arc<Rundown>,
    began: Time,
    quiet_period: Duration,
    busy: bool,
}

impl LoopContext {
    /// When the shutdown began and its quiet period, once there is one.
    pub(crate) fn draining(&self) -> Option<(Time, Duration)> {
        self.drain.as_ref().map(|drain| (drain.began, drain.quiet_period))
    }

    pub(crate) fn count_forced_channel(&self) {
        if let Some(drain) = &self.drain {
            drain.rundown.forced_channels.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// A second call can only bring the timeout forward.
    fn begin_drain(&mut self, rundown: Arc<Rundown>, shutdown: Shutdown) {
        self.schedule(shutdown.timeout, |cx| cx.stopping = true);
        if self.drain.is_none() {
            let (began, quiet_period) = (self.clock.recent(), shutdown.quiet_period);
            self.drain = Some(Drain { rundown, began, quiet_period, busy: true });
            self.sources.wake_all(Signals::DRAIN);
        }
    }

    #[inline]
    pub(super) fn check_drained(&mut self) {
        let Some(drain) = self.drain.as_mut().filter(|_| !self.event_loop.is_dedicated()) else { return };
        let was_busy = std::mem::replace(&mut drain.busy, !self.sources.is_empty());
        if drain.busy && !was_busy {
            drain.rundown.one_more_busy();
        } else if was_busy && !drain.busy {
            drain.rundown.one_less_busy();
        }
    }

    /// The life of a loop's thread.
    pub(super) fn run(mut self) {
        while !self.stopping && !self.has_served() {
            if let Err(error) = self.turn() {
                log::error!("{} stops, because its selector failed: {error}", self.event_loop.name());
                break;
            }
        }
        self.stop();
        // Users' timers and state are dropped here, and the panic hook has reported any panic.
        self.show(Work::Asleep);
        let _ = catch(|| drop(self));
    }

    /// Ends every source, and runs every task that was accepted.
    pub(crate) fn stop(&mut self) {
        // First, so that `closed` callbacks can still post to this loop.
        self.terminate_sources();
        self.event_loop.0.queue.close();
        while self.event_loop.0.queue.waiting() > 0 {
            if !self.run_task() {
                thread::yield_now();
            }
        }
        self.terminate_sources();
        self.end_turn();
        // Handles can outlive the loop, and should not keep its descriptor open.
        self.event_loop.0.queue.set_waker(Box::new(|| Ok(())));
    }

    fn terminate_sources(&mut self) {
        while !self.sources.is_empty() {
            self.sources.wake_all(Signals::TERMINATE);
            self.sources.batch_unfinished();
            self.sources.batch_woken();
            self.run_batch();
        }
    }
}
