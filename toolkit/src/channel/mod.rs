//! A channel: one socket driving one pipeline, on one loop for life.
//!
//! - One run does a bounded amount of reading, decoding and writing, so a flood cannot starve a neighbour.
//! - Bytes are neither lost, repeated nor reordered, and the peer's FIN waits behind its data.
//! - Every wait has a deadline, except that for the peer to begin a message, which is the application's to set.

mod closing;
mod interest;
mod limits;
mod per_address;
mod reading;
mod socket;
mod splicing;
mod timeouts;
mod writing;

use std::any::Any;
use std::hint::cold_path;
use std::sync::Arc;

pub(crate) use limits::{Lease, Limits};
pub(crate) use per_address::{PerAddress, Place};
pub(crate) use socket::Socket;
use timeouts::Timeouts;

use crate::event_loop::{Flow, LoopContext, Offer, Registration, Signals, Source, SourceId};
use crate::pipeline::{ChannelOptions, CloseReason, Endpoint, Ends, Flags, Pipeline};

/// Enough to spread a write's cost thin, and few enough that a flood holds the loop for microseconds.
/// Counting bytes instead would split large frames into many more system calls.
const FRAMES_PER_TURN: usize = 1024;

/// Reads per turn. A write follows each, and one more if a reply was sent from the read buffer.
const ROUNDS_PER_TURN: usize = 4;

/// From here on a write costs more for its bytes than for the call.
const SMALL_WRITE: usize = 16 * 1024;

bitflags::bitflags! {
    /// What is known about the socket. The selector reports each change only once.
    #[derive(Clone, Copy)]
    struct Status: u16 {
        const READABLE = 1;
        const WRITABLE = 1 << 1;
        /// A short read does not prove that nothing is left: a FIN or an error may be behind it.
        const READ_TO_END = 1 << 2;
        const FIN_RECEIVED = 1 << 3;
        /// All the output has been written, and so has any FIN that is to follow it.
        const OUTPUT_DONE = 1 << 4;
        const BROKEN = 1 << 5;
        const FIN_QUEUED = 1 << 6;
        /// When the last run ended, any silence was the channel's own doing.
        const HOLDING_BACK = 1 << 7;
        /// The output waits for the replies that are about to join it.
        const CORKED = 1 << 8;
        /// The only deadlines are the idle ones, and the timer is set early enough for those.
        const ONLY_IDLE_DEADLINES = 1 << 9;
    }
}

pub(crate) struct Channel<S> {
    endpoint: Endpoint,
    socket: S,
    status: Status,
    registration: Registration,
    timeouts: Timeouts,
    /// After the socket, so that the descriptor is free before another connection is admitted.
    lease: Lease,
}

impl<S: Socket> Channel<S> {
    /// Puts a connected socket on this loop. The handler becomes active by the end of the turn.
    pub(crate) fn open(
        cx: &mut LoopContext,
        socket: S,
        ends: Ends,
        options: Arc<ChannelOptions>,
        pipeline: Pipeline,
        lease: Lease,
    ) -> SourceId {
        cx.event_loop().counters().opened.add(1);
        cx.add_source(|cx, id| {
            let (endpoint, timeouts) = (Endpoint::new(id, ends, options, pipeline), Timeouts::new(cx.clock.recent()));
            Self { endpoint, socket, status: Status::WRITABLE, registration: Registration::default(), timeouts, lease }
        })
    }

    #[inline]
    fn note(&mut self, signals: Signals) {
        if signals.intersects(Signals::READABLE) {
            self.status |= Status::READABLE;
        }
        // At a deadline a write is tried regardless: the kernel has room long before it says so.
        if signals.intersects(Signals::WRITABLE | Signals::DEADLINE | Signals::TERMINATE) {
            self.status |= Status::WRITABLE;
        }
        if !(Signals::READABLE | Signals::WRITABLE | Signals::AMONG_OTHERS).contains(signals) {
            self.note_rare(signals);
        }
    }

    #[cold]
    fn note_rare(&mut self, signals: Signals) {
        self.registration.note(signals);
        if signals.intersects(Signals::READ_CLOSED | Signals::ERROR) {
            self.status |= Status::READABLE | Status::READ_TO_END;
        }
        if signals.contains(Signals::READ_CLOSED) {
            self.endpoint.hung_up();
        }
        if signals.contains(Signals::ERROR)
            && let Some(error) = self.socket.take_error()
        {
            self.broke(error);
        }
        if signals.contains(Signals::DRAIN) {
            self.endpoint.state.flags |= Flags::TELL_DRAINING;
        }
    }

