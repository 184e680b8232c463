//! What an exchange says. The seeds are fixed, so every contender gets the same requests.

use std::fmt;
use std::io::Write;

use fastrand::Rng;

use super::exchange::Script;

pub const SEED: u64 = 1;

/// Varied enough that a stale or misdirected reply is caught, and small enough to stay in cache.
pub const CORPUS_BYTES: usize = 512 * 1024;

/// The same `count` random letters every time.
pub fn letters(count: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(SEED);
    (0..count).map(|_| rng.u8(b'a'..=b'z')).collect()
}

/// Lines of random letters, which no app takes for a command and which must come back unchanged.
pub struct Echoes {
    size: usize,
    corpus: Vec<u8>,
    rng: Rng,
}

impl Echoes {
    pub fn new(size: usize) -> Self {
        let mut corpus = letters(CORPUS_BYTES.max(2 * size));
        // Single bytes stay letters, or they would all be alike.
        if size > 1 {
            corpus.chunks_exact_mut(size).for_each(|line| line[size - 1] = b'\n');
        }
        Self { size, corpus, rng: Rng::with_seed(SEED) }
    }

    fn pick(&mut self, count: usize) -> &[u8] {
        let first = self.rng.usize(..=self.corpus.len() / self.size - count);
        &self.corpus[first * self.size..][..count * self.size]
    }
}

impl Script for Echoes {
    fn next(&mut self, count: usize, requests: &mut Vec<u8>, replies: &mut Vec<u8>) {
        let lines = self.pick(count);
        requests.extend_from_slice(lines);
        replies.extend_from_slice(lines);
    }
}

/// Like [`Echoes`], but every batch ends halfway through a line, which the next one completes.
pub struct Straddles {
    echoes: Echoes,
    /// The same for every line that is cut, so that it does not matter which connection is next.
    first_half: Vec<u8>,
    /// Connections that have yet to send their first batch, which has no line to complete.
    unopened: usize,
}

impl Straddles {
    pub fn new(size: usize, connections: usize) -> Self {
        Self { echoes: Echoes::new(size), first_half: letters(size / 2), unopened: connections }
    }
}

impl Script for Straddles {
    fn next(&mut self, count: usize, requests: &mut Vec<u8>, replies: &mut Vec<u8>) {
        let rest = &self.echoes.pick(count)[self.first_half.len()..];
        if self.unopened > 0 {
            self.unopened -= 1;
            requests.extend_from_slice(&self.first_half);
        }
        requests.extend_from_slice(rest);
        requests.extend_from_slice(&self.first_half);
        replies.extend_from_slice(&self.first_half);
        replies.extend_from_slice(rest);
    }
}

#[derive(Debug, Clone, Copy)]
pub enum KvCommand {
    Get,
    Set,
}

impl fmt::Display for KvCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Get => "GET",
            Self::Set => "SET",
        })
    }
}

/// Sets every key once, then repeats one command on random keys. A key's value is its own.
pub struct Kv {
    command: KvCommand,
    keys: usize,
    filled: usize,
    rng: Rng,
}

impl Kv {
    pub fn new(command: KvCommand, keys: usize) -> Self {
        Self { command, keys, filled: 0, rng: Rng::with_seed(SEED) }
    }
}

impl Script for Kv {
    fn next(&mut self, count: usize, requests: &mut Vec<u8>, replies: &mut Vec<u8>) {
        for _ in 0..count {
            let (command, key) = if self.filled < self.keys {
                self.filled += 1;
                (KvCommand::Set, self.filled - 1)
            } else {
                (self.command, self.rng.usize(..self.keys))
            };
            match command {
                KvCommand::Get => {
                    requests.extend_from_slice(b"*2\r\n$3\r\nGET\r\n");
                    append_bulk_string(requests, "key", key);
                    append_bulk_string(replies, "val", key);
                }
                KvCommand::Set => {
                    requests.extend_from_slice(b"*3\r\n$3\r\nSET\r\n");
                    append_bulk_string(requests, "key", key);
                    append_bulk_string(requests, "val", key);
                    replies.extend_from_slice(b"+OK\r\n");
                }
            }
        }
    }
}

/// Appends 16 bytes in RESP: a three-letter `kind`, a colon and twelve digits.
fn append_bulk_string(buffer: &mut Vec<u8>, kind: &str, number: usize) {
    write!(buffer, "$16\r\n{kind}:{number:012}\r\n").expect("a Vec takes every write");
}
