//! The edge-triggered selector: mio, over epoll or kqueue. A socket is registered once and never changed.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

use super::alarm::Alarm;
use super::{EVENTS_PER_SELECT, Opened, Readiness, Selector, Wait};

const WAKER: Token = Token(usize::MAX);
const ALARM: Token = Token(usize::MAX - 1);

const _: () = assert!(usize::BITS >= u64::BITS, "a token holds a slot and a generation");

pub(super) struct Edge {
    poll: Poll,
    events: Events,
    alarm: Alarm,
}

impl Edge {
    pub(super) fn open() -> io::Result<Opened> {
        Self::open_with(EVENTS_PER_SELECT, Alarm::new()?)
    }

    /// For a loop with a socket or two. It saves a descriptor, and keeps time to the millisecond.
    pub(super) fn open_small() -> io::Result<Opened> {
        Self::open_with(8, Alarm::by_timeout())
    }

    fn open_with(events: usize, alarm: Alarm) -> io::Result<Opened> {
        let poll = Poll::new()?;
        let waker = mio::Waker::new(poll.registry(), WAKER)?;
        if let Some(fd) = alarm.fd() {
            let source = &mut SourceFd(&fd.as_raw_fd());
            poll.registry().register(source, ALARM, Interest::READABLE)?;
        }
        Ok((Box::new(Self { poll, events: Events::with_capacity(events), alarm }), Box::new(move || waker.wake())))
    }
}

impl Selector for Edge {
    fn register(&mut self, fd: BorrowedFd<'_>, token: u64, _: Readiness) -> io::Result<()> {
        let both = Interest::READABLE | Interest::WRITABLE;
        #[cfg(target_os = "linux")]
        let both = both | Interest::PRIORITY;
        let source = &mut SourceFd(&fd.as_raw_fd());
        self.poll.registry().register(source, Token(token as usize), both)
    }

    fn deregister(&mut self, fd: BorrowedFd<'_>) -> io::Result<()> {
        self.poll.registry().deregister(&mut SourceFd(&fd.as_raw_fd()))
    }

    fn select(&mut self, wait: Wait, each: &mut dyn FnMut(u64, Readiness)) -> io::Result<()> {
        let timeout = match wait {
            Wait::No => Some(Duration::ZERO),
            Wait::Until(deadline) => self.alarm.set(deadline)?,
            Wait::Forever => None,
        };
        match self.poll.poll(&mut self.events, timeout) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            result => result?,
        }
        for event in &self.events {
            match event.token() {
                WAKER => {}
                ALARM => self.alarm.rang(),
                Token(token) => {
                    let mut readiness = Readiness::empty();
                    readiness.set(Readiness::READABLE, event.is_readable());
                    readiness.set(Readiness::WRITABLE, event.is_writable());
                    readiness.set(Readiness::READ_CLOSED, event.is_read_closed());
                    readiness.set(Readiness::ERROR, event.is_error() || event.is_priority());
                    each(token as u64, readiness);
                }
            }
        }
        Ok(())
    }
}
