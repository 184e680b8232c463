//! The floor: a bare mio loop that does each job with one read and one write per event.
//!
//! It has no limits, no backpressure and no fairness, and trusts its client to keep reading.

mod chat;
mod connection;
mod http;

use std::io;

use clap::Parser;
use mio::net::TcpListener;
use mio::{Events, Interest, Poll, Token};
use slab::Slab;

use chat::Chat;
use connection::Connection;
use http::{Http, Httparse};

const LISTENER: Token = Token(usize::MAX);
const HALF_A_PAGE: usize = 2048;

/// Larger than a bulk message, so that a short read shows the socket to be empty.
const READ_BUFFER: usize = 256 * 1024;

#[derive(Parser)]
enum Shape {
    Echo,
    Lines,
    Chat,
    Http,
    Httparse,
}

/// What the loop does with the bytes that it reads.
trait Job {
    fn received(&mut self, id: usize, connection: &mut Connection, bytes: &[u8]);
    fn opened(&mut self, _id: usize) {}
    fn closed(&mut self, _id: usize) {}
    fn before_sleep(&mut self, _connections: &Slab<Connection>) {}
}

fn main() -> io::Result<()> {
    match Shape::parse() {
        Shape::Echo => serve(Echo),
        Shape::Lines => serve(Lines::default()),
        Shape::Chat => serve(Chat::default()),
        Shape::Http => serve(Http::default()),
        Shape::Httparse => serve(Httparse::default()),
    }
}

fn serve(mut job: impl Job) -> io::Result<()> {
    let mut poll = Poll::new()?;
    let mut listener = TcpListener::from_std(bench_peers::listen()?);
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    let mut connections = Slab::new();
    let mut events = Events::with_capacity(1024);
    // In the middle of a page. Just past the start of one, AMD's Zen 3 copies from the kernel 18 times slower.
    let buffer = &mut vec![0; HALF_A_PAGE + READ_BUFFER][HALF_A_PAGE..];
    loop {
        match poll.poll(&mut events, None) {
            // A tracer interrupts the wait when it attaches.
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            result => result?,
        }
        for event in &events {
            if event.token() == LISTENER {
                while let Ok((mut stream, _)) = listener.accept() {
                    let token = Token(connections.vacant_key());
                    poll.registry().register(&mut stream, token, Interest::READABLE)?;
                    job.opened(connections.insert(Connection::new(stream)));
                }
                continue;
            }
            let Token(id) = event.token();
            let connection = &mut connections[id];
            while let Some(length) = connection.read(buffer) {
                job.received(id, connection, &buffer[..length]);
                if length < READ_BUFFER {
                    break;
                }
            }
            if event.is_read_closed() {
                job.closed(id);
                connections.remove(id);
            }
        }
        job.before_sleep(&connections);
    }
}

struct Echo;

impl Job for Echo {
    fn received(&mut self, _: usize, connection: &mut Connection, bytes: &[u8]) {
        connection.write(bytes);
    }
}

#[derive(Default)]
struct Lines {
    replies: Vec<u8>,
}

impl Job for Lines {
    fn received(&mut self, _: usize, connection: &mut Connection, bytes: &[u8]) {
        self.replies.clear();
        connection.split_lines(bytes, |line| {
            self.replies.extend_from_slice(line);
            self.replies.push(b'\n');
        });
        connection.write(&self.replies);
    }
}
