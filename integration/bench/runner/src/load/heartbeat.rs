//! Clients that stay silent but for answering `PING`. A round counts the pings.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Client;
use super::lines::Lines;
use super::sockets::Sockets;
use super::tally::{Round, Tally};

pub struct Heartbeat {
    sockets: Sockets,
    lines: Vec<Lines>,
}

impl Heartbeat {
    pub fn connect(mut sockets: Sockets, connections: usize) -> Result<Self> {
        for _ in 0..connections {
            sockets.connect()?;
        }
        Ok(Self { sockets, lines: vec![Lines::default(); connections] })
    }
}

impl Client for Heartbeat {
    fn round(&mut self, length: Duration) -> Result<Tally> {
        let mut round = Round::begin(length);
        while let Some(remaining) = round.remaining() {
            self.sockets.poll(remaining, |id, bytes, socket| {
                self.lines[id].split(bytes, |line| {
                    ensure!(line == b"PING", "expected `PING`, but got `{}`", line.escape_ascii());
                    round.count(1);
                    socket.send(b"PONG\n")
                })
            })?;
        }
        Ok(round.end())
    }
}
