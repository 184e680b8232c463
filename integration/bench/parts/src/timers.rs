//! Which timers are set.

use std::time::Duration;

/// A prime, so that deadlines come in no order and cover the whole spread.
const STRIDE_MILLIS: usize = 7_919;

/// The delays of `count` timeouts that are cancelled long before they are reached.
pub fn distant(count: usize) -> impl Iterator<Item = Duration> {
    spread(count, 60_000, 60_000)
}

/// The delays of `count` timers that fire.
pub fn near(count: usize) -> impl Iterator<Item = Duration> {
    spread(count, 1, 200)
}

fn spread(count: usize, shortest_millis: usize, millis: usize) -> impl Iterator<Item = Duration> {
    (0..count).map(move |timer| Duration::from_millis((shortest_millis + timer * STRIDE_MILLIS % millis) as u64))
}
