//! The queue of jobs and the threads that take from it.
//!
//! threadpool supplies the threads, and each runs one long loop over our own queue. Its queue has no
//! bound, and would cost a wake-up for every job. Here one thread is woken at a time, and that one wakes
//! the next if jobs are still waiting.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::time::Duration;

use threadpool::ThreadPool;

use crate::event_loop::EndOfTurn;
use crate::support::{catch, lock};
use crate::{Error, Refusal, Result};

/// How many threads may be added in place of those that wait for slow peers. Past it, such a wait does
/// take a place in the pool, until the peer reads or its channel's stall timeout ends it.
const MAX_SPARE_THREADS: usize = 512;

/// A spare thread that gets no job for this long ends.
const SPARE_IDLE: Duration = Duration::from_secs(10);

/// Gets the thread's state, or the reason why it will not run. Returns whether it panicked.
pub(super) type BoxedJob<S> = Box<dyn FnOnce(Result<&mut S>) -> bool + Send>;

pub(super) type StateBuilder<S> = Box<dyn Fn() -> Result<S> + Send + Sync>;

/// Holds back the sender of a job that found the pool full, until it is dropped.
pub(crate) trait Overflow: Send {
    /// Whether the sender has gone, in which case the job is dropped.
    fn is_abandoned(&self) -> bool;
}

/// A pool, whatever its state's type.
pub(crate) trait AnyPool: Send + Sync {
    fn name(&self) -> &str;
    /// The jobs that are queued and that are running.
    fn load(&self) -> (usize, usize);
    fn shutdown(&self, timeout: Duration) -> usize;
    fn set_blocked(&self, blocked: bool);
}

thread_local! {
    static CURRENT: RefCell<Option<Arc<dyn AnyPool>>> = const { RefCell::new(None) };
}

/// Runs `wait`. On a pool's thread, another job may run meanwhile.
pub(crate) fn while_blocked<T>(wait: impl FnOnce() -> T) -> T {
    let pool = CURRENT.with_borrow(Clone::clone);
    pool.iter().for_each(|pool| pool.set_blocked(true));
    let value = wait();
    pool.iter().for_each(|pool| pool.set_blocked(false));
    value
}

pub(super) struct Pool<S> {
    this: Weak<Self>,
    name: String,
    size: usize,
    queue_limit: usize,
    build_state: StateBuilder<S>,
    inner: Mutex<Inner<S>>,
    work: Condvar,
    thread_ended: Condvar,
}

struct Inner<S> {
    threads: ThreadPool,
    jobs: VecDeque<BoxedJob<S>>,
    /// Jobs past the limit. Each holds its channel back, which is what bounds them.
    overflow: VecDeque<(BoxedJob<S>, Box<dyn Overflow>)>,
    /// Threads in all, and those that run a job, wait for a peer in one, and wait for one.
    alive: usize,
    running: usize,
    blocked: usize,
    idle: usize,
    /// A thread has been woken and has yet to look at the queue.
    waking: bool,
    stopping: bool,
}

