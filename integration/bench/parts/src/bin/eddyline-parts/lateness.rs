//! Sets a timer of as many microseconds as it is told to, and tells how many nanoseconds late it ran.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use eddyline::{EventLoopGroup, SelectStrategy, Transport};

use crate::connections::silent_channel;

pub fn transport(name: &str) -> Result<Transport> {
    Ok(match name {
        "edge" => Transport::Edge,
        "level" => Transport::Level,
        "thread-per-channel" => Transport::ThreadPerChannel,
        _ => bail!("there is no such transport"),
    })
}

pub fn measure(transport: Transport, busy_wait: bool) -> Result<()> {
    let mut builder = EventLoopGroup::builder().threads(1).transport(transport);
    if busy_wait {
        builder = builder.select_strategy(SelectStrategy::BusyWait);
    }
    let group = builder.build()?;
    // A channel's loop, which under a thread per channel is not one of the group's own.
    let (channel, _listener) = silent_channel(&group)?;
    bench_parts::obey(|micros| {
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
