//! Tasks that do nothing but be counted.

use anyhow::Result;
use bench_parts::obey_in_batches;
use bench_parts::tasks::{BATCH, Caller, count_ticks, tick};
use eddyline::EventLoop;

pub fn execute(event_loop: &EventLoop, caller: Caller) -> Result<()> {
    let queue = |event_loop: &EventLoop| (0..BATCH).try_for_each(|_| Ok(event_loop.execute(|_| tick())?));
    obey_in_batches(BATCH, || count_ticks(BATCH, || Ok(call::<eddyline::Result>(event_loop, caller, queue)??)))
}

pub fn submit(event_loop: &EventLoop, caller: Caller) -> Result<()> {
    let queue = |event_loop: &EventLoop| (0..BATCH).map(|_| event_loop.submit(|_| 1)).collect::<Vec<_>>();
    // Waiting for the last first costs one wake-up.
    obey_in_batches(BATCH, || call(event_loop, caller, queue)?.into_iter().rev().map(|one| Ok(one.wait()?)).sum())
}

fn call<T: Send + 'static>(event_loop: &EventLoop, caller: Caller, queue: fn(&EventLoop) -> T) -> Result<T> {
    Ok(match caller {
        Caller::Thread => queue(event_loop),
        Caller::Loop => event_loop.submit(move |cx| queue(cx.event_loop())).wait()?,
    })
}
