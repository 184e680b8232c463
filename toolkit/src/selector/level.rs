//! The level-triggered selector: the `polling` crate, over epoll or kqueue. It reports a state for as long
//! as it lasts, so a source must stop asking for whatever it will not act on.

use std::io;
use std::num::NonZero;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use polling::{Event, Events, PollMode, Poller};

use super::{EVENTS_PER_SELECT, Opened, Readiness, Selector, Wait};

pub(super) struct Level {
    poller: Arc<Poller>,
    events: Events,
}

impl Level {
    pub(super) fn open() -> io::Result<Opened> {
        let poller = Arc::new(Poller::new()?);
        if !poller.supports_level() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let (events, waker) =
            (Events::with_capacity(NonZero::new(EVENTS_PER_SELECT).unwrap_or(NonZero::<usize>::MIN)), poller.clone());
        Ok((Box::new(Self { poller, events }), Box::new(move || waker.notify())))
    }
}

/// Errors and hang-ups are reported whatever the interest. Without reading or writing, only once.
fn watch(token: u64, interest: Readiness) -> (Event, PollMode) {
    let event =
        Event::new(token as usize, interest.contains(Readiness::READABLE), interest.contains(Readiness::WRITABLE));
    (event, if event.readable || event.writable { PollMode::Level } else { PollMode::Oneshot })
}

impl Level {
    /// Adds the peer's FIN to what is watched. polling cannot ask for it, so this goes to its epoll instance.
    #[cfg(target_os = "linux")]
    fn watch_for_fin(&self, fd: BorrowedFd<'_>, token: u64, interest: Readiness) -> io::Result<()> {
        use rustix::event::epoll::{EventData, EventFlags, modify};

        let others = if interest.contains(Readiness::WRITABLE) { EventFlags::OUT } else { EventFlags::ONESHOT };
        Ok(modify(&*self.poller, fd, EventData::new_u64(token), EventFlags::RDHUP | others)?)
    }

    /// Elsewhere a FIN shows only once the input before it has been read.
    #[cfg(not(target_os = "linux"))]
    fn watch_for_fin(&self, fd: BorrowedFd<'_>, token: u64, interest: Readiness) -> io::Result<()> {
        let (event, mode) = watch(token, interest);
        self.poller.modify_with_mode(fd, event, mode)
    }
}

impl Selector for Level {
    fn is_level_triggered(&self) -> bool {
        true
    }

    #[expect(unsafe_code, reason = "polling has no safe way to add a descriptor")]
    fn register(&mut self, fd: BorrowedFd<'_>, token: u64, interest: Readiness) -> io::Result<()> {
        let (event, mode) = watch(token, interest);
        // SAFETY: the descriptor must be deleted before it is closed. Every source that registers one calls
        // `LoopContext::release` first. Should a panic skip that, epoll and kqueue drop a closed descriptor
        // by themselves, and hold no memory of ours.
        unsafe { self.poller.add_with_mode(fd.as_raw_fd(), event, mode) }?;
        if interest.contains(Readiness::READ_CLOSED) { self.watch_for_fin(fd, token, interest) } else { Ok(()) }
    }

    fn set_interest(&mut self, fd: BorrowedFd<'_>, token: u64, interest: Readiness) -> io::Result<()> {
        if interest.contains(Readiness::READ_CLOSED) {
            return self.watch_for_fin(fd, token, interest);
        }
        let (event, mode) = watch(token, interest);
        self.poller.modify_with_mode(fd, event, mode)
    }

    fn deregister(&mut self, fd: BorrowedFd<'_>) -> io::Result<()> {
        self.poller.delete(fd)
    }

    fn select(&mut self, wait: Wait, each: &mut dyn FnMut(u64, Readiness)) -> io::Result<()> {
        self.events.clear();
        match wait {
            Wait::No => self.poller.wait(&mut self.events, Some(Duration::ZERO))?,
            Wait::Until(deadline) => self.poller.wait_deadline(&mut self.events, deadline)?,
            Wait::Forever => self.poller.wait(&mut self.events, None)?,
        };
        for event in self.events.iter() {
            let mut readiness = Readiness::empty();
            readiness.set(Readiness::READABLE, event.readable);
            readiness.set(Readiness::WRITABLE, event.writable);
            // A FIN alone is the one event that polling has no name for.
            readiness.set(Readiness::READ_CLOSED, event.is_interrupt() || !event.readable && !event.writable);
            readiness.set(Readiness::ERROR, event.is_err() == Some(true));
            each(event.key as u64, readiness);
        }
        Ok(())
    }
}
