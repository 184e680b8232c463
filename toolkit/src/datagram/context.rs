//! What a datagram handler can do to its socket.

use std::marker::PhantomData;
use std::time::Duration;

use super::socket::{Datagrams, Sender};
use super::{DatagramHandler, DatagramPeer};
use crate::event_loop::{EventLoop, LoopContext, SourceId, TimerId};
use crate::support::opaque_debug;
use crate::{Codec, Out, Result};

/// A datagram handler's socket, for the length of one callback.
pub struct DatagramContext<'a, H: DatagramHandler> {
    pub(super) sender: &'a mut Sender<H::Codec>,
    pub(super) cx: &'a mut LoopContext,
}

opaque_debug!(DatagramContext<'_, H> where H: DatagramHandler);

impl<H: DatagramHandler> DatagramContext<'_, H> {
    /// Sends `message` as one datagram. If the kernel has no room it waits, with up to 1 MiB of others, and
    /// past that it is refused.
    #[inline]
    pub fn send_to<'m>(
        &mut self,
        to: impl Into<DatagramPeer>,
        message: impl Into<Out<'m, <H::Codec as Codec>::Protocol>>,
    ) -> Result {
        self.sender.send(self.cx, to.into(), message.into())
    }

    /// The socket's loop.
    pub fn loop_context(&mut self) -> &mut LoopContext {
        self.cx
    }

    /// Calls `task` once `delay` has passed. Cancel it through the [loop](LoopContext::cancel).
    pub fn schedule(
        &mut self,
        delay: Duration,
        task: impl FnOnce(&mut H, &mut DatagramContext<H>) -> Result + 'static,
    ) -> TimerId {
        let id = self.sender.id;
        self.cx.schedule(delay, move |cx| Datagrams::visit(cx, id, task))
    }

    /// A way to reach this handler from any thread.
    pub fn handle(&self) -> DatagramHandle<H> {
        DatagramHandle { event_loop: self.cx.event_loop().clone(), id: self.sender.id, handler: PhantomData }
    }
}

/// Reaches a datagram handler from any thread.
pub struct DatagramHandle<H> {
    event_loop: EventLoop,
    id: SourceId,
    handler: PhantomData<fn() -> H>,
}

opaque_debug!(DatagramHandle<H> where H);

impl<H: DatagramHandler> DatagramHandle<H> {
    /// Runs `call` with the handler, as a [task](EventLoop::execute) of its loop, unless the socket has closed.
    pub fn execute(&self, call: impl FnOnce(&mut H, &mut DatagramContext<H>) -> Result + Send + 'static) -> Result {
        let id = self.id;
        Ok(self.event_loop.execute(move |cx| Datagrams::visit(cx, id, call))?)
    }
}

impl<H> Clone for DatagramHandle<H> {
    fn clone(&self) -> Self {
        Self { event_loop: self.event_loop.clone(), ..*self }
    }
}
