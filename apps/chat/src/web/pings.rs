//! Telling a quiet browser from one that has gone.

use std::time::Duration;

use eddyline::codec::websocket::{Message, Outgoing, WebSocket};
use eddyline::{Result, Stage, StageContext, StageWriter};

/// So that two answers may be late before the [silence](super::SILENCE) is too long.
const PING_EVERY: Duration = Duration::from_secs(20);

/// A browser answers pings even while it has put the page's script to sleep.
pub(super) struct Pings;

impl Stage for Pings {
    type Lower = WebSocket;
    type Upper = WebSocket;
    const STATELESS_WRITE: bool = true;

    fn active(&mut self, ctx: &mut StageContext<Self>) -> Result {
        ctx.schedule(PING_EVERY, |pings, ctx| {
            ctx.write(Outgoing::Ping);
            pings.active(ctx)
        });
        Ok(())
    }

    fn read<'a>(&mut self, _: &mut StageContext<'a, '_, Self>, message: Message<'a>) -> Result<Option<Message<'a>>> {
        Ok(Some(message))
    }

    fn write(&mut self, message: Outgoing<'_>, next: &mut StageWriter<Self>) -> Result {
        next.write(message)
    }
}
