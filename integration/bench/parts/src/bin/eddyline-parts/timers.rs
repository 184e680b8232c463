//! Many timers at once.

use std::mem;

use anyhow::Result;
use bench_parts::tasks::{count_ticks, tick};
use bench_parts::{obey, timers};
use eddyline::{EventLoop, LoopContext};

/// Sets as many timers as it is told to, cancels them all, and tells how many were still set.
pub fn cancel(event_loop: &EventLoop) -> Result<()> {
    let mut spare = Vec::new();
    obey(|count| {
        let mut set = mem::take(&mut spare);
        let round = event_loop.submit(move |cx| {
            set.extend(timers::distant(count).map(|delay| cx.schedule(delay, |_| ())));
            (set.drain(..).filter(|&timer| cx.cancel(timer)).count(), set)
        });
        let (cancelled, emptied) = round.wait()?;
        spare = emptied;
        Ok(cancelled)
    })
}

/// Sets as many timers as it is told to, and tells how many fired.
pub fn fire(event_loop: &EventLoop) -> Result<()> {
    obey(|count| {
        let set = move |cx: &mut LoopContext| timers::near(count).for_each(|delay| _ = cx.schedule(delay, |_| tick()));
        count_ticks(count, || Ok(event_loop.submit(set).wait()?))
    })
}
