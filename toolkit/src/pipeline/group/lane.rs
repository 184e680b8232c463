//! The way from any thread to a group's members on one loop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crossbeam_queue::SegQueue;

use super::gate::Gate;
use super::{SharedProtocol, To};
use crate::event_loop::{EventLoop, LoopContext, Signals, SourceId};
use crate::pipeline::Out;

/// What a broadcast counts for on top of its bytes, so that empty ones are bounded too.
const ENVELOPE_SIZE: usize = 64;

pub(super) struct Envelope<P: SharedProtocol> {
    pub(super) to: To,
    /// `None` closes the member.
    pub(super) message: Option<Out<'static, P>>,
    pub(super) size: usize,
}

impl<P: SharedProtocol> Envelope<P> {
    pub(super) fn new(to: To, message: Option<Out<'static, P>>) -> Self {
        Self { to, size: message.as_ref().map_or(0, P::size) + ENVELOPE_SIZE, message }
    }
}

pub(super) struct Lane<P: SharedProtocol> {
    event_loop: EventLoop,
    pub(super) sweep: SourceId,
    queue: SegQueue<Arc<Envelope<P>>>,
    /// The sweep has been woken and has yet to look at the queue, so a whole batch costs one task.
    scheduled: AtomicBool,
    /// The size of what is in the queue, and in the log for some member still to get.
    pub(super) backlog: AtomicUsize,
    full: AtomicBool,
    gate: Arc<Gate>,
}

impl<P: SharedProtocol> Lane<P> {
    pub(super) fn new(event_loop: EventLoop, sweep: SourceId, gate: Arc<Gate>) -> Self {
        let (queue, scheduled, backlog, full) = Default::default();
        Self { event_loop, sweep, queue, scheduled, backlog, full, gate }
    }

    /// `cx` is the publisher's loop, if it is on one.
    pub(super) fn push(&self, cx: Option<&mut LoopContext>, envelope: Arc<Envelope<P>>, capacity: usize) {
        let backlog = self.backlog.fetch_add(envelope.size, Ordering::Relaxed) + envelope.size;
        if backlog > capacity && !self.full.swap(true, Ordering::SeqCst) {
            self.gate.lane_filled();
        }
        self.queue.push(envelope);
        if !self.scheduled.swap(true, Ordering::AcqRel) {
            let sweep = self.sweep;
            match cx.filter(|cx| *cx.event_loop() == self.event_loop) {
                Some(cx) => cx.wake(sweep, Signals::empty()),
                None => self.event_loop.wake(sweep),
            }
        }
    }

    /// What has been pushed. Anything later wakes the sweep again.
    pub(super) fn take(&self) -> Vec<Arc<Envelope<P>>> {
        self.scheduled.swap(false, Ordering::AcqRel);
        (0..self.queue.len()).filter_map(|_| self.queue.pop()).collect()
    }

    /// Lets publishers go on once the backlog is down to `low`. Returns whether they still wait.
    pub(super) fn stays_full(&self, low: usize) -> bool {
        let full = self.full.load(Ordering::SeqCst);
        if full && self.backlog.load(Ordering::Relaxed) <= low {
            self.full.store(false, Ordering::SeqCst);
            self.gate.lane_drained();
            return false;
        }
        full
    }
}

impl<P: SharedProtocol> Drop for Lane<P> {
    fn drop(&mut self) {
        self.stays_full(usize::MAX);
    }
}
