//! Event loops: one thread each, repeating *select, process I/O, run tasks*.
//!
//! - Tasks run first in, first out, and a task that was accepted always runs.
//! - A loop never blocks while work waits, and an idle one makes no system calls.
//! - No source, task or timer can starve the others, and a panic in one harms no other.
//! - A timer never fires early.

mod buffers;
mod chooser;
mod clock;
mod context;
mod corks;
mod counters;
mod dedicated;
mod group;
mod handle;
mod local;
mod log_limit;
mod promise;
mod queue;
mod registration;
mod schedule;
mod select;
mod shown_peer;
mod shutdown;
mod sleep;
mod sources;
mod timers;
mod turn;
pub(crate) mod wall_clock;
mod watchdog;

/// The atomics of [`sleep`]. The model check compiles that same file against loom's.
use std::sync::atomic;

pub(crate) use buffers::Buffers;
pub use chooser::{Chooser, LeastConnections, RoundRobin};
pub(crate) use clock::{Clock, Time};
pub use context::LoopContext;
pub(crate) use counters::Counters;
pub use group::{EventLoopGroup, EventLoopGroupBuilder};
pub use handle::EventLoop;
pub use local::LoopLocal;
pub use promise::{Completer, Promise};
pub(crate) use registration::Registration;
pub use schedule::{Repeat, Timer};
pub use select::SelectStrategy;
pub(crate) use select::Selecting;
pub(crate) use shutdown::Rundown;
pub use shutdown::{Shutdown, ShutdownReport};
pub(crate) use sources::{Flow, Offer, Signals, Source, SourceId};
pub use timers::TimerId;
pub(crate) use turn::{EndOfTurn, IoRatio};
pub(crate) use watchdog::Work;
