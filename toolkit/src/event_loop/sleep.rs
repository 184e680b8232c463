//! The handshake that lets a producer skip the wake-up when the consumer is awake, and never lose one.
//!
//! The producer publishes its work, then tests the flag. The consumer sets the flag, then looks for
//! work once more. A fence stands between the two steps on each side, so at least one side sees the
//! other's first step.

use super::atomic::{AtomicBool, Ordering, fence};

#[derive(Default)]
pub(crate) struct Sleep {
    asleep: AtomicBool,
}

impl Sleep {
    /// For a producer that has published work: whether it must wake the consumer.
    #[inline]
    pub(crate) fn must_wake(&self) -> bool {
        fence(Ordering::SeqCst);
        self.asleep.load(Ordering::Relaxed) && self.asleep.swap(false, Ordering::Relaxed)
    }

    /// For the consumer: whether it may block. Either way it calls [`woke`](Self::woke) next.
    #[inline]
    pub(crate) fn may_block(&self, has_work: impl FnOnce() -> bool) -> bool {
        self.asleep.swap(true, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        !has_work()
    }

    #[inline]
    pub(crate) fn woke(&self) {
        self.asleep.swap(false, Ordering::Relaxed);
    }
}
