//! The client for every protocol in which a request has one reply, known beforehand.
//!
//! Requests go in batches of one write. A request's latency runs to the last reply of its batch.

use std::collections::VecDeque;
use std::iter;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Client;
use super::sockets::{Socket, Sockets};
use super::tally::{Round, Tally};

/// The most requests in one batch of [`Exchange::play`].
const PLAY_DEPTH: usize = 1000;

/// The source of an exchange's requests.
pub trait Script {
    /// Appends the next `count` requests, and the replies that they must get.
    fn next(&mut self, count: usize, requests: &mut Vec<u8>, replies: &mut Vec<u8>);
}

/// How one connection sends.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    /// Requests in a batch.
    pub depth: usize,
    /// Batches in flight.
    pub batches: usize,
    /// The rest between a batch's replies and the next batch.
    pub pause: Option<Duration>,
    /// Whether its latency is recorded.
    pub timed: bool,
    /// The size of the writes that a batch is cut into.
    pub piece: Option<usize>,
}

impl Pace {
    pub fn lockstep(depth: usize) -> Self {
        Self { depth, batches: 1, pause: None, timed: true, piece: None }
    }
}

pub struct Exchange<S> {
    sockets: Sockets,
    paces: Vec<Pace>,
    ledger: Ledger<S>,
}

/// What each connection is owed.
struct Ledger<S> {
    script: S,
    owed: Vec<VecDeque<Batch>>,
    batches_owed: usize,
    requests: Vec<u8>,
    spare_buffers: Vec<Vec<u8>>,
}

struct Batch {
    replies: Vec<u8>,
    checked: usize,
    sent: Instant,
}

impl<S: Script> Exchange<S> {
    /// Connects one at a time. Each has one request answered, which shows that it was accepted.
    pub fn connect(sockets: Sockets, script: S, paces: Vec<Pace>) -> Result<Self> {
        let ledger = Ledger::new(script, paces.len());
        let mut exchange = Self { sockets, paces, ledger };
        for _ in 0..exchange.paces.len() {
            let id = exchange.sockets.connect()?;
            exchange.ask(id, 1)?;
        }
        Ok(exchange)
    }

    /// Plays the script's next `count` requests, uncounted, to prepare the server.
    pub fn play(&mut self, count: usize) -> Result<()> {
        (0..count).step_by(PLAY_DEPTH).try_for_each(|done| self.ask(0, PLAY_DEPTH.min(count - done)))
    }

