//! A socket and the unfinished line that it last delivered.

use std::io::{ErrorKind, Read, Write};

use mio::net::TcpStream;

pub struct Connection {
    stream: TcpStream,
    unfinished: Vec<u8>,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        Self { stream, unfinished: Vec::new() }
    }

    /// The number of bytes read, if there were any.
    pub fn read(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.stream.read(buffer).ok().filter(|&length| length > 0)
    }

    /// Spins on a full socket: the floor's workloads fit in the kernel's buffers.
    pub fn write(&self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            match (&self.stream).write(bytes) {
                Ok(length) => bytes = &bytes[length..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(_) => return,
            }
        }
    }

    /// Calls `each` with every line that `bytes` completes, without its ending.
    pub fn split_lines(&mut self, bytes: &[u8], mut each: impl FnMut(&[u8])) {
        let joined;
        let bytes = if self.unfinished.is_empty() {
            bytes
        } else {
            joined = [&self.unfinished, bytes].concat();
            &joined
        };
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            each(&bytes[start..end]);
            start = end + 1;
        }
        self.unfinished = bytes[start..].to_vec();
    }
}
