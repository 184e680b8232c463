//! Telling a quiet peer from one that has gone.

use std::time::Duration;

use super::{Message, Outgoing, WebSocket};
use crate::pipeline::Flags;
use crate::{Idle, Result, Stage, StageContext, StageWriter};

/// A stage that pings a peer from which nothing has come for a while, and gives up if nothing comes for as
/// long again. A browser answers even while it has put the page's script to sleep.
///
/// It takes over the channel's [`Idle::Read`] timeout. The handler's [`idle`](crate::Handler::idle) is called
/// for that only once a ping has gone unanswered, and by default closes with 1001.
#[derive(Clone, Copy, Debug)]
pub struct KeepAlive(Duration);

impl KeepAlive {
    /// Pings after 30 s, which is sooner than proxies usually give up on a connection.
    pub fn new() -> Self {
        Self::after(Duration::from_secs(30))
    }

    /// Pings after this much silence.
    pub fn after(silence: Duration) -> Self {
        Self(silence)
    }
}

impl Default for KeepAlive {
    fn default() -> Self {
        Self::new()
    }
}

impl Stage for KeepAlive {
    type Lower = WebSocket;
    type Upper = WebSocket;
    const STATELESS_WRITE: bool = true;

    fn active(&mut self, ctx: &mut StageContext<Self>) -> Result {
        ctx.configure(|options| options.idle_timeout(Idle::Read, self.0));
        Ok(())
    }

    #[inline]
    fn read<'a>(&mut self, _: &mut StageContext<'a, '_, Self>, message: Message<'a>) -> Result<Option<Message<'a>>> {
        Ok(Some(message))
    }

    #[inline]
    fn write(&mut self, message: Outgoing<'_>, next: &mut StageWriter<Self>) -> Result {
        next.write(message)
    }

    fn idle(&mut self, ctx: &mut StageContext<Self>, idle: Idle) -> Result<Option<Idle>> {
        if idle != Idle::Read || ctx.state.has(Flags::STILL_SILENT) {
            return Ok(Some(idle));
        }
        ctx.write(Outgoing::Ping);
        Ok(None)
    }
}
