//! The way from any thread to a group's members on one loop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crossbeam_queue::SegQueue;

use super::gate::Gate;
use super::overseer::Overseer;
use super::{SharedProtocol, SlowMember, To};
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
    pub(super) event_loop: EventLoop,
    pub(super) sweep: SourceId,
    queue: SegQueue<Arc<Envelope<P>>>,
    /// The sweep has been woken and has yet to look at the queue, so a whole batch costs one task.
    scheduled: AtomicBool,
    /// The size of what is in the queue, and in the log for some member still to get.
    pub(super) backlog: AtomicUsize,
    full: AtomicBool,
    gate: Arc<Gate>,
    /// On a dedicated loop.
    pub(super) overseer: Option<Box<Overseer>>,
}

impl<P: SharedProtocol> Lane<P> {
    pub(super) fn new(event_loop: EventLoop, sweep: SourceId, gate: Arc<Gate>, slow_member: SlowMember) -> Self {
        let overseer = event_loop.home().map(|home| Box::new(Overseer::new(home.clone(), slow_member)));
        let (queue, scheduled, backlog, full) = Default::default();
        Self { event_loop, sweep, queue, scheduled, backlog, full, gate, overseer }
    }

    /// `cx` is the publisher's loop, if it is on one.
    pub(super) fn push(self: &Arc<Self>, cx: Option<&mut LoopContext>, envelope: Arc<Envelope<P>>, capacity: usize) {
        if let Some(overseer) = &self.overseer
            && overseer.cut_off.load(Ordering::SeqCst)
            && envelope.message.is_some()
        {
            overseer.missed.fetch_add(1, Ordering::Relaxed);
            return self.wake_sweep(cx);
        }
        let backlog = self.backlog.fetch_add(envelope.size, Ordering::Relaxed) + envelope.size;
        if backlog > capacity && !self.full.swap(true, Ordering::SeqCst) {
            self.gate.lane_filled();
            Overseer::watch(self);
        }
        self.queue.push(envelope);
        self.wake_sweep(cx);
    }

    pub(super) fn wake_sweep(&self, cx: Option<&mut LoopContext>) {
        if !self.scheduled.swap(true, Ordering::AcqRel) {
            let sweep = self.sweep;
            match cx.filter(|cx| *cx.event_loop() == self.event_loop) {
                Some(cx) => cx.wake(sweep, Signals::empty()),
                None => self.event_loop.wake(sweep),
            }
        }
    }

    /// How many broadcasts wait to be taken.
    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    /// What has been pushed. Anything later wakes the sweep again.
    pub(super) fn take(&self) -> Vec<Arc<Envelope<P>>> {
        self.scheduled.swap(false, Ordering::AcqRel);
        (0..self.queue.len()).filter_map(|_| self.queue.pop()).collect()
    }

    pub(super) fn is_full(&self) -> bool {
        self.full.load(Ordering::SeqCst)
    }

    /// Lets publishers go on once the backlog is down to `low`. Returns whether they still wait.
    pub(super) fn stays_full(&self, low: usize) -> bool {
        let full = self.is_full();
        if full && self.backlog.load(Ordering::Relaxed) <= low {
            if self.full.swap(false, Ordering::SeqCst) {
                self.gate.lane_drained();
            }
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
