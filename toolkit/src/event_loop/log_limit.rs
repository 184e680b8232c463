//! Keeps anything that a peer can trigger from flooding the log.

use std::fmt;
use std::time::Duration;

use super::{LoopContext, Time};

/// Enough lines to show a pattern, and few enough to read.
const LINES_PER_WINDOW: u64 = 10;
const WINDOW: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct LogLimit {
    window_ends: Time,
    lines: u64,
}

impl LoopContext {
    /// Logs a warning, with control characters escaped. Past the limit it goes to the debug level.
    pub(crate) fn warn(&mut self, message: fmt::Arguments<'_>) {
        let (limit, now) = (&mut self.log_limit, self.clock.recent());
        if now >= limit.window_ends {
            *limit = LogLimit { window_ends: now + WINDOW, lines: 0 };
        }
        limit.lines += 1;
        let level = if limit.lines <= LINES_PER_WINDOW { log::Level::Warn } else { log::Level::Debug };
        let name = self.event_loop.name();
        log::log!(level, "{name}: {}", message.to_string().escape_debug());
        if limit.lines == LINES_PER_WINDOW {
            log::warn!("{name}: further warnings in these {WINDOW:?} are logged at the debug level");
        }
    }
}
