//! The real channel and pipeline, on memory.

use std::marker::PhantomData;
use std::rc::Rc;
use std::time::Duration;

use super::EmbeddedLoop;
use super::memory_socket::{MemorySocket, Wire};
use crate::event_loop::{Signals, SourceId};
use crate::pipeline::Endpoint;
use crate::support::opaque_debug;
use crate::{ChannelOptions, CloseReason, Context, Handler, Pipeline};

/// Runs a pipeline as a server would, with the test as the peer and in charge of the clock.
///
/// Every method runs the loop until it has nothing left to do, so results can be asserted at once.
///
/// ```
/// use std::time::Duration;
/// use eddyline::testing::EmbeddedChannel;
/// use eddyline::{Binary, Context, Handler, Pipeline, Result, codec::Lines};
///
/// struct Reminder;
///
/// impl Handler for Reminder {
///     type Protocol = Binary;
///
///     fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
///         let line = line.to_vec();
///         ctx.schedule(Duration::from_secs(3600), |_, ctx| Ok(ctx.write(line)));
///         Ok(())
///     }
/// }
///
/// let mut channel = EmbeddedChannel::new(Pipeline::codec(Lines::new()).handler(Reminder));
/// channel.send("tea\n");
/// assert_eq!(channel.take_text(), "");
/// channel.advance(Duration::from_secs(3600));
/// assert_eq!(channel.take_text(), "tea\n");
/// ```
pub struct EmbeddedChannel<H = ()> {
    event_loop: EmbeddedLoop,
    socket: MemorySocket,
    id: SourceId,
    handler: PhantomData<fn() -> H>,
}

opaque_debug!(EmbeddedChannel<H> where H);

impl EmbeddedLoop {
    /// Opens a channel on this loop.
    pub fn connect<H>(&self, pipeline: Pipeline<H>) -> EmbeddedChannel<H> {
        self.connect_with(pipeline, ChannelOptions::default())
    }

    /// Opens a channel on this loop, with its own limits and timeouts.
    pub fn connect_with<H>(&self, pipeline: Pipeline<H>, options: ChannelOptions) -> EmbeddedChannel<H> {
        let socket = MemorySocket::new();
        let id = self.open(socket.clone(), pipeline.erase(), options);
        self.run();
        EmbeddedChannel { event_loop: self.clone(), socket, id, handler: PhantomData }
    }
}

impl<H> EmbeddedChannel<H> {
    /// Opens a channel on a loop of its own.
    pub fn new(pipeline: Pipeline<H>) -> Self {
        EmbeddedLoop::new().connect(pipeline)
    }

    /// Opens a channel on a loop of its own, with these limits and timeouts.
    pub fn with_options(pipeline: Pipeline<H>, options: ChannelOptions) -> Self {
        EmbeddedLoop::new().connect_with(pipeline, options)
    }

    /// The channel's loop.
    pub fn embedded_loop(&self) -> &EmbeddedLoop {
        &self.event_loop
    }

    /// The peer sends `bytes`, as one packet.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.peer(Signals::READABLE, |wire| wire.input.extend(bytes.as_ref()));
    }

    /// The peer sends FIN.
    pub fn close_input(&mut self) {
        self.peer(Signals::READABLE | Signals::READ_CLOSED, |wire| wire.input_ended = true);
    }

    /// The peer resets the connection.
    pub fn reset(&mut self) {
        self.peer(Signals::ERROR | Signals::READ_CLOSED, |wire| wire.reset = true);
    }

    /// The peer reads all that has reached it.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        self.event_loop.run();
        self.peer(Signals::WRITABLE, |wire| std::mem::take(&mut wire.output))
    }

    /// The same, as text.
    pub fn take_text(&mut self) -> String {
        String::from_utf8_lossy(&self.take_bytes()).into_owned()
    }

    /// Waits until `len` bytes have reached the peer, and reads all that have. It is for replies that
    /// another thread makes.
    #[track_caller]
    pub fn wait_for_bytes(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        super::wait_until("the channel has written enough", || {
            bytes.append(&mut self.take_bytes());
            bytes.len() >= len
        });
        bytes
    }

    /// How many bytes the peer's side holds until they are taken, which makes it a slow reader. The
    /// default is 64 MiB.
    pub fn set_window(&mut self, bytes: usize) {
        self.peer(Signals::WRITABLE, |wire| wire.window = bytes);
    }

    /// [Moves the clock forward](EmbeddedLoop::advance).
    pub fn advance(&mut self, duration: Duration) {
        self.event_loop.advance(duration);
    }

    /// How many of the bytes that the peer sent the channel has yet to read.
    pub fn unread_len(&self) -> usize {
        self.socket.0.borrow().input.len()
    }

    /// How many reads and writes the channel has made. On a socket each is a system call.
    pub fn socket_calls(&self) -> (usize, usize) {
        let wire = self.socket.0.borrow();
        (wire.reads, wire.writes)
    }

    /// Whether the channel has sent FIN.
    pub fn is_output_closed(&self) -> bool {
        self.event_loop.run();
        self.socket.0.borrow().output_ended
    }

    /// Why the channel ended, if it has. A graceful close ends with the peer's FIN or 2 s later.
    pub fn close_reason(&self) -> Option<Rc<CloseReason>> {
        self.event_loop.run();
        self.socket.0.borrow().closed.clone()
    }

    fn peer<T>(&mut self, signals: Signals, act: impl FnOnce(&mut Wire) -> T) -> T {
        let value = act(&mut self.socket.0.borrow_mut());
        self.event_loop.with(|cx| cx.wake(self.id, signals));
        value
    }
}

impl<H: Handler> EmbeddedChannel<H> {
    /// Calls `callback` with the handler, as the loop would, and returns its value.
    ///
    /// # Panics
    /// If the channel is closed or upgraded, or `callback` panics.
    #[track_caller]
    pub fn with_handler<T>(&mut self, callback: impl FnOnce(&mut H, &mut Context<H>) -> T) -> T {
        let mut value = None;
        let callback = |handler: &mut H, ctx: &mut Context<H>| {
            value = Some(callback(handler, ctx));
            Ok(())
        };
        self.event_loop.with(|cx| Endpoint::visit(cx, self.id, |endpoint, cx| endpoint.with_handler(cx, callback)));
        value.expect("the handler has gone, or the callback panicked")
    }
}
