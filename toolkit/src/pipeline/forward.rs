//! Writing from one channel to another.

use super::mailbox::AnyMailbox;
use super::{Binary, ChannelHandle, Context, Endpoint, Flags, Handler};
use crate::Result;

impl<H: Handler> Context<'_, H> {
    /// Like `ChannelHandle::write`, for a channel whose codec writes bytes as they are. If it is on this
    /// loop and has nothing queued, they go from the read buffer straight to its socket.
    pub(crate) fn forward<O: Handler<Protocol = Binary>>(&mut self, other: &ChannelHandle<O>, bytes: &[u8]) -> Result {
        let mut rest = bytes;
        if other.event_loop() == self.cx.event_loop() && other.0.bytes() == 0 && other.0.is_open_to_writes() {
            rest = &bytes[self.cx.offer(other.id().source, bytes)..];
        }
        if rest.is_empty() { Ok(()) } else { Ok(other.write(rest.to_vec())?) }
    }
}

impl Endpoint {
    /// Whether bytes that were written now would reach the socket next, and unchanged.
    pub(crate) fn is_clear_to_the_socket(&self) -> bool {
        let state = &self.state;
        state.takes_writes() && !state.has(Flags::INACTIVE) && state.output.is_empty() && !self.has_layers()
    }
}
