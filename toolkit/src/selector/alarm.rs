//! Ends a select at a deadline, never before it unless an earlier deadline was once set.
//!
//! On Linux a timerfd does it: that is finer than epoll's millisecond, and a distant deadline then
//! costs nothing each time the loop sleeps. Elsewhere the select's own timeout does.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

pub(super) struct Alarm {
    timer: Option<OwnedFd>,
    set_for: Option<Instant>,
}

impl Alarm {
    pub(super) fn new() -> io::Result<Self> {
        let timer = sys::create()?;
        Ok(Self { timer, set_for: None })
    }

    /// The portable kind.
    pub(super) fn by_timeout() -> Self {
        Self { timer: None, set_for: None }
    }

    /// The descriptor that turns readable at the deadline, if the platform has one.
    pub(super) fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.timer.as_ref().map(AsFd::as_fd)
    }

    /// Returns the timeout that the select must use to wake by `deadline`.
    pub(super) fn set(&mut self, deadline: Instant) -> io::Result<Option<Duration>> {
        let remaining = || deadline.saturating_duration_since(Instant::now());
        let Some(timer) = &self.timer else {
            return Ok(Some(remaining()));
        };
        // One needless wake-up is cheaper than a system call for every cancelled timer.
        if self.set_for.is_none_or(|set_for| deadline < set_for) {
            sys::arm(timer, remaining())?;
            self.set_for = Some(deadline);
        }
        Ok(None)
    }

    pub(super) fn rang(&mut self) {
        self.set_for = None;
    }
}

#[cfg(target_os = "linux")]
mod sys {
    use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};

    use super::*;

    pub(super) fn create() -> io::Result<Option<OwnedFd>> {
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        Ok(Some(rustix::time::timerfd_create(TimerfdClockId::Monotonic, flags)?))
    }

    pub(super) fn arm(timer: &OwnedFd, after: Duration) -> io::Result<()> {
        // Zero would disarm it.
        let after = after.max(Duration::from_nanos(1));
        let once =
            Itimerspec { it_interval: Timespec::default(), it_value: after.try_into().map_err(io::Error::other)? };
        rustix::time::timerfd_settime(timer, TimerfdTimerFlags::empty(), &once)?;
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
mod sys {
    use super::*;

    pub(super) fn create() -> io::Result<Option<OwnedFd>> {
        Ok(None)
    }

    pub(super) fn arm(_: &OwnedFd, _: Duration) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_timer_descriptor_the_select_gets_the_time_that_remains() {
        let mut alarm = Alarm::by_timeout();
        let hour = Duration::from_secs(3600);
        let timeout = alarm.set(Instant::now() + hour).unwrap().unwrap();
        assert!(hour / 2 < timeout && timeout <= hour);
        assert_eq!(alarm.set(Instant::now()).unwrap(), Some(Duration::ZERO));
    }
}
