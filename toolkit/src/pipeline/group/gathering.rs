//! When a large room waits for the rest of a burst. A member that is served before the burst's end needs a
//! second write.

use std::time::Duration;

use crate::event_loop::Time;

const FEWEST_MEMBERS: usize = 128;

/// A room waits for an eighth of the time that serving it last took, since a slower machine also takes longer to
/// receive a burst. The least is that of a machine on which a write takes 4 µs.
const WAITS_PER_SERVING: u32 = 8;
const LEAST_WAIT_PER_MEMBER: Duration = Duration::from_nanos(500);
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
    serving_since: Option<Time>,
    last_serving: Duration,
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
        begins.then(|| *self.wait_until.insert(now + self.wait_for(members)))
    }

    /// Members are about to be served.
    pub(super) fn serving(&mut self, now: Time) {
        self.serving_since.get_or_insert(now);
    }

    /// The `members` have had all the `broadcasts` so far.
    pub(super) fn caught_up(&mut self, now: Time, broadcasts: u64, members: usize) {
        if let Some(since) = self.serving_since.take()
            && broadcasts > self.served
        {
            self.last_serving = now - since;
        }
        if broadcasts >= self.served + BURST {
            self.lively_until = now + self.wait_for(members);
        }
        (self.served, self.wait_until) = (broadcasts, None);
    }

    fn wait_for(&self, members: usize) -> Duration {
        let least = LEAST_WAIT_PER_MEMBER.saturating_mul(members as u32);
        (self.last_serving / WAITS_PER_SERVING).max(least).min(LONGEST_WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_follows_the_last_serving_within_its_limits() {
        let (mut gathering, mut now, mut broadcasts) = (Gathering::default(), Time::default(), 0);
        for (serving, wait) in [(4_000, 500), (100, 250), (60_000, 1_000), (3_200, 400)] {
            // The second turn finds nothing new, and says nothing about how long a serving takes.
            for (new, took) in [(BURST, serving), (0, 0)] {
                gathering.serving(now);
                (now, broadcasts) = (now + Duration::from_micros(took), broadcasts + new);
                gathering.serving(now);
                gathering.caught_up(now, broadcasts, 500);
            }
            assert_eq!(gathering.begin(now, broadcasts + BURST, 500), Some(now + Duration::from_micros(wait)));
        }
    }
}
