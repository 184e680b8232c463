//! Handlers that allocate nothing of their own, so that what is counted is the toolkit's.

use std::sync::mpsc::{self, SyncSender};
use std::thread;

use eddyline::codec::http::{Part, Response, StreamingHttp};
use eddyline::codec::websocket::{Message, WebSocket};
use eddyline::{Binary, BlockingContext, BlockingHandler, ChannelGroup, Context, Handler, Result, To};

pub(crate) struct Plaintext;

impl Handler for Plaintext {
    type Protocol = StreamingHttp;

    fn read(&mut self, ctx: &mut Context<Self>, _: Part) -> Result {
        ctx.write(Response::ok().header("Content-Type", "text/plain").body("Hello, World!"));
        Ok(())
    }
}

pub(crate) struct Messages;

impl Handler for Messages {
    type Protocol = WebSocket;

    fn read(&mut self, ctx: &mut Context<Self>, message: Message) -> Result {
        ctx.write(message);
        Ok(())
    }
}

pub(crate) struct Frames;

impl Handler for Frames {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, frame: &[u8]) -> Result {
        ctx.write(frame);
        Ok(())
    }
}

/// Says `ok` once it has joined, and to everyone for each line.
pub(crate) struct Member(pub(crate) ChannelGroup<Binary>);

impl Handler for Member {
    type Protocol = Binary;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        ctx.join(&self.0);
        ok(self, ctx)
    }

    fn read(&mut self, ctx: &mut Context<Self>, _: &[u8]) -> Result {
        ctx.broadcast(&self.0, To::All, "ok");
        Ok(())
    }
}

pub(crate) struct OnPool;

impl BlockingHandler for OnPool {
    type Protocol = Binary;
    type State = ();

    fn read(&mut self, ctx: &mut BlockingContext<Self>, line: Vec<u8>) -> Result {
        ctx.write(line)
    }
}

pub(crate) fn ok<H: Handler<Protocol = Binary>>(_: &mut H, ctx: &mut Context<H>) -> Result {
    ctx.write("ok");
    Ok(())
}

/// A thread that calls `act` with whatever it is sent. A bounded channel allocates nothing to send.
pub(crate) fn other_thread<T: Send + 'static>(act: fn(T)) -> SyncSender<T> {
    let (sender, work) = mpsc::sync_channel(1);
    thread::spawn(move || work.into_iter().for_each(act));
    sender
}
