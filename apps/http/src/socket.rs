//! The pipeline that `/ws` upgrades to.

use std::time::Duration;

use eddyline::codec::websocket::{Message, Outgoing, WebSocket};
use eddyline::{Context, Handler, Idle, Pipeline, Result};

/// A quiet peer is pinged, and its answer keeps the idle timeout and any proxy's from closing it.
const PING_AFTER: Duration = Duration::from_secs(30);

pub(crate) fn pipeline() -> Pipeline<Echo> {
    Pipeline::codec(WebSocket::new()).handler(Echo { pinged: false })
}

pub(crate) struct Echo {
    pinged: bool,
}

impl Handler for Echo {
    type Protocol = WebSocket;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        ctx.configure(|options| options.idle_timeout(Idle::Read, PING_AFTER));
        Ok(())
    }

    fn read(&mut self, ctx: &mut Context<Self>, message: Message) -> Result {
        ctx.write(message);
        Ok(())
    }

    /// This comes after a pong too.
    fn read_complete(&mut self, _: &mut Context<Self>) -> Result {
        self.pinged = false;
        Ok(())
    }

    fn idle(&mut self, ctx: &mut Context<Self>, idle: Idle) -> Result {
        if idle == Idle::Read && !std::mem::replace(&mut self.pinged, true) {
            ctx.write(Outgoing::Ping);
        } else {
            go_away(ctx, "idle");
        }
        Ok(())
    }

    fn draining(&mut self, ctx: &mut Context<Self>) -> Result {
        go_away(ctx, "the server is shutting down");
        Ok(())
    }
}

fn go_away(ctx: &mut Context<Echo>, reason: &str) {
    if let Some(codec) = ctx.codec_mut::<WebSocket>() {
        codec.close_with(1001, reason);
    }
}

#[cfg(test)]
mod tests {
    use eddyline::testing::EmbeddedChannel;

    use super::*;

    #[test]
    fn a_quiet_peer_stays_for_as_long_as_it_answers_pings() {
        let (mut channel, ping, pong) = (EmbeddedChannel::new(pipeline()), b"\x89\0", b"\x8a\x80mask");
        for _ in 0..3 {
            channel.advance(PING_AFTER);
            assert_eq!(channel.take_bytes(), ping);
            channel.send(pong);
        }
        channel.advance(2 * PING_AFTER);
        assert_eq!(channel.take_bytes(), [&ping[..], b"\x88\x06\x03\xe9idle"].concat());
    }
}
