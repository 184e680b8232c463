//! The buffers that a channel borrows for a run, and what it counts for in the memory budget afterwards.

use super::{Endpoint, Output};
use crate::event_loop::LoopContext;

/// A channel is charged after each run. What others leave with it in between is charged in steps of this.
pub(super) const CHARGED_EVERY: usize = 32 * 1024;

impl Endpoint {
    /// Frees all that the channel can do without, and returns the bytes that it still keeps alive: in its
    /// buffers, in the parts of its pipeline, and in the logs of its groups.
    #[inline(always)]
    pub(crate) fn shrink_and_measure(&mut self, cx: &mut LoopContext) -> usize {
        let own = self.return_buffers(cx).saturating_add(self.driver.footprint());
        // Only a member with unsent output can lag.
        match self.state.extras.as_ref().filter(|_| self.state.pending() > 0) {
            Some(extras) => extras.groups.values().fold(own, |sum, seat| sum.saturating_add(seat.footprint())),
            None => own,
        }
    }

    #[inline]
    pub(crate) fn borrow_buffers(&mut self, cx: &mut LoopContext) {
        self.state.output.borrow_buffer(&mut cx.buffers);
        if let Some(extras) = &mut self.state.extras {
            extras.layers.outputs().for_each(|output| output.borrow_buffer(&mut cx.buffers));
        }
    }

    /// Returns the bytes that the buffers, the layers and the mailbox still keep alive.
    #[inline(always)]
    fn return_buffers(&mut self, cx: &mut LoopContext) -> usize {
        self.state.tidy();
        let mut footprint = self.held.footprint();
        let mut give_back = |output: &mut Output| {
            output.return_buffer(&mut cx.buffers);
            footprint += output.footprint();
        };
        if let Some(extras) = &mut self.state.extras {
            extras.layers.outputs().rev().for_each(&mut give_back);
        }
        give_back(&mut self.state.output);
        let Some(extras) = &self.state.extras else { return footprint };
        footprint + extras.layers.footprint() + extras.mailbox.as_ref().map_or(0, |mailbox| mailbox.bytes())
    }
}
