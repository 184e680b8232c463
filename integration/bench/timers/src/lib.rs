//! What the timer programs share: how they take orders, and which timers they set.

use std::io;
use std::time::Duration;

use anyhow::Result;

/// Far enough off that no timer fires before it is cancelled.
const SHORTEST_DELAY: Duration = Duration::from_secs(60);
const SPREAD_MILLIS: usize = 60_000;

/// A prime, so that deadlines come in no order and cover the whole spread.
const STRIDE_MILLIS: usize = 7_919;

/// Answers each number on stdin with a number on stdout, until the input ends.
pub fn obey(mut answer: impl FnMut(usize) -> Result<usize>) -> Result<()> {
    for line in io::stdin().lines() {
        println!("{}", answer(line?.parse()?)?);
    }
    Ok(())
}

/// The delays of `count` timeouts that are never reached.
pub fn delays(count: usize) -> impl Iterator<Item = Duration> {
    (0..count).map(|timer| SHORTEST_DELAY + Duration::from_millis((timer * STRIDE_MILLIS % SPREAD_MILLIS) as u64))
}
