//! Telling a level-triggered selector what the channel waits for, so that the loop never spins.

use super::{Channel, Socket, Status};
use crate::event_loop::{LoopContext, Signals};
use crate::pipeline::{CloseReason, Flags};
use crate::selector::Readiness;

impl<S: Socket> Channel<S> {
    /// Returns whether the channel can go on.
    #[inline]
    pub(super) fn update_interest(&mut self, cx: &mut LoopContext) -> bool {
        !self.registration.may_change(cx) || self.change_interest(cx)
    }

    fn change_interest(&mut self, cx: &mut LoopContext) -> bool {
        // A pause alone changes nothing. Most end before any input comes, and so cost no system call.
        let unread = self.status.contains(Status::READABLE) && !self.endpoint.wants_input();
        if unread && self.registration.wants(Readiness::READABLE) {
            match self.socket.is_at_end() {
                Ok(false) => {}
                Ok(true) => self.endpoint.hung_up(),
                Err(error) => {
                    self.broke(error);
                    cx.wake(self.endpoint.state.id, Signals::empty());
                }
            }
        }
        let mut interest = Readiness::empty();
        interest.set(Readiness::READABLE, !unread && !self.status.contains(Status::FIN_RECEIVED));
        interest.set(Readiness::READ_CLOSED, unread && !self.endpoint.state.has(Flags::HUNG_UP));
        interest.set(
            Readiness::WRITABLE,
            !self.status.contains(Status::WRITABLE) && self.endpoint.has_wire_output(self.sends_files()),
        );

        let Some(fd) = self.socket.fd() else { return true };
        let Err(error) = self.registration.update(cx, fd, self.endpoint.state.id, interest) else { return true };
        cx.warn(format_args!("cannot watch the connection of {}: {error}", self.endpoint.state.ends.peer));
        self.endpoint.state.abort(CloseReason::Broken(error));
        false
    }
}
