//! A loop's time: the system's monotonic clock, or a manual one under test.

use std::ops::{Add, Sub};
use std::time::{Duration, Instant};

/// Nanoseconds since the loop began: half the size of an `Instant`, and it saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(u64);

impl Time {
    pub(crate) const NEVER: Self = Self(u64::MAX);

    /// Whole milliseconds, rounded up. It takes half the room again, and wraps after 49 days.
    pub(crate) fn short(self) -> u32 {
        self.0.div_ceil(1_000_000) as u32
    }

    /// The latest time whose `short` was taken by now.
    pub(crate) fn lengthen(self, short: u32) -> Self {
        Self(self.0.div_ceil(1_000_000).saturating_sub(self.short().wrapping_sub(short).into()) * 1_000_000)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        let nanos = duration.as_nanos().try_into().unwrap_or(u64::MAX);
        Self(self.0.saturating_add(nanos))
    }
}

impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

pub(crate) struct Clock {
    origin: Instant,
    last_read: Time,
    manual: bool,
}

impl Clock {
    pub(crate) fn system() -> Self {
        Self { origin: Instant::now(), last_read: Time(0), manual: false }
    }

    pub(crate) fn manual() -> Self {
        Self { manual: true, ..Self::system() }
    }

    /// The time as last read, at most one turn old. Free, so activity is stamped with it.
    #[inline]
    pub(crate) fn recent(&self) -> Time {
        self.last_read
    }

    pub(crate) fn read(&mut self) -> Time {
        if !self.manual {
            self.last_read = Time(0) + self.origin.elapsed();
        }
        self.last_read
    }

    /// Moves a manual clock forward.
    pub(crate) fn advance_to(&mut self, time: Time) {
        self.last_read = self.last_read.max(time);
    }

    pub(crate) fn instant(&self, time: Time) -> Instant {
        self.origin + (time - Time(0))
    }
}
