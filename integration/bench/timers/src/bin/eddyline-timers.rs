//! Sets as many timers as it is told to, cancels them all, and tells how many were still set.

use std::mem;

use anyhow::Result;
use eddyline::EventLoopGroup;

fn main() -> Result<()> {
    let group = EventLoopGroup::builder().threads(1).build()?;
    let mut spare = Vec::new();
    bench_timers::obey(|count| {
        let mut timers = mem::take(&mut spare);
        let round = group.loops()[0].submit(move |cx| {
            timers.extend(bench_timers::delays(count).map(|delay| cx.schedule(delay, |_| ())));
            (timers.drain(..).filter(|&timer| cx.cancel(timer)).count(), timers)
        });
        let (cancelled, emptied) = round.wait()?;
        spare = emptied;
        Ok(cancelled)
    })
}
