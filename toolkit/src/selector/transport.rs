//! The ways to wait for sockets. The loop, the channel and the handlers are the same on all of them.

use std::{fmt, io};

use super::Opened;
use super::edge::Edge;
use super::level::Level;

/// How a group's channels are given threads and learn that their sockets are ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Transport {
    /// Many channels per loop, edge-triggered: the fewest system calls.
    Edge,
    /// Many channels per loop, level-triggered.
    Level,
    /// A loop and a thread for each channel, so that its handler may block.
    ThreadPerChannel,
}

impl Transport {
    /// Whether the system provides it, found out by trying.
    pub fn is_available(self) -> bool {
        self.open().is_ok()
    }

    /// A selector for one of a group's fixed loops.
    pub(crate) fn open(self) -> io::Result<Opened> {
        match self {
            Self::Edge | Self::ThreadPerChannel => Edge::open(),
            Self::Level => Level::open(),
        }
    }

    /// A selector for a loop that has one channel.
    pub(crate) fn open_dedicated() -> io::Result<Opened> {
        Edge::open_small()
    }

    /// The descriptors that each channel takes.
    pub(crate) fn descriptors_per_channel(self) -> usize {
        if self == Self::ThreadPerChannel { 3 } else { 1 }
    }
}

impl Default for Transport {
    /// The best one that is available.
    fn default() -> Self {
        [Self::Edge, Self::Level].into_iter().find(|transport| transport.is_available()).unwrap_or(Self::Edge)
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Edge => "edge",
            Self::Level => "level",
            Self::ThreadPerChannel => "thread-per-channel",
        })
    }
}
