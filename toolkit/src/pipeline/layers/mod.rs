//! A channel's layers, and when they run.
//!
//! Each layer owns the output below it, and draws from the one above: the next layer's, or the codec's.
//! A new layer takes over the codec's output as its own, which is what makes the cut exact.

mod running;

use std::any::Any;
use std::hint::cold_path;
use std::mem;

use self::running::{Outcome, Running, can_write};
use super::state::ChannelState;
use super::{ChannelContext, Endpoint, Flags, Layer, Leftover, Output};
use crate::Error;
use crate::event_loop::{LoopContext, Time, Work};

#[derive(Default)]
pub(super) struct Layers {
    /// The socket's end first.
    slots: Vec<Slot>,
    /// The bytes in all the slots' outputs.
    pub(super) pending: usize,
    /// The lowest layer that has yet to be started, and what to do with the input held by then.
    pub(super) unstarted: Option<(usize, Leftover)>,
}

struct Slot {
    layer: Box<dyn Layer>,
    below: Output,
    wake_at: Time,
    /// Its last `write` took nothing.
    refusing: bool,
    /// Its output has ended. It is not called again to write, and what it puts out is dropped.
    finished: bool,
    /// It is asked for nothing more but its footprint.
    failed: bool,
}

impl Layers {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    #[inline]
    pub(super) fn lowest(&self) -> Option<&Output> {
        self.slots.first().map(|slot| &slot.below)
    }

    #[inline]
    pub(super) fn wire(&mut self) -> Option<&mut Output> {
        self.outputs().next()
    }

    #[inline]
    pub(super) fn outputs(&mut self) -> impl DoubleEndedIterator<Item = &mut Output> {
        self.slots.iter_mut().map(|slot| &mut slot.below)
    }

    #[inline]
    pub(super) fn recount(&mut self) {
        self.pending = self.slots.iter().map(|slot| slot.below.len()).sum();
    }

    #[inline]
    pub(super) fn footprint(&self) -> usize {
        self.slots.iter().map(|slot| slot.layer.footprint()).sum()
    }

    pub(super) fn are_finished(&self) -> bool {
        self.slots.iter().all(|slot| slot.finished && slot.below.is_empty())
    }

    /// Drops the output of the layers from `index` up, for good.
    pub(super) fn discard_from(&mut self, index: usize) {
        for slot in self.slots.iter_mut().skip(index) {
            (slot.below, slot.finished) = (Output::default(), true);
        }
        self.recount();
    }
}

impl ChannelState {
    pub(super) fn add_layer(&mut self, layer: Box<dyn Layer>, leftover: Leftover) {
        let (below, finished) = (mem::take(&mut self.output), self.has(Flags::OUTPUT_ENDED));
        self.flags |= Flags::LAYERED;
        let layers = &mut self.extras().layers;
        layers.unstarted.get_or_insert((layers.slots.len(), leftover));
        layers.slots.push(Slot { layer, below, wake_at: Time::NEVER, refusing: false, finished, failed: false });
        layers.recount();
    }

    #[inline(always)]
    pub(super) fn has_layers(&self) -> bool {
        if self.has(Flags::LAYERED) {
            // Beside the work of any layer a jump costs nothing.
            cold_path();
            return true;
        }
        false
    }

    #[inline(always)]
    pub(super) fn layers(&self) -> Option<&Layers> {
        if self.has_layers() { Some(&self.extras.as_ref()?.layers) } else { None }
    }

    #[inline(always)]
    pub(super) fn layers_mut(&mut self) -> Option<&mut Layers> {
        if self.has_layers() { Some(&mut self.extras.as_mut()?.layers) } else { None }
    }

    #[inline(always)]
    fn slots(&self) -> &[Slot] {
        self.layers().map_or(&[], |layers| &layers.slots)
    }
}

impl ChannelContext<'_> {
    /// The channel's topmost layer of type `L`, for what it knows about the connection. A layer cannot
    /// see the others.
    pub fn layer<L: Layer>(&self) -> Option<&L> {
        self.state.slots().iter().rev().find_map(|slot| (&*slot.layer as &dyn Any).downcast_ref())
    }

    /// Whether a layer knows that the peer's stream was cut rather than ended, as TLS does when there was
    /// no close_notify. It matters where the end of the stream is the end of a message.
    pub fn is_input_truncated(&self) -> bool {
        self.state.has(Flags::INPUT_TRUNCATED)
    }
}

impl Endpoint {
    pub(super) fn is_handshaking(&self) -> bool {
        self.state.slots().iter().any(|slot| !slot.failed && slot.layer.is_handshaking())
    }

    /// Whether `write_through_layers` would do anything.
    #[inline(always)]
    pub(crate) fn layers_can_write(&self) -> bool {
        self.state.has_layers() && self.any_layer_can_write()
    }

