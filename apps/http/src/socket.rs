//! The pipeline that `/ws` upgrades to.

use eddyline::codec::websocket::{KeepAlive, Message, WebSocket};
use eddyline::{Context, Handler, Pipeline, Result};

pub(crate) fn pipeline() -> Pipeline<Echo> {
    Pipeline::codec(WebSocket::new()).stage(KeepAlive::new()).handler(Echo)
}

pub(crate) struct Echo;

impl Handler for Echo {
    type Protocol = WebSocket;

    fn read(&mut self, ctx: &mut Context<Self>, message: Message) -> Result {
        ctx.write(message);
        Ok(())
    }

    fn draining(&mut self, ctx: &mut Context<Self>) -> Result {
        if let Some(codec) = ctx.codec_mut::<WebSocket>() {
            codec.close_with(1001, "the server is shutting down");
        }
        Ok(())
    }
}
