//! Outgoing connections: dialling many, and writing to one from other threads.

use std::net::{SocketAddr, TcpListener};

use anyhow::Result;
use bench_parts::tasks::{count_ticks, tick};
use bench_parts::{DIALS, GREETING, obey_in_batches, records};
use eddyline::codec::{FixedLength, Raw};
use eddyline::{Binary, ChannelHandle, ClientBootstrap, Context, EventLoopGroup, Handler, Pipeline};

use crate::echo::Echo;

/// A channel whose peer says nothing, and the listener that has yet to accept it.
pub fn silent_channel(group: &EventLoopGroup) -> Result<(ChannelHandle<Echo>, TcpListener)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let pipeline = |_: &mut _| Pipeline::codec(Raw).handler(Echo);
    Ok((ClientBootstrap::new().connect(group, listener.local_addr()?, pipeline).wait()?, listener))
}

pub fn write_from(group: &EventLoopGroup, threads: u8) -> Result<()> {
    let (channel, listener) = silent_channel(group)?;
    records::obey(&listener, threads, |record| Ok(channel.write_blocking(record)?))
}

pub fn dial(group: &EventLoopGroup, upstream: SocketAddr) -> Result<()> {
    let client = ClientBootstrap::new();
    let visit = |_: &mut _| Pipeline::codec(FixedLength::new(GREETING.len())).handler(Visit);
    obey_in_batches(DIALS, || {
        count_ticks(DIALS, || {
            let dialled: Vec<_> = (0..DIALS).map(|_| client.connect(group, upstream, visit)).collect();
            dialled.into_iter().rev().try_for_each(|channel| Ok(channel.wait().map(drop)?))
        })
    })
}

struct Visit;

impl Handler for Visit {
    type Protocol = Binary;

    fn active(&mut self, ctx: &mut Context<Self>) -> eddyline::Result {
        ctx.write(GREETING);
        Ok(())
    }

    fn read(&mut self, ctx: &mut Context<Self>, reply: &[u8]) -> eddyline::Result {
        assert_eq!(reply, GREETING);
        // A reset leaves no port waiting, of which there would soon be none.
        ctx.abort();
        tick();
        Ok(())
    }
}
