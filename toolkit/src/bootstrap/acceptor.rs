//! Accepting connections, and handing each to a worker loop.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use socket2::Socket;

use super::crowding::{Crowding, is_anyone_waiting};
use super::listener::Listening;
use super::{AcceptFilter, SocketOptions};
use crate::channel::{Channel, Lease, Limits};
use crate::event_loop::{EventLoopGroup, Flow, LoopContext, Registration, Signals, Source, SourceId, TimerId, Work};
use crate::pipeline::{ChannelOptions, Ends, Pipeline};
use crate::selector::{Readiness, accept};
use crate::{Address, Error};

/// A storm of connections must leave turns for the channels of a loop that is both boss and worker.
const ACCEPTS_PER_TURN: usize = 64;

/// The most that a closing listener accepts: one full backlog, even if clients keep coming.
const LAST_ACCEPTS: usize = u16::MAX as usize;

/// Nothing signals that a descriptor or a place has come free, so accepting is retried on a timer.
const FIRST_RETRY: Duration = Duration::from_millis(1);
const LONGEST_RETRY: Duration = Duration::from_millis(100);

/// What a worker needs to make a channel of one listener's connection.
pub(super) struct Recipe {
    pub(super) factory: Box<dyn Fn(&mut LoopContext) -> Pipeline + Send + Sync>,
    pub(super) filter: AcceptFilter,
    pub(super) local: Arc<Address>,
    pub(super) socket_options: SocketOptions,
    pub(super) inherits_options: bool,
    pub(super) channel_options: Arc<ChannelOptions>,
}

pub(super) struct Acceptor {
    id: SourceId,
    listening: Listening,
    recipe: Arc<Recipe>,
    workers: EventLoopGroup,
    limits: Arc<Limits>,
    /// The last delay, until the backlog has been emptied again.
    backing_off: Option<Duration>,
    retry: Option<TimerId>,
    crowding: Crowding,
    /// A connection that was accepted, and for which no loop could be started yet.
    stranded: Option<(Socket, Address, Lease)>,
    registration: Registration,
}

impl Acceptor {
    pub(super) fn new(
        id: SourceId,
        listening: Listening,
        recipe: Recipe,
        workers: EventLoopGroup,
        limits: Arc<Limits>,
    ) -> Self {
        Self {
            id,
            listening,
            recipe: Arc::new(recipe),
            workers,
            limits,
            backing_off: None,
            retry: None,
            crowding: Crowding::default(),
            stranded: None,
            registration: Registration::default(),
        }
    }

    /// Returns whether the backlog was emptied.
    fn accept(&mut self, cx: &mut LoopContext, most: usize) -> crate::Result<bool> {
        for _ in 0..most {
            self.hand_over(cx)?;
            let lease = self.limits.admit().map_err(Error::other)?;
            match accept(&self.listening.socket) {
                Ok((socket, peer)) => {
                    let peer = Address::of(&peer);
                    self.stranded = self.recipe.filter.admit(&socket, &peer, lease).map(|lease| (socket, peer, lease));
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(true),
                Err(error) if concerns_one_connection(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.hand_over(cx).map(|()| false)
    }

    fn hand_over(&mut self, cx: &mut LoopContext) -> crate::Result {
        let Some(connection) = self.stranded.take() else { return Ok(()) };
        let (worker, (socket, peer, lease)) = match cx.contain(Work::Chooser, |_| self.workers.assign()) {
            Some(Ok(worker)) => (worker, connection),
            Some(Err(cause)) => {
                self.stranded = Some(connection);
                return Err(cause);
            }
            None => return Ok(()),
        };
        let (recipe, lease) = (self.recipe.clone(), lease.on(&worker));
        let open = move |cx: &mut LoopContext| {
            if let Err(error) = recipe.open(cx, socket, peer.clone(), lease) {
                cx.warn(format_args!("cannot set up the connection of {peer}: {error}"));
            }
        };
        if worker == *cx.event_loop() {
            open(cx);
        } else {
            worker.post(open);
        }
        Ok(())
    }

    fn back_off(&mut self, cx: &mut LoopContext, cause: &Error) {
        if self.backing_off.is_none() {
            cx.warn(format_args!("{} is not accepting for now: {cause}", self.recipe.local));
        }
        if self.stranded.is_some() || is_anyone_waiting(&self.listening.socket) {
            self.crowding.make_room(cx.clock.recent(), &self.limits, &self.workers);
        } else {
            self.crowding.end(&self.limits);
        }
        let delay = self.backing_off.map_or(FIRST_RETRY, |last| LONGEST_RETRY.min(2 * last));
        self.backing_off = Some(delay);
        self.retry = Some(cx.signal_at(cx.clock.recent() + delay, self.id));
    }
}

impl Source for Acceptor {
    fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        if signals.intersects(Signals::DRAIN | Signals::TERMINATE) {
            self.retry.map(|retry| cx.cancel(retry));
            if !signals.contains(Signals::TERMINATE) {
                // Closing would reset these, though their clients believe that they are connected.
                let _ = self.accept(cx, LAST_ACCEPTS);
            }
            self.crowding.end(&self.limits);
            cx.deregister(self.listening.socket.as_fd());
            return Flow::Done;
        }
        self.registration.note(signals);
        let mut flow = Flow::Idle;
        self.retry.take_if(|_| signals.contains(Signals::DEADLINE));
        if self.retry.is_none() {
            match self.accept(cx, ACCEPTS_PER_TURN) {
                Ok(true) => {
                    self.backing_off = None;
                    self.crowding.end(&self.limits);
                }
                Ok(false) => flow = Flow::Again,
                Err(cause) => self.back_off(cx, &cause),
            }
        }
        let interest = if self.retry.is_none() { Readiness::READABLE } else { Readiness::empty() };
        if let Err(error) = self.registration.update(cx, self.listening.socket.as_fd(), self.id, interest) {
            self.back_off(cx, &error.into());
        }
        flow
    }
}

impl Recipe {
    fn open(&self, cx: &mut LoopContext, socket: Socket, peer: Address, lease: Lease) -> io::Result<()> {
        if !self.inherits_options {
            self.socket_options.apply(&socket, self.local.inet().is_some())?;
        }
        self.socket_options.call_hook(&socket)?;
        let local = match self.local.inet().is_some_and(|local| local.ip().is_unspecified()) {
            true => Arc::new(Address::of(&socket.local_addr()?)),
            false => self.local.clone(),
        };
        if let Some(pipeline) = cx.contain(Work::Factory, &self.factory) {
            Channel::open(cx, socket, Ends { local, peer }, self.channel_options.clone(), pipeline, lease);
        }
        Ok(())
    }
}

/// accept(2) passes on errors that belong to a connection that failed while it was waiting.
fn concerns_one_connection(error: &io::Error) -> bool {
    use libc::{ECONNABORTED, ECONNRESET, EINTR, ENOPROTOOPT, EOPNOTSUPP, EPROTO, ETIMEDOUT};
    use libc::{EHOSTDOWN, EHOSTUNREACH, ENETDOWN, ENETUNREACH};
    let connection = [ECONNABORTED, ECONNRESET, EINTR, ENOPROTOOPT, EOPNOTSUPP, EPROTO, ETIMEDOUT];
    let route = [
        EHOSTDOWN,
        EHOSTUNREACH,
        ENETDOWN,
        ENETUNREACH,
        #[cfg(target_os = "linux")]
        libc::ENONET,
    ];
    error.raw_os_error().is_some_and(|code| connection.contains(&code) || route.contains(&code))
}
