//! Readiness and wake-up from the operating system. All platform code lives here.
//!
//! A selector reports *changes*: after `READABLE` it says nothing more until new input arrives. It may
//! report a descriptor that has since been closed, so tokens carry a generation. An interrupted wait
//! is an empty one.

mod alarm;
mod edge;
mod send_queue;
mod sockets;

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Instant;

pub(crate) use edge::Edge;
pub(crate) use send_queue::send_queue_len;
pub(crate) use sockets::{HAS_SENDFILE, INHERITS_OPTIONS, accept, sendfile};

bitflags::bitflags! {
    /// What a descriptor has become ready for.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Readiness: u8 {
        const READABLE = 1;
        const WRITABLE = 1 << 1;
        /// The peer's FIN is behind whatever input is still unread.
        const READ_CLOSED = 1 << 2;
        /// An error is pending, or TCP urgent data is, which cuts a read short.
        const ERROR = 1 << 3;
    }
}

/// How long a select may block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    No,
    Until(Instant),
    Forever,
}

/// Ends the current or next select, from any thread.
pub(crate) type Waker = Box<dyn Fn() + Send + Sync>;

pub(crate) trait Selector: Send {
    /// Watches `fd` for input and for room to write until it is closed.
    fn register(&mut self, fd: BorrowedFd<'_>, token: u64) -> io::Result<()>;

    /// Stops watching `fd`, which stays open.
    fn deregister(&mut self, fd: BorrowedFd<'_>) -> io::Result<()>;

    /// Waits, then calls `each` for every ready descriptor. It may return early with none.
    fn select(&mut self, wait: Wait, each: &mut dyn FnMut(u64, Readiness)) -> io::Result<()>;
}
