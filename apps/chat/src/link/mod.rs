//! Sharing rooms between servers through Redis, whose client blocks and so stays off the loops.
//!
//! Members queue requests for the *writer* thread, which sends them to Redis in order and in batches, and
//! answers them by itself while Redis is away. The *reader* thread connects, and feeds what other servers
//! publish to the rooms' groups.
//!
//! Redis does not hold a publisher back: it disconnects a reader that falls behind. So servers report how
//! much they have published and heard, and a busy writer waits for the slowest reader.
//!
//! What Redis stores is described in `registry.lua`.

mod reader;
mod registry;
mod url;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use eddyline::{ChannelContext, ChannelHandle, ChannelId, Deferred, PauseGuard, Result};
use reader::Reader;
use registry::Registry;
pub use url::RedisUrl;
use writer::{Session, Writer};

use crate::name::Name;
use crate::{Directory, Member};

pub(crate) const LINK_LOST: &str = "* the link to the other servers is lost; only members on this server hear you";
const LINK_RESTORED: &str = "* the link to the other servers is restored";

/// How long Redis may take to accept, read or answer before the link counts as lost.
const TIMEOUT: Duration = Duration::from_secs(3);

/// With this much queued, a member who adds more is not read until that has been sent.
const HOLD_FROM: usize = 1024 * 1024;

/// Pausing holds back nobody who connects and leaves at once, so with this much queued newcomers are refused.
const REFUSE_FROM: usize = 64 * 1024 * 1024;

/// A server reports to Redis each time that it has published or heard this much.
const REPORT_EVERY: usize = 256 * 1024;

/// What a queued request costs besides its text.
const REQUEST_COST: usize = 256;

/// The members' end of the link. Clones refer to the same.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    queue: Sender<Event>,
    status: Arc<Status>,
}

#[derive(Debug, Default)]
struct Status {
    queued: AtomicUsize,
    up: AtomicBool,
}

pub(crate) enum Request {
    Arrive(ChannelHandle<Member>, Name),
    /// Takes a nick in place of the member's last, and answers whether it was free.
    Claim(ChannelId, Name, Deferred<bool>),
    Move(ChannelId, Name),
    Depart(ChannelId),
    Say(Name, String),
    /// This and the next are answered with `None` while the link is down.
    Who(Name, Deferred<Option<Vec<Name>>>),
    Rooms(Deferred<Option<Vec<(Name, usize)>>>),
}

enum Event {
    Request(Request, Ticket),
    Connected(Box<Session>),
    /// The reader has progress to report.
    Heard,
    Lost(String),
    /// The sender is dropped once this server's names are free.
    Stop(Sender<()>),
}

/// A request's share of the queue, given back when this is dropped.
struct Ticket {
    status: Arc<Status>,
    cost: usize,
    _pause: Option<PauseGuard>,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.status.queued.fetch_sub(self.cost, Ordering::Relaxed);
    }
}

impl Link {
    /// Returns after the first attempt to connect, so that the first members find the link up if it can be.
    pub(crate) fn start(url: RedisUrl, directory: Directory) -> Result<Self> {
        let ((queue, events), status) = (mpsc::channel(), Arc::<Status>::default());
        let registry = Registry::new(url.database());
        let writer = Writer::new(registry.clone(), url.to_string(), status.clone());
        thread::Builder::new().name("redis-writer".into()).spawn(move || writer.run(&events))?;

        let (reader, (attempted, first_attempt)) =
            (Reader { url, registry, directory, queue: queue.clone() }, mpsc::channel());
        thread::Builder::new().name("redis-reader".into()).spawn(move || reader.run(attempted))?;
        let _ = first_attempt.recv_timeout(TIMEOUT);
        Ok(Self { queue, status })
    }

    /// Never refuses, and instead pauses the channel if the queue is long.
    pub(crate) fn send(&self, channel: &mut ChannelContext<'_>, request: Request) {
        let cost = REQUEST_COST + if let Request::Say(_, line) = &request { line.len() } else { 0 };
        let full = self.status.queued.fetch_add(cost, Ordering::Relaxed) >= HOLD_FROM;
        let ticket = Ticket { status: self.status.clone(), cost, _pause: full.then(|| channel.pause()) };
        // It fails only after `stop`, when nobody is left to tell.
        let _ = self.queue.send(Event::Request(request, ticket));
    }

    pub(crate) fn is_up(&self) -> bool {
        self.status.up.load(Ordering::Relaxed)
    }

    pub(crate) fn is_swamped(&self) -> bool {
        self.status.queued.load(Ordering::Relaxed) >= REFUSE_FROM
    }

    /// Sends what is queued and frees this server's names, if Redis answers in time.
    pub(crate) fn stop(&self) {
        let (stopped, wait) = mpsc::channel();
        let _ = self.queue.send(Event::Stop(stopped));
        let _ = wait.recv_timeout(TIMEOUT);
    }
}