    fn ask(&mut self, id: usize, count: usize) -> Result<()> {
        self.ledger.send(id, Pace::lockstep(count), self.sockets.get(id))?;
        while self.ledger.batches_owed > 0 {
            self.sockets.expect(|id, mut bytes, _| {
                while self.ledger.check(id, &mut bytes)?.is_some() {}
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl<S: Script> Client for Exchange<S> {
    fn round(&mut self, length: Duration) -> Result<Tally> {
        let Self { sockets, paces, ledger } = self;
        let mut round = Round::begin(length);
        for (id, &pace) in paces.iter().enumerate() {
            for _ in 0..pace.batches {
                ledger.send(id, pace, sockets.get(id))?;
            }
        }
        let mut resting = VecDeque::new();
        while ledger.batches_owed > 0 || !resting.is_empty() {
            let rest_ends = resting.front().map(|&(until, _): &(Instant, _)| until);
            let received = |id: usize, mut bytes: &[u8], socket: &mut Socket| {
                let pace = paces[id];
                while let Some(sent) = ledger.check(id, &mut bytes)? {
                    round.count(pace.depth);
                    if pace.timed {
                        round.time(pace.depth, sent);
                    }
                    match pace.pause {
                        _ if round.remaining().is_none() => {}
                        Some(pause) => resting.push_back((Instant::now() + pause, id)),
                        None => ledger.send(id, pace, socket)?,
                    }
                }
                Ok(())
            };
            match rest_ends {
                Some(until) => _ = sockets.poll(until - Instant::now(), received)?,
                None => sockets.expect(received)?,
            }
            while let Some((_, id)) = resting.pop_front_if(|(until, _)| *until <= Instant::now()) {
                ledger.send(id, paces[id], sockets.get(id))?;
            }
        }
        Ok(round.end())
    }

    fn round_at(&mut self, length: Duration, rate: f64) -> Result<Tally> {
        let Self { sockets, paces, ledger } = self;
        let mut round = Round::begin(length);
        let start = Instant::now();
        let total = (length.as_secs_f64() * rate).ceil() as usize;
        let intended = |number: usize| start + Duration::from_secs_f64(number as f64 / rate);
        let mut schedule = (0..total).map(|number| (number % paces.len(), intended(number))).peekable();
        while schedule.peek().is_some() || ledger.batches_owed > 0 {
            let now = Instant::now();
            // Even a client that is behind turns to its replies once it has been round the connections.
            for (id, intended) in iter::from_fn(|| schedule.next_if(|&(_, at)| at <= now)).take(paces.len()) {
                sockets.get(id).send(ledger.next_batch(id, 1, Some(intended)))?;
            }
            let received = |id: usize, mut bytes: &[u8], _: &mut Socket| {
                while let Some(intended) = ledger.check(id, &mut bytes)? {
                    round.count(1);
                    round.time(1, intended);
                }
                Ok(())
            };
            // It spins, so that its own waking is no part of the latency.
            match schedule.peek() {
                Some(_) => _ = sockets.poll(Duration::ZERO, received)?,
                None => sockets.expect(received)?,
            }
        }
        Ok(round.end())
    }
}

impl<S: Script> Ledger<S> {
    fn new(script: S, connections: usize) -> Self {
        let owed = (0..connections).map(|_| VecDeque::new()).collect();
        Self { script, owed, batches_owed: 0, requests: Vec::new(), spare_buffers: Vec::new() }
    }

    fn send(&mut self, id: usize, pace: Pace, socket: &mut Socket) -> Result<()> {
        let requests = self.next_batch(id, pace.depth, None);
        match pace.piece {
            Some(piece) => socket.trickle(requests, piece),
            None => socket.send(requests),
        }
    }

    /// Its latency runs from when it was `intended` to go, or else from now.
    fn next_batch(&mut self, id: usize, count: usize, intended: Option<Instant>) -> &[u8] {
        let mut replies = self.spare_buffers.pop().unwrap_or_default();
        replies.clear();
        self.requests.clear();
        self.script.next(count, &mut self.requests, &mut replies);
        self.owed[id].push_back(Batch { replies, checked: 0, sent: intended.unwrap_or_else(Instant::now) });
        self.batches_owed += 1;
        &self.requests
    }

    /// Takes from `bytes` up to the end of a batch. If that is reached, tells when it was sent.
    fn check(&mut self, id: usize, bytes: &mut &[u8]) -> Result<Option<Instant>> {
        if bytes.is_empty() {
            return Ok(None);
        }
        let owed = &mut self.owed[id];
        let batch = owed.front_mut().with_context(|| format!("nothing was due, but got {}", excerpt(bytes)))?;
        let due = &batch.replies[batch.checked..];
        let (arrived, rest) = bytes.split_at(due.len().min(bytes.len()));
        ensure!(due.starts_with(arrived), mismatch(due, arrived));
        batch.checked += arrived.len();
        *bytes = rest;
        Ok(owed.pop_front_if(|batch| batch.checked == batch.replies.len()).map(|batch| {
            self.batches_owed -= 1;
            self.spare_buffers.push(batch.replies);
            batch.sent
        }))
    }
}

pub fn mismatch(due: &[u8], arrived: &[u8]) -> String {
    let same = due.iter().zip(arrived).take_while(|(a, b)| a == b).count();
    format!("expected {}, but got {}", excerpt(&due[same..]), excerpt(&arrived[same..]))
}

fn excerpt(bytes: &[u8]) -> String {
    format!("`{}`", bytes[..bytes.len().min(80)].escape_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::load::scripts::Echoes;

    fn ledger_and_reply() -> (Ledger<Echoes>, Vec<u8>) {
        let mut ledger = Ledger::new(Echoes::new(8), 1);
        let reply = ledger.next_batch(0, 2, None).to_vec();
        (ledger, reply)
    }

    #[test]
    fn a_batch_is_complete_with_its_last_byte() {
        let (mut ledger, reply) = ledger_and_reply();
        assert!(ledger.check(0, &mut &reply[..15]).unwrap().is_none());
        assert!(ledger.check(0, &mut &reply[15..]).unwrap().is_some());
    }

    #[test]
    fn one_wrong_byte_is_an_error() {
        let (mut ledger, mut reply) = ledger_and_reply();
        reply[9] ^= 1;
        assert!(ledger.check(0, &mut &reply[..]).is_err());
    }

    #[test]
    fn a_repeated_reply_is_an_error() {
        let (mut ledger, reply) = ledger_and_reply();
        ledger.check(0, &mut &reply[..]).unwrap();
        assert!(ledger.check(0, &mut &reply[..]).is_err());
    }
}
