//! The load generator: one thread on mio, connecting to loopback only.
//!
//! Every reply is compared byte for byte with the one that is due. A wrong, extra or missing reply,
//! or a closed connection, is an error. [`Load::Wrk`] checks one batch so, and leaves its rounds to wrk.

mod chat;
mod datagrams;
mod description;
mod dial;
mod exchange;
mod frames;
mod heartbeat;
mod lines;
mod requests;
mod responses;
mod scripts;
mod sockets;
mod tally;
mod tls;
mod visits;
mod websocket;
mod wire;
mod wrk;

use std::time::Duration;

use anyhow::{Result, bail};

use chat::Chat;
pub use chat::Crowd;
use datagrams::Datagrams;
use description::Bytes;
use exchange::{Exchange, Pace};
use frames::Frames;
pub use frames::Framing;
use heartbeat::Heartbeat;
pub use requests::Request;
use requests::Requests;
use scripts::{Echoes, Kv, Straddles};
pub use scripts::{KvCommand, letters};
use sockets::Sockets;
pub use tally::Tally;
use tls::Connector;
use visits::Visits;
use websocket::Messages;
use wire::Wire;
use wrk::Wrk;

use crate::fixture::Fixture;

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

/// A flood keeps this many batches of this many bytes in flight: more than a server reads at once.
const FLOOD_BATCHES: usize = 16;
const FLOOD_BATCH_BYTES: usize = 64 * 1024;

/// The quiet client's rest between a reply and its next request.
const QUIET_PAUSE: Duration = Duration::from_millis(1);

const IDLE_LINE: usize = 32;

