//! A loop as its own thread sees it.

use std::any::Any;
use std::hint::cold_path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use super::buffers::Buffers;
use super::corks::Corks;
use super::local::Locals;
use super::log_limit::LogLimit;
use super::shutdown::Drain;
use super::sources::Sources;
use super::timers::Timers;
use super::watchdog::Watched;
use super::{Clock, EndOfTurn, EventLoop, Flow, IoRatio, Offer, Selecting, Signals, Source, SourceId, Time, Work};
use crate::support::{catch, opaque_debug};
use crate::{Error, Result};

/// Proof of being on a loop's thread, and the way to its timers and its
/// [`LoopLocal`](crate::LoopLocal) state. Tasks, timers and pipeline factories are given one.
pub struct LoopContext {
    pub(super) event_loop: EventLoop,
    pub(super) selecting: Selecting,
    pub(super) io_ratio: IoRatio,
    pub(super) sources: Sources,
    pub(super) timers: Timers,
    pub(super) locals: Locals,
    pub(super) log_limit: LogLimit,
    pub(super) drain: Option<Drain>,
    pub(super) stopping: bool,
    /// These two decide when a dedicated loop ends.
    pub(super) has_run_a_task: bool,
    pub(super) keepers: Rc<()>,
    pub(super) watched: Watched,
    pub(super) end_of_turn: Vec<Arc<dyn EndOfTurn>>,
    pub(super) corks: Corks,
    pub(super) turn_began: Time,
    pub(crate) clock: Clock,
    pub(crate) buffers: Buffers,
}

opaque_debug!(LoopContext);

impl LoopContext {
    pub(crate) fn new(event_loop: EventLoop, selecting: Selecting, clock: Clock, io_ratio: IoRatio) -> Self {
        Self {
            event_loop,
            selecting,
            io_ratio,
            sources: Sources::default(),
            timers: Timers::default(),
            locals: Locals::default(),
            log_limit: LogLimit::default(),
            drain: None,
            stopping: false,
            has_run_a_task: false,
            keepers: Rc::default(),
            watched: Watched::default(),
            end_of_turn: Vec::new(),
            corks: Corks::default(),
            turn_began: Time::default(),
            clock,
            buffers: Buffers::default(),
        }
    }

    /// This loop's handle.
    pub fn event_loop(&self) -> &EventLoop {
        &self.event_loop
    }

    /// The loop's time, read when this phase of the turn began. It costs no clock read, and under
    /// test it follows the manual clock.
    pub fn now(&self) -> Instant {
        self.clock.instant(self.clock.recent())
    }

    /// How many timers are set on this loop, the toolkit's own included.
    pub fn timer_count(&self) -> usize {
        self.timers.len()
    }

    /// When this turn's select returned. Whatever happened before then has been seen.
    pub(crate) fn turn_began(&self) -> Time {
        self.turn_began
    }

