//! A result that arrives later, on another thread.

use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{self, Poll};
use std::time::Duration;

use super::EventLoop;
use crate::support::{lock, opaque_debug};
use crate::{Error, Result};

/// A result to come. Block for it with [`wait`](Self::wait), or `.await` it on any runtime.
///
/// It always completes: if the work is dropped, with [`Error::Abandoned`]. Dropping the promise does
/// not cancel the work.
///
/// ```
/// let (completer, promise) = eddyline::Promise::new();
/// std::thread::spawn(move || completer.complete(Ok(7)));
/// assert_eq!(promise.wait()?, 7);
///
/// let (_, promise) = eddyline::Promise::<()>::new();
/// assert!(matches!(promise.wait(), Err(eddyline::Error::Abandoned)));
/// # eddyline::Result::<()>::Ok(())
/// ```
pub struct Promise<T>(Arc<Shared<T>>, Needs);

/// Which loop must keep turning for a promise to complete.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    NoLoop,
    Loop(u64),
    AnyLoop,
}

opaque_debug!(Promise<T> where T);

/// The writing end of a promise.
pub struct Completer<T>(Option<Arc<Shared<T>>>);

opaque_debug!(Completer<T> where T);

struct Shared<T> {
    state: Mutex<State<T>>,
    completed: Condvar,
}

struct State<T> {
    result: Option<Result<T>>,
    waiter: Option<Waiter<T>>,
}

enum Waiter<T> {
    Call(Box<dyn FnOnce(Result<T>) + Send>),
    Thread,
    Task(task::Waker),
}

impl<T> Promise<T> {
    /// A promise and what completes it, such as for a reply that a client's handler will read.
    pub fn new() -> (Completer<T>, Self) {
        let state = Mutex::new(State { result: None, waiter: None });
        let shared = Arc::new(Shared { state, completed: Condvar::new() });
        (Completer(Some(shared.clone())), Self(shared, Needs::AnyLoop))
    }

    pub(crate) fn ready(result: Result<T>) -> Self {
        let (completer, promise) = Self::new();
        completer.complete(result);
        promise.completed_by(None)
    }

    /// Says which loop completes it, if one does, so that the other dedicated loops may wait for it.
    pub(crate) fn completed_by(self, event_loop: Option<&EventLoop>) -> Self {
        Self(self.0, event_loop.map_or(Needs::NoLoop, |event_loop| Needs::Loop(event_loop.id())))
    }

    /// Calls `then` with the result, on whichever thread has it first, so it must not block. A handler uses
    /// [`Context::when`](crate::Context::when), which comes back to its channel.
    pub fn then(self, then: impl FnOnce(Result<T>) + Send + 'static) {
        let mut state = lock(&self.0.state);
        let Some(result) = state.result.take() else { return state.waiter = Some(Waiter::Call(Box::new(then))) };
        drop(state);
        then(result);
    }

    /// Blocks until the result is there. On a loop's thread this is an error, since it would stall
    /// every channel of that loop and could deadlock. A [dedicated](EventLoop::is_dedicated) loop may wait
    /// for anything but itself.
    pub fn wait(self) -> Result<T> {
        self.wait_timeout(Duration::MAX)
    }

    /// Like [`wait`](Self::wait), but gives up with [`Error::TimedOut`].
    pub fn wait_timeout(self, timeout: Duration) -> Result<T> {
        let must_turn =
            |own: &EventLoop| !own.is_dedicated() || [Needs::AnyLoop, Needs::Loop(own.id())].contains(&self.1);
        if let Some(own) = EventLoop::current().filter(must_turn) {
            return Err(Error::misuse(format!("cannot wait on the thread of event loop {}", own.name())));
        }
        let mut state = lock(&self.0.state);
        if let Some(result) = state.result.take() {
            return result;
        }
        state.waiter = Some(Waiter::Thread);
        let waited = self.0.completed.wait_timeout_while(state, timeout, |state| state.result.is_none());
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.result.take().unwrap_or(Err(Error::TimedOut))
    }
}

impl<T> Future for Promise<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Result<T>> {
        let mut state = lock(&self.0.state);
        state.waiter = Some(Waiter::Task(cx.waker().clone()));
        state.result.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> Completer<T> {
    /// Gives the promise its result. A callback given to [`Promise::then`] runs here.
    pub fn complete(mut self, result: Result<T>) {
        self.set(result);
    }

    /// Whether anyone can still see the result.
    pub(crate) fn is_awaited(&self) -> bool {
        self.0.as_ref().is_some_and(|shared| {
            Arc::strong_count(shared) > 1 || matches!(lock(&shared.state).waiter, Some(Waiter::Call(_)))
        })
    }

    fn set(&mut self, result: Result<T>) {
        let Some(shared) = self.0.take() else { return };
        let mut state = lock(&shared.state);
        let waiter = state.waiter.take();
        if let Some(Waiter::Call(then)) = waiter {
            drop(state);
            return then(result);
        }
        state.result = Some(result);
        drop(state);
        match waiter {
            Some(Waiter::Thread) => shared.completed.notify_one(),
            Some(Waiter::Task(waker)) => waker.wake(),
            _ => {}
        }
    }
}

impl<T> Drop for Completer<T> {
    fn drop(&mut self) {
        self.set(Err(Error::Abandoned));
    }
}
