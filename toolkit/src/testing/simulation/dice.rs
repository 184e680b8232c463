//! One seed's chances, and the record of what came of them.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::RangeBounds;
use std::time::Duration;

macro_rules! events {
    ($($name:ident)+) => {
        /// What must have happened in some seed, for a run to count.
        #[derive(Clone, Copy, Debug)]
        pub(super) enum Event { $($name),+ }

        impl Event {
            pub(super) const ALL: &[Self] = &[$(Self::$name),+];
        }
    };
}

events! {
    // The sockets and the peers.
    LevelTriggered Spurious ShortRead FullRead ReadWouldBlock ReadInterrupted
    ShortWrite VectoredWrite WriteWouldBlock WindowFull WriteInterrupted
    Fin EarlyFin Reset ResetInCall ReadAfterReset Flood
    // The handlers.
    Stream Pause Timer CancelTimer Defer WhenWritable WhenFlushed Upgrade Join Leave Publish
    Close CloseWhenDone CloseWithReset ShutdownOutput Abort Fail Panic
    TimerFired Continued Flushed Writable Idle Draining Truncated FrameTimedOut
    // The layers.
    AddLayer UpgradeWithLayer Handshake LayerRefuses LayerHolds Visitor
    // The rest of the server.
    Mail MailboxFull Execute RemoteEnd Abandon Broadcast GroupFull CloseAll Budget Shutdown Stop Relay
}

impl Event {
    pub(super) fn bit(self) -> u64 {
        1 << self as u32
    }
}

pub(super) struct Dice {
    random: RefCell<fastrand::Rng>,
    /// Each seed leaves out about half of the events. With all of them, the common would crowd out the rare.
    enabled: u64,
    /// Most seeds are small, to be cheap. A few reach past the sizes of a read, a write and a mailbox.
    largest: usize,
    traced: bool,
    pub(super) now: Cell<Duration>,
    pub(super) occurred: Cell<u64>,
    pub(super) reasons: Cell<u64>,
}

impl Dice {
    pub(super) const LARGEST: usize = 300_000;

    pub(super) fn new(seed: u64, traced: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let largest = match random.u8(..64) {
            0 => Self::LARGEST,
            1..6 => 20_000,
            _ => 200,
        };
        let (now, occurred, reasons) = Default::default();
        Self { enabled: random.u64(..), random: random.into(), largest, traced, now, occurred, reasons }
    }

    pub(super) fn number(&self, range: impl RangeBounds<usize>) -> usize {
        self.random.borrow_mut().usize(range)
    }

    pub(super) fn one_in(&self, count: usize) -> bool {
        self.number(..count) == 0
    }

    pub(super) fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.number(..choices.len())]
    }

    /// A number of bytes, on this seed's scale.
    pub(super) fn size(&self) -> usize {
        self.number(1..=self.largest >> self.pick(&[0, 2, 5]))
    }

    /// Removes any one of `items`.
    pub(super) fn take<T>(&self, items: &mut Vec<T>) -> Option<T> {
        (!items.is_empty()).then(|| items.swap_remove(self.number(..items.len())))
    }

    /// Decides whether `event` happens now.
    pub(super) fn roll(&self, event: Event, one_in: usize) -> bool {
        self.note_if(event, self.enabled & event.bit() != 0 && self.one_in(one_in))
    }

    pub(super) fn note(&self, event: Event) {
        self.occurred.set(self.occurred.get() | event.bit());
        self.trace(format_args!("    {event:?}"));
    }

    pub(super) fn note_if(&self, event: Event, happened: bool) -> bool {
        if happened {
            self.note(event);
        }
        happened
    }

    pub(super) fn has_occurred(&self, event: Event) -> bool {
        self.occurred.get() & event.bit() != 0
    }

    pub(super) fn trace(&self, line: fmt::Arguments<'_>) {
        if self.traced {
            println!("{:>9.3} {line}", self.now.get().as_secs_f64());
        }
    }
}
