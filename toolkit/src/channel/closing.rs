//! How a channel ends: flush, send FIN, discard input until the peer's FIN or a limit, then close.
//!
//! Closing a socket that has unread input sends a reset, which can destroy a reply that the peer has
//! yet to read. That is why input is discarded first.

use std::io;

use super::{Channel, Socket, Status};
use crate::event_loop::LoopContext;
use crate::pipeline::{CloseReason, Flags};

impl<S: Socket> Channel<S> {
    /// The connection failed. Messages that arrived before that are still read, since a peer that sends
    /// and leaves without reading causes a reset.
    #[cold]
    pub(super) fn broke(&mut self, error: io::Error) {
        // With everything sent and the close under way, a reset is only the peer leaving.
        if !self.is_lingering() {
            self.endpoint.state.record(CloseReason::Broken(error));
        }
        self.timeouts.broke();
        self.status |= Status::BROKEN | Status::READABLE | Status::READ_TO_END;
        self.endpoint.hung_up();
        self.endpoint.discard_output();
    }

    /// Whether all that is left is to wait for the peer's FIN.
    #[inline]
    pub(super) fn is_lingering(&self) -> bool {
        self.status.contains(Status::OUTPUT_DONE) && self.endpoint.state.has(Flags::SEALED)
    }

    /// Whether the stream is to end with a reset, and it is not too late for that.
    #[inline]
    fn ends_with_reset(&self) -> bool {
        self.endpoint.state.has(Flags::WANTS_RESET) && !self.status.contains(Status::FIN_QUEUED)
    }

    /// Whether a broken channel has input that it will get to once it stops holding back.
    #[cold]
    fn has_input_to_wait_for(&self) -> bool {
        let unread = || !self.status.contains(Status::FIN_RECEIVED) && matches!(self.socket.is_at_end(), Ok(false));
        self.endpoint.will_resume_without_output() && (self.endpoint.has_undecoded() || unread())
    }

    /// Sends FIN when it is due. Returns whether the channel has ended.
    #[inline]
    pub(super) fn advance_close(&mut self, cx: &mut LoopContext, terminate: bool) -> bool {
        if terminate && !self.is_lingering() {
            cx.count_forced_channel();
            self.endpoint.state.record(CloseReason::Forced);
        }
        if terminate || self.endpoint.state.has(Flags::ABORTED) {
            return true;
        }
        let sealed = self.endpoint.state.has(Flags::SEALED);
        if self.status.contains(Status::BROKEN) {
            return sealed || !self.has_work() && !self.has_input_to_wait_for();
        }
        if !self.endpoint.is_output_finished() {
            return false;
        }
        if sealed && self.ends_with_reset() {
            self.status |= Status::OUTPUT_DONE;
            return self.socket.send_queue_len() == 0;
        }
        if sealed && self.status.contains(Status::FIN_RECEIVED) {
            return true;
        }
        if !self.status.contains(Status::OUTPUT_DONE) {
            self.status |= Status::OUTPUT_DONE | Status::FIN_QUEUED;
            if let Err(error) = self.socket.shutdown_output() {
                self.broke(error);
                return sealed;
            }
        }
        false
    }

    pub(super) fn finish(&mut self, cx: &mut LoopContext) {
        let reset = self.ends_with_reset() || self.endpoint.state.has(Flags::ABORTED) || self.endpoint.may_owe_output();
        self.timeouts.cancel(cx);
        let reason = self.endpoint.finish(cx);
        cx.event_loop().counters().closed[reason.index()].add(1);
        self.socket.fd().into_iter().for_each(|fd| cx.release(fd));
        self.socket.close(reason, reset);
    }
}
