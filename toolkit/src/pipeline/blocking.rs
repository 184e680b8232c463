//! Handlers that may block.
//!
//! The handler and a batch of owned messages move into a job and come back, so no channel is tied to a
//! thread. Replies go through the channel's mailbox, which stays muted while the job is quick: a whole
//! batch then costs one wake-up each way and one write. A lone message needs no muting, and so no timer.

use std::collections::VecDeque;
use std::time::Duration;

use super::handle::retry;
use super::{ChannelHandle, Context, Handler, In, Job, Out, OwnedProtocol, Protocol};
use crate::event_loop::TimerId;
use crate::executor::ExecutorGroup;
use crate::support::opaque_debug;
use crate::{Error, Result};

/// How long a job may keep its replies back, and its thread from other channels' jobs.
const SLICE: Duration = Duration::from_millis(10);

/// A job that is still queued is looked at less and less often, down to this.
const LONGEST_SLICE: Duration = Duration::from_millis(320);

/// A batch with room for no more messages than this is kept for the next one.
const KEPT_ROOM: usize = 4;

/// A handler whose `read` runs on an [`ExecutorGroup`], one message at a time and in order. Put it in a
/// pipeline with [`Blocking::new`].
///
/// ```
/// use eddyline::{Binary, Blocking, BlockingContext, BlockingHandler, ExecutorGroup, Pipeline, Result};
///
/// struct Slow;
///
/// impl BlockingHandler for Slow {
///     type Protocol = Binary;
///     type State = ();
///
///     fn read(&mut self, ctx: &mut BlockingContext<Self>, line: Vec<u8>) -> Result {
///         std::thread::sleep(std::time::Duration::from_millis(1));
///         ctx.write(line)
///     }
/// }
///
/// let pool = ExecutorGroup::builder().build()?;
/// let pipeline = Pipeline::codec(eddyline::codec::Lines::new()).handler(Blocking::new(&pool, Slow));
/// let mut channel = eddyline::testing::EmbeddedChannel::new(pipeline);
/// channel.send("a\nb\n");
/// assert_eq!(channel.wait_for_bytes(4), b"a\nb\n");
/// # Result::<()>::Ok(())
/// ```
#[expect(unused_variables, reason = "the names document the defaults' arguments")]
pub trait BlockingHandler: Send + Sized + 'static {
    /// The messages that this handler reads and writes.
    type Protocol: OwnedProtocol + Protocol<Out<'static>: Send>;

    /// The state of each of the pool's threads.
    type State: 'static;

    /// A message arrived. A panic closes the channel, after the replies to earlier messages.
    fn read(&mut self, ctx: &mut BlockingContext<Self>, message: <Self::Protocol as OwnedProtocol>::Owned) -> Result;

    /// Like [`Handler::error`], but on the pool, and in order with the messages.
    fn error(&mut self, ctx: &mut BlockingContext<Self>, error: Error) -> Result {
        Err(error)
    }

    /// Like [`Handler::active`]. This one runs on the loop, so it must not block.
    fn active(&mut self, ctx: &mut Context<Blocking<Self>>) -> Result {
        Ok(())
    }
}

type Batch<B> = VecDeque<Result<<<B as BlockingHandler>::Protocol as OwnedProtocol>::Owned>>;

/// Runs a [`BlockingHandler`] on a pool.
pub struct Blocking<B: BlockingHandler> {
    executors: ExecutorGroup<B::State>,
    /// `None` while it is away in a job, and for good once it has ended.
    handler: Option<B>,
    batch: Batch<B>,
    /// What the batch's messages hold, also while they are away.
    batch_size: usize,
    slice: Option<TimerId>,
}

opaque_debug!(Blocking<B> where B: BlockingHandler);

/// A blocking handler's channel and thread, for the length of one call.
pub struct BlockingContext<'a, 'b, B: BlockingHandler> {
    job: &'a mut Job<'b, B::State>,
    handle: &'a ChannelHandle<Blocking<B>>,
    closing: bool,
}

opaque_debug!(BlockingContext<'_, '_, B> where B: BlockingHandler);

impl<B: BlockingHandler> BlockingContext<'_, '_, B> {
    /// Writes a reply. It blocks while the peer is behind, so a result of any size streams in bounded
    /// memory, and fails once the channel has gone.
    pub fn write(&self, message: impl Into<Out<'static, B::Protocol>>) -> Result {
        retry(self.handle.0.write(message.into(), true))?.map_or(Ok(()), |message| self.handle.write_blocking(message))
    }

    /// The state of the thread that this call runs on. The next call may run on another.
    pub fn state(&self) -> &B::State {
        self.job.state
    }

    /// The same, to change it.
    pub fn state_mut(&mut self) -> &mut B::State {
        self.job.state
    }

