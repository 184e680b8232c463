//! Writing from one channel to another.

use super::mailbox::AnyMailbox;
use super::{Binary, ChannelHandle, Context, Endpoint, Handler};
use crate::Result;
use crate::event_loop::Work;

/// There is nothing to gain from batching this much, and holding it for every channel until the turn ends
/// would take a buffer each.
const FLUSH_AT_ONCE: usize = 8 * 1024;

impl<H: Handler> Context<'_, H> {
    /// Like [`ChannelHandle::write`], for borrowed bytes. If `other` is on this loop and keeping up, they are
    /// copied straight into its output. Pair it with [`throttle_by`](Self::throttle_by).
    pub fn write_to<O: Handler<Protocol = Binary>>(&mut self, other: &ChannelHandle<O>, bytes: &[u8]) -> Result {
        let mut written = false;
        if other.event_loop() == self.cx.event_loop() && other.0.bytes() == 0 {
            let target = other.0.target;
            Endpoint::visit(self.cx, target.source, |endpoint, cx| {
                let state = &endpoint.state;
                written = state.takes_writes() && !state.is_congested() && other.0.is_open_to_writes();
                if written {
                    if bytes.len() >= FLUSH_AT_ONCE {
                        endpoint.borrow_buffers(cx);
                    }
                    target.call_on(endpoint, cx, Work::Encode, |_, ctx| {
                        ctx.write(bytes);
                        Ok(())
                    });
                }
            });
        }
        if written && bytes.len() >= FLUSH_AT_ONCE {
            self.cx.run_source(other.0.target.source);
        }
        if written { Ok(()) } else { Ok(other.write(bytes.to_vec())?) }
    }
}
