//! Reports a callback or task that holds its loop for too long.
//!
//! A loop stores a word when it changes what it is doing, and the peer's address before a channel's callbacks.
//! One thread per group looks at those words at intervals, and sleeps for good once no loop has moved.

use std::fmt::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Duration;

use super::log_limit::LogLimit;
use super::shown_peer::ShownPeer;
use super::sleep::Sleep;
use super::{Clock, EventLoop, LoopContext, Time};
use crate::Address;
use crate::support::lock;

/// A stall is a word that stands still for this many looks. Counting looks rather than reading a clock
/// means that a stopped process is not taken for a stalled loop.
const LOOKS_PER_THRESHOLD: u32 = 4;

macro_rules! kinds_of_work {
    ($($(#[$doc:meta])* $kind:ident $name:literal,)*) => {
        /// What a loop is doing.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Work { $($(#[$doc])* $kind,)* }

        impl Work {
            const ALL: &[Self] = &[$(Self::$kind,)*];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }
        }
    };
}

kinds_of_work! {
    #[default]
    Asleep "the select",
    /// The toolkit's own code, which does not block.
    Toolkit "the toolkit",
    Task "a task",
    LoopTimer "a timer",
    Chooser "the chooser",
    Factory "a pipeline factory",
    Drop "a destructor",
    /// This and the rest are a channel's.
    Active "`active`",
    Read "`read`",
    ReadComplete "`read_complete`",
    InputClosed "`input_closed`",
    Writable "`writable`",
    Idle "`idle`",
    Draining "`draining`",
    Error "`error`",
    Closed "`closed`",
    Encode "an encoder",
    Timer "a timer",
    Mail "a call from a handle",
    Continuation "a continuation",
    Broadcast "a broadcast",
    Layer "a layer",
}

/// What a loop shows of itself.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Pulse {
    /// A count of changes, above a `Work` in the low byte.
    word: AtomicU64,
    /// Those of the last channel that was called. They stand still while the loop does.
    handler: Mutex<&'static str>,
    peer: ShownPeer,
    pub(crate) stalled: AtomicBool,
    pub(crate) stalls: AtomicU64,
}

/// The loop's own copy of its pulse, and the way to wake its watchdog.
#[derive(Default)]
pub(super) struct Watched {
    changes: u64,
    work: Work,
    handler: &'static str,
    pub(super) by: Option<Watchdog>,
}

fn work_of(word: u64) -> Work {
    Work::ALL[usize::from(word as u8)]
}

impl LoopContext {
    /// Shows that the loop is now doing `work`, and returns what it was doing.
    #[inline]
    pub(crate) fn show(&mut self, work: Work) -> Work {
        self.watched.changes += 1 << u8::BITS;
        self.event_loop.0.pulse.word.store(self.watched.changes | work as u64, Ordering::Relaxed);
        std::mem::replace(&mut self.watched.work, work)
    }

    /// Shows which channel the next callbacks belong to.
    #[inline(always)]
    pub(crate) fn show_channel(&mut self, handler: &'static str, peer: &Address) {
        if !std::ptr::eq(self.watched.handler, handler) {
            self.show_handler(handler);
        }
        self.event_loop.0.pulse.peer.set(peer);
    }

    #[cold]
    fn show_handler(&mut self, handler: &'static str) {
        (self.watched.handler, *lock(&self.event_loop.0.pulse.handler)) = (handler, handler);
    }

    #[inline]
    pub(super) fn show_awake(&mut self) {
        self.show(Work::Toolkit);
        if let Some(watchdog) = self.watched.by.as_ref().filter(|watchdog| watchdog.shared.sleep.must_wake()) {
            watchdog.thread.unpark();
        }
    }
}

#[derive(Clone)]
pub(super) struct Watchdog {
    shared: Arc<Shared>,
    thread: Thread,
}

#[derive(Default)]
struct Shared {
    sleep: Sleep,
    stopped: AtomicBool,
}

impl Watchdog {
    pub(super) fn start(name: &str, loops: Vec<EventLoop>, threshold: Duration) -> std::io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let own = shared.clone();
        let thread =
            thread::Builder::new().name(format!("watch-{name}")).spawn(move || own.watch(&loops, threshold))?;
        Ok(Self { shared, thread: thread.thread().clone() })
    }

    pub(super) fn stop(&self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
        self.thread.unpark();
    }
}

impl Shared {
    fn watch(&self, loops: &[EventLoop], threshold: Duration) {
        let word = |event_loop: &EventLoop| event_loop.0.pulse.word.load(Ordering::Relaxed);
        // Each loop's last word, and for how many looks it has stood.
        let mut seen = vec![(0, 0_u32); loops.len()];
        let (mut clock, mut log) = (Clock::system(), LogLimit::default());
        while !self.stopped.load(Ordering::Relaxed) {
            for (event_loop, (last, looks)) in loops.iter().zip(&mut seen) {
                let now = word(event_loop);
                *looks = if std::mem::replace(last, now) == now { looks.saturating_add(1) } else { 0 };
                let stalled = *looks >= LOOKS_PER_THRESHOLD && work_of(now) > Work::Toolkit;
                if !event_loop.0.pulse.stalled.swap(stalled, Ordering::Relaxed) && stalled {
                    report(event_loop, work_of(now), threshold, &mut log, clock.read());
                }
            }
            let moving =
                |(event_loop, &(last, looks))| looks == 0 || work_of(last) != Work::Asleep || word(event_loop) != last;
            if self.sleep.may_block(|| loops.iter().zip(&seen).any(moving)) {
                thread::park();
                self.sleep.woke();
            } else {
                self.sleep.woke();
                thread::sleep(threshold / LOOKS_PER_THRESHOLD);
            }
        }
    }
}

fn report(event_loop: &EventLoop, work: Work, threshold: Duration, log: &mut LogLimit, now: Time) {
    let pulse = &event_loop.0.pulse;
    pulse.stalls.fetch_add(1, Ordering::Relaxed);
    let mut place = work.name().to_owned();
    if work >= Work::Active {
        let _ = write!(place, " of {}", lock(&pulse.handler));
        pulse.peer.get().into_iter().for_each(|peer| _ = write!(place, " (peer {peer})"));
    }
    let message = format_args!("blocked for over {threshold:?} in {place}; offload slow work to an executor group");
    log.warn(now, event_loop.name(), message);
}
