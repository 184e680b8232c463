//! Keeps anything that a peer can trigger from flooding the log.

use std::fmt;
use std::time::Duration;

use super::{LoopContext, Time};

/// Enough lines to show a pattern, and few enough to read.
const LINES_PER_WINDOW: u64 = 10;
const WINDOW: Duration = Duration::from_secs(10);

/// An error may quote a whole frame.
const MAX_MESSAGE: usize = 1024;

#[derive(Default)]
pub(super) struct LogLimit {
    window_ends: Time,
    lines: u64,
}

impl LogLimit {
    /// Logs a warning, with control characters escaped. Past the limit it goes to the debug level.
    pub(super) fn warn(&mut self, now: Time, name: &str, message: fmt::Arguments<'_>) {
        if now >= self.window_ends {
            *self = Self { window_ends: now + WINDOW, lines: 0 };
        }
        self.lines += 1;
        let level = if self.lines <= LINES_PER_WINDOW { log::Level::Warn } else { log::Level::Debug };
        log::log!(level, "{name}: {}", one_line(message));
        if self.lines == LINES_PER_WINDOW {
            log::warn!("{name}: further warnings in these {WINDOW:?} are logged at the debug level");
        }
    }
}

fn one_line(message: fmt::Arguments<'_>) -> String {
    let message = message.to_string();
    let (shown, rest) = message.split_at(message.floor_char_boundary(MAX_MESSAGE));
    format!("{}{}", shown.escape_debug(), if rest.is_empty() { "" } else { "..." })
}

impl LoopContext {
    pub(crate) fn warn(&mut self, message: fmt::Arguments<'_>) {
        self.log_limit.warn(self.clock.recent(), self.event_loop.name(), message);
    }
}
