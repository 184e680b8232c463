//! Counts a round's checked replies and how long they took.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Tally {
    pub replies: u64,
    pub elapsed: Duration,
    pub p50: Duration,
    pub p99: Duration,
    pub p999: Duration,
}

/// A round in progress.
#[derive(Debug)]
pub struct Round {
    start: Instant,
    length: Duration,
    replies: u64,
    latencies: Histogram<u64>,
}

impl Round {
    pub fn begin(length: Duration) -> Self {
        let hour_in_nanos = 3_600_000_000_000;
        let latencies = Histogram::new_with_max(hour_in_nanos, 3).expect("valid bounds");
        Self { start: Instant::now(), length, replies: 0, latencies }
    }

    /// The time left for sending, if there is any.
    pub fn remaining(&self) -> Option<Duration> {
        self.length.checked_sub(self.start.elapsed())
    }

    pub fn count(&mut self, replies: usize) {
        self.replies += replies as u64;
    }

    /// Records the latency of `replies` that have just arrived for requests made at `sent`.
    pub fn time(&mut self, replies: usize, sent: Instant) {
        self.latencies.saturating_record_n(sent.elapsed().as_nanos() as u64, replies as u64);
    }

    pub fn end(self) -> Tally {
        let [p50, p99, p999] =
            [0.5, 0.99, 0.999].map(|quantile| Duration::from_nanos(self.latencies.value_at_quantile(quantile)));
        Tally { replies: self.replies, elapsed: self.start.elapsed(), p50, p99, p999 }
    }
}
