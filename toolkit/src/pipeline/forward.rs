//! Writing from one channel to another.

use std::cell::Cell;
use std::rc::Rc;

use super::mailbox::AnyMailbox;
use super::{Binary, ChannelContext, ChannelHandle, Context, Endpoint, Flags, Handler};
use crate::Result;
use crate::event_loop::{Offer, SourceId};
use crate::selector::Pipe;

/// From this size on, sparing two copies is worth the further system call that splicing takes.
pub(crate) const BULK: usize = 32 * 1024;

/// Lets a channel's input reach another's socket without passing the handler.
pub(crate) struct Shortcut {
    /// Set only while nothing that came earlier is still on its way.
    pub(crate) to: Option<SourceId>,
    pub(crate) pipe: Rc<Cell<Option<Pipe>>>,
}

impl<H: Handler> Context<'_, H> {
    /// Like `ChannelHandle::write`, for a channel whose codec writes bytes as they are. If it is on this
    /// loop and has nothing queued, they go from the read buffer straight to its socket. After a
    /// bulk of them the kernel passes on what follows, so the handler must forward all that it reads.
    pub(crate) fn forward<O: Handler<Protocol = Binary>>(&mut self, other: &ChannelHandle<O>, bytes: &[u8]) -> Result {
        let mut rest = bytes;
        if other.event_loop() == self.cx.event_loop() && other.0.bytes() == 0 && other.0.is_open_to_writes() {
            rest = &bytes[self.cx.offer(other.id().source, Offer::Bytes(bytes))..];
        }
        let to = rest.is_empty().then_some(other.id().source);
        let Self { channel: ChannelContext { state, cx }, .. } = self;
        // A loop of its own would cost each relay the pipe's two descriptors.
        if bytes.len() >= BULK && !cx.event_loop().is_dedicated() {
            state.extras().shortcut.get_or_insert_with(|| Shortcut { to, pipe: cx.buffers.pipe() }).to = to;
        } else if let Some(shortcut) = &mut state.extras().shortcut {
            shortcut.to = shortcut.to.and(to);
        }
        if rest.is_empty() { Ok(()) } else { Ok(other.write(rest.to_vec())?) }
    }
}

impl Endpoint {
    /// The shortcut, if what the socket has received would reach the handler next, and unchanged.
    #[inline]
    pub(crate) fn shortcut(&mut self) -> Option<&mut Shortcut> {
        self.state.extras.as_ref()?.shortcut.as_ref()?;
        let is_clear = self.held.is_empty() && !self.state.has_layers() && self.state.can_decode();
        self.state.extras().shortcut.as_mut().filter(|_| is_clear)
    }

    /// Whether bytes that were written now would reach the socket next, and unchanged.
    pub(crate) fn is_clear_to_the_socket(&self) -> bool {
        let state = &self.state;
        state.takes_writes() && !state.has(Flags::INACTIVE) && state.output.is_empty() && !state.has_layers()
    }
}
