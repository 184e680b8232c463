//! The buffers that a channel borrows for a run, and what it counts for in the memory budget afterwards.

use super::Endpoint;
use crate::event_loop::LoopContext;

/// A channel is charged after each run. What others leave with it in between is charged in steps of this.
pub(super) const CHARGED_EVERY: usize = 32 * 1024;

impl Endpoint {
    /// Frees all that the channel can do without, and returns the bytes that it still keeps alive: in its
    /// buffers, in the parts of its pipeline, and in the logs of its groups.
    #[inline(always)]
    pub(crate) fn shrink_and_measure(&mut self, cx: &mut LoopContext) -> usize {
        let in_extras = if self.state.extras.is_some() { self.shrink_extras(cx) } else { 0 };
        self.state.output.return_buffer(&mut cx.buffers);
        let in_buffers = self.held.footprint() + self.state.output.footprint();
        in_buffers.saturating_add(in_extras).saturating_add(self.driver.footprint())
    }

    #[inline]
    pub(crate) fn borrow_buffers(&mut self, cx: &mut LoopContext) {
        self.state.output.borrow_buffer(&mut cx.buffers);
        if let Some(layers) = self.state.layers_mut() {
            layers.outputs().for_each(|output| output.borrow_buffer(&mut cx.buffers));
        }
    }

    /// Returns the bytes that the layers, the mailbox and the groups still keep alive.
    #[inline(never)]
    fn shrink_extras(&mut self, cx: &mut LoopContext) -> usize {
        self.state.tidy();
        let mut footprint = 0;
        if let Some(layers) = self.state.layers_mut() {
            for output in layers.outputs().rev() {
                output.return_buffer(&mut cx.buffers);
                footprint += output.footprint();
            }
            footprint += layers.footprint();
        }
        let Some(extras) = &self.state.extras else { return footprint };
        footprint += extras.mailbox.as_ref().map_or(0, |mailbox| mailbox.bytes());
        // Only a member with unsent output can lag.
        if self.state.pending() == 0 {
            return footprint;
        }
        extras.groups.values().fold(footprint, |sum, seat| sum.saturating_add(seat.footprint()))
    }
}
