//! Why a channel ended.

use std::{fmt, io};

use crate::Error;

/// Why a handler's channel ended.
#[derive(Debug)]
#[non_exhaustive]
pub enum CloseReason {
    /// The application closed it.
    Local,
    /// The peer ended its stream, and was sent all that it was owed.
    PeerClosed,
    /// An idle timeout passed.
    Idle,
    /// It was quiet during a graceful shutdown.
    Shutdown,
    /// The channel lives on, with another pipeline.
    Upgraded,
    /// An error or a panic was not handled. What had been written before it was sent.
    Error(Error),

    /// The application aborted it.
    Aborted,
    /// The connection broke, most often by the peer's reset.
    Broken(io::Error),
    /// Output or a close made no progress for the [stall timeout](super::ChannelOptions::stall_timeout).
    Stalled,
    /// The server's memory budget was spent, and this channel held the most.
    OverBudget,
    /// It fell too far behind a [group](super::ChannelGroup)'s broadcasts.
    TooSlow,
    /// It was still open at the shutdown's timeout.
    Forced,
}

impl CloseReason {
    /// Whether everything that had been written was handed to the kernel. If not, output may be lost.
    pub fn is_graceful(&self) -> bool {
        matches!(self, Self::Local | Self::PeerClosed | Self::Idle | Self::Shutdown | Self::Upgraded | Self::Error(_))
    }

    /// The variant's name in snake case, such as `peer_closed`.
    pub fn name(&self) -> &'static str {
        Self::NAMES[self.index()]
    }

    pub(crate) const NAMES: [&str; 12] = [
        "local",
        "peer_closed",
        "idle",
        "shutdown",
        "upgraded",
        "error",
        "aborted",
        "broken",
        "stalled",
        "over_budget",
        "forced",
        "too_slow",
    ];

    pub(crate) fn index(&self) -> usize {
        match self {
            Self::Local => 0,
            Self::PeerClosed => 1,
            Self::Idle => 2,
            Self::Shutdown => 3,
            Self::Upgraded => 4,
            Self::Error(_) => 5,
            Self::Aborted => 6,
            Self::Broken(_) => 7,
            Self::Stalled => 8,
            Self::OverBudget => 9,
            Self::Forced => 10,
            Self::TooSlow => 11,
        }
    }
}

impl fmt::Display for CloseReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match self {
            Self::Error(error) => write!(f, ": {error}"),
            Self::Broken(error) => write!(f, ": {error}"),
            _ => Ok(()),
        }
    }
}
