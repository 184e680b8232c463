//! What a channel's callbacks can see and change. They only record wishes here; the endpoint carries
//! them out once the callback has returned.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use slab::Slab;

use super::defer::Continuation;
use super::forward::Shortcut;
use super::group::Membership;
use super::layers::Layers;
use super::mailbox::AnyMailbox;
use super::observer::AnyObserver;
use super::output::Marker;
use super::remote::Remote;
use super::{ChannelOptions, CloseReason, Deferred, Flags, Output, Pipeline};
use crate::event_loop::{LoopContext, SourceId, TimerId};
use crate::{Address, Error, Result};

/// The addresses of a channel's two ends. The channels of one listener share the local one.
pub(crate) struct Ends {
    pub(crate) local: Arc<Address>,
    pub(crate) peer: Address,
}

pub(crate) struct ChannelState {
    pub(crate) id: SourceId,
    pub(crate) flags: Flags,
    /// Counts upgrades, so that nothing meant for one handler reaches the next.
    pub(super) epoch: u32,
    pub(crate) options: Arc<ChannelOptions>,
    pub(crate) ends: Ends,
    pub(super) output: Output,
    /// How much of the pending output answers the peer's own messages. Only that pauses reading.
    pub(super) replies: usize,
    pub(super) extras: Option<Box<Extras>>,
}

/// What most channels need rarely or never: allocated on use, and freed when empty.
#[derive(Default)]
pub(super) struct Extras {
    pub(super) reason: Option<CloseReason>,
    pub(super) failures: VecDeque<Failure>,
    pub(super) upgrade: Option<Pipeline>,
    pub(super) in_flight: Slab<Continuation>,
    /// Stages' replies that wait behind the handler's, each with its stage's depth.
    pub(super) parked: Vec<(usize, Box<dyn Any>)>,
    /// How many `when_flushed` callbacks have yet to run.
    pub(super) awaiting_flush: usize,
    pub(super) timers: BTreeSet<TimerId>,
    /// The one of those that stands for the codec's deadline, and its milestone.
    pub(super) frame_timer: Option<(TimerId, u64)>,
    pub(super) remote: Option<Arc<Remote>>,
    pub(super) mailbox: Option<Rc<dyn AnyMailbox>>,
    /// Deferred work that completes when the output has drained.
    pub(super) awaiting_room: Vec<Deferred<()>>,
    /// By the group's key.
    pub(super) groups: BTreeMap<usize, Rc<dyn Membership>>,
    pub(super) layers: Layers,
    pub(super) shortcut: Option<Shortcut>,
    pub(super) observer: Option<Box<dyn AnyObserver>>,
}

/// An error that the handler has yet to see.
pub(super) struct Failure {
    pub(super) error: Error,
    pub(super) origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// A callback.
    Event,
    /// A message that could not be encoded.
    Write,
    /// One message. The error waits behind the replies to earlier ones.
    Message,
    /// The same, and the codec has lost its place.
    Stream,
}

impl ChannelState {
    pub(super) fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    #[inline]
    pub(crate) fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    /// Clears `flags`, and says whether any was set.
    #[inline]
    pub(crate) fn take(&mut self, flags: Flags) -> bool {
        let had = self.has(flags);
        self.flags -= flags;
        had
    }

    /// The bytes that have been written and have yet to reach the kernel.
    #[inline(always)]
    pub(crate) fn pending(&self) -> usize {
        self.output.len() + self.layers().map_or(0, |layers| layers.pending)
    }

    /// Whether a `writable` callback is to come, which writers should wait for.
    #[inline]
    pub(super) fn is_congested(&self) -> bool {
        !self.has(Flags::OUTPUT_ENDED) && (self.has(Flags::UNWRITABLE) || self.pending() > self.options.high_water)
    }

    #[inline]
    pub(super) fn takes_writes(&self) -> bool {
        !self.has(Flags::OUTPUT_ENDED | Flags::WRITE_FAILED | Flags::RETIRING)
    }

