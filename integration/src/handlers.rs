//! Pipelines made from a closure.

use eddyline::codec::{Lines, Raw};
use eddyline::{Binary, Context, Handler, Pipeline, Result};

type Callback = Box<dyn FnMut(&mut Context<OnRead>, &[u8])>;

/// A handler whose `read` is a closure.
pub struct OnRead(Callback);

impl Handler for OnRead {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, frame: &[u8]) -> Result {
        self.0(ctx, frame);
        Ok(())
    }
}

impl std::fmt::Debug for OnRead {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("OnRead")
    }
}

/// Calls `read` with each line.
pub fn on_line(mut read: impl FnMut(&mut Context<OnRead>, &str) + 'static) -> Pipeline<OnRead> {
    Pipeline::codec(Lines::new()).handler(OnRead(Box::new(move |ctx, line| read(ctx, &String::from_utf8_lossy(line)))))
}

/// Calls `read` with the bytes of each read.
pub fn on_bytes(read: impl FnMut(&mut Context<OnRead>, &[u8]) + 'static) -> Pipeline<OnRead> {
    Pipeline::codec(Raw).handler(OnRead(Box::new(read)))
}

/// Sends back every byte.
pub fn echo() -> Pipeline<OnRead> {
    on_bytes(|ctx, bytes| ctx.write(bytes))
}
