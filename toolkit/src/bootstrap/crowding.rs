//! Making room in a full server, at the cost of peers that have never sent a message.
//!
//! Without it, whoever connects and says nothing could keep everyone else out for ever. A timeout would do
//! that too, but would also cut off those who only listen when there is room for them.

use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use socket2::Socket;

use crate::channel::Limits;
use crate::event_loop::{EventLoopGroup, Time};

/// Each round visits every channel.
const ROUND: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Crowding {
    next_round: Time,
    /// What the last round asked for. It doubles while that is not enough, since the crowd's size is unknown.
    places: usize,
}

impl Crowding {
    pub(super) fn make_room(&mut self, now: Time, limits: &Limits, workers: &EventLoopGroup) {
        if now >= self.next_round {
            let were_given = limits.want_room(0) == 0;
            self.places = if were_given { self.places.saturating_mul(2) } else { self.places }.max(1);
            self.next_round = now + ROUND;
            limits.want_room(self.places);
            workers.wake_sources();
        }
    }

    /// Nobody waits any more.
    pub(super) fn end(&mut self, limits: &Limits) {
        if std::mem::take(&mut self.places) > 0 {
            limits.want_room(0);
        }
    }
}

/// Whether a connection is in the backlog.
pub(super) fn is_anyone_waiting(listener: &Socket) -> bool {
    poll(&mut [PollFd::new(listener, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}