    /// Closes the channel once the replies so far are sent. Later messages are dropped.
    pub fn close(&mut self) {
        self.closing = true;
    }

    /// See [`Job::is_closed`]. A long call can stop early on it.
    pub fn is_closed(&self) -> bool {
        self.job.is_closed()
    }

    /// See [`Job::is_input_closed`].
    pub fn is_input_closed(&self) -> bool {
        self.job.is_input_closed()
    }

    /// The channel's handle.
    pub fn handle(&self) -> &ChannelHandle<Blocking<B>> {
        self.handle
    }
}

impl<B: BlockingHandler> Blocking<B> {
    /// Runs `handler` on `executors`. It is dropped when the channel has closed, on either thread.
    pub fn new(executors: &ExecutorGroup<B::State>, handler: B) -> Self {
        Self {
            executors: executors.clone(),
            handler: Some(handler),
            batch: Batch::<B>::new(),
            batch_size: 0,
            slice: None,
        }
    }

    fn size_of(message: &<B::Protocol as OwnedProtocol>::Owned) -> usize {
        size_of_val(message) + B::Protocol::owned_size(message)
    }

    fn send_off(&mut self, ctx: &mut Context<Self>) {
        if self.batch.is_empty() || ctx.state.in_flight() > 0 {
            return;
        }
        if ctx.state.is_congested() {
            return ctx.when_writable(Self::read_complete);
        }
        let Some(handler) = self.handler.take() else { return };
        let (batch, handle) = (std::mem::take(&mut self.batch), ctx.handle());
        let mutes = batch.len() > 1;
        if mutes {
            self.end_slice_after(ctx, SLICE);
        }
        let job = move |job: &mut Job<_>| {
            if mutes {
                handle.0.mute();
            }
            run_batch(job, &handle, handler, batch)
        };
        ctx.offload(&self.executors, job, Self::came_back);
    }

    fn end_slice_after(&mut self, ctx: &mut Context<Self>, delay: Duration) {
        self.slice = Some(ctx.schedule(delay, move |this, ctx| {
            if !ctx.handle().0.unmute() {
                this.end_slice_after(ctx, LONGEST_SLICE.min(2 * delay));
            }
            Ok(())
        }));
    }

    fn came_back(&mut self, ctx: &mut Context<Self>, outcome: Result<Option<(B, Batch<B>)>>) -> Result {
        if let Some(timer) = self.slice.take() {
            ctx.cancel(timer);
            ctx.handle().0.unmute();
        }
        let Some((handler, mut rest)) = outcome? else {
            ctx.close();
            return Ok(());
        };
        self.handler = Some(handler);
        // More has been read meanwhile only if `max_in_flight` was raised.
        rest.append(&mut self.batch);
        self.batch_size = rest.iter().flatten().map(Self::size_of).sum();
        if !rest.is_empty() || rest.capacity() <= KEPT_ROOM {
            self.batch = rest;
        }
        self.read_complete(ctx)
    }
}

/// Returns the handler and the messages that it did not get to, unless it closed the channel.
fn run_batch<B: BlockingHandler>(
    job: &mut Job<B::State>,
    handle: &ChannelHandle<Blocking<B>>,
    mut handler: B,
    mut batch: Batch<B>,
) -> Result<Option<(B, Batch<B>)>> {
    let ctx = &mut BlockingContext { job, handle, closing: false };
    while let Some(message) = batch.pop_front() {
        message.and_then(|message| handler.read(ctx, message)).or_else(|error| handler.error(ctx, error))?;
        if ctx.closing || ctx.is_closed() {
            return Ok(None);
        }
        if handle.0.is_full() || !handle.0.is_muted() {
            break;
        }
    }
    Ok(Some((handler, batch)))
}

impl<B: BlockingHandler> Handler for Blocking<B> {
    type Protocol = B::Protocol;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        // There is one handler to send off.
        ctx.configure(|options| options.max_in_flight(1));
        self.handler.as_mut().map_or(Ok(()), |handler| handler.active(ctx))
    }

    #[inline]
    fn read(&mut self, ctx: &mut Context<Self>, message: In<'_, B::Protocol>) -> Result {
        ctx.reply_later();
        let message = B::Protocol::to_owned(message);
        self.batch_size += Self::size_of(&message);
        self.batch.push_back(Ok(message));
        Ok(())
    }

    fn read_complete(&mut self, ctx: &mut Context<Self>) -> Result {
        self.send_off(ctx);
        Ok(())
    }

    fn error(&mut self, ctx: &mut Context<Self>, error: Error) -> Result {
        // Only bad input has a place among the messages. Anything else ends the channel.
        if self.handler.is_none() || !error.is_peer_fault() {
            self.handler = None;
            return Err(error);
        }
        self.batch.push_back(Err(error));
        self.read_complete(ctx)
    }

    fn footprint(&self) -> usize {
        self.batch_size
    }
}
