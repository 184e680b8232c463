//! Who is called what, and who is in which room.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use eddyline::{ChannelGroup, ChannelId, Result, Text};

use crate::link::{Link, RedisUrl};
use crate::name::Name;

/// Anybody can make a room, so `/rooms` lists only so many.
pub(crate) const ROOMS_LISTED: usize = 50;

/// In a larger room, comings and goings would drown the talk, and filling it would cost its size squared.
const NOTICES_UP_TO: usize = 1000;

/// The names and rooms of one server. Clones refer to the same.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    inner: Arc<Mutex<Inner>>,
    link: Option<Link>,
}

#[derive(Debug, Default)]
struct Inner {
    /// Each nick under both of its keys.
    nicks: HashMap<String, ChannelId>,
    /// A room exists while it has members.
    rooms: HashMap<String, (Room, BTreeSet<Name>)>,
    /// The rooms again, so that `/rooms` costs the same however many there are.
    largest_first: BTreeSet<(Reverse<usize>, Name)>,
    guests: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Room {
    /// As its first member spelled it.
    pub(crate) name: Name,
    pub(crate) group: ChannelGroup<Text>,
}

impl Room {
    pub(crate) fn wants_notices(&self) -> bool {
        self.group.len() <= NOTICES_UP_TO
    }
}

/// One member's nick and room.
#[derive(Debug)]
pub(crate) struct Seat {
    id: ChannelId,
    pub(crate) nick: Name,
    pub(crate) room: Room,
    pub(crate) link: Option<Link>,
}

impl Directory {
    /// A directory that shares its names and rooms with every server that uses the same Redis database.
    /// It works by itself for as long as Redis cannot be reached.
    pub fn linked(url: RedisUrl) -> Result<Self> {
        let local = Self::default();
        Ok(Self { link: Some(Link::start(url, local.clone())?), ..local })
    }

    /// Ends the link, if there is one, so that this server's names are free at once.
    pub fn unlink(&self) {
        self.link.iter().for_each(Link::stop);
    }

    pub(crate) fn link(&self) -> Option<&Link> {
        self.link.as_ref()
    }

    /// Seats a new member in the lobby, under a free guest's name.
    pub(crate) fn arrive(&self, id: ChannelId) -> Seat {
        let (mut inner, lobby) = (self.lock(), Name::new("lobby").expect("it is a valid name"));
        loop {
            inner.guests += 1;
            let nick = Name::guest(inner.guests);
            if inner.claim(id, None, &nick) {
                return Seat { id, room: inner.enter(&lobby, &nick), nick, link: self.link.clone() };
            }
        }
    }

    pub(crate) fn is_free(&self, id: ChannelId, nick: &Name) -> bool {
        self.lock().is_free(id, &nick.nick_keys())
    }

    /// Returns the old nick, or `None` if the new one is taken.
    pub(crate) fn rename(&self, seat: &mut Seat, nick: Name) -> Option<Name> {
        let mut inner = self.lock();
        inner.claim(seat.id, Some(&seat.nick), &nick).then(|| {
            if let Some((_, nicks)) = inner.rooms.get_mut(&seat.room.name.room_key()) {
                nicks.remove(&seat.nick);
                nicks.insert(nick.clone());
            }
            std::mem::replace(&mut seat.nick, nick)
        })
    }

    pub(crate) fn change_room(&self, seat: &mut Seat, room: &Name) {
        let mut inner = self.lock();
        inner.exit(seat);
        seat.room = inner.enter(room, &seat.nick);
    }

    pub(crate) fn depart(&self, seat: &Seat) {
        let mut inner = self.lock();
        inner.exit(seat);
        inner.release(&seat.nick);
    }

    pub(crate) fn who(&self, room: &Name) -> Vec<Name> {
        self.lock().rooms.get(&room.room_key()).map_or_else(Vec::new, |(_, nicks)| nicks.iter().cloned().collect())
    }

    pub(crate) fn room(&self, key: &str) -> Option<Room> {
        self.lock().rooms.get(key).map(|(room, _)| room.clone())
    }

    /// With their sizes.
    pub(crate) fn largest_rooms(&self) -> Vec<(Name, usize)> {
        self.lock().largest_first.iter().take(ROOMS_LISTED).map(|(Reverse(size), name)| (name.clone(), *size)).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn is_free(&self, id: ChannelId, keys: &[String]) -> bool {
        keys.iter().all(|key| self.nicks.get(key).is_none_or(|&owner| owner == id))
    }

    fn claim(&mut self, id: ChannelId, old: Option<&Name>, nick: &Name) -> bool {
        let keys = nick.nick_keys();
        let free = self.is_free(id, &keys);
        if free {
            old.into_iter().for_each(|old| self.release(old));
            self.nicks.extend(keys.map(|key| (key, id)));
        }
        free
    }

    fn release(&mut self, nick: &Name) {
        for key in nick.nick_keys() {
            self.nicks.remove(&key);
        }
    }

    fn enter(&mut self, name: &Name, nick: &Name) -> Room {
        let new = || (Room { name: name.clone(), group: ChannelGroup::new() }, BTreeSet::new());
        let (room, nicks) = self.rooms.entry(name.room_key()).or_insert_with(new);
        self.largest_first.remove(&(Reverse(nicks.len()), room.name.clone()));
        nicks.insert(nick.clone());
        self.largest_first.insert((Reverse(nicks.len()), room.name.clone()));
        room.clone()
    }

    fn exit(&mut self, seat: &Seat) {
        let key = seat.room.name.room_key();
        let Some((room, nicks)) = self.rooms.get_mut(&key) else { return };
        self.largest_first.remove(&(Reverse(nicks.len()), room.name.clone()));
        nicks.remove(&seat.nick);
        if nicks.is_empty() {
            self.rooms.remove(&key);
        } else {
            self.largest_first.insert((Reverse(nicks.len()), room.name.clone()));
        }
    }
}
