//! Rude clients, which ignore whatever happens to them, and what the system may do to a server.

use std::io::Write;
use std::time::Duration;

use eddyline::testing::wait_until;
use integration::{Client, KIB};
use rustix::process::Resource;

use crate::clients::next;
use crate::run::{Player, Role};

/// The server starts under this limit.
pub(crate) const DESCRIPTORS: usize = 256;

/// How many connections a role keeps. They are dropped at random, so that some meet the server's timeouts.
const KEPT: usize = 8;

/// Sends what the server takes without much of a wait.
fn blurt(client: &mut Client, bytes: &[u8]) {
    client.socket().set_write_timeout(Some(Duration::from_millis(30))).unwrap();
    let _ = client.write_all(bytes);
}

/// An opening and a request, cut anywhere.
fn half_said(player: &mut Player, name: &str) -> Client {
    let dialect = player.dialect();
    let bytes = [(dialect.opening)(name).into_bytes(), next(player, dialect).request].concat();
    // One in four speaks no TLS, where that is expected.
    let target = player.run.target;
    let mut client = if player.random.u8(..4) == 0 { Client::connect(target.socket_addr()) } else { target.connect() };
    blurt(&mut client, &bytes[..player.random.usize(..bytes.len() + bytes.len() / 2).min(bytes.len())]);
    client
}

fn keep(player: &mut Player, connect: impl Fn(&mut Player) -> Client) {
    let mut kept = Vec::new();
    while player.goes_on() {
        kept.push(connect(player));
        if kept.len() > KEPT {
            kept.swap_remove(player.random.usize(..KEPT));
        }
    }
}

pub(crate) const RESET: Role = Role {
    counts: "resets",
    rest_ms: 20,
    play: |player| {
        while player.goes_on() {
            let client = half_said(player, "rude");
            player.nap(2);
            client.reset();
        }
    },
};

pub(crate) const SILENT: Role =
    Role { counts: "silent clients", rest_ms: 1500, play: |player| keep(player, |player| half_said(player, "rude")) };

pub(crate) const NEVER_READ: Role = Role {
    counts: "clients that never read",
    rest_ms: 1500,
    play: |player| {
        keep(player, |player| {
            let dialect = player.dialect();
            let mut bytes = (dialect.opening)("rude").into_bytes();
            while bytes.len() < 400 * KIB {
                bytes.extend((dialect.exchange)(&mut player.random, &player.name, 20 * KIB).request);
            }
            let mut client = player.run.target.connect_narrow();
            blurt(&mut client, &bytes);
            client
        })
    },
};

/// Takes turns at two ways to run out. More clients come than the server's limit allows, which it has planned
/// for. Or the limit falls to nothing, as if other code had taken the descriptors.
pub(crate) const EXHAUST: Role = Role {
    counts: "exhaustions",
    rest_ms: 5000,
    play: |player| {
        let (target, mut planned) = (player.run.target, false);
        while player.goes_on() {
            planned = !planned;
            if planned {
                let _crowd: Vec<_> = (0..DESCRIPTORS + 20).map(|_| Client::connect(target.socket_addr())).collect();
                wait_until("the server is nearly full", || target.extra_descriptors() > DESCRIPTORS * 3 / 4);
                player.nap(600);
            } else {
                let _famine = player.run.famine.as_ref().map(|famine| famine.write());
                target.limit(Resource::Nofile, 3, DESCRIPTORS);
                player.nap(600);
                target.limit(Resource::Nofile, DESCRIPTORS, DESCRIPTORS);
            }
        }
    },
};

pub(crate) const STOP: Role = Role {
    counts: "stops",
    rest_ms: 3000,
    play: |player| {
        while player.goes_on() {
            player.run.target.while_stopped(|| player.nap(400));
        }
    },
};
