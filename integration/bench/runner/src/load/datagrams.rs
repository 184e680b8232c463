//! UDP clients, each with one datagram in flight that must come back unchanged.
//!
//! One whose datagram is lost sits out the rest of the round. Only a rare loss is forgiven.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};

use super::Client;
use super::exchange::{Script, mismatch};
use super::scripts::Echoes;
use super::sockets::{unless_blocked, wait};
use super::tally::{Round, Tally};

/// The silence after which whatever is still in flight counts as lost.
const GIVE_UP: Duration = Duration::from_millis(200);

const REPLIES_PER_LOSS: u64 = 10_000;

pub struct Datagrams {
    poll: Poll,
    events: Events,
    senders: Vec<Sender>,
    script: Echoes,
    buffer: Vec<u8>,
}

struct Sender {
    socket: UdpSocket,
    request: Vec<u8>,
    due: Vec<u8>,
    sent: Option<Instant>,
    /// Replies that were given up on, and may yet come.
    overdue: Vec<Vec<u8>>,
}

impl Datagrams {
    pub fn connect(port: u16, clients: usize, size: usize) -> Result<Self> {
        let poll = Poll::new()?;
        let sender = |id| {
            let mut socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0).into())?;
            socket.connect((Ipv4Addr::LOCALHOST, port).into())?;
            poll.registry().register(&mut socket, Token(id), Interest::READABLE)?;
            Ok(Sender { socket, request: Vec::new(), due: Vec::new(), sent: None, overdue: Vec::new() })
        };
        let senders = (0..clients).map(sender).collect::<Result<_>>()?;
        // The spare byte shows a reply that is too long.
        let buffer = vec![0; size + 1];
        Ok(Self { poll, events: Events::with_capacity(clients), senders, script: Echoes::new(size), buffer })
    }
}

impl Client for Datagrams {
    fn round(&mut self, length: Duration) -> Result<Tally> {
        let Self { poll, events, senders, script, buffer } = self;
        let mut round = Round::begin(length);
        senders.iter_mut().try_for_each(|sender| sender.send(script))?;
        while senders.iter().any(|sender| sender.sent.is_some()) && wait(poll, events, GIVE_UP)? {
            for event in events.iter() {
                let sender = &mut senders[event.token().0];
                while let Some(length) = unless_blocked(sender.socket.recv(buffer))? {
                    let Some(sent) = sender.check(&buffer[..length])? else { continue };
                    round.count(1);
                    round.time(1, sent);
                    if round.remaining().is_some() {
                        sender.send(script)?;
                        // The reply raises a new event.
                        break;
                    }
                }
            }
        }
        let lost = senders.iter_mut().filter_map(Sender::give_up).count() as u64;
        let tally = round.end();
        ensure!(
            lost * REPLIES_PER_LOSS <= tally.replies,
            "{lost} datagrams were lost, and {} came back",
            tally.replies
        );
        Ok(tally)
    }
}

impl Sender {
    fn send(&mut self, script: &mut Echoes) -> Result<()> {
        self.request.clear();
        self.due.clear();
        script.next(1, &mut self.request, &mut self.due);
        self.sent = Some(Instant::now());
        self.socket.send(&self.request)?;
        Ok(())
    }

    /// When the request was sent, unless it has been given up on.
    fn check(&mut self, arrived: &[u8]) -> Result<Option<Instant>> {
        if let Some(place) = self.overdue.iter().position(|late| late == arrived) {
            self.overdue.swap_remove(place);
            return Ok(None);
        }
        ensure!(self.sent.is_some(), "nothing was due, but a datagram came");
        ensure!(arrived == self.due, mismatch(&self.due, arrived));
        Ok(self.sent.take())
    }

    fn give_up(&mut self) -> Option<Instant> {
        self.sent.take().inspect(|_| self.overdue.push(self.due.clone()))
    }
}
