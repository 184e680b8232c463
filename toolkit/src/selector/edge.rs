//! The edge-triggered selector: mio, over epoll or kqueue. A socket is registered once and never changed.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

use super::alarm::Alarm;
use super::{Readiness, Selector, Wait, Waker};

/// Enough that the select is a negligible share of a busy turn, and few enough that a turn stays short.
const EVENTS_PER_SELECT: usize = 1024;

const WAKER: Token = Token(usize::MAX);
const ALARM: Token = Token(usize::MAX - 1);

const _: () = assert!(usize::BITS >= u64::BITS, "a token holds a slot and a generation");

pub(crate) struct Edge {
    poll: Poll,
    events: Events,
    alarm: Alarm,
}

impl Edge {
    pub(crate) fn new() -> io::Result<(Self, Waker)> {
        let poll = Poll::new()?;
        let waker = mio::Waker::new(poll.registry(), WAKER)?;
        let alarm = Alarm::new()?;
        if let Some(fd) = alarm.fd() {
            let source = &mut SourceFd(&fd.as_raw_fd());
            poll.registry().register(source, ALARM, Interest::READABLE)?;
        }
        let wake = move || {
            if let Err(error) = waker.wake() {
                log::error!("cannot wake an event loop: {error}");
            }
        };
        let events = Events::with_capacity(EVENTS_PER_SELECT);
        Ok((Self { poll, events, alarm }, Box::new(wake)))
    }
}

impl Selector for Edge {
    fn register(&mut self, fd: BorrowedFd<'_>, token: u64) -> io::Result<()> {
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