    /// Adds the source that `build` makes. It first runs at the end of this turn.
    pub(crate) fn add_source<S: Source + 'static>(&mut self, build: impl FnOnce(&mut Self, SourceId) -> S) -> SourceId {
        let id = self.sources.reserve();
        let source = Box::new(build(self, id));
        self.sources.put(id, source);
        let signals = if self.drain.is_some() { Signals::DRAIN } else { Signals::empty() };
        self.sources.wake(id, signals);
        id
    }

    /// Runs a source at the end of this turn, once however often it is woken.
    pub(crate) fn wake(&mut self, id: SourceId, signals: Signals) {
        self.sources.wake(id, signals);
    }

    /// Lends `visit` the reachable part of a source, unless it has ended or is the one running.
    pub(crate) fn reach<T: Any, R>(&mut self, id: SourceId, visit: impl FnOnce(&mut T, &mut Self) -> R) -> Option<R> {
        let mut source = self.sources.take(id)?;
        let part = source.reachable().and_then(<dyn Any>::downcast_mut);
        let result = part.and_then(|part| self.contain(Work::Toolkit, |cx| visit(part, cx)));
        self.sources.put(id, source);
        result
    }

    /// See `Source::offer`. One that has ended or is the one running takes nothing.
    pub(crate) fn offer(&mut self, id: SourceId, offer: Offer<'_>) -> usize {
        let Some(mut source) = self.sources.take(id) else { return 0 };
        let taken = source.offer(self, offer);
        self.sources.put(id, source);
        taken
    }

    /// See `Source::recount`.
    pub(crate) fn recount(&mut self, id: SourceId) {
        let Some(mut source) = self.sources.take(id) else { return };
        let ends = source.recount(self);
        self.sources.put(id, source);
        if ends {
            self.run_source(id);
        }
    }

    /// Runs a source now, unless it has ended or is the one running.
    pub(crate) fn run_source(&mut self, id: SourceId) {
        self.run_source_with(id, Signals::empty());
    }

    /// The same, with `more` signals than it has been sent.
    #[inline(always)]
    pub(super) fn run_source_with(&mut self, id: SourceId, more: Signals) {
        let Some(source) = self.sources.take(id) else { return };
        let signals = self.sources.take_signals(id) | more;
        self.drive(id, source, signals, |source, cx| source.run(cx, signals));
    }

    /// See `Source::flush`. The signals that it has been sent wait for its next run.
    #[inline(always)]
    pub(crate) fn flush_source(&mut self, id: SourceId, signals: Signals) {
        let Some(source) = self.sources.take(id) else { return };
        self.drive(id, source, signals, |source, cx| source.flush(cx, signals));
    }

    #[inline(always)]
    fn drive(
        &mut self,
        id: SourceId,
        mut source: Box<dyn Source>,
        signals: Signals,
        step: impl FnOnce(&mut dyn Source, &mut Self) -> Flow,
    ) {
        match self.contain(Work::Toolkit, |cx| step(&mut *source, cx)) {
            Some(Flow::Idle) => self.sources.put(id, source),
            Some(Flow::Again) => {
                self.sources.put(id, source);
                self.sources.run_again(id);
            }
            Some(Flow::Halfway) => {
                self.sources.put(id, source);
                self.sources.halfway.push_back((id, signals & Signals::WRITABLE));
            }
            Some(Flow::Done) | None => {
                self.sources.remove(id);
                self.buffers.fit_outputs_to(self.sources.len());
                self.contain(Work::Drop, |_| drop(source));
            }
        }
    }

    /// Runs a user's code under the watchdog's eye, and turns a panic into an error.
    #[inline(always)]
    pub(crate) fn watch<T>(&mut self, kind: Work, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        self.watch_from(kind, work).map_err(|(_, panic)| panic)
    }

    /// The same, for code that [goes on](Self::go_on_to) to other work. It tells which a panic came in.
    #[inline(always)]
    pub(crate) fn watch_from<T>(&mut self, kind: Work, work: impl FnOnce(&mut Self) -> T) -> Result<T, (Work, Error)> {
        let before = self.show(kind);
        let outcome = catch(|| work(self));
        let last = self.go_on_to(before);
        outcome.map_err(|error| (last, error))
    }

    /// Ends a spell in a user's code, and returns what that was.
    #[inline]
    pub(crate) fn go_on_to(&mut self, next: Work) -> Work {
        if self.event_loop.is_dedicated() {
            cold_path();
            // The code may have blocked for long, and activity is stamped with this time.
            self.clock.read();
        }
        self.show(next)
    }

    /// The same, but a panic is only logged.
    #[inline(always)]
    pub(crate) fn contain<T>(&mut self, kind: Work, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.watch(kind, work).map_err(|error| self.log_panic(kind, error)).ok()
    }

    #[cold]
    fn log_panic(&mut self, kind: Work, error: Error) {
        self.warn(format_args!("{} {error}", kind.name()));
    }
}
