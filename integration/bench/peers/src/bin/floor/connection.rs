//! A socket and the unfinished line that it last delivered.

use std::io::{self, ErrorKind, Read, Write};

use mio::net::TcpStream;
use socket2::SockRef;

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

    /// Sleeps on a full socket, which is safe because the client never stops reading.
    pub fn write(&self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            match (&self.stream).write(bytes) {
                Ok(length) => bytes = &bytes[length..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => return drop(self.write_blocking(bytes)),
                Err(_) => return,
            }
        }
    }

    fn write_blocking(&self, bytes: &[u8]) -> io::Result<()> {
        let socket = SockRef::from(&self.stream);
        socket.set_nonblocking(false)?;
        let written = (&self.stream).write_all(bytes);
        socket.set_nonblocking(true).and(written)
    }

    /// Calls `each` with every line that `bytes` completes, without its ending.
    pub fn split_lines(&mut self, bytes: &[u8], mut each: impl FnMut(&[u8])) {
        let mut ends = memchr::memchr_iter(b'\n', bytes);
        let mut start = 0;
        if !self.unfinished.is_empty()
            && let Some(end) = ends.next()
        {
            self.unfinished.extend_from_slice(&bytes[..end]);
            each(&self.unfinished);
            self.unfinished.clear();
            start = end + 1;
        }
        for end in ends {
            each(&bytes[start..end]);
            start = end + 1;
        }
        self.unfinished.extend_from_slice(&bytes[start..]);
    }
}
