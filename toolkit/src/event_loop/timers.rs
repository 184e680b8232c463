//! A loop's timers, earliest first, and in the order they were set among equals.
//!
//! Cancelling frees the callback at once and leaves a dead entry in the heap. Dead entries are swept
//! out when they outnumber the live ones, so cancelling costs constant time and memory stays flat.

use std::cmp::Reverse;

use dary_heap::QuaternaryHeap;
use slab::Slab;

use super::{LoopContext, SourceId, Time};

/// Below this many entries a sweep or a shrink is not worth its cost.
const SWEEP_FROM: usize = 256;

/// Names a timer on the loop that set it. Cancelling one that has ended does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimerId {
    generation: u32,
    slot: u32,
}

impl TimerId {
    /// Matches no timer.
    pub(crate) const NONE: Self = Self { generation: 0, slot: u32::MAX };
}

pub(super) trait Callback {
    /// Is given its deadline. One that is to run again puts itself [back](Timers::repeat).
    fn fire(self: Box<Self>, cx: &mut LoopContext, id: TimerId, deadline: Time);
}

pub(super) enum Action {
    /// Signals a source. Every channel may have one of these, so it allocates nothing.
    Signal(SourceId),
    Call(Box<dyn Callback>),
    /// The callback is out being run, and may cancel itself.
    Running,
}

#[derive(Default)]
pub(super) struct Timers {
    /// Half as deep as a binary heap, and so half the cache misses when there are many.
    deadlines: QuaternaryHeap<Reverse<(Time, TimerId)>>,
    live: Slab<(u32, Action)>,
    generation: u32,
}

impl Timers {
    pub(super) fn insert(&mut self, deadline: Time, action: Action) -> TimerId {
        self.generation = self.generation.wrapping_add(1);
        let slot = self.live.insert((self.generation, action)) as u32;
        let id = TimerId { generation: self.generation, slot };
        self.deadlines.push(Reverse((deadline, id)));
        id
    }

    pub(super) fn remove(&mut self, id: TimerId) -> Option<Action> {
        if !is_live(&self.live, id) {
            return None;
        }
        let (_, action) = self.live.remove(id.slot as usize);
        if self.deadlines.len() > SWEEP_FROM.max(2 * self.live.len()) {
            self.deadlines.retain(|Reverse((_, id))| is_live(&self.live, *id));
            self.deadlines.shrink_to(2 * SWEEP_FROM.max(self.live.len()));
        }
        if self.live.is_empty() && self.live.capacity() > 2 * SWEEP_FROM {
            (self.live, self.deadlines) = Default::default();
        }
        Some(action)
    }

    pub(super) fn next_deadline(&mut self) -> Option<Time> {
        loop {
            let Reverse((deadline, id)) = *self.deadlines.peek()?;
            if is_live(&self.live, id) {
                return Some(deadline);
            }
            self.deadlines.pop();
        }
    }

    /// Takes out the earliest timer if it is due. Follow with `retire`.
    pub(super) fn take_due(&mut self, now: Time) -> Option<(TimerId, Time, Action)> {
        self.next_deadline().filter(|&deadline| deadline <= now)?;
        let Reverse((deadline, id)) = self.deadlines.pop()?;
        let action = std::mem::replace(&mut self.live[id.slot as usize].1, Action::Running);
        Some((id, deadline, action))
    }

    /// Removes a timer that has fired, unless it has been put back.
    pub(super) fn retire(&mut self, id: TimerId) {
        if matches!(self.live.get(id.slot as usize), Some((_, Action::Running))) {
            self.remove(id);
        }
    }

    /// Puts a callback back, unless it was cancelled while it ran.
    pub(super) fn repeat(&mut self, id: TimerId, deadline: Time, callback: Box<dyn Callback>) {
        if is_live(&self.live, id) {
            self.live[id.slot as usize].1 = Action::Call(callback);
            self.deadlines.push(Reverse((deadline, id)));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.live.len()
    }
}

fn is_live(live: &Slab<(u32, Action)>, id: TimerId) -> bool {
    live.get(id.slot as usize).is_some_and(|(generation, _)| *generation == id.generation)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn at(seconds: u64) -> Time {
        Time::default() + Duration::from_secs(seconds)
    }

    #[test]
    fn cancelled_timers_behind_a_live_one_take_no_room() {
        let mut timers = Timers::default();
        timers.insert(at(1), Action::Running);
        for _ in 0..100_000 {
            let id = timers.insert(at(3600), Action::Running);
            timers.remove(id);
        }
        assert_eq!(timers.len(), 1);
        assert!(timers.deadlines.capacity() <= 4 * SWEEP_FROM);
    }

    #[test]
    fn a_stale_id_does_not_cancel_the_timer_that_took_its_slot() {
        let mut timers = Timers::default();
        let stale = timers.insert(at(1), Action::Running);
        timers.remove(stale);
        timers.insert(at(2), Action::Running);
        assert!(timers.remove(stale).is_none());
        assert_eq!(timers.next_deadline(), Some(at(2)));
    }
}
