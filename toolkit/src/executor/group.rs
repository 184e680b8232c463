//! The pool as users see it.

use std::sync::Arc;
use std::time::Duration;

use super::pool::{AnyPool, BoxedJob, Overflow, Pool, StateBuilder};
use crate::Result;
use crate::event_loop::{LoopContext, Promise};
use crate::support::{catch, check_threads, opaque_debug};

/// Threads for work that would block a loop, each with its own state of type `S`.
///
/// Handlers reach it with [`Context::offload`](crate::Context::offload) or
/// [`Blocking`](crate::Blocking). Clones refer to the same pool. Give it to
/// [`ServerBootstrap::executors`](crate::ServerBootstrap::executors) to have the server's shutdown wait for it.
///
/// ```
/// use eddyline::ExecutorGroup;
///
/// // Each thread has a scratch buffer. A database connection goes in the same place.
/// let pool = ExecutorGroup::builder().name("work").threads(2).build_with(|| Ok(String::new()))?;
/// let len = pool.submit(|scratch| {
///     scratch.push_str("hi");
///     Ok(scratch.len())
/// });
/// assert_eq!(len.wait()?, 2);
/// # eddyline::Result::<()>::Ok(())
/// ```
pub struct ExecutorGroup<S: 'static = ()>(Arc<Owner<S>>);

opaque_debug!(ExecutorGroup<S> where S);

/// The threads hold the pool, so this is what notices that its last user has gone.
struct Owner<S: 'static>(Arc<Pool<S>>);

impl<S> Drop for Owner<S> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl ExecutorGroup {
    /// Begins to describe a pool.
    pub fn builder() -> ExecutorGroupBuilder {
        ExecutorGroupBuilder { name: "executor".to_owned(), threads: 16, queue_limit: 4096 }
    }
}

impl<S> ExecutorGroup<S> {
    /// Queues `job`. The promise has its result or its panic, or says that the pool is full or shut down.
    pub fn submit<T: Send + 'static>(&self, job: impl FnOnce(&mut S) -> Result<T> + Send + 'static) -> Promise<T> {
        let (completer, promise) = Promise::new();
        self.pool()
            .push(guarded(completer, |_, state| job(state), |completer, outcome| completer.complete(outcome)), || None);
        self.pool().wake_one();
        promise.completed_by(None)
    }

    /// Refuses new jobs, and waits up to `timeout` for the queued and running ones. Returns how many it
    /// gave up on.
    pub fn shutdown(&self, timeout: Duration) -> usize {
        self.pool().shutdown(timeout)
    }

    /// Queues `job` from a loop, and has one thread woken when the turn ends, for all of the turn's jobs.
    /// If the pool is full the job waits with `overflow`, which keeps its channel from sending more.
    pub(crate) fn offload<W: Send + 'static, T>(
        &self,
        cx: &mut LoopContext,
        waiter: W,
        job: impl FnOnce(&W, &mut S) -> Result<T> + Send + 'static,
        finish: fn(W, Result<T>),
        overflow: impl FnOnce() -> Box<dyn Overflow>,
    ) where
        T: 'static,
    {
        self.pool().push(guarded(waiter, job, finish), || Some(overflow()));
        cx.at_end_of_turn(self.pool());
    }

    pub(crate) fn erased(&self) -> Arc<dyn AnyPool> {
        self.pool().clone()
    }

    fn pool(&self) -> &Arc<Pool<S>> {
        &self.0.0
    }
}

fn guarded<S, W: Send + 'static, T: 'static>(
    waiter: W,
    job: impl FnOnce(&W, &mut S) -> Result<T> + Send + 'static,
    finish: fn(W, Result<T>),
) -> BoxedJob<S> {
    Box::new(move |state| {
        let outcome = state.map(|state| catch(|| job(&waiter, state)));
        let panicked = matches!(outcome, Ok(Err(_)));
        finish(waiter, outcome.flatten().flatten());
        panicked
    })
}

impl<S> Clone for ExecutorGroup<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The settings of an [`ExecutorGroup`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ExecutorGroupBuilder {
    name: String,
    threads: usize,
    queue_limit: usize,
}

impl ExecutorGroupBuilder {
    /// The name of the pool and of its threads. The default is `executor`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// How many jobs run at once, from 1 to 4,096. The default is 16.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// How many jobs may wait before the pool is full. A channel that offloads to a full pool stops
    /// reading until its job has a place. The default is 4,096.
    pub fn queue_limit(self, jobs: usize) -> Self {
        Self { queue_limit: jobs.max(1), ..self }
    }

    /// Starts the threads, with no state.
    pub fn build(self) -> Result<ExecutorGroup> {
        self.build_with(|| Ok(()))
    }

    /// Starts the threads, and calls `state` on each. If any call fails, so does this. A thread whose job
    /// panicked builds its state afresh.
    pub fn build_with<S>(self, state: impl Fn() -> Result<S> + Send + Sync + 'static) -> Result<ExecutorGroup<S>> {
        let Self { name, threads, queue_limit } = self;
        check_threads("a pool", threads)?;
        let state: StateBuilder<S> = Box::new(move || catch(&state).flatten());
        let owner = Owner(Pool::new(name, threads, queue_limit, state)?);
        owner.0.start()?;
        Ok(ExecutorGroup(Arc::new(owner)))
    }
}
