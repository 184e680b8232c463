//! The part of a channel that other threads can see without a lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::footprint::CHARGED_EVERY;
use super::{ChannelId, Endpoint};
use crate::event_loop::{EventLoop, LoopContext, SourceId};

#[derive(Debug)]
pub(super) struct Remote {
    pub(super) event_loop: EventLoop,
    source: SourceId,
    pauses: AtomicUsize,
    pub(super) hung_up: AtomicBool,
    pub(super) closed: AtomicBool,
}

impl Remote {
    pub(super) fn new(event_loop: EventLoop, source: SourceId, hung_up: bool, closed: bool) -> Self {
        Self { event_loop, source, pauses: 0.into(), hung_up: hung_up.into(), closed: closed.into() }
    }

    pub(super) fn id(&self) -> ChannelId {
        ChannelId::new(&self.event_loop, self.source)
    }

    #[inline]
    pub(super) fn is_paused(&self) -> bool {
        self.pauses.load(Ordering::Acquire) > 0
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Acquire)
    }

    pub(super) fn is_input_closed(&self) -> bool {
        self.hung_up.load(Ordering::Acquire) || self.is_closed()
    }

    pub(super) fn pause(self: &Arc<Self>) -> PauseGuard {
        self.pauses.fetch_add(1, Ordering::AcqRel);
        PauseGuard(self.clone())
    }

    /// Has the channel look at what has changed.
    pub(super) fn wake(&self) {
        self.event_loop.wake(self.source);
    }

    /// Runs `visit` on the channel's loop, unless the channel has ended by then.
    pub(super) fn visit(&self, visit: impl FnOnce(&mut Endpoint, &mut LoopContext) + Send + 'static) {
        let source = self.source;
        self.event_loop.post(move |cx| {
            let has_grown = Endpoint::visit(cx, source, |endpoint, cx| {
                let before = endpoint.state.pending();
                visit(endpoint, cx);
                endpoint.state.pending() >= before + CHARGED_EVERY
            });
            // Thousands of channels may be visited before any of them runs.
            if has_grown == Some(true) {
                cx.recount(source);
            }
        });
    }
}

/// Keeps a channel from reading and decoding. It resumes when the last guard is dropped, on any thread.
#[derive(Debug)]
#[must_use = "the channel resumes when this is dropped"]
pub struct PauseGuard(Arc<Remote>);

impl PauseGuard {
    pub(super) fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

impl Drop for PauseGuard {
    fn drop(&mut self) {
        if self.0.pauses.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.0.wake();
        }
    }
}
