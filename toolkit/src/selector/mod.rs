//! Readiness and wake-up from the operating system. All platform code lives here.
//!
//! A selector need only report *changes*: after `READABLE` it may say nothing more until new input
//! arrives. It may report a descriptor that has since been closed, so tokens carry a generation. An
//! interrupted wait is an empty one.

mod alarm;
#[cfg(feature = "cli")]
mod allocator;
mod edge;
mod level;
mod page_cache;
mod pipe;
mod send_queue;
mod sockets;
mod transport;
mod udp;

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Instant;

#[cfg(feature = "cli")]
pub(crate) use allocator::give_back_large_blocks;
pub(crate) use page_cache::is_cached;
pub(crate) use pipe::Pipe;
pub(crate) use send_queue::send_queue_len;
pub(crate) use sockets::{HAS_SENDFILE, INHERITS_OPTIONS, accept, open_descriptors, sendfile, stream_socket};
pub use transport::Transport;
pub(crate) use udp::Udp;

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
pub(crate) type Waker = Box<dyn Fn() -> io::Result<()> + Send + Sync>;

pub(crate) type Opened = (Box<dyn Selector>, Waker);

/// Enough that the select is a negligible share of a busy turn, and few enough that a turn stays short.
const EVENTS_PER_SELECT: usize = 1024;

pub(crate) trait Selector: Send {
    /// Whether it reports states rather than changes. Only then does interest matter.
    fn is_level_triggered(&self) -> bool {
        false
    }

    fn register(&mut self, fd: BorrowedFd<'_>, token: u64, interest: Readiness) -> io::Result<()>;

    fn set_interest(&mut self, _: BorrowedFd<'_>, _token: u64, _interest: Readiness) -> io::Result<()> {
        Ok(())
    }

    /// Stops watching `fd`, which stays open.
    fn deregister(&mut self, fd: BorrowedFd<'_>) -> io::Result<()>;

    /// Waits, then calls `each` for every ready descriptor. It may return early with none.
    fn select(&mut self, wait: Wait, each: &mut dyn FnMut(u64, Readiness)) -> io::Result<()>;
}
