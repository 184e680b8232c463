//! When a large room waits for the rest of a burst. A member that is served before the burst's end needs a
//! second write.

use std::time::Duration;

use crate::event_loop::Time;

/// A room this large waits for a tenth of the time that serving it takes.
const FEWEST_MEMBERS: usize = 128;
const WAIT_PER_MEMBER: Duration = Duration::from_nanos(500);
const LONGEST_WAIT: Duration = Duration::from_millis(1);

/// So many broadcasts before the members have caught up make a burst.
const BURST: u64 = 2;

#[derive(Default)]
pub(super) struct Gathering {
    /// How many broadcasts there had been when no member was last due, and the end of any wait since.
    served: u64,
    wait_until: Option<Time>,
    /// The room has just had a burst, so until then one broadcast is taken for the start of the next.
    lively_until: Time,
}

impl Gathering {
    pub(super) fn is_waiting(&self, now: Time) -> bool {
        self.wait_until.is_some_and(|until| now < until)
    }

    /// Begins a wait if the `broadcasts` so far make a burst, at most once until the members have caught up.
    /// Returns its end.
    pub(super) fn begin(&mut self, now: Time, broadcasts: u64, members: usize) -> Option<Time> {
        let burst = if now < self.lively_until { 1 } else { BURST };
        let begins = self.wait_until.is_none() && broadcasts >= self.served + burst && members >= FEWEST_MEMBERS;
        begins.then(|| *self.wait_until.insert(now + wait_for(members)))
    }

    /// The `members` have had all the `broadcasts` so far.
    pub(super) fn caught_up(&mut self, now: Time, broadcasts: u64, members: usize) {
        if broadcasts >= self.served + BURST {
            self.lively_until = now + wait_for(members);
        }
        (self.served, self.wait_until) = (broadcasts, None);
    }
}

fn wait_for(members: usize) -> Duration {
    LONGEST_WAIT.min(WAIT_PER_MEMBER.saturating_mul(members as u32))
}
