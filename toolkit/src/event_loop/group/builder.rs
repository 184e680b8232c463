//! Describing a group, and starting its threads.

use std::num::NonZero;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::{EventLoopGroup, Group, Settings};
use crate::event_loop::select::OpenSelector;
use crate::event_loop::watchdog::Watchdog;
use crate::event_loop::{Chooser, EventLoop, IoRatio, RoundRobin, Rundown, SelectStrategy};
use crate::selector::Transport;
use crate::support::{check_threads, lock, opaque_debug};
use crate::{Error, Result};

/// The settings of an [`EventLoopGroup`].
#[must_use]
pub struct EventLoopGroupBuilder {
    name: String,
    threads: usize,
    io_ratio: u8,
    chooser: Box<dyn Chooser>,
    watchdog: Option<Duration>,
    transport: Option<Transport>,
    strategy: SelectStrategy,
    max_channel_threads: usize,
}

opaque_debug!(EventLoopGroupBuilder);

impl Default for EventLoopGroupBuilder {
    fn default() -> Self {
        Self {
            name: "worker".to_owned(),
            threads: 2 * thread::available_parallelism().map_or(1, NonZero::get),
            io_ratio: IoRatio::DEFAULT.percent(),
            chooser: Box::new(RoundRobin::default()),
            watchdog: Some(Duration::from_millis(100)),
            transport: None,
            strategy: SelectStrategy::Block,
            // Each thread takes four memory mappings, of the 65,530 that Linux allows by default.
            max_channel_threads: 12_000,
        }
    }
}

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
        Self { io_ratio: percent, ..self }
    }

    /// How a loop is picked for a new channel. The default is [`RoundRobin`].
    pub fn chooser(self, chooser: impl Chooser) -> Self {
        Self { chooser: Box::new(chooser), ..self }
    }

    /// Logs a warning when one callback or task holds a loop for longer than `threshold`, naming the loop,
    /// the handler, the callback and the peer. The default is 100 ms, and `None` turns it off. A channel's
    /// own thread is never watched.
    pub fn watchdog(self, threshold: impl Into<Option<Duration>>) -> Self {
        Self { watchdog: threshold.into().map(|threshold| threshold.max(Duration::from_millis(1))), ..self }
    }

    /// The transport. The default is the best one available; one that is chosen here and is not makes
    /// [`build`](Self::build) fail.
    pub fn transport(self, transport: Transport) -> Self {
        Self { transport: Some(transport), ..self }
    }

    /// What a loop does when it has nothing to do. By default it sleeps.
    pub fn select_strategy(self, strategy: SelectStrategy) -> Self {
        Self { strategy, ..self }
    }

    /// The most threads that [`Transport::ThreadPerChannel`] starts. Further connections wait to be
    /// accepted, and dialling fails. The default is 12,000.
    pub fn max_channel_threads(self, threads: usize) -> Self {
        Self { max_channel_threads: threads, ..self }
    }

    /// Starts the threads.
    pub fn build(self) -> Result<EventLoopGroup> {
        let transport = self.transport.unwrap_or_default();
        self.build_on(transport, Arc::new(move || transport.open()))
    }

    pub(super) fn build_on(self, transport: Transport, open_selector: OpenSelector) -> Result<EventLoopGroup> {
        let Self { name, threads, io_ratio, chooser, watchdog, strategy, max_channel_threads, .. } = self;
        let settings =
            Settings { name: name.clone(), io_ratio: IoRatio::new(io_ratio)?, strategy, max_channel_threads };
        check_threads("a group", threads)?;
        let failed =
            |error| Error::io(format_args!("cannot start {threads} {name} loops on the {transport} transport"), error);
        let open = |index| {
            let (selector, waker) = open_selector().map_err(failed)?;
            Ok((EventLoop::new(format!("{name}-{index}"), index, waker, transport, false), selector))
        };
        let (loops, selectors): (Vec<_>, Vec<_>) = (0..threads).map(open).collect::<Result<_>>()?;
        let watchdog =
            watchdog.map(|threshold| Watchdog::start(&name, loops.clone(), threshold)).transpose().map_err(failed)?;

        // If a thread fails to start, dropping the group stops those that did.
        let group =
            Group { rundown: Rundown::new(loops.clone()), chooser, threads: Mutex::default(), watchdog, settings };
        for (event_loop, selector) in loops.into_iter().zip(selectors) {
            let (thread, running) =
                (thread::Builder::new().name(event_loop.name().to_owned()), group.rundown.running());
            let run = group.settings.runner(event_loop, selector, open_selector.clone(), group.watchdog.clone());
            let thread = thread.spawn(move || {
                run();
                drop(running);
            });
            lock(&group.threads).push(thread.map_err(failed)?);
        }
        Ok(EventLoopGroup(Arc::new(group)))
    }
}
