//! Passing bytes from one layer to the next.

use std::mem;

use super::Slot;
use crate::event_loop::Work;
use crate::pipeline::state::ChannelState;
use crate::pipeline::{ChannelContext, Flags, Layer, LayerContext, Output};
use crate::{Error, Result};

/// A layer is given this much at a time, and nothing while this much of its output waits.
const PIECE: usize = 128 * 1024;

/// The layers, taken out of the channel's state so that each can be lent the rest of it.
pub(super) struct Running<'a> {
    pub(super) slots: &'a mut [Slot],
    pub(super) channel: ChannelContext<'a>,
    /// The input that the codec has yet to see.
    pub(super) held: &'a mut Vec<u8>,
}

/// An error, and the index of the layer that it came from.
pub(super) type Outcome<T = ()> = Result<T, (usize, Error)>;

impl Running<'_> {
    /// Calls one layer, and passes whatever it puts inbound, and any end of it, up through the others.
    pub(super) fn call<T>(
        &mut self,
        index: usize,
        call: impl FnOnce(&mut dyn Layer, &mut LayerContext) -> Result<T>,
    ) -> Outcome<T> {
        let (mut passed, was_open) = (Vec::new(), !self.channel.state.has(Flags::INPUT_ENDED));
        let value = self.call_one(index, &mut passed, call)?;
        for index in index + 1..self.slots.len() {
            let mut input = mem::take(&mut passed);
            let ended = was_open && self.channel.state.has(Flags::INPUT_ENDED);
            if (ended || !input.is_empty()) && !self.slots[index].failed {
                self.call_one(index, &mut passed, |layer, ctx| {
                    if !input.is_empty() {
                        layer.read(ctx, &mut input)?;
                    }
                    if ended { layer.input_closed(ctx) } else { Ok(()) }
                })?;
            }
            self.channel.cx.buffers.give_output(input);
        }
        Ok(value)
    }

    fn call_one<T>(
        &mut self,
        index: usize,
        passed: &mut Vec<u8>,
        call: impl FnOnce(&mut dyn Layer, &mut LayerContext) -> Result<T>,
    ) -> Outcome<T> {
        let inbound = if index + 1 == self.slots.len() {
            &mut *self.held
        } else {
            *passed = self.channel.cx.buffers.take_output();
            passed
        };
        let Slot { layer, below, wake_at, refusing, finished, .. } = &mut self.slots[index];
        *refusing = false;
        let outbound = if *finished { &mut Output::default() } else { below };
        let ChannelContext { state, cx } = self.channel.reborrow();
        let outcome = cx.watch(Work::Layer, |cx| {
            call(&mut **layer, &mut LayerContext { channel: ChannelContext { state, cx }, inbound, outbound, wake_at })
        });
        outcome.flatten().map_err(|error| (index, error))
    }

    /// The output that the layer at `index` draws from.
    fn above(&mut self, index: usize) -> &mut Output {
        self.slots.get_mut(index + 1).map_or(&mut self.channel.state.output, |slot| &mut slot.below)
    }

    pub(super) fn write(&mut self, index: usize) -> Outcome {
        while can_write(self.slots, self.channel.state, index) {
            let mut above = mem::take(self.above(index));
            let taken = match above.pieces().next().map(|piece| &piece[..piece.len().min(PIECE)]) {
                Some(piece) => {
                    let taken = self.call(index, |layer, ctx| layer.write(ctx, piece))?;
                    self.slots[index].refusing = taken == 0;
                    taken.min(piece.len())
                }
                None if above.is_empty() => {
                    // A layer's last bytes would tell the peer that the stream is whole.
                    if !self.channel.state.has(Flags::WANTS_RESET) {
                        self.call(index, |layer, ctx| layer.output_closed(ctx))?;
                    }
                    self.slots[index].finished = true;
                    0
                }
                None => 0,
            };
            above.advance(taken, |marker| self.slots[index].below.put_marker(marker));
            // The layer above may have answered something that this call passed up to it.
            let answered = mem::replace(self.above(index), above);
            answered.pieces().for_each(|piece| self.above(index).put_slice(piece));
        }
        Ok(())
    }
}

pub(super) fn can_write(slots: &[Slot], state: &ChannelState, index: usize) -> bool {
    let (slot, upper) = (&slots[index], slots.get(index + 1));
    let (above, ended) =
        upper.map_or((&state.output, state.has(Flags::OUTPUT_ENDED)), |upper| (&upper.below, upper.finished));
    !slot.finished
        && if above.is_empty() {
            ended
        } else {
            !slot.refusing && slot.below.len() < PIECE && above.front_file().is_none()
        }
}
