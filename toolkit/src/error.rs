//! Errors, sorted by who is at fault. "Need more bytes" is never one of them.

use std::borrow::Cow;
use std::{fmt, io};

/// The result of a callback or of a call into the toolkit.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Anything that can go wrong on a channel or a loop.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The peer sent a frame over the codec's limit.
    #[error("frame is longer than the limit of {limit} bytes")]
    FrameTooLong {
        /// The limit, in bytes.
        limit: usize,
    },
    /// The peer ended its stream in the middle of a frame.
    #[error("input ended in the middle of a frame")]
    Truncated,
    /// The peer took longer over a frame than the codec allows.
    #[error("a frame did not arrive in time")]
    FrameTimedOut,
    /// The peer broke the protocol.
    #[error("{0}")]
    Malformed(Cow<'static, str>),

    /// The caller asked for something impossible, such as a frame that the codec cannot encode.
    #[error("{0}")]
    Misuse(Cow<'static, str>),
    /// A callback, task or job panicked, with this message.
    #[error("panicked: {0}")]
    Panicked(String),
    /// Whatever owed a result was dropped before it gave one.
    #[error("the work was dropped before it completed")]
    Abandoned,

    /// A queue did not take the value.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A wait reached its limit.
    #[error("timed out")]
    TimedOut,
    /// The operating system reported an error.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// An error of the application's own.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}

/// So that `?` works on what a handler parses, which is the peer's input.
macro_rules! malformed_from {
    ($($error:ty),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::malformed(error.to_string())
            }
        }
    )*};
}

malformed_from!(std::str::Utf8Error, std::string::FromUtf8Error, std::num::ParseIntError, std::num::ParseFloatError);

impl Error {
    /// The peer broke the protocol in the way that `message` describes.
    pub fn malformed(message: impl Into<Cow<'static, str>>) -> Self {
        Self::Malformed(message.into())
    }

    /// The caller made the mistake that `message` describes.
    pub fn misuse(message: impl Into<Cow<'static, str>>) -> Self {
        Self::Misuse(message.into())
    }

    /// Wraps any other error or message, as in `query().map_err(Error::other)?`.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }

    /// Whether bad input from the peer caused this error.
    pub fn is_peer_fault(&self) -> bool {
        matches!(self, Self::FrameTooLong { .. } | Self::Truncated | Self::FrameTimedOut | Self::Malformed(_))
    }

    /// An I/O error of the same kind whose message starts with what was being attempted.
    pub(crate) fn io(attempt: impl fmt::Display, error: io::Error) -> Self {
        Self::Io(io::Error::new(error.kind(), format!("{attempt}: {error}")))
    }
}

/// Why a queue did not take a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It is at its bound. Try again once there is room.
    #[error("the queue is full")]
    Full,
    /// The channel is closed or closing.
    #[error("the channel is closed")]
    Closed,
    /// The channel now runs another pipeline.
    #[error("the channel was upgraded to another pipeline")]
    Upgraded,
    /// The loop or pool has shut down.
    #[error("already shut down")]
    Stopped,
}

/// A value that a queue did not take, handed back with the reason.
#[derive(thiserror::Error)]
#[error("{reason}")]
pub struct Refused<T> {
    /// Why it was not taken.
    pub reason: Refusal,
    /// The value itself.
    pub value: T,
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Refused").field(&self.reason).finish()
    }
}

impl<T> From<Refused<T>> for Error {
    fn from(refused: Refused<T>) -> Self {
        Self::Refused(refused.reason)
    }
}
