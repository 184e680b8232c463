//! Sets a timer of as many microseconds as it is told to, and tells how many nanoseconds late it ran.
//!
//! It takes the apps' `--transport NAME` and `--busy-wait`, in that order.

use std::env;
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use eddyline::codec::Raw;
use eddyline::{Binary, ClientBootstrap, EventLoopGroup, Handler, Pipeline, SelectStrategy, Transport};

fn main() -> Result<()> {
    // A channel's loop, which under a thread per channel is not one of the group's own.
    let (group, listener) = (group()?, TcpListener::bind("127.0.0.1:0")?);
    let silent = |_: &mut _| Pipeline::codec(Raw).handler(Silent);
    let channel = ClientBootstrap::new().connect(&group, listener.local_addr()?, silent).wait()?;
    bench_timers::obey(|micros| {
        let delay = Duration::from_micros(micros as u64);
        let (sender, fired) = mpsc::channel();
        let set = channel.event_loop().submit(move |cx| {
            let due = Instant::now() + delay;
            cx.schedule(delay, move |_| _ = sender.send(Instant::now().checked_duration_since(due)));
        });
        // Waiting for the timer first keeps this thread asleep while the timer runs.
        let lateness = fired.recv();
        set.wait()?;
        Ok(lateness?.context("a timer ran early")?.as_nanos().try_into()?)
    })
}

struct Silent;

impl Handler for Silent {
    type Protocol = Binary;

    fn read(&mut self, _: &mut eddyline::Context<Self>, _: &[u8]) -> eddyline::Result {
        Ok(())
    }
}

fn group() -> Result<EventLoopGroup> {
    let transport = match env::args().nth(2).as_deref() {
        Some("edge") => Transport::Edge,
        Some("level") => Transport::Level,
        Some("thread-per-channel") => Transport::ThreadPerChannel,
        other => bail!("expected a transport, but got {other:?}"),
    };
    let mut builder = EventLoopGroup::builder().threads(1).transport(transport);
    if env::args().any(|arg| arg == "--busy-wait") {
        builder = builder.select_strategy(SelectStrategy::BusyWait);
    }
    Ok(builder.build()?)
}