    /// Whether all that is left of an ordinary run is one small write.
    #[inline]
    fn may_stop_halfway(&self, signals: Signals) -> bool {
        signals - Signals::WRITABLE == Signals::READABLE | Signals::AMONG_OTHERS
            && !self.status.intersects(Status::READABLE | Status::BROKEN)
            && !self.endpoint.state.has(Flags::UNDECODED)
            && (1..SMALL_WRITE).contains(&self.endpoint.state.pending())
            && self.endpoint.is_settled()
    }

    #[inline(never)]
    fn settle_and_read(&mut self, cx: &mut LoopContext, frames: &mut usize) {
        self.endpoint.settle(cx);
        self.read(cx, frames);
    }

    /// A run from its first write on, with a budget of `frames` left.
    #[inline(never)]
    fn go_on(&mut self, cx: &mut LoopContext, signals: Signals, mut frames: usize) -> Flow {
        if self.status.contains(Status::HOLDING_BACK) {
            self.timeouts.restart_idle_clocks(cx.clock.recent());
        }
        let mut rounds = 1;
        let mut more = loop {
            self.endpoint.settle(cx);
            self.write(cx, signals, &[]);
            let more = self.has_work();
            if !more || frames == 0 || rounds == ROUNDS_PER_TURN {
                break more;
            }
            cold_path();
            rounds += 1;
            self.settle_and_read(cx, &mut frames);
        };
        if self.status.contains(Status::CORKED) {
            cx.uncork_soon(self.endpoint.state.id);
        }
        // Decoding is the only progress that a broken channel can make.
        if self.status.contains(Status::BROKEN) && frames < FRAMES_PER_TURN {
            self.timeouts.restart_stall_clock();
        }
        if signals.contains(Signals::DEADLINE) {
            cold_path();
            self.check_deadlines(cx);
            more = self.has_work();
        }

        if !self.endpoint.state.has(Flags::HEARD) && self.lease.is_room_wanted() {
            self.give_way_if_silent(cx.clock.recent());
        }

        let footprint = self.endpoint.shrink_and_measure(cx);
        let ended = self.advance_close(cx, signals.contains(Signals::TERMINATE));
        if !ended && self.update_interest(cx) {
            if self.lease.charge(cx, self.endpoint.state.id, footprint) {
                self.set_deadline(cx);
                return if more { Flow::Again } else { Flow::Idle };
            }
            self.endpoint.state.abort(CloseReason::OverBudget);
        }
        cold_path();
        self.finish(cx);
        Flow::Done
    }

    #[inline(always)]
    fn has_work(&self) -> bool {
        !self.endpoint.state.has(Flags::ABORTED)
            && (self.can_read() || self.endpoint.can_decode_held() || self.can_write() || !self.endpoint.is_settled())
    }
}

impl<S> Drop for Channel<S> {
    fn drop(&mut self) {
        self.lease.release(self.endpoint.state.id);
    }
}

impl<S: Socket> Source for Channel<S> {
    fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        self.note(signals);
        self.endpoint.borrow_buffers(cx);
        let mut frames = FRAMES_PER_TURN;
        self.settle_and_read(cx, &mut frames);
        if self.may_stop_halfway(signals) { Flow::Halfway } else { self.go_on(cx, signals, frames) }
    }

    fn flush(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        self.go_on(cx, signals, FRAMES_PER_TURN)
    }

    fn offer(&mut self, cx: &mut LoopContext, offer: Offer<'_>) -> usize {
        if !self.status.contains(Status::WRITABLE) || !self.endpoint.is_clear_to_the_socket() {
            return 0;
        }
        self.write_with(cx, |socket, _| match offer {
            Offer::Bytes(bytes) => writing::write_slice(socket, bytes),
            Offer::Piped(pipe, len) => socket.fd().map_or(Ok(0), |fd| pipe.send(fd, len)),
        })
    }

    fn recount(&mut self, cx: &mut LoopContext) -> bool {
        let footprint = self.endpoint.shrink_and_measure(cx);
        let is_shed = !self.lease.charge(cx, self.endpoint.state.id, footprint);
        if is_shed {
            self.endpoint.state.abort(CloseReason::OverBudget);
        }
        is_shed
    }

    fn reachable(&mut self) -> Option<&mut dyn Any> {
        Some(&mut self.endpoint)
    }
}
