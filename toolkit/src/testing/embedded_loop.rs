//! The real event loop, turned by hand on the test's thread.

use std::cell::RefCell;
use std::io;
use std::os::fd::BorrowedFd;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::channel::{Channel, Limits, Socket};
use crate::event_loop::{
    Clock, EventLoop, IoRatio, LoopContext, Rundown, SelectStrategy, Selecting, Shutdown, SourceId,
};
use crate::pipeline::Ends;
use crate::selector::{Readiness, Selector, Transport, Wait};
use crate::support::opaque_debug;
use crate::{Address, ChannelOptions, Pipeline};

/// Far more than any test needs, so reaching it means that something keeps the loop busy for ever.
const MAX_TURNS: usize = 1_000_000;

/// An event loop with a manual clock and no thread. Put several
/// [`EmbeddedChannel`](super::EmbeddedChannel)s on one to test how they work together.
///
/// Every method runs the loop until it has nothing left to do. Clones refer to the same loop.
///
/// ```
/// # use std::time::Duration;
/// let event_loop = eddyline::testing::EmbeddedLoop::new();
/// let (fire, fired) = std::sync::mpsc::channel();
/// event_loop.with(|cx| cx.schedule(Duration::from_secs(60), move |_| fire.send(()).unwrap()));
/// assert!(fired.try_recv().is_err());
/// event_loop.advance(Duration::from_secs(61));
/// assert!(fired.try_recv().is_ok());
/// ```
#[derive(Clone)]
pub struct EmbeddedLoop(Rc<Inner>);

opaque_debug!(EmbeddedLoop);

struct Inner {
    event_loop: EventLoop,
    cx: RefCell<LoopContext>,
    limits: Arc<Limits>,
}

struct NoSelector;

impl Selector for NoSelector {
    fn register(&mut self, _: BorrowedFd<'_>, _: u64, _: Readiness) -> io::Result<()> {
        Err(io::Error::other("an embedded loop has no real sockets"))
    }

    fn deregister(&mut self, _: BorrowedFd<'_>) -> io::Result<()> {
        Ok(())
    }

    fn select(&mut self, _: Wait, _: &mut dyn FnMut(u64, Readiness)) -> io::Result<()> {
        Ok(())
    }
}

impl EmbeddedLoop {
    /// A loop with the default memory budget.
    pub fn new() -> Self {
        Self::with_memory_budget(Limits::DEFAULT_BUDGET)
    }

    /// A loop whose channels share a budget of `bytes`.
    pub fn with_memory_budget(bytes: usize) -> Self {
        Self::with_selector(Box::new(NoSelector), bytes)
    }

    pub(super) fn with_selector(selector: Box<dyn Selector>, budget: usize) -> Self {
        let event_loop = EventLoop::new("embedded".to_owned(), 0, Box::new(|| Ok(())), Transport::Edge, false);
        let never_again = Arc::new(|| Err(io::ErrorKind::Unsupported.into()));
        let selecting = Selecting::new(selector, never_again, SelectStrategy::BusyWait);
        let cx = LoopContext::new(event_loop.clone(), selecting, Clock::manual(), IoRatio::DEFAULT);
        Self(Rc::new(Inner { event_loop, cx: RefCell::new(cx), limits: Limits::new(usize::MAX, budget) }))
    }

    /// The loop's handle.
    pub fn event_loop(&self) -> &EventLoop {
        &self.0.event_loop
    }

    /// Runs `task` on the loop, and returns its value.
    pub fn with<T>(&self, task: impl FnOnce(&mut LoopContext) -> T) -> T {
        self.enter(|cx| {
            let value = task(cx);
            for _ in 0..MAX_TURNS {
                if !cx.has_work() {
                    return value;
                }
                cx.turn().expect("this selector cannot fail");
            }
            panic!("the embedded loop is still busy after {MAX_TURNS} turns");
        })
    }

    /// Runs whatever other threads have posted.
    pub fn run(&self) {
        self.with(|_| ());
    }

    /// Moves the clock forward, and fires each timer on the way at its own time.
    pub fn advance(&self, duration: Duration) {
        let until = self.with(|cx| cx.clock.recent() + duration);
        let mut reached = false;
        while !reached {
            reached = self.with(|cx| {
                let next = cx.next_deadline().map_or(until, |deadline| deadline.min(until));
                cx.clock.advance_to(next);
                next == until
            });
        }
    }

    /// Begins a graceful shutdown: handlers get `draining`, and channels close once they are quiet.
    pub fn begin_shutdown(&self, shutdown: Shutdown) {
        Rundown::new(vec![self.event_loop().clone()]).begin(shutdown);
        self.run();
    }

    /// Forces every channel, as a shutdown does at its timeout. The loop takes no task after that.
    pub fn stop(&self) {
        self.enter(LoopContext::stop);
    }

    /// Runs `task` on the loop, and no turn after it.
    pub(super) fn enter<T>(&self, task: impl FnOnce(&mut LoopContext) -> T) -> T {
        self.0.event_loop.enter(|| task(&mut self.0.cx.borrow_mut()))
    }

    /// Adds a channel, which first runs in the next turn.
    pub(super) fn open(&self, socket: impl Socket, pipeline: Pipeline, options: ChannelOptions) -> SourceId {
        let ends = Ends { local: Arc::new(Address::Unnamed), peer: Address::Unnamed };
        let lease = self.limits().lease().on(self.event_loop());
        self.enter(|cx| Channel::open(cx, socket, ends, Arc::new(options), pipeline, lease))
    }

    pub(super) fn limits(&self) -> &Arc<Limits> {
        &self.0.limits
    }
}

impl Default for EmbeddedLoop {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.event_loop.enter(|| self.cx.get_mut().stop());
    }
}
