//! Snapshots of what loops and pools are doing. Taking one runs nothing on a loop, so it works while a
//! loop is stuck.

mod prometheus;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::event_loop::{Counters, EventLoop, EventLoopGroup, Rundown};
use crate::executor::{AnyPool, ExecutorGroup};
use crate::pipeline::CloseReason;
use crate::selector::Transport;
use crate::support::{lock, opaque_debug};

/// The loops and pools to report on. [`Server::metrics`](crate::Server::metrics) has a server's.
///
/// ```
/// let workers = eddyline::EventLoopGroup::builder().threads(1).build()?;
/// let metrics = eddyline::Metrics::new().group(&workers);
/// assert_eq!(metrics.snapshot().loops[0].connections, 0);
/// assert!(metrics.snapshot().prometheus().contains("eddyline_connections{loop=\"worker-0\"} 0\n"));
/// # eddyline::Result::<()>::Ok(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Metrics {
    groups: Vec<Arc<Rundown>>,
    pub(crate) pools: Vec<Arc<dyn AnyPool>>,
}

opaque_debug!(Metrics);

impl Metrics {
    /// Reports on nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a group's loops, unless they are there already.
    pub fn group(mut self, group: &EventLoopGroup) -> Self {
        if !self.groups.iter().any(|known| Arc::ptr_eq(known, group.rundown())) {
            self.groups.push(group.rundown().clone());
        }
        self
    }

    /// Adds a pool.
    pub fn executors<S>(mut self, executors: &ExecutorGroup<S>) -> Self {
        self.pools.push(executors.erased());
        self
    }

    /// The figures as they are now.
    pub fn snapshot(&self) -> Snapshot {
        let pool = |pool: &Arc<dyn AnyPool>| {
            let (queued_jobs, running_jobs) = pool.load();
            PoolMetrics { name: pool.name().to_owned(), queued_jobs, running_jobs }
        };
        Snapshot {
            loops: self.groups.iter().flat_map(|group| LoopMetrics::of_group(group)).collect(),
            pools: self.pools.iter().map(pool).collect(),
        }
    }
}

/// The figures of some loops and pools at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// One entry a loop. A group's dedicated loops are summed up in one.
    pub loops: Vec<LoopMetrics>,
    /// One entry a pool.
    pub pools: Vec<PoolMetrics>,
}

/// One loop's figures. Totals count from its start, and times cover the turns that it has finished.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopMetrics {
    /// The loop's name.
    pub name: String,
    /// Channels open now.
    pub connections: usize,
    /// Channels opened.
    pub opened: u64,
    /// Channels closed, by [`CloseReason::name`].
    pub closed: Vec<(&'static str, u64)>,
    /// Bytes read from sockets.
    pub bytes_read: u64,
    /// Bytes written to sockets.
    pub bytes_written: u64,
    /// Time spent on I/O, which includes handlers' `read`.
    pub io_time: Duration,
    /// Time spent on tasks and timers.
    pub task_time: Duration,
    /// Tasks that wait now.
    pub queued_tasks: usize,
    /// Timers that are set now.
    pub timers: u64,
    /// Times that its selector spun and was replaced.
    pub selector_rebuilds: u64,
    /// Stalls that the watchdog has reported.
    pub stalls: u64,
    /// Whether it is in such a stall now.
    pub stalled: bool,
}

impl LoopMetrics {
    fn of_group(group: &Rundown) -> Vec<Self> {
        let mut all: Vec<_> =
            group.loops.iter().map(|one| Self::sum(one.name().to_owned(), &Counters::default(), &[one])).collect();
        if group.loops[0].transport() == Transport::ThreadPerChannel {
            let (dedicated, first) = (lock(&group.dedicated), group.loops[0].name());
            let loops: Vec<_> = dedicated.loops.iter().map(|(_, event_loop)| event_loop).collect();
            all.push(Self::sum(format!("{}channel", first.trim_end_matches('0')), &dedicated.retired, &loops));
        }
        all
    }

    fn sum(name: String, earlier: &Counters, loops: &[&EventLoop]) -> Self {
        let counters = Counters::default();
        loops.iter().map(|one| one.counters()).chain([earlier]).for_each(|other| counters.absorb(other));
        let closed = CloseReason::NAMES.into_iter().zip(&counters.closed).map(|(name, count)| (name, count.get()));
        Self {
            name,
            connections: loops.iter().map(|one| one.connections()).sum(),
            opened: counters.opened.get(),
            closed: closed.collect(),
            bytes_read: counters.bytes_read.get(),
            bytes_written: counters.bytes_written.get(),
            io_time: Duration::from_nanos(counters.io_nanos.get()),
            task_time: Duration::from_nanos(counters.task_nanos.get()),
            queued_tasks: loops.iter().map(|one| one.queued_tasks()).sum(),
            timers: loops.iter().map(|one| one.counters().timers.get()).sum(),
            selector_rebuilds: counters.selector_rebuilds.get(),
            stalls: loops.iter().map(|one| one.pulse().stalls.load(Ordering::Relaxed)).sum(),
            stalled: loops.iter().any(|one| one.pulse().stalled.load(Ordering::Relaxed)),
        }
    }

    /// Time spent on anything but waiting.
    pub fn busy_time(&self) -> Duration {
        self.io_time + self.task_time
    }
}

/// One pool's figures.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PoolMetrics {
    /// The pool's name.
    pub name: String,
    /// Jobs that wait for a thread.
    pub queued_jobs: usize,
    /// Jobs that have one.
    pub running_jobs: usize,
}
