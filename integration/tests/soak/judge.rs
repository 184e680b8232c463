//! What must hold of a server whose clients have gone.

use std::time::Duration;

use eddyline::testing::wait_until;
use integration::MIB;

use crate::target::{Target, WORKERS};

/// The workers, the boss and their two watchdogs each log at most so many lines in each window.
const LOGGERS: usize = WORKERS + 3;
const LOG_LINES: usize = 11;
const LOG_WINDOW: Duration = Duration::from_secs(10);

/// By default glibc keeps freed memory, and packs small blocks so that a leak of them hides in the gaps.
/// With this it maps each block by itself, so what is freed leaves the process, and what is not costs a page.
pub(crate) const A_PAGE_PER_ALLOCATION: &str =
    "glibc.malloc.mmap_threshold=0:glibc.malloc.mmap_max=1000000:glibc.malloc.trim_threshold=0:glibc.malloc.top_pad=0";

/// What a server may keep from its first load: the buffers that its loops lend, their tables, and TLS sessions.
const CACHES: usize = 8 * MIB;

/// And what it may add to that afterwards, which is 256 blocks.
const DRIFT: usize = MIB;

/// Takes the anonymous resident memory at rest: at the start, after some load, and after twice as much more.
pub(crate) fn gave_memory_back(start: usize, warm: usize, end: usize) {
    assert!(end <= start + CACHES && end <= warm + DRIFT, "its memory did not come back");
}

/// Waits until it has no connection, timer or task, no more descriptors than at its start, and uses no CPU.
pub(crate) fn comes_to_rest(target: &Target) {
    for gauge in ["connections", "timers", "queued_tasks"] {
        wait_until(&format!("{gauge} is back at 0"), || target.metric(gauge, "") == 0);
    }
    wait_until("the descriptors are freed", || target.extra_descriptors() == 0);
    target.wait_until_asleep();
}

/// Checks the exit on SIGTERM and the log of a server that ran for `lifetime`, and returns the log's length.
pub(crate) fn ends_well(mut target: Target, lifetime: Duration) -> usize {
    let lines = target.stderr().lines().count();
    target.terminate();
    let (status, log) = (target.app.wait(), target.stderr());
    assert!(status.success(), "it ended with {status}");
    assert!(!log.contains("panicked"), "it panicked");
    let windows = 1 + lifetime.div_duration_f64(LOG_WINDOW) as usize;
    assert!(lines <= LOGGERS * LOG_LINES * windows, "it logged {lines} lines");
    lines
}
