//! Clients that print what they send and receive, and check the latter.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream, UdpSocket};

use eddyline::testing::{PATIENCE, connect};

use crate::{Result, say};

/// In what a client expects, this stands for the rest of a line.
const ANYTHING: &[u8] = b"...";

/// Far longer than any line of a demo.
const LONGEST_LINE: u64 = 4096;

pub(crate) struct Client {
    name: &'static str,
    stream: BufReader<TcpStream>,
}

impl Client {
    pub(crate) fn connect(name: &'static str, server: SocketAddr) -> Self {
        Self { name, stream: BufReader::new(connect(server)) }
    }

    /// Sends `bytes` in one write.
    pub(crate) fn send(&mut self, bytes: impl AsRef<[u8]>) -> Result {
        show(self.name, '>', bytes.as_ref());
        Ok(self.stream.get_mut().write_all(bytes.as_ref())?)
    }

    pub(crate) fn expect(&mut self, expected: impl AsRef<[u8]>) -> Result {
        for line in lines(expected.as_ref()) {
            let received = self.receive(if line.ends_with(b"\n") { LONGEST_LINE } else { line.len() as u64 })?;
            if !line.trim_ascii_end().strip_suffix(ANYTHING).is_some_and(|start| received.starts_with(start)) {
                check(self.name, line, &received)?;
            }
        }
        Ok(())
    }

    pub(crate) fn ask(&mut self, request: impl AsRef<[u8]>, reply: impl AsRef<[u8]>) -> Result {
        self.send(request)?;
        self.expect(reply)
    }

    /// Takes lines, however many, for as long as `first` accepts their first byte.
    pub(crate) fn take_while(&mut self, first: impl Fn(&u8) -> bool) -> Result {
        while self.stream.fill_buf()?.first().is_some_and(&first) {
            self.receive(LONGEST_LINE)?;
        }
        Ok(())
    }

    pub(crate) fn send_fin(&mut self) -> Result {
        show(self.name, '>', b"(FIN)");
        Ok(self.stream.get_ref().shutdown(Shutdown::Write)?)
    }

    pub(crate) fn expect_fin(mut self) -> Result {
        check(self.name, b"", &self.receive(LONGEST_LINE)?)?;
        show(self.name, '<', b"(FIN)");
        Ok(())
    }

    fn receive(&mut self, most: u64) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        let read = self.stream.by_ref().take(most).read_until(b'\n', &mut line);
        show(self.name, '<', &line);
        read.map_err(|error| format!("{} got no reply: {error}", self.name))?;
        Ok(line)
    }
}

pub(crate) fn ask_by_udp(name: &str, server: SocketAddr, request: &str, reply: &str) -> Result {
    let (socket, mut buffer) = (UdpSocket::bind((server.ip(), 0))?, [0; LONGEST_LINE as usize]);
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.connect(server)?;
    show(name, '>', request.as_bytes());
    socket.send(request.as_bytes())?;
    let len = socket.recv(&mut buffer)?;
    show(name, '<', &buffer[..len]);
    check(name, reply.as_bytes(), &buffer[..len])
}

fn check(name: &str, expected: &[u8], received: &[u8]) -> Result {
    let quote =
        |bytes: &[u8]| if bytes.is_empty() { "FIN".to_owned() } else { format!("\"{}\"", bytes.escape_ascii()) };
    if expected != received {
        return Err(format!("{name} expected {} and got {}", quote(expected), quote(received)).into());
    }
    Ok(())
}

fn show(name: &str, direction: char, bytes: &[u8]) {
    for line in lines(bytes).map(<[u8]>::trim_ascii_end) {
        let text = str::from_utf8(line).map_or_else(|_| line.escape_ascii().to_string(), str::to_owned);
        say(format!("{name} {direction} {text}").trim_end());
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}
