//! Echoes that are framed some other way than as lines.

use std::fmt;

use super::exchange::Script;
use super::scripts::Echoes;

#[derive(Debug, Clone, Copy)]
pub enum Framing {
    Crlf,
    /// A 4-byte big-endian length, then that many bytes.
    LengthPrefixed,
}

impl fmt::Display for Framing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Crlf => "delimited by CRLF",
            Self::LengthPrefixed => "length-prefixed",
        })
    }
}

pub struct Frames {
    framing: Framing,
    size: usize,
    lines: Echoes,
}

impl Frames {
    pub fn new(framing: Framing, size: usize) -> Self {
        Self { framing, size, lines: Echoes::new(size) }
    }
}

impl Script for Frames {
    fn next(&mut self, count: usize, requests: &mut Vec<u8>, replies: &mut Vec<u8>) {
        self.lines.next(count, requests, replies);
        for frame in [requests, replies].into_iter().flat_map(|all| all.rchunks_exact_mut(self.size).take(count)) {
            match self.framing {
                Framing::Crlf => frame[self.size - 2] = b'\r',
                Framing::LengthPrefixed => frame[..4].copy_from_slice(&(self.size as u32 - 4).to_be_bytes()),
            }
        }
    }
}
