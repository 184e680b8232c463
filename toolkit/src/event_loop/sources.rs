//! The things that a loop drives, and the order in which it runs them.
//!
//! A source is taken out of its slot while it runs. It can therefore reach the loop and every other
//! source, and nothing can re-enter it.

use std::any::Any;
use std::collections::VecDeque;

use slab::Slab;

use super::LoopContext;
use crate::selector::{Pipe, Readiness};

/// A channel, a listener or a connection attempt.
pub(crate) trait Source {
    /// Does a bounded amount of work. It may be called with no signals.
    fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow;

    /// The same, for when all that is new is output. It may leave out the search for input.
    fn flush(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        self.run(cx, signals)
    }

    /// Sends as much of an offer as it can at once, and returns how much that was.
    fn offer(&mut self, _: &mut LoopContext, _: Offer<'_>) -> usize {
        0
    }

    /// It has been left bytes, which count toward its limits from now and not from its next run.
    /// Returns whether it must run at once, to end.
    fn recount(&mut self, _: &mut LoopContext) -> bool {
        false
    }

    /// The part that tasks and other sources may reach.
    fn reachable(&mut self) -> Option<&mut dyn Any> {
        None
    }
}

pub(crate) enum Offer<'a> {
    Bytes(&'a [u8]),
    /// All that is in the pipe, and its length.
    Piped(&'a Pipe, usize),
}

pub(crate) enum Flow {
    /// Nothing to do until the next signal.
    Idle,
    /// The budget ran out: run again next turn.
    Again,
    /// It has read, and wants a [flush](Source::flush) once some others have. Only in answer to `AMONG_OTHERS`.
    Halfway,
    Done,
}

bitflags::bitflags! {
    /// What has happened to a source since it last ran.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Signals: u16 {
        const READABLE = Readiness::READABLE.bits() as u16;
        const WRITABLE = Readiness::WRITABLE.bits() as u16;
        const READ_CLOSED = Readiness::READ_CLOSED.bits() as u16;
        const ERROR = Readiness::ERROR.bits() as u16;
        const DEADLINE = 1 << 4;
        /// A graceful shutdown has begun.
        const DRAIN = 1 << 5;
        /// End now.
        const TERMINATE = 1 << 6;
        /// The selector is a new one, and knows no descriptor.
        const REGISTER = 1 << 7;
        /// Others are being run for their events too, so it may stop [halfway](Flow::Halfway).
        const AMONG_OTHERS = 1 << 8;
    }
}

/// A slot and a generation, so that nothing meant for a closed source reaches its successor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SourceId {
    generation: u32,
    slot: u32,
}

impl SourceId {
    pub(crate) fn token(self) -> u64 {
        u64::from(self.generation) << 32 | u64::from(self.slot)
    }

    fn from_token(token: u64) -> Self {
        Self { generation: (token >> 32) as u32, slot: token as u32 }
    }
}

struct Slot {
    source: Option<Box<dyn Source>>,
    generation: u32,
    signals: Signals,
    queued: bool,
}

#[derive(Default)]
pub(super) struct Sources {
    slots: Slab<Slot>,
    generation: u32,
    /// The sources that the current phase has yet to run.
    batch: VecDeque<SourceId>,
    /// Those that the last turn's I/O did not get to. They go ahead of the next turn's fresh events.
    postponed: VecDeque<SourceId>,
    /// Those that used up their budget. They wait behind the next turn's fresh events.
    unfinished: VecDeque<SourceId>,
    /// Those that a task, a timer or another source gave work. They run at the end of the turn.
    woken: VecDeque<SourceId>,
    /// Those that have read and have yet to write. They do before the turn's I/O ends.
    pub(super) halfway: VecDeque<(SourceId, Signals)>,
}

impl Sources {
    pub(super) fn reserve(&mut self) -> SourceId {
        self.generation = self.generation.wrapping_add(1);
        let slot = Slot { source: None, generation: self.generation, signals: Signals::empty(), queued: false };
        SourceId { generation: self.generation, slot: self.slots.insert(slot) as u32 }
    }

    #[inline]
    fn slot(&mut self, id: SourceId) -> Option<&mut Slot> {
        self.slots.get_mut(id.slot as usize).filter(|slot| slot.generation == id.generation)
    }

    /// Records `signals`, and says whether the source has yet to be queued.
    #[inline]
    fn mark(&mut self, id: SourceId, signals: Signals) -> bool {
        self.slot(id).is_some_and(|slot| {
            slot.signals |= signals;
            !std::mem::replace(&mut slot.queued, true)
        })
    }

    #[inline]
    pub(super) fn selected(&mut self, token: u64, readiness: Readiness) {
        let id = SourceId::from_token(token);
        if self.mark(id, Signals::from_bits_retain(readiness.bits().into())) {
            self.batch.push_back(id);
        }
    }

    pub(super) fn wake(&mut self, id: SourceId, signals: Signals) {
        if self.mark(id, signals) {
            self.woken.push_back(id);
        }
    }

    pub(super) fn wake_all(&mut self, signals: Signals) {
        let id = |(slot, entry): (usize, &Slot)| SourceId { generation: entry.generation, slot: slot as u32 };
        for id in self.slots.iter().map(id).collect::<Vec<_>>() {
            self.wake(id, signals);
        }
    }

    pub(super) fn run_again(&mut self, id: SourceId) {
        if self.mark(id, Signals::empty()) {
            self.unfinished.push_back(id);
        }
    }

    pub(super) fn postpone_batch(&mut self) {
        std::mem::swap(&mut self.postponed, &mut self.batch);
    }

    pub(super) fn batch_unfinished(&mut self) {
        if !self.postponed.is_empty() {
            self.postponed.append(&mut self.batch);
            std::mem::swap(&mut self.postponed, &mut self.batch);
        }
        self.batch.append(&mut self.unfinished);
    }

    pub(super) fn batch_woken(&mut self) {
        self.batch.append(&mut self.woken);
    }

    #[inline]
    pub(super) fn next_in_batch(&mut self) -> Option<SourceId> {
        let id = self.batch.pop_front()?;
        if let Some(slot) = self.slot(id) {
            slot.queued = false;
        }
        Some(id)
    }

    /// `None` if it has ended or is already out.
    #[inline]
    pub(super) fn take(&mut self, id: SourceId) -> Option<Box<dyn Source>> {
        self.slot(id)?.source.take()
    }

    #[inline]
    pub(super) fn take_signals(&mut self, id: SourceId) -> Signals {
        std::mem::take(&mut self.slots[id.slot as usize].signals)
    }

    #[inline]
    pub(super) fn put(&mut self, id: SourceId, source: Box<dyn Source>) {
        self.slots[id.slot as usize].source = Some(source);
    }

    pub(super) fn remove(&mut self, id: SourceId) {
        self.slots.remove(id.slot as usize);
    }

    pub(super) fn has_work(&self) -> bool {
        !(self.postponed.is_empty() && self.unfinished.is_empty() && self.woken.is_empty())
    }

    pub(super) fn has_batch(&self) -> bool {
        !self.batch.is_empty()
    }

    pub(super) fn has_woken(&self) -> bool {
        !self.woken.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }
}
