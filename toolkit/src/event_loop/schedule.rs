//! Setting timers, on the loop's own thread or from any other.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::timers::{Action, Callback};
use super::{EventLoop, LoopContext, SourceId, Time, TimerId};
use crate::Result;

/// When a repeating timer fires.
///
/// ```
/// let group = eddyline::EventLoopGroup::builder().threads(1).build()?;
/// let each_second = eddyline::Repeat::fixed_rate(std::time::Duration::from_secs(1));
/// let timer = group.next().schedule_repeating(each_second, |_| println!("tick"))?;
/// timer.cancel();
/// # eddyline::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Repeat {
    first: Duration,
    period: Duration,
    fixed_rate: bool,
}

impl Repeat {
    /// Every `period`, counted from the previous deadline, so it does not drift. Ticks that a busy loop
    /// missed are skipped, never fired in a burst.
    pub fn fixed_rate(period: Duration) -> Self {
        Self { fixed_rate: true, ..Self::fixed_delay(period) }
    }

    /// With `delay` between the end of one run and the start of the next.
    pub fn fixed_delay(delay: Duration) -> Self {
        Self { first: delay, period: delay.max(Duration::from_nanos(1)), fixed_rate: false }
    }

    /// Fires first after `delay` instead of after one period.
    pub fn first_after(self, delay: Duration) -> Self {
        Self { first: delay, ..self }
    }

    fn next(self, deadline: Time, now: Time) -> Time {
        let into_period = match self.fixed_rate {
            true => Duration::from_nanos_u128((now - deadline).as_nanos() % self.period.as_nanos()),
            false => Duration::ZERO,
        };
        now + (self.period - into_period)
    }
}

struct Once<F>(F);

impl<F: FnOnce(&mut LoopContext, TimerId)> Callback for Once<F> {
    fn fire(self: Box<Self>, cx: &mut LoopContext, id: TimerId, _: Time) {
        self.0(cx, id);
    }
}

struct Repeating<F>(Repeat, F);

impl<F: FnMut(&mut LoopContext) + 'static> Callback for Repeating<F> {
    fn fire(mut self: Box<Self>, cx: &mut LoopContext, id: TimerId, deadline: Time) {
        self.1(cx);
        let next = self.0.next(deadline, cx.clock.read());
        cx.timers.repeat(id, next, self);
    }
}

impl LoopContext {
    /// Runs `task` on this loop once `delay` has passed.
    pub fn schedule(&mut self, delay: Duration, task: impl FnOnce(&mut Self) + 'static) -> TimerId {
        self.schedule_with_id(delay, |cx, _| task(cx))
    }

    /// Runs `task` on this loop again and again, until it is cancelled or panics.
    pub fn schedule_repeating(&mut self, repeat: Repeat, task: impl FnMut(&mut Self) + 'static) -> TimerId {
        let first = self.clock.read() + repeat.first;
        self.timers.insert(first, Action::Call(Box::new(Repeating(repeat, task))))
    }

    /// Cancels a timer of this loop and frees its task. Returns whether it was still set.
    pub fn cancel(&mut self, timer: TimerId) -> bool {
        self.timers.remove(timer).is_some()
    }

    pub(crate) fn schedule_with_id(
        &mut self,
        delay: Duration,
        task: impl FnOnce(&mut Self, TimerId) + 'static,
    ) -> TimerId {
        let deadline = self.clock.read() + delay;
        self.timers.insert(deadline, Action::Call(Box::new(Once(task))))
    }

    /// Runs `source` with `Signals::DEADLINE` at `deadline`.
    pub(crate) fn signal_at(&mut self, deadline: Time, source: SourceId) -> TimerId {
        self.timers.insert(deadline, Action::Signal(source))
    }
}

/// A timer set from another thread. Dropping this does not cancel it.
#[derive(Clone, Debug)]
pub struct Timer(Arc<TimerState>);

#[derive(Debug)]
struct TimerState {
    event_loop: EventLoop,
    cancelled: AtomicBool,
    id: OnceLock<TimerId>,
}

impl Timer {
    /// Cancels the timer. A run that the loop has already begun still ends; no other begins.
    pub fn cancel(&self) {
        if !self.0.cancelled.swap(true, Ordering::SeqCst) {
            let timer = self.clone();
            self.0.event_loop.post(move |cx| {
                if let Some(&id) = timer.0.id.get() {
                    cx.cancel(id);
                }
            });
        }
    }

    fn is_live(&self) -> bool {
        !self.0.cancelled.load(Ordering::SeqCst)
    }
}

impl EventLoop {
    /// Runs `task` on this loop once `delay` has passed.
    pub fn schedule(&self, delay: Duration, task: impl FnOnce(&mut LoopContext) + Send + 'static) -> Result<Timer> {
        self.set_timer(delay, |cx, delay, timer| {
            cx.schedule(delay, move |cx| {
                if timer.is_live() {
                    task(cx);
                }
            })
        })
    }

    /// Runs `task` on this loop again and again, until it is cancelled or panics.
    pub fn schedule_repeating(
        &self,
        repeat: Repeat,
        mut task: impl FnMut(&mut LoopContext) + Send + 'static,
    ) -> Result<Timer> {
        self.set_timer(repeat.first, move |cx, delay, timer| {
            cx.schedule_repeating(repeat.first_after(delay), move |cx| {
                if timer.is_live() {
                    task(cx);
                }
            })
        })
    }

    /// Calls `set` on the loop with what is left of `delay` by then.
    fn set_timer(
        &self,
        delay: Duration,
        set: impl FnOnce(&mut LoopContext, Duration, Timer) -> TimerId + Send + 'static,
    ) -> Result<Timer> {
        let state = TimerState { event_loop: self.clone(), cancelled: AtomicBool::new(false), id: OnceLock::new() };
        let timer = Timer(Arc::new(state));
        let (asked, on_loop) = (Instant::now(), timer.clone());
        self.execute(move |cx| {
            let delay = delay.saturating_sub(asked.elapsed());
            on_loop.0.id.get_or_init(|| set(cx, delay, on_loop.clone()));
        })?;
        Ok(timer)
    }
}
