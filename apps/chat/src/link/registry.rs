//! The commands that this server sends to Redis, and the messages that servers publish.

use std::time::Duration;

use redis::{Cmd, Script, ToRedisArgs, cmd};

use crate::directory::ROOMS_LISTED;
use crate::name::Name;

/// How long a silent server keeps its names. It outlasts a timeout and a reconnection.
const LEASE: Duration = Duration::from_secs(10);

const SCRIPT: &str = include_str!("registry.lua");

#[derive(Clone)]
pub(super) struct Registry {
    /// New for each process, so a restarted server is not mistaken for the one that died.
    server: String,
    /// Channels, unlike keys, are common to all of a Redis's databases.
    channel: String,
    script_hash: String,
}

impl Registry {
    pub(super) fn new(database: i64) -> Self {
        let server = format!("{:016x}", fastrand::u64(..));
        Self {
            server,
            channel: format!("eddyline-chat:{database}"),
            script_hash: Script::new(SCRIPT).get_hash().into(),
        }
    }

    /// Starts this server's lease, with no members.
    pub(super) fn open(&self) -> [Cmd; 3] {
        [cmd("SCRIPT").arg("LOAD").arg(SCRIPT).take(), self.call("open", LEASE.as_millis() as u64), self.renew(0, 0)]
    }

    /// Reports the bytes `published` since the last time, and the last mark `heard`.
    pub(super) fn renew(&self, published: usize, heard: u64) -> Cmd {
        self.call("renew", (LEASE.as_millis() as u64, &self.channel, published, heard))
    }

    pub(super) fn close(&self) -> Cmd {
        self.call("close", &self.channel)
    }

    pub(super) fn claim(&self, member: u64, nick: &Name, room: &Name) -> Cmd {
        self.call("claim", (member, nick.as_str(), &nick.nick_keys()[..], room.room_key(), room.as_str()))
    }

    pub(super) fn change_room(&self, member: u64, room: &Name) -> Cmd {
        self.call("move", (member, room.room_key(), room.as_str()))
    }

    pub(super) fn depart(&self, member: u64) -> Cmd {
        self.call("depart", member)
    }

    pub(super) fn who(&self, room: &Name) -> Cmd {
        self.call("who", room.room_key())
    }

    pub(super) fn rooms(&self) -> Cmd {
        self.call("rooms", ROOMS_LISTED)
    }

    pub(super) fn subscribe(&self) -> Cmd {
        cmd("SUBSCRIBE").arg(&self.channel).take()
    }

    pub(super) fn publish(&self, room: &Name, line: &str) -> Cmd {
        cmd("PUBLISH").arg(&self.channel).arg([&self.server, &room.room_key(), line].join(" ")).take()
    }

    /// The room's key and the line, if another server published `message`.
    pub(super) fn foreign_line<'a>(&self, message: &'a str) -> Option<(&'a str, &'a str)> {
        message.split_once(' ').filter(|(server, _)| *server != self.server)?.1.split_once(' ')
    }

    fn call(&self, operation: &str, arguments: impl ToRedisArgs) -> Cmd {
        cmd("EVALSHA").arg(&self.script_hash).arg(0).arg(operation).arg(&self.server).arg(arguments).take()
    }
}
