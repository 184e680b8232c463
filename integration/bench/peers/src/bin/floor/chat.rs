//! Chat at the least cost: a line is stored once, and a member gets one write per poll.

use std::collections::HashMap;
use std::ops::Range;

use bench_peers::chat::{LOBBY, Request};
use slab::Slab;

use crate::Job;
use crate::connection::Connection;

#[derive(Default)]
pub struct Chat {
    members: HashMap<usize, Member>,
    rooms: Vec<Room>,
    room_by_name: HashMap<Vec<u8>, usize>,
    rooms_with_news: Vec<usize>,
}

struct Member {
    nick: Vec<u8>,
    room: usize,
}

#[derive(Default)]
struct Room {
    members: Vec<usize>,
    /// What was said since the last poll.
    news: Vec<u8>,
    /// Who said which part of `news`.
    speakers: Vec<(usize, Range<usize>)>,
}

impl Chat {
    fn enter(&mut self, id: usize, nick: Vec<u8>, name: &[u8]) {
        let room = *self.room_by_name.entry(name.to_vec()).or_insert_with(|| {
            self.rooms.push(Room::default());
            self.rooms.len() - 1
        });
        self.rooms[room].members.push(id);
        self.members.insert(id, Member { nick, room });
    }

    fn leave(&mut self, id: usize) -> Member {
        let member = self.members.remove(&id).expect("entered when opened");
        self.rooms[member.room].members.retain(|&other| other != id);
        member
    }

    fn say(&mut self, id: usize, request: Request<'_>) {
        let member = &self.members[&id];
        let room = &mut self.rooms[member.room];
        let start = room.news.len();
        if start == 0 {
            self.rooms_with_news.push(member.room);
        }
        append_line(&mut room.news, request.response(&member.nick));
        room.speakers.push((id, start..room.news.len()));
    }
}

impl Job for Chat {
    fn opened(&mut self, id: usize) {
        self.enter(id, Vec::new(), LOBBY);
    }

    fn closed(&mut self, id: usize) {
        self.leave(id);
    }

    fn received(&mut self, id: usize, connection: &mut Connection, bytes: &[u8]) {
        let mut confirmations = Vec::new();
        connection.split_lines(bytes, |line| {
            let request = Request::parse(line);
            match request {
                Request::Say(_) => return self.say(id, request),
                Request::Nick(nick) => {
                    self.members.entry(id).and_modify(|member| member.nick = nick.to_vec());
                }
                Request::Join(room) => {
                    let member = self.leave(id);
                    self.enter(id, member.nick, room);
                }
            }
            append_line(&mut confirmations, request.response(b""));
        });
        connection.write(&confirmations);
    }

    fn before_sleep(&mut self, connections: &Slab<Connection>) {
        for room in self.rooms_with_news.drain(..) {
            self.rooms[room].deliver(connections);
        }
    }
}

impl Room {
    fn deliver(&mut self, connections: &Slab<Connection>) {
        let mut from_others = Vec::new();
        for &id in &self.members {
            if self.speakers.iter().all(|(speaker, _)| *speaker != id) {
                connections[id].write(&self.news);
                continue;
            }
            from_others.clear();
            for (_, part) in self.speakers.iter().filter(|(speaker, _)| *speaker != id) {
                from_others.extend_from_slice(&self.news[part.clone()]);
            }
            connections[id].write(&from_others);
        }
        self.news.clear();
        self.speakers.clear();
    }
}

fn append_line(buffer: &mut Vec<u8>, pieces: [&[u8]; 3]) {
    for piece in pieces {
        buffer.extend_from_slice(piece);
    }
    buffer.push(b'\n');
}
