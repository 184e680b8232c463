//! What a channel counts for in the memory budget.

use super::Endpoint;
use crate::event_loop::LoopContext;

/// A channel is charged after each run. What others leave with it in between is charged in steps of this.
pub(super) const CHARGED_EVERY: usize = 32 * 1024;

impl Endpoint {
    /// Frees all that the channel can do without, and returns the bytes that it still keeps alive: in its
    /// buffers, in the parts of its pipeline, and in the logs of its groups.
    #[inline]
    pub(crate) fn shrink_and_measure(&mut self, cx: &mut LoopContext) -> usize {
        let own = self.return_buffers(cx).saturating_add(self.driver.footprint());
        // Only a member with unsent output can lag.
        match self.state.extras.as_ref().filter(|_| self.state.pending() > 0) {
            Some(extras) => extras.groups.values().fold(own, |sum, seat| sum.saturating_add(seat.footprint())),
            None => own,
        }
    }
}