impl<S: 'static> Pool<S> {
    pub(super) fn new(
        name: String,
        size: usize,
        queue_limit: usize,
        build_state: StateBuilder<S>,
    ) -> Result<Arc<Self>> {
        // threadpool panics if the system refuses a thread.
        let threads = catch(|| ThreadPool::with_name(name.clone(), size))?;
        let (jobs, overflow) = Default::default();
        let inner = Inner {
            threads,
            jobs,
            overflow,
            alive: 0,
            running: 0,
            blocked: 0,
            idle: 0,
            waking: false,
            stopping: false,
        };
        let (inner, work, thread_ended) = (Mutex::new(inner), Condvar::new(), Condvar::new());
        Ok(Arc::new_cyclic(|this| Self {
            this: this.clone(),
            name,
            size,
            queue_limit,
            build_state,
            inner,
            work,
            thread_ended,
        }))
    }

    /// Sets the threads to work one by one, so that a first call of the builder can prepare for the rest.
    pub(super) fn start(self: &Arc<Self>) -> Result {
        for _ in 0..self.size {
            let (pool, (built, outcome)) = (self.clone(), mpsc::channel());
            let mut inner = lock(&self.inner);
            inner.alive += 1;
            inner.threads.execute(move || {
                let mut state = None;
                let _ = built.send((pool.build_state)().map(|built| state = Some(built)));
                pool.work(state);
            });
            drop(inner);
            outcome.recv().unwrap_or(Err(Error::Abandoned))?;
        }
        Ok(())
    }

    /// Wakes nobody. If the pool is full and there is no `overflow`, the job is refused.
    pub(super) fn push(&self, job: BoxedJob<S>, overflow: impl FnOnce() -> Option<Box<dyn Overflow>>) {
        let mut inner = lock(&self.inner);
        let refusal = if inner.stopping {
            Refusal::Stopped
        } else if inner.jobs.len() < self.queue_limit {
            return inner.jobs.push_back(job);
        } else if let Some(overflow) = overflow() {
            // Before the queue grows, it sheds the jobs of channels that have closed since.
            let mut dropped = VecDeque::new();
            if inner.overflow.len() == inner.overflow.capacity() {
                (dropped, inner.overflow) = inner.overflow.drain(..).partition(|(_, overflow)| overflow.is_abandoned());
                let len = inner.overflow.len();
                inner.overflow.reserve(len);
            }
            inner.overflow.push_back((job, overflow));
            drop(inner);
            return drop(dropped);
        } else {
            Refusal::Full
        };
        drop(inner);
        job(Err(refusal.into()));
    }

    pub(super) fn wake_one(&self) {
        self.wake_if_needed(lock(&self.inner));
    }

    /// Lets the threads end once the queue is empty.
    pub(super) fn stop(&self) {
        lock(&self.inner).stopping = true;
        self.work.notify_all();
    }

    fn wake_if_needed(&self, mut inner: MutexGuard<'_, Inner<S>>) {
        if inner.jobs.is_empty() || inner.running >= self.size || inner.waking {
            return;
        }
        if inner.idle > 0 {
            inner.waking = true;
            drop(inner);
            self.work.notify_one();
        } else if inner.alive < self.size + inner.blocked.min(MAX_SPARE_THREADS)
            && let Some(pool) = self.this.upgrade()
        {
            let alive = inner.alive + 1;
            if catch(|| inner.threads.set_num_threads(alive)).is_ok() {
                inner.alive = alive;
                inner.threads.execute(move || pool.work(None));
            }
        }
    }

    fn work(self: Arc<Self>, mut state: Option<S>) {
        CURRENT.set(Some(self.clone()));
        let (mut inner, mut timed_out) = (lock(&self.inner), false);
        loop {
            if inner.running < self.size
                && let Some(job) = inner.jobs.pop_front()
            {
                let admitted = inner.overflow.pop_front().map(|(job, overflow)| (inner.jobs.push_back(job), overflow));
                inner.running += 1;
                self.wake_if_needed(inner);
                drop(admitted);
                self.run(job, &mut state);
                (inner, timed_out) = (lock(&self.inner), false);
                inner.running -= 1;
                continue;
            }
            if inner.stopping && inner.jobs.is_empty() || timed_out && inner.alive > self.size + inner.blocked {
                break;
            }
            let patience = if inner.alive > self.size { SPARE_IDLE } else { Duration::MAX };
            inner.idle += 1;
            let (guard, wait) = self.work.wait_timeout(inner, patience).unwrap_or_else(PoisonError::into_inner);
            (inner, timed_out) = (guard, wait.timed_out());
            inner.idle -= 1;
            inner.waking = false;
        }
        drop(inner);
        // Before the count falls, so that a shutdown waits for a connection to be closed properly.
        let _ = catch(|| drop(state));
        CURRENT.set(None);
        let mut inner = lock(&self.inner);
        inner.alive -= 1;
        let alive = inner.alive;
        inner.threads.set_num_threads(alive.max(self.size));
        if inner.stopping {
            self.work.notify_all();
        }
        self.thread_ended.notify_all();
        self.wake_if_needed(inner);
    }

    fn run(&self, job: BoxedJob<S>, state: &mut Option<S>) {
        let _ = catch(|| {
            let ready = state.take().map_or_else(&self.build_state, Ok);
            if job(ready.map(|ready| state.insert(ready))) {
                *state = None;
            }
        });
    }
}

impl<S: 'static> EndOfTurn for Pool<S> {
    fn end_of_turn(&self) {
        self.wake_one();
    }
}

impl<S: 'static> AnyPool for Pool<S> {
    fn name(&self) -> &str {
        &self.name
    }

    fn load(&self) -> (usize, usize) {
        let inner = lock(&self.inner);
        (inner.jobs.len() + inner.overflow.len(), inner.running + inner.blocked)
    }

    fn shutdown(&self, timeout: Duration) -> usize {
        self.stop();
        let waited = self.thread_ended.wait_timeout_while(lock(&self.inner), timeout, |inner| inner.alive > 0);
        let (mut inner, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let mut jobs = std::mem::take(&mut inner.jobs);
        let overflow = std::mem::take(&mut inner.overflow);
        let running = inner.running + inner.blocked;
        drop(inner);
        jobs.extend(overflow.into_iter().map(|(job, _)| job));
        let abandoned = running + jobs.len();
        for job in jobs {
            job(Err(Refusal::Stopped.into()));
        }
        abandoned
    }

    fn set_blocked(&self, blocked: bool) {
        let mut inner = lock(&self.inner);
        (inner.running, inner.blocked) = match blocked {
            true => (inner.running - 1, inner.blocked + 1),
            false => (inner.running + 1, inner.blocked - 1),
        };
        self.wake_if_needed(inner);
    }
}
