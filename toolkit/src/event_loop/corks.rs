//! Output that is kept back while the loop is busy, so that later replies join its write. The loop never
//! sleeps on any.

use std::time::Duration;

use super::{LoopContext, Signals, SourceId, Time};

/// How long a loop that stays busy may keep output back.
const LONGEST: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Corks {
    pub(super) sources: Vec<SourceId>,
    since: Time,
}

impl LoopContext {
    /// Has `source` signalled as writable once a turn finds nothing else to do, or it has waited too long.
    pub(crate) fn uncork_soon(&mut self, source: SourceId) {
        if self.corks.sources.is_empty() {
            self.corks.since = self.clock.recent();
        }
        self.corks.sources.push(source);
    }

    pub(super) fn uncork_if_due(&mut self, is_busy: bool) {
        if !self.corks.sources.is_empty() && (!is_busy || self.clock.recent() >= self.corks.since + LONGEST) {
            self.corks.sources.drain(..).for_each(|source| self.sources.wake(source, Signals::WRITABLE));
        }
    }
}
