//! Many connections to one loopback port, none of which ever blocks the others.

use std::collections::VecDeque;
use std::hint;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use super::dial::{STALL, dial};
use super::wire::{Layer, Wire};

/// Between the pieces of a trickle: long enough for a server to read each by itself.
const TRICKLE_GAP: Duration = Duration::from_micros(15);

const READ_BUFFER: usize = 128 * 1024;

/// Reads land in the middle of a page, as the floor's do. Otherwise the load is too slow on AMD's Zen 3.
const LANDING: usize = 2048;

pub struct Sockets {
    port: u16,
    wire: Wire,
    poll: Poll,
    events: Events,
    sockets: Vec<Socket>,
    buffer: Vec<u8>,
    decoded: Vec<u8>,
}

pub struct Socket {
    stream: TcpStream,
    layer: Option<Box<dyn Layer>>,
    encoded: Vec<u8>,
    unsent: VecDeque<u8>,
}

impl Sockets {
    pub fn new(port: u16, wire: Wire) -> Result<Self> {
        Ok(Self {
            port,
            wire,
            poll: Poll::new()?,
            events: Events::with_capacity(1024),
            sockets: Vec::new(),
            buffer: vec![0; LANDING + READ_BUFFER],
            decoded: Vec::new(),
        })
    }

    /// Opens one more connection. They are numbered from 0.
    pub fn connect(&mut self) -> Result<usize> {
        let id = self.sockets.len();
        let failed = || format!("cannot open connection {id}");
        let mut stream = dial(self.port).with_context(failed)?;
        let layer = self.wire.open(&mut stream).with_context(failed)?;
        stream.set_nonblocking(true)?;
        let mut stream = TcpStream::from_std(stream);
        self.poll.registry().register(&mut stream, Token(id), Interest::READABLE | Interest::WRITABLE)?;
        self.sockets.push(Socket { stream, layer, encoded: Vec::new(), unsent: VecDeque::new() });
        Ok(id)
    }

    pub fn get(&mut self, id: usize) -> &mut Socket {
        &mut self.sockets[id]
    }

    /// Like [`Self::poll`], for when the server owes something, so that silence is an error.
    pub fn expect(&mut self, received: impl FnMut(usize, &[u8], &mut Socket) -> Result<()>) -> Result<()> {
        ensure!(self.poll(STALL, received)?, "a reply is {STALL:?} overdue");
        Ok(())
    }

    /// Waits once, passes on what has arrived, and tells whether anything happened.
    pub fn poll(
        &mut self,
        timeout: Duration,
        mut received: impl FnMut(usize, &[u8], &mut Socket) -> Result<()>,
    ) -> Result<bool> {
        let woken = wait(&mut self.poll, &mut self.events, timeout)?;
        for event in &self.events {
            let Token(id) = event.token();
            let socket = &mut self.sockets[id];
            // A short read has emptied the socket, and later bytes raise a new event.
            let mut more = event.is_readable();
            while more {
                let length = or_nothing(socket.stream.read(&mut self.buffer[LANDING..]))?;
                socket
                    .decode(&self.buffer[LANDING..][..length], &mut self.decoded)
                    .and_then(|bytes| received(id, bytes, socket))
                    .with_context(|| format!("on connection {id}"))?;
                more = length == READ_BUFFER;
            }
            ensure!(!event.is_read_closed(), "the server closed connection {id}");
            if event.is_writable() {
                socket.flush()?;
            }
        }
        Ok(woken)
    }
}

impl Socket {
    /// Writes what the kernel will take now, and keeps the rest for when it takes more.
    pub fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let mut bytes = match &mut self.layer {
            Some(layer) => layer.encode(bytes, &mut self.encoded)?,
            None => bytes,
        };
        if self.unsent.is_empty() {
            bytes = &bytes[or_nothing(self.stream.write(bytes))?..];
        }
        self.unsent.extend(bytes);
        Ok(())
    }

    /// Sends `piece` bytes at a time. It spins between them, since no sleep is that short.
    pub fn trickle(&mut self, bytes: &[u8], piece: usize) -> Result<()> {
        for piece in bytes.chunks(piece) {
            let next = Instant::now() + TRICKLE_GAP;
            self.flush()?;
            self.send(piece)?;
            while Instant::now() < next {
                hint::spin_loop();
            }
        }
        Ok(())
    }

    fn decode<'a>(&mut self, arrived: &'a [u8], decoded: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let Some(layer) = &mut self.layer else { return Ok(arrived) };
        decoded.clear();
        layer.decode(arrived, decoded)?;
        Ok(decoded)
    }

    fn flush(&mut self) -> Result<()> {
        if !self.unsent.is_empty() {
            let (front, back) = self.unsent.as_slices();
            let written = self.stream.write_vectored(&[IoSlice::new(front), IoSlice::new(back)]);
            self.unsent.drain(..or_nothing(written)?);
        }
        Ok(())
    }
}

/// Waits once, and tells whether anything happened.
pub fn wait(poll: &mut Poll, events: &mut Events, timeout: Duration) -> Result<bool> {
    while let Err(error) = poll.poll(events, Some(timeout)) {
        ensure!(error.kind() == ErrorKind::Interrupted, error);
    }
    Ok(!events.is_empty())
}

pub fn unless_blocked(transferred: io::Result<usize>) -> io::Result<Option<usize>> {
    match transferred {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}

fn or_nothing(transferred: io::Result<usize>) -> io::Result<usize> {
    unless_blocked(transferred).map(Option::unwrap_or_default)
}
