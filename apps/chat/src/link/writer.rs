//! The thread that sends members' requests to Redis, and remembers enough to register them again.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use eddyline::{ChannelHandle, ChannelId};
use redis::{Cmd, Connection, FromRedisValue, Pipeline, Value};

use super::registry::Registry;
use super::{Event, LINK_LOST, LINK_RESTORED, REPORT_EVERY, REQUEST_COST, Request, Status, Ticket};
use crate::Member;
use crate::name::Name;

/// Often enough that readers hear several renewals within their timeout.
const RENEW_EVERY: Duration = Duration::from_secs(1);

/// How far the slowest server may be behind. By default Redis disconnects one that stays 8 MiB behind.
const WINDOW: usize = 4 * 1024 * 1024;

/// How often a writer that waits for it looks again.
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// The cost of the requests in one round trip: enough to hide its delay, and answered well within the timeout.
const BATCH: usize = 256 * 1024;

/// Members who are registered again in one transaction, during which Redis serves nobody else.
const REGISTER_AT_ONCE: usize = 4096;

pub(super) struct Session {
    pub(super) connection: Connection,
    /// The last mark that the reader has come to.
    pub(super) heard: Arc<AtomicU64>,
}

impl Session {
    /// Either thread ends the session by dropping its reference to `heard`.
    pub(super) fn lasts(heard: &Arc<AtomicU64>) -> bool {
        Arc::strong_count(heard) > 1
    }
}

pub(super) struct Writer {
    registry: Registry,
    address: String,
    status: Arc<Status>,
    session: Option<Session>,
    /// So that an outage is reported once.
    reported_lost: bool,
    members: HashMap<ChannelId, Entry>,
    arrivals: u64,
    /// Bytes that have been published and not yet reported.
    published: usize,
}

struct Entry {
    handle: ChannelHandle<Member>,
    /// What Redis knows it by.
    number: u64,
    /// From its first claim that succeeds.
    nick: Option<Name>,
    room: Name,
}

impl Writer {
    pub(super) fn new(registry: Registry, address: String, status: Arc<Status>) -> Self {
        let (session, reported_lost, members, arrivals, published) = Default::default();
        Self { registry, address, status, session, reported_lost, members, arrivals, published }
    }

