//! Who is called what, and who is in which room.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use eddyline::{ChannelGroup, ChannelId, Text};

use crate::name::Name;

/// The names and rooms of one server. Clones refer to the same.
#[derive(Clone, Debug, Default)]
pub struct Directory(Arc<Mutex<Inner>>);

#[derive(Debug, Default)]
struct Inner {
    /// Each nick under both of its keys.
    nicks: HashMap<String, ChannelId>,
    /// A room exists while it has members.
    rooms: HashMap<String, (Room, BTreeSet<Name>)>,
    guests: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Room {
    /// As its first member spelled it.
    pub(crate) name: Name,
    pub(crate) group: ChannelGroup<Text>,
}

/// One member's nick and room.
#[derive(Debug)]
pub(crate) struct Seat {
    id: ChannelId,
    pub(crate) nick: Name,
    pub(crate) room: Room,
}

impl Directory {
    /// Seats a new member in the lobby, under a free guest's name.
    pub(crate) fn arrive(&self, id: ChannelId) -> Seat {
        let (mut inner, name) = (self.lock(), |text: &str| Name::new(text).expect("it is a valid name"));
        loop {
            inner.guests += 1;
            let nick = name(&format!("guest{}", inner.guests));
            if inner.claim(id, None, &nick) {
                return Seat { id, room: inner.enter(&name("lobby"), &nick), nick };
            }
        }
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

    pub(crate) fn who(&self, room: &Room) -> Vec<Name> {
        self.lock().rooms.get(&room.name.room_key()).map_or_else(Vec::new, |(_, nicks)| nicks.iter().cloned().collect())
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn claim(&mut self, id: ChannelId, old: Option<&Name>, nick: &Name) -> bool {
        let keys = nick.nick_keys();
        let free = keys.iter().all(|key| self.nicks.get(key).is_none_or(|&owner| owner == id));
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
        nicks.insert(nick.clone());
        room.clone()
    }

    fn exit(&mut self, seat: &Seat) {
        let key = seat.room.name.room_key();
        if self.rooms.get_mut(&key).is_some_and(|(_, nicks)| nicks.remove(&seat.nick) && nicks.is_empty()) {
            self.rooms.remove(&key);
        }
    }
}
