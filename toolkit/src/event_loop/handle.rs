//! A loop as other threads see it.

use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::SourceId;
use super::counters::Counters;
use super::queue::{Task, TaskQueue};
use super::watchdog::Pulse;
use super::{LoopContext, Promise};
use crate::selector::{Transport, Waker};
use crate::support::catch;
use crate::{Refused, Result};

/// About a second of work for a loop. A longer queue means that its producers have outrun it for good.
const MAX_TASKS: usize = 1 << 20;

thread_local! {
    static CURRENT: RefCell<Option<EventLoop>> = const { RefCell::new(None) };
}

/// A handle to one event loop, for use on any thread.
///
/// ```
/// let group = eddyline::EventLoopGroup::builder().threads(1).build()?;
/// let event_loop = group.next();
/// assert!(!event_loop.in_event_loop());
/// assert!(event_loop.submit(|cx| cx.event_loop().in_event_loop()).wait()?);
/// # eddyline::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct EventLoop(pub(super) Arc<Shared>);

pub(super) struct Shared {
    id: u64,
    name: String,
    index: usize,
    transport: Transport,
    dedicated: bool,
    pub(super) home: OnceLock<EventLoop>,
    pub(super) queue: TaskQueue,
    connections: AtomicUsize,
    counters: Counters,
    pub(super) pulse: Pulse,
}

impl EventLoop {
    pub(crate) fn new(name: String, index: usize, waker: Waker, transport: Transport, dedicated: bool) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (queue, connections) = (TaskQueue::new(waker), AtomicUsize::new(0));
        Self(Arc::new(Shared {
            id,
            name,
            index,
            transport,
            dedicated,
            home: OnceLock::new(),
            queue,
            connections,
            counters: Counters::default(),
            pulse: Pulse::default(),
        }))
    }

    /// The loop whose thread this is, if any.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(|current| current.borrow().clone()).ok()?
    }

    /// Whether the caller is running on this loop.
    pub fn in_event_loop(&self) -> bool {
        CURRENT.with_borrow(|current| current.as_ref() == Some(self))
    }

    /// Queues `task` behind those already waiting, even when called on the loop itself.
    ///
    /// The task comes back if the loop has stopped or already has 1,048,576 waiting. A task that is
    /// accepted always runs. If it panics, that is logged and the loop goes on.
    pub fn execute<F>(&self, task: F) -> Result<(), Refused<F>>
    where
        F: FnOnce(&mut LoopContext) + Send + 'static,
    {
        self.0.queue.push(MAX_TASKS, task, |task| Task::Run(Box::new(task)))
    }

    /// Like [`execute`](Self::execute), with a promise of the task's value, its panic or its refusal.
    pub fn submit<T: Send + 'static>(&self, task: impl FnOnce(&mut LoopContext) -> T + Send + 'static) -> Promise<T> {
        let (completer, promise) = Promise::new();
        match self.execute(move |cx| completer.complete(catch(|| task(cx)))) {
            Ok(()) => promise.completed_by(Some(self)),
            Err(refused) => Promise::ready(Err(refused.into())),
        }
    }

    /// The name of the loop and of its thread, such as `worker-3`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The loop's position in its group.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// The transport of its group.
    pub fn transport(&self) -> Transport {
        self.0.transport
    }

    /// Whether it was started for one channel, by [`Transport::ThreadPerChannel`], and may be blocked.
    #[inline]
    pub fn is_dedicated(&self) -> bool {
        self.0.dedicated
    }

    /// The channels that this loop has, counting those on their way to it.
    pub fn connections(&self) -> usize {
        self.0.connections.load(Ordering::Relaxed)
    }

    /// Queues a task of the toolkit's own. Their number is bounded by whatever posts them, and losing
    /// one would hang a channel, so only a stopped loop refuses.
    pub(crate) fn post(&self, task: impl FnOnce(&mut LoopContext) + Send + 'static) {
        let _ = self.0.queue.push(usize::MAX, task, |task| Task::Run(Box::new(task)));
    }

    /// [Posts](Self::post) a run of `source`.
    pub(crate) fn wake(&self, source: SourceId) {
        let _ = self.0.queue.push(usize::MAX, source, Task::Wake);
    }

    /// For a dedicated loop, one of its group's fixed loops, which goes on while this one is blocked.
    pub(crate) fn home(&self) -> Option<&Self> {
        self.0.home.get()
    }

    /// Unique in the process.
    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    #[inline]
    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }

    pub(crate) fn pulse(&self) -> &Pulse {
        &self.0.pulse
    }

    pub(crate) fn queued_tasks(&self) -> usize {
        self.0.queue.waiting()
    }

    pub(crate) fn add_connection(&self) {
        self.0.connections.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn remove_connection(&self) {
        self.0.connections.fetch_sub(1, Ordering::Relaxed);
    }

    /// Runs `work` with this as the current loop.
    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<EventLoop>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }
}

impl PartialEq for EventLoop {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for EventLoop {}

impl fmt::Debug for EventLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventLoop").field(&self.0.name).finish()
    }
}
