//! The limits and timeouts of one channel.

use std::time::Duration;

use super::Idle;

/// A channel's limits and timeouts. Give them to a bootstrap, or change one channel's at run time with
/// [`configure`](super::ChannelContext::configure).
///
/// ```
/// let options = |options: eddyline::ChannelOptions| options.max_in_flight(64).water_marks(1 << 19, 1 << 20);
/// let bootstrap = eddyline::ServerBootstrap::new().channel_options(options);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ChannelOptions {
    pub(crate) low_water: usize,
    pub(crate) high_water: usize,
    pub(crate) max_in_flight: usize,
    /// By `Idle`. `Duration::MAX` is none.
    pub(crate) idle: [Duration; 3],
    pub(crate) frame: Duration,
    pub(crate) silence_when_full: Duration,
    stall: Duration,
    stall_cap: Duration,
}

impl Default for ChannelOptions {
    fn default() -> Self {
        Self {
            low_water: 32 * 1024,
            high_water: 64 * 1024,
            max_in_flight: 1,
            idle: [Duration::MAX; 3],
            frame: Duration::from_secs(300),
            silence_when_full: Duration::from_secs(10),
            stall: Duration::from_secs(30),
            stall_cap: Duration::MAX,
        }
    }
}

impl ChannelOptions {
    /// Once more than `high` bytes wait to be sent the channel is unwritable, until no more than `low`
    /// do. If they are its own replies it also stops reading. The defaults are 32 KiB and 64 KiB.
    ///
    /// Raise them if clients may send a long pipeline of requests before they read any reply.
    pub fn water_marks(self, low: usize, high: usize) -> Self {
        Self { low_water: low.min(high), high_water: high, ..self }
    }

    /// Calls the handler's [`idle`](super::Handler::idle) after this long without that kind of
    /// activity. There is none by default. The clock stops while the channel itself is not reading.
    pub fn idle_timeout(mut self, kind: Idle, timeout: impl Into<Option<Duration>>) -> Self {
        // A timeout of zero would keep the loop spinning.
        self.idle[kind as usize] = timeout.into().unwrap_or(Duration::MAX).max(Duration::from_millis(1));
        self
    }

    /// Gives up on a peer that neither sends nor takes a byte for this long: it is both the
    /// [`Idle::Both`] timeout and a ceiling on the stall timeout.
    pub fn inactivity_timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        let options = self.idle_timeout(Idle::Both, timeout);
        Self { stall_cap: options.idle[Idle::Both as usize], ..options }
    }

    /// A frame that has begun must end, or grow by 16 KiB, within this long, or the handler gets
    /// [`Error::FrameTimedOut`](crate::Error::FrameTimedOut) and the channel closes. The default of 5 minutes
    /// leaves time to type a line by hand. The clock stops while the channel itself is not reading.
    pub fn frame_timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        Self { frame: timeout.into().unwrap_or(Duration::MAX), ..self }
    }

    /// While connections wait for a full server, it makes room by resetting channels whose peers have never
    /// sent a message, once they have been quiet for this long. The default is 10 s.
    pub fn silence_when_full(self, limit: impl Into<Option<Duration>>) -> Self {
        Self { silence_when_full: limit.into().unwrap_or(Duration::MAX), ..self }
    }

    /// Aborts the channel when waiting output, or a close, has made no progress for this long. The
    /// default is 30 s. Progress inside the kernel is sampled, so the abort comes within twice that.
    pub fn stall_timeout(self, timeout: Duration) -> Self {
        Self { stall: timeout.max(Duration::from_millis(1)), ..self }
    }

    /// How much [deferred](super::Context::defer) work may be in flight before decoding waits. The
    /// default of 1 keeps replies in order. A multiplexed protocol raises it.
    pub fn max_in_flight(self, count: usize) -> Self {
        Self { max_in_flight: count.max(1), ..self }
    }

    pub(crate) fn stall(&self) -> Duration {
        self.stall.min(self.stall_cap)
    }
}
