//! The date and time, read at most once a turn.

use std::cell::Cell;
use std::time::{SystemTime, UNIX_EPOCH};

thread_local! {
    /// 0 until it is asked for in this turn.
    static SECONDS: Cell<u64> = const { Cell::new(0) };
}

#[inline]
pub(super) fn forget() {
    SECONDS.set(0);
}

/// Seconds since 1970.
#[inline]
#[cfg_attr(not(feature = "http"), expect(dead_code))]
pub(crate) fn unix_seconds() -> u64 {
    if SECONDS.get() == 0 {
        SECONDS.set(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs());
    }
    SECONDS.get()
}
