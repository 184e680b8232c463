//! Choosing a connection's pipeline from what it sends first.

use std::time::Duration;

use super::{OPENING_TIMEOUT, too_slow};
use crate::codec::Raw;
use crate::support::opaque_debug;
use crate::{Binary, Context, Error, Handler, LoopContext, Pipeline, Result};

/// Protocols show what they are in a few bytes. This leaves room for a request line.
const DEFAULT_MAX_LENGTH: usize = 4096;

type Choose = dyn FnMut(&mut LoopContext, &[u8]) -> Option<Pipeline>;
type Fallback = dyn FnOnce(&mut LoopContext) -> Pipeline;

/// Looks at a connection's first bytes, then [upgrades](Context::upgrade) it to the pipeline that they call
/// for. That pipeline gets all of them.
///
/// ```
/// # use eddyline::{Binary, Context, Handler, Result};
/// # struct Echo;
/// # impl Handler for Echo {
/// #     type Protocol = Binary;
/// #     fn read(&mut self, ctx: &mut Context<Self>, frame: &[u8]) -> Result { Ok(ctx.write(frame)) }
/// # }
/// use eddyline::codec::{Lines, Raw};
/// use eddyline::{Pipeline, layer::FirstBytes};
///
/// let choice = FirstBytes::new(|_, bytes| match bytes.first_chunk()? {
///     b"RAW" => Some(Pipeline::codec(Raw).handler(Echo).erase()),
///     _ => Some(Pipeline::codec(Lines::new()).handler(Echo).erase()),
/// });
/// let mut channel = eddyline::testing::EmbeddedChannel::new(choice.pipeline());
/// channel.send("RAW bytes");
/// assert_eq!(channel.take_text(), "RAW bytes");
/// ```
#[must_use]
pub struct FirstBytes {
    choose: Box<Choose>,
    otherwise: Option<Box<Fallback>>,
    max_length: usize,
    timeout: Duration,
}

opaque_debug!(FirstBytes);

impl FirstBytes {
    /// After each read `choose` gets all the bytes so far, at least one, until it returns a pipeline.
    pub fn new(choose: impl FnMut(&mut LoopContext, &[u8]) -> Option<Pipeline> + 'static) -> Self {
        Self { choose: Box::new(choose), otherwise: None, max_length: DEFAULT_MAX_LENGTH, timeout: OPENING_TIMEOUT }
    }

    /// The pipeline for a connection that reaches the size limit, the deadline or its end undecided, as
    /// does a client that waits for a greeting. By default such a connection is closed.
    pub fn otherwise<H>(self, factory: impl FnOnce(&mut LoopContext) -> Pipeline<H> + 'static) -> Self {
        Self { otherwise: Some(Box::new(|cx| factory(cx).erase())), ..self }
    }

    /// The most bytes that are looked at. The default is 4 KiB.
    pub fn max_length(self, bytes: usize) -> Self {
        Self { max_length: bytes.max(1), ..self }
    }

    /// How long the choice may take. The default is 10 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The pipeline that a connection begins with.
    pub fn pipeline(self) -> Pipeline {
        Pipeline::codec(Raw).handler(Choosing { choice: self, seen: Vec::new() }).erase()
    }
}

struct Choosing {
    choice: FirstBytes,
    seen: Vec<u8>,
}

impl Choosing {
    fn hand_over(&mut self, ctx: &mut Context<Self>, mut pipeline: Pipeline) -> Result {
        pipeline.replay = std::mem::take(&mut self.seen);
        ctx.upgrade(pipeline);
        Ok(())
    }

    fn give_up(&mut self, ctx: &mut Context<Self>, why: Error) -> Result {
        let pipeline = self.choice.otherwise.take().ok_or(why)?(ctx.loop_context());
        self.hand_over(ctx, pipeline)
    }
}

impl Handler for Choosing {
    type Protocol = Binary;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        let timeout = self.choice.timeout;
        ctx.schedule(timeout, move |this, ctx| this.give_up(ctx, too_slow("choosing a pipeline", timeout)));
        Ok(())
    }

    fn read(&mut self, ctx: &mut Context<Self>, bytes: &[u8]) -> Result {
        self.seen.extend_from_slice(bytes);
        let limit = self.choice.max_length;
        match (self.choice.choose)(ctx.loop_context(), &self.seen[..self.seen.len().min(limit)]) {
            Some(pipeline) => self.hand_over(ctx, pipeline),
            None if self.seen.len() >= limit => self.give_up(ctx, Error::FrameTooLong { limit }),
            None => Ok(()),
        }
    }

    fn input_closed(&mut self, ctx: &mut Context<Self>) -> Result {
        // Connecting and leaving without a word is how ports are checked.
        if self.seen.is_empty() && self.choice.otherwise.is_none() {
            ctx.close_when_done();
            return Ok(());
        }
        self.give_up(ctx, Error::Truncated)
    }
}