/// What the clients do. A `size` is a line's length with its ending.
#[derive(Debug, Clone, Copy)]
pub enum Load {
    /// Each connection sends `depth` lines, and sends again once all have come back.
    Echo {
        connections: usize,
        depth: usize,
        size: usize,
    },
    /// The same, in frames that are not lines.
    Frames {
        connections: usize,
        depth: usize,
        size: usize,
        framing: Framing,
    },
    /// Like `Echo`, but every write ends halfway through a line.
    Straddling {
        connections: usize,
        depth: usize,
        size: usize,
    },
    /// One connection sends a line in writes of `piece` bytes, and sends again once it has come back.
    Trickle {
        size: usize,
        piece: usize,
    },
    /// Short connections, `together` at a time.
    Visits {
        together: usize,
    },
    /// Floods of lines beside one quiet client, whose latency alone is recorded.
    Floods {
        floods: usize,
        size: usize,
    },
    /// Each connection has one line come back as it connects.
    Idle {
        connections: usize,
    },
    Heartbeat {
        connections: usize,
    },
    Chat(Crowd),
    Kv {
        connections: usize,
        depth: usize,
        command: KvCommand,
        keys: usize,
    },
    Http {
        connections: usize,
        depth: usize,
        request: Request,
    },
    /// `/plaintext`, asked for by wrk.
    Wrk {
        connections: usize,
        depth: usize,
    },
    /// Each connection has one message of `size` bytes in flight.
    WebSocket {
        connections: usize,
        size: usize,
    },
    /// Another load, after a PROXY header.
    Proxied(&'static Load),
    /// Another load, inside TLS.
    Tls(&'static Load),
    /// Short TLS connections, one at a time.
    Handshakes,
    /// Another load, which the server relays to an echo server.
    Relayed(&'static Load),
    /// Each UDP client has one datagram of `size` bytes in flight.
    Datagrams {
        clients: usize,
        size: usize,
    },
    /// There are no clients: the contender does what this says by itself.
    Own(&'static str),
}

/// A load that has connected.
pub trait Client {
    /// Sends for `length`, then waits for every reply that is still due.
    fn round(&mut self, length: Duration) -> Result<Tally>;

    /// Sends `rate` requests a second, answered or not, and times each from when it was meant to go.
    fn round_at(&mut self, _length: Duration, _rate: f64) -> Result<Tally> {
        bail!("this load cannot keep to a rate")
    }
}

impl Load {
    pub fn connect(self, port: u16) -> Result<Box<dyn Client>> {
        self.connect_on(Sockets::new(port, self.wire()?)?, port)
    }

    fn connect_on(self, sockets: Sockets, port: u16) -> Result<Box<dyn Client>> {
        let all = |depth| vec![Pace::lockstep(depth); self.connections()];
        Ok(match self {
            Self::Echo { depth, size, .. } => Box::new(Exchange::connect(sockets, Echoes::new(size), all(depth))?),
            Self::Frames { depth, size, framing, .. } => {
                Box::new(Exchange::connect(sockets, Frames::new(framing, size), all(depth))?)
            }
            Self::Straddling { connections, depth, size } => {
                Box::new(Exchange::connect(sockets, Straddles::new(size, connections), all(depth))?)
            }
            Self::Trickle { size, piece } => {
                let pace = Pace { piece: Some(piece), ..Pace::lockstep(1) };
                Box::new(Exchange::connect(sockets, Echoes::new(size), vec![pace])?)
            }
            Self::Visits { together } => Box::new(Visits::new(port, together, None)),
            Self::Floods { floods, size } => {
                let flood = Pace { batches: FLOOD_BATCHES, timed: false, ..Pace::lockstep(FLOOD_BATCH_BYTES / size) };
                let mut paces = vec![flood; floods];
                paces.push(Pace { pause: Some(QUIET_PAUSE), ..Pace::lockstep(1) });
                Box::new(Exchange::connect(sockets, Echoes::new(size), paces)?)
            }
            Self::Idle { .. } => Box::new(Exchange::connect(sockets, Echoes::new(IDLE_LINE), all(1))?),
            Self::Heartbeat { connections } => Box::new(Heartbeat::connect(sockets, connections)?),
            Self::Chat(crowd) => Box::new(Chat::connect(sockets, crowd)?),
            Self::Kv { depth, command, keys, .. } => {
                let mut exchange = Exchange::connect(sockets, Kv::new(command, keys), all(depth))?;
                exchange.play(keys)?;
                Box::new(exchange)
            }
            Self::Http { depth, request, .. } => {
                Box::new(Exchange::connect(sockets, Requests::new(request), all(depth))?)
            }
            Self::Wrk { connections, depth } => {
                Exchange::connect(sockets, Requests::new(Request::Plaintext), vec![Pace::lockstep(1)])?.play(depth)?;
                Box::new(Wrk { port, connections, depth })
            }
            Self::WebSocket { size, .. } => Box::new(Exchange::connect(sockets, Messages::new(size), all(1))?),
            Self::Proxied(inner) | Self::Tls(inner) | Self::Relayed(inner) => inner.connect_on(sockets, port)?,
            Self::Handshakes => Box::new(Visits::new(port, 1, Some(Connector::new()?))),
            Self::Datagrams { clients, size } => Box::new(Datagrams::connect(port, clients, size)?),
            Self::Own(_) => bail!("this workload has no clients"),
        })
    }

    /// What the server needs in order to answer.
    pub fn fixture(self) -> Option<Fixture> {
        match self {
            Self::Http { request: Request::File(files), .. } => Some(Fixture::Files(files)),
            Self::Tls(_) | Self::Handshakes => Some(Fixture::Certificate),
            Self::Relayed(_) => Some(Fixture::Upstream),
            _ => None,
        }
    }

    fn wire(self) -> Result<Wire> {
        Ok(match self {
            Self::Http { .. } | Self::Wrk { .. } => Wire::Http,
            Self::WebSocket { .. } => Wire::WebSocket,
            Self::Proxied(_) => Wire::Proxied,
            Self::Tls(_) => Wire::Tls(Connector::new()?),
            _ => Wire::Plain,
        })
    }

    /// How many it keeps open.
    pub fn connections(self) -> usize {
        match self {
            Self::Echo { connections, .. }
            | Self::Frames { connections, .. }
            | Self::Straddling { connections, .. }
            | Self::Idle { connections }
            | Self::Heartbeat { connections }
            | Self::Kv { connections, .. }
            | Self::Http { connections, .. }
            | Self::Wrk { connections, .. }
            | Self::WebSocket { connections, .. } => connections,
            Self::Floods { floods, .. } => floods + 1,
            Self::Chat(crowd) => crowd.rooms * crowd.members,
            Self::Proxied(inner) | Self::Tls(inner) | Self::Relayed(inner) => inner.connections(),
            Self::Trickle { .. } => 1,
            Self::Visits { .. } | Self::Handshakes | Self::Datagrams { .. } | Self::Own(_) => 0,
        }
    }
}
