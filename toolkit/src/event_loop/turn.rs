//! One turn of a loop: select, process I/O, run timers and tasks, then flush what those wrote.

use std::sync::Arc;
use std::time::Duration;

use super::queue::Task;
use super::timers::Action;
use super::{LoopContext, Signals, Time, Work};
use crate::{Error, Result};

/// After this many bytes the other channels wait for the next turn. What was read may have been handed to a
/// group or a mailbox, and only the rest of the turn charges it to the memory budget and sheds its holders.
const READ_PER_TURN: u64 = 2 * 1024 * 1024;

/// So many channels read before any of them writes. A write takes the processor through more code than its caches
/// hold, so a read that follows another read costs less.
const READS_IN_A_ROW: usize = 16;

/// Tasks get this long even after a turn with no I/O, so that a select is a small share of their cost.
const MIN_TASK_TIME: Duration = Duration::from_micros(25);

/// Tasks get no longer than this however long the I/O took, so that sockets are never left for long.
const MAX_TASK_TIME: Duration = Duration::from_millis(10);

/// A clock read costs as much as a small task, so after the first few it is read only this often.
const TASKS_PER_CLOCK_READ: usize = 8;

/// A manual clock never runs out, so a count ends the task phase as well.
const MAX_TASK_ROUNDS: usize = 1 << 20;

/// The percentage of a busy loop's time that goes to I/O.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IoRatio(u8);

impl IoRatio {
    pub(crate) const DEFAULT: Self = Self(50);

    pub(super) fn percent(self) -> u8 {
        self.0
    }

    pub(super) fn new(percent: u8) -> Result<Self> {
        match percent {
            1..=100 => Ok(Self(percent)),
            _ => Err(Error::misuse(format!("io_ratio must be from 1 to 100, not {percent}"))),
        }
    }

    /// `None` stands for as long as the tasks already queued take.
    fn task_time(self, io_time: Duration) -> Option<Duration> {
        let ratio = u32::from(self.0);
        (ratio < 100).then(|| (io_time * (100 - ratio) / ratio).clamp(MIN_TASK_TIME, MAX_TASK_TIME))
    }
}

/// Something that is cheaper done once for all that a turn has asked of it.
pub(crate) trait EndOfTurn {
    fn end_of_turn(&self);
}

impl LoopContext {
    pub(crate) fn turn(&mut self) -> std::io::Result<()> {
        self.show(Work::Asleep);
        self.select()?;
        self.show_awake();
        let began = self.clock.recent();
        self.turn_began = began;
        super::wall_clock::forget();
        self.sources.batch_unfinished();
        let is_busy = self.sources.has_batch() || !self.event_loop.0.queue.is_empty();
        self.run_io();

        let io_ended = self.clock.read();
        // Timers count as due from before the I/O. One that fell due during a slow callback waits for
        // the next select, so input that arrived meanwhile is seen before anyone is called idle.
        self.run_tasks(began, self.io_ratio.task_time(io_ended - began));

        let task_time = self.clock.recent() - io_ended;
        self.uncork_if_due(is_busy);
        if self.sources.has_woken() {
            self.sources.batch_woken();
            self.run_batch();
            self.clock.read();
        }
        self.end_turn();

        let counters = self.event_loop.counters();
        counters.io_nanos.add((self.clock.recent() - began - task_time).as_nanos() as u64);
        counters.task_nanos.add(task_time.as_nanos() as u64);
        counters.timers.set(self.timers.len() as u64);
        self.check_drained();
        Ok(())
    }

    /// Calls `hook` when this turn ends, once however often it is asked for.
    #[inline]
    pub(crate) fn at_end_of_turn(&mut self, hook: &Arc<impl EndOfTurn + 'static>) {
        if !self.end_of_turn.iter().any(|known| std::ptr::addr_eq(Arc::as_ptr(known), Arc::as_ptr(hook))) {
            self.end_of_turn.push(hook.clone());
        }
    }

    pub(super) fn end_turn(&mut self) {
        self.end_of_turn.drain(..).for_each(|hook| hook.end_of_turn());
    }

    /// Whether a turn would do anything without a new event.
    pub(crate) fn has_work(&mut self) -> bool {
        self.sources.has_work()
            || !self.corks.sources.is_empty()
            || !self.end_of_turn.is_empty()
            || !self.event_loop.0.queue.is_empty()
            || self.next_deadline().is_some_and(|deadline| deadline <= self.clock.recent())
    }

    pub(crate) fn next_deadline(&mut self) -> Option<Time> {
        self.timers.next_deadline().filter(|&deadline| deadline != Time::NEVER)
    }

    pub(super) fn run_batch(&mut self) {
        while let Some(id) = self.sources.next_in_batch() {
            self.run_source(id);
        }
    }

    fn run_io(&mut self) {
        let most = self.event_loop.counters().bytes_read.get() + READ_PER_TURN;
        while let Some(id) = self.sources.next_in_batch() {
            let row = self.sources.halfway.len();
            let is_alone = row == 0 && !self.sources.has_batch();
            self.run_source_with(id, if is_alone { Signals::empty() } else { Signals::AMONG_OTHERS });
            if self.event_loop.counters().bytes_read.get() >= most {
                self.sources.postpone_batch();
            }
            // One that has not stopped halfway may have taken long, so it ends the row.
            if [row, READS_IN_A_ROW].contains(&self.sources.halfway.len()) || !self.sources.has_batch() {
                while let Some((id, signals)) = self.sources.halfway.pop_front() {
                    self.flush_source(id, signals);
                }
            }
        }
    }

    /// Alternates timers and tasks, so that a flood of one cannot shut out the other.
    fn run_tasks(&mut self, due: Time, time: Option<Duration>) {
        let (until, most_tasks, most_timers) = match time {
            Some(time) => (self.clock.recent() + time, usize::MAX, self.timers.len()),
            None => (Time::NEVER, self.event_loop.0.queue.waiting(), self.timers.len()),
        };
        let mut unclocked = false;
        for round in 0..most_tasks.max(most_timers).min(MAX_TASK_ROUNDS) {
            let fired = round < most_timers && self.fire_timer(due);
            let ran = round < most_tasks && self.run_task();
            if !(fired || ran) {
                break;
            }
            unclocked = round >= TASKS_PER_CLOCK_READ && round % TASKS_PER_CLOCK_READ != 0;
            if !unclocked && self.clock.read() >= until {
                break;
            }
        }
        if unclocked {
            self.clock.read();
        }
    }

    pub(super) fn run_task(&mut self) -> bool {
        let Some(task) = self.event_loop.0.queue.pop() else { return false };
        self.has_run_a_task = true;
        match task {
            Task::Run(task) => _ = self.contain(Work::Task, task),
            Task::Wake(source) => self.wake(source, Signals::empty()),
        }
        true
    }

    fn fire_timer(&mut self, due: Time) -> bool {
        let Some((id, deadline, action)) = self.timers.take_due(due) else { return false };
        match action {
            Action::Signal(source) => self.wake(source, Signals::DEADLINE),
            Action::Call(callback) => _ = self.contain(Work::LoopTimer, |cx| callback.fire(cx, id, deadline)),
            Action::Running => {}
        }
        self.timers.retire(id);
        true
    }
}

#[cfg(test)]
mod tests;