    fn any_layer_can_write(&self) -> bool {
        let slots = self.state.slots();
        let started = || self.state.extras.as_ref().is_some_and(|extras| extras.layers.unstarted.is_none());
        (0..slots.len()).any(|index| can_write(slots, &self.state, index)) && started()
    }

    #[inline]
    pub(crate) fn layers_deadline(&self) -> Time {
        self.state.slots().iter().map(|slot| slot.wake_at).min().unwrap_or(Time::NEVER)
    }

    pub(super) fn start_layers(&mut self, cx: &mut LoopContext) {
        let Some((first, leftover)) = self.state.extras().layers.unstarted.take() else { return };
        // A codec that has asked for more remembers places in what it saw, and may have changed it.
        let stays = leftover == Leftover::Feed && !self.state.has(Flags::UNDECODED);
        let mut held = if stays { Default::default() } else { mem::take(&mut self.held) };
        let ended = self.state.has(Flags::INPUT_ENDED);
        self.run_layers(cx, 0, |running| {
            if leftover == Leftover::Reject && !held.is_empty() {
                return Err((first, Error::malformed("input arrived before the switch to a new layer")));
            }
            let count = running.slots.len();
            (first..count).rev().try_for_each(|index| running.call(index, |layer, ctx| layer.start(ctx)))?;
            if !held.is_empty() {
                running.call(first, |layer, ctx| layer.read(ctx, held.bytes()))?;
            }
            (first..count)
                .filter(|_| ended)
                .try_for_each(|index| running.call(index, |layer, ctx| layer.input_closed(ctx)))
        });
        held.clear(&mut cx.buffers);
    }

    pub(super) fn read_through_layers(&mut self, cx: &mut LoopContext, input: &mut [u8]) {
        if self.layers_take_input() {
            self.run_layers(cx, input.len(), |running| running.call(0, |layer, ctx| layer.read(ctx, input)));
        }
    }

    pub(super) fn end_layers_input(&mut self, cx: &mut LoopContext) {
        if self.layers_take_input() {
            self.run_layers(cx, 0, |running| {
                running.call(0, |layer, ctx| layer.input_closed(ctx).map(|()| ctx.end_input()))
            });
        }
    }

    /// While closing, input matters only to a handshake that output still waits for.
    fn layers_take_input(&self) -> bool {
        self.state.has_layers()
            && !self.state.has(Flags::INPUT_ENDED)
            && !self.state.slots().iter().any(|slot| slot.failed)
            && (!self.state.has(Flags::WANTS_CLOSE) || self.is_handshaking())
    }

    #[inline]
    pub(super) fn write_through_layers(&mut self, cx: &mut LoopContext) {
        if self.layers_can_write() {
            self.run_layers(cx, 0, |running| (0..running.slots.len()).rev().try_for_each(|index| running.write(index)));
        }
    }

    pub(crate) fn wake_layers(&mut self, cx: &mut LoopContext, now: Time) {
        self.run_layers(cx, 0, |running| {
            for index in 0..running.slots.len() {
                if running.slots[index].wake_at <= now {
                    running.slots[index].wake_at = Time::NEVER;
                    running.call(index, |layer, ctx| layer.wake(ctx))?;
                }
            }
            Ok(())
        });
    }

    /// `expected` is about how many bytes will come out at the top.
    fn run_layers(&mut self, cx: &mut LoopContext, expected: usize, work: impl FnOnce(&mut Running<'_>) -> Outcome) {
        self.show(cx);
        let mut slots = mem::take(&mut self.state.extras().layers.slots);
        let held = self.held.grow(expected, &mut cx.buffers);
        let before = held.len();
        let outcome =
            work(&mut Running { slots: &mut slots, channel: ChannelContext { state: &mut self.state, cx }, held });
        if held.len() > before {
            self.state.flags |= Flags::UNDECODED;
        }
        match self.state.has(Flags::WANTS_CLOSE) {
            true => self.held.clear(&mut cx.buffers),
            false => self.held.consume(0, &mut cx.buffers),
        }
        self.state.flags.set(Flags::LAYER_HOLDS_INPUT, slots.iter().any(|slot| slot.layer.is_holding_input()));
        if outcome.is_ok() && self.state.extras().layers.unstarted.is_none() {
            let done = slots.extract_if(.., |slot| slot.layer.is_done() && slot.below.is_empty() && !slot.failed);
            done.for_each(|mut slot| slot.below.return_buffer(&mut cx.buffers));
        }
        self.state.flags.set(Flags::LAYERED, !slots.is_empty());
        let layers = &mut self.state.extras().layers;
        layers.slots = slots;
        layers.recount();

        if let Err((index, error)) = outcome {
            layers.unstarted = None;
            layers.discard_from(index + 1);
            for slot in &mut layers.slots[index..] {
                (slot.finished, slot.failed, slot.wake_at) = (true, true, Time::NEVER);
            }
            self.state.output = Output::default();
            self.state.flags |= Flags::OUTPUT_LOST;
            self.break_down(cx, Work::Layer, error);
        }
    }
}