    pub(super) fn run(mut self, events: &Receiver<Event>) {
        let (mut batch, mut cost, mut renewal) = (Vec::new(), 0, Instant::now());
        loop {
            // A batch is whatever is already waiting, so a lone line is never held back.
            let wait =
                if batch.is_empty() { renewal.saturating_duration_since(Instant::now()) } else { Duration::ZERO };
            let other = match events.recv_timeout(wait) {
                Ok(Event::Request(request, ticket)) => {
                    cost += ticket.cost;
                    batch.push((request, ticket));
                    if cost < BATCH {
                        continue;
                    }
                    None
                }
                Ok(event) => Some(event),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            self.serve(std::mem::take(&mut batch));
            cost = 0;
            match other {
                Some(Event::Connected(session)) => self.register(*session),
                Some(Event::Heard) => renewal = Instant::now(),
                Some(Event::Lost(cause)) => self.lose(&cause),
                Some(Event::Stop(_stopped)) => return drop(self.exchange([self.registry.close()], false)),
                Some(Event::Request(..)) | None => {}
            }
            if renewal <= Instant::now() || self.published >= REPORT_EVERY {
                self.renew();
                renewal = Instant::now() + RENEW_EVERY;
            }
        }
    }

    /// Only a server that publishes much waits for the slowest, and its queue then holds back its members.
    fn renew(&mut self) {
        let mut published = std::mem::take(&mut self.published);
        let busy = published >= REPORT_EVERY;
        while let Some(session) = self.session.as_ref().filter(|session| Session::lasts(&session.heard)) {
            let renewal = self.registry.renew(std::mem::take(&mut published), session.heard.load(Ordering::Relaxed));
            let behind = parse::<usize>(self.exchange([renewal], false).and_then(|mut replies| replies.pop()));
            if !busy || behind.is_none_or(|behind| behind <= WINDOW) {
                return;
            }
            thread::sleep(LOOK_EVERY);
        }
    }

    fn serve(&mut self, batch: Vec<(Request, Ticket)>) {
        let commands: Vec<_> = batch.iter().map(|(request, _)| self.record(request)).collect();
        let sent: Vec<_> = commands.iter().map(Option::is_some).collect();
        let mut replies = self.exchange(commands.into_iter().flatten(), false).into_iter().flatten();
        for ((request, _ticket), sent) in batch.into_iter().zip(sent) {
            self.answer(request, if sent { replies.next() } else { None });
        }
    }

    /// Notes what `request` changes, and returns what to send for it.
    fn record(&mut self, request: &Request) -> Option<Cmd> {
        Some(match request {
            Request::Arrive(handle, room) => {
                self.arrivals += 1;
                let entry = Entry { handle: handle.clone(), number: self.arrivals, nick: None, room: room.clone() };
                self.members.insert(handle.id(), entry);
                return None;
            }
            Request::Claim(id, nick, _) => {
                let entry = self.members.get(id)?;
                self.registry.claim(entry.number, nick, &entry.room)
            }
            Request::Move(id, room) => {
                let entry = self.members.get_mut(id)?;
                entry.room = room.clone();
                self.registry.change_room(entry.number, room)
            }
            Request::Depart(id) => self.registry.depart(self.members.remove(id)?.number),
            Request::Say(room, line) => {
                self.published += REQUEST_COST + line.len();
                self.registry.publish(room, line)
            }
            Request::Who(room, _) => self.registry.who(room),
            Request::Rooms(_) => self.registry.rooms(),
        })
    }

    /// There is no `reply` while the link is down, and then only this server's own names can be in the way.
    fn answer(&mut self, request: Request, reply: Option<Value>) {
        match request {
            Request::Claim(id, nick, token) => {
                let free = parse(reply).unwrap_or(true);
                if let Some(entry) = self.members.get_mut(&id).filter(|_| free) {
                    entry.nick = Some(nick);
                }
                token.complete(free);
            }
            Request::Who(_, token) => {
                let checked = |nicks: Vec<String>| nicks.iter().filter_map(|nick| Name::new(nick)).collect();
                token.complete(parse(reply).map(checked));
            }
            Request::Rooms(token) => {
                let check = |(room, size): (String, usize)| Some((Name::new(&room)?, size));
                token.complete(parse(reply).map(|rooms: Vec<_>| rooms.into_iter().filter_map(check).collect()));
            }
            Request::Arrive(..) | Request::Move(..) | Request::Depart(_) | Request::Say(..) => {}
        }
    }

    /// Replaces whatever Redis remembers of this server, which may be stale or nothing.
    fn register(&mut self, session: Session) {
        self.session = Some(session);
        let claim = |(&id, entry): (&ChannelId, &Entry)| {
            Some((id, self.registry.claim(entry.number, entry.nick.as_ref()?, &entry.room)))
        };
        let (ids, claims): (Vec<_>, Vec<_>) = self.members.iter().filter_map(claim).unzip();
        let opening = self.registry.open();
        let (skipped, mut replies) = (opening.len(), Vec::new());
        // In a transaction, so that no other server takes a name between its release and its claim.
        let mut commands = opening.into_iter().chain(claims).peekable();
        while commands.peek().is_some() {
            let Some(more) = self.exchange(commands.by_ref().take(REGISTER_AT_ONCE), true) else { return };
            replies.extend(more);
        }

        log::info!("linked to Redis at {}", self.address);
        self.reported_lost = false;
        self.announce(true, LINK_RESTORED);
        for (id, reply) in ids.iter().zip(replies.into_iter().skip(skipped)) {
            if parse(Some(reply)) == Some(false)
                && let Some(entry) = self.members.get_mut(id)
                && let Some(nick) = entry.nick.take()
                && entry.handle.execute(move |member, ctx| member.give_up(ctx, &nick)).is_err()
            {
                entry.handle.abort();
            }
        }
    }

    /// One round trip. Any failure ends the session, since what Redis then holds is unknown.
    fn exchange(&mut self, commands: impl IntoIterator<Item = Cmd>, atomic: bool) -> Option<Vec<Value>> {
        let (session, mut pipeline) = (self.session.as_mut()?, Pipeline::new());
        commands.into_iter().for_each(|command| _ = pipeline.add_command(command));
        if pipeline.is_empty() {
            return None;
        }
        if atomic {
            pipeline.atomic();
        }
        pipeline.query(&mut session.connection).map_err(|error| self.lose(&error.to_string())).ok()
    }

    fn lose(&mut self, cause: &str) {
        self.session = None;
        if !std::mem::replace(&mut self.reported_lost, true) {
            log::warn!("no link to Redis at {}: {cause:.200}; chat goes on locally until it is back", self.address);
            self.announce(false, LINK_LOST);
        }
    }

    fn announce(&self, up: bool, notice: &'static str) {
        self.status.up.store(up, Ordering::Relaxed);
        // A member with no nick yet learns the state from its greeting. One that refuses is closing.
        for entry in self.members.values().filter(|entry| entry.nick.is_some()) {
            let _ = entry.handle.write(notice);
        }
    }
}

fn parse<T: FromRedisValue>(reply: Option<Value>) -> Option<T> {
    T::from_redis_value(reply?).ok()
}