    /// Runs `marker` once all that has been written has reached the kernel, which may be now.
    pub(super) fn put_marker(&mut self, cx: &mut LoopContext, marker: Marker) {
        if self.has(Flags::OUTPUT_LOST | Flags::WRITE_FAILED | Flags::ABORTED) {
            return;
        }
        // A layer that has finished draws no more from the output above it, so only one with bytes will do.
        let layers = self.extras.iter_mut().flat_map(|extras| extras.layers.outputs());
        match layers.chain([&mut self.output]).rfind(|output| !output.is_empty()) {
            Some(output) => output.put_marker(marker),
            None => marker(cx),
        }
    }

    pub(crate) fn in_flight(&self) -> usize {
        self.extras.as_ref().map_or(0, |extras| extras.in_flight.len())
    }

    #[inline]
    pub(super) fn is_paused(&self) -> bool {
        self.extras.as_ref().and_then(|extras| extras.remote.as_ref()).is_some_and(|remote| remote.is_paused())
    }

    /// Whether the next frame may be decoded. It is asked between any two.
    #[inline]
    pub(super) fn can_decode(&self) -> bool {
        const STOPS: Flags = Flags::INACTIVE
            .union(Flags::BACKPRESSURED)
            .union(Flags::WANTS_CLOSE)
            .union(Flags::INPUT_CLOSED)
            .union(Flags::CODEC_WAITS);
        let clear = |extras: &Extras| {
            extras.in_flight.len() < self.options.max_in_flight
                && extras.failures.is_empty()
                && extras.parked.is_empty()
                && extras.upgrade.is_none()
                && extras.layers.unstarted.is_none()
                && !self.is_paused()
        };
        !self.has(STOPS) && self.extras.as_deref().is_none_or(clear)
    }

    /// Whether any silence is ours rather than the peer's.
    #[inline]
    pub(crate) fn is_holding_back(&self) -> bool {
        self.has(Flags::BACKPRESSURED | Flags::CODEC_WAITS | Flags::LAYER_HOLDS_INPUT)
            || self.in_flight() > 0
            || self.is_paused()
    }

    /// Counts as replies whatever was written since `before` bytes were pending.
    #[inline]
    pub(super) fn count_replies(&mut self, before: usize) {
        self.replies += self.pending().saturating_sub(before);
        if self.replies > self.options.high_water {
            self.flags |= Flags::BACKPRESSURED;
        }
    }

    #[cold]
    pub(super) fn fail(&mut self, error: Error, origin: Origin) {
        self.extras().failures.push_back(Failure { error, origin });
    }

    /// Passes a callback's error, if any, to the handler.
    #[inline]
    pub(super) fn report(&mut self, result: Result) {
        if let Err(error) = result {
            self.fail(error, Origin::Event);
        }
    }

    /// Asks for a graceful close.
    pub(crate) fn close(&mut self, reason: CloseReason) {
        self.flags |= Flags::WANTS_CLOSE;
        self.record(reason);
    }

    /// The first reason stands, except that a graver kind replaces it.
    pub(crate) fn record(&mut self, reason: CloseReason) {
        let rank = |reason: &CloseReason| (!reason.is_graceful(), matches!(reason, CloseReason::Error(_)));
        let standing = &mut self.extras().reason;
        if standing.as_ref().is_none_or(|standing| rank(&reason) > rank(standing)) {
            *standing = Some(reason);
        }
    }

    pub(crate) fn abort(&mut self, reason: CloseReason) {
        self.close(reason);
        self.flags |= Flags::ABORTED | Flags::OUTPUT_ENDED;
    }

    /// Frees the extras if nothing is left in them.
    #[inline]
    pub(super) fn tidy(&mut self) {
        let Some(extras) = &mut self.extras else { return };
        extras.remote.take_if(|remote| Arc::strong_count(remote) == 1);
        let Extras {
            reason,
            failures,
            upgrade,
            in_flight,
            parked,
            timers,
            remote,
            mailbox,
            layers,
            observer,
            groups,
            awaiting_room: _,
            awaiting_flush,
            frame_timer: _,
            shortcut: _,
        } = &**extras;
        let unset = groups.is_empty()
            && *awaiting_flush == 0
            && reason.is_none()
            && upgrade.is_none()
            && remote.is_none()
            && mailbox.is_none()
            && observer.is_none();
        if unset
            && failures.is_empty()
            && in_flight.is_empty()
            && parked.is_empty()
            && timers.is_empty()
            && layers.is_empty()
            && !self.flags.contains(Flags::CODEC_EXPECTS)
        {
            self.extras = None;
        }
    }
}
