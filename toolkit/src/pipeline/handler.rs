//! The end of a pipeline, where the application lives.

use super::{CloseReason, Context, In, Protocol};
use crate::{Error, Result};

/// Reacts to one channel's messages and events. Its fields are that channel's state.
///
/// Every callback runs on the channel's loop, one at a time, so a handler needs no lock and must not
/// block. An error that a callback returns goes to [`error`](Self::error).
///
/// ```
/// use eddyline::{Binary, Context, Handler, Pipeline, Result, codec::Lines};
///
/// struct Numbered(u64);
///
/// impl Handler for Numbered {
///     type Protocol = Binary;
///
///     fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
///         self.0 += 1;
///         ctx.write(format!("{} {}", self.0, line.escape_ascii()));
///         Ok(())
///     }
/// }
///
/// let pipeline = Pipeline::codec(Lines::new()).handler(Numbered(0));
/// let mut channel = eddyline::testing::EmbeddedChannel::new(pipeline);
/// channel.send("a\nb\n");
/// assert_eq!(channel.take_text(), "1 a\n2 b\n");
/// ```
#[expect(unused_variables, reason = "the names document the defaults' arguments")]
pub trait Handler: Sized + 'static {
    /// The messages that this handler reads and writes.
    type Protocol: Protocol;

    /// A message arrived. Copy any part of it that must outlive the call.
    fn read(&mut self, ctx: &mut Context<Self>, message: In<'_, Self::Protocol>) -> Result;

    /// The first callback: the channel is connected, and its layers have finished their handshakes.
    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        Ok(())
    }

    /// A run of messages that arrived together has been read. Work gathered in `read` can start here.
    fn read_complete(&mut self, ctx: &mut Context<Self>) -> Result {
        Ok(())
    }

    /// The peer has ended its stream, and everything before that was read. It may still be reading.
    /// By default the channel closes [once nothing is owed](super::ChannelContext::close_when_done).
    fn input_closed(&mut self, ctx: &mut Context<Self>) -> Result {
        ctx.close_when_done();
        Ok(())
    }

    /// Output had passed the high water mark and is down to the low one. A handler that streams writes
    /// while [`is_writable`](super::ChannelContext::is_writable), and goes on from here.
    fn writable(&mut self, ctx: &mut Context<Self>) -> Result {
        Ok(())
    }

    /// An [idle timeout](super::ChannelOptions::idle_timeout) has passed, and this comes again each
    /// time it does. By default the channel closes.
    fn idle(&mut self, ctx: &mut Context<Self>, idle: Idle) -> Result {
        ctx.state.close(CloseReason::Idle);
        Ok(())
    }

    /// A graceful shutdown has begun. By default the channel closes once it has been quiet for the
    /// quiet period, so one that is never quiet should say goodbye and close here.
    fn draining(&mut self, ctx: &mut Context<Self>) -> Result {
        Ok(())
    }

    /// Decoding, encoding or a callback failed. Returning the error, which is the default, sends what
    /// has been written and closes the channel. Returning `Ok` carries on with the next message, unless
    /// the codec [cannot find it](super::Codec::can_recover).
    fn error(&mut self, ctx: &mut Context<Self>, error: Error) -> Result {
        Err(error)
    }

    /// The last callback, which comes exactly once after `active`. Writes are ignored by now.
    fn closed(&mut self, ctx: &mut Context<Self>, reason: &CloseReason) {}

    /// The memory that it keeps for the peer, which counts toward the memory budget. It is asked for
    /// after every run of callbacks, so it must be quick.
    fn footprint(&self) -> usize {
        0
    }
}

/// Which idle timeout has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idle {
    /// Nothing was read.
    Read,
    /// Nothing was written.
    Write,
    /// Nothing was read or written.
    Both,
}

impl Idle {
    pub(crate) const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Both];
}
