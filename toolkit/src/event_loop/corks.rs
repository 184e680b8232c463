//! Output that is kept back while the loop is busy, so that later replies join its write. The loop never
//! sleeps on any.

use std::time::Duration;

use super::{LoopContext, Signals, SourceId, Time};

/// How long a loop that stays busy may keep output back.
const LONGEST: Duration = Duration::from_millis(1);

/// A loop with nothing to do looks again this often for each write that it may save. Two looks cost about a
/// fifth of a write, and all of them take about as long as another thread needs to wake.
const LOOKS_PER_WRITE: usize = 2;
const MOST_LOOKS: usize = 128;

#[derive(Default)]
pub(super) struct Corks {
    pub(super) sources: Vec<SourceId>,
    since: Time,
    /// The turns in a row that found nothing to do.
    looks: usize,
}

impl LoopContext {
    /// Has `source` signalled as writable once the loop finds nothing else to do, or it has waited too long.
    pub(crate) fn uncork_soon(&mut self, source: SourceId) {
        if self.corks.sources.is_empty() {
            self.corks.since = self.clock.recent();
        }
        self.corks.sources.push(source);
    }

    pub(super) fn uncork_if_due(&mut self, is_busy: bool) {
        let Corks { sources, since, looks } = &mut self.corks;
        if sources.is_empty() {
            return;
        }
        *looks = if is_busy { 0 } else { *looks + 1 };
        if *looks >= MOST_LOOKS.min(LOOKS_PER_WRITE * sources.len()) || self.clock.recent() >= *since + LONGEST {
            *looks = 0;
            sources.drain(..).for_each(|source| self.sources.wake(source, Signals::WRITABLE));
        } else if *looks == 1 && sources.len() > 1 {
            // The thread that has the work may be waiting for this core. It may also keep the core for a whole
            // time slice, which one write is not worth.
            std::thread::yield_now();
        }
    }
}
