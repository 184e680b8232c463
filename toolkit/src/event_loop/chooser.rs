//! Picking the loop on which a new channel will spend its life.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::EventLoop;

/// Picks a loop for each new channel. Any closure with the signature of `choose` is one.
pub trait Chooser: Send + Sync + 'static {
    /// Returns an index into `loops`, which is never empty. A larger number wraps around.
    fn choose(&self, loops: &[EventLoop]) -> usize;
}

impl<F: Fn(&[EventLoop]) -> usize + Send + Sync + 'static> Chooser for F {
    fn choose(&self, loops: &[EventLoop]) -> usize {
        self(loops)
    }
}

/// Each loop in turn. The default.
#[derive(Debug, Default)]
pub struct RoundRobin {
    next: AtomicUsize,
}

impl Chooser for RoundRobin {
    fn choose(&self, _: &[EventLoop]) -> usize {
        self.next.fetch_add(1, Ordering::Relaxed)
    }
}

/// The loop with the fewest channels, for when some connections live far longer than others.
#[derive(Debug, Default)]
pub struct LeastConnections {
    ties: RoundRobin,
}

impl Chooser for LeastConnections {
    fn choose(&self, loops: &[EventLoop]) -> usize {
        let first = self.ties.choose(loops) % loops.len();
        let indices = (first..loops.len()).chain(0..first);
        indices.min_by_key(|&index| loops[index].connections()).unwrap_or(first)
    }
}
