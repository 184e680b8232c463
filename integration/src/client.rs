//! A blocking client that panics on any error.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use eddyline::testing::PATIENCE;
use socket2::Socket;

use crate::stream::Stream;

/// One connection to a server under test.
#[derive(Debug)]
pub struct Client(BufReader<Stream>);

impl Client {
    /// Connects over plain TCP.
    pub fn connect(address: SocketAddr) -> Self {
        Self(BufReader::new(eddyline::testing::connect(address).into()))
    }

    /// Connects to a Unix socket.
    pub fn connect_unix(path: &Path) -> Self {
        let stream = UnixStream::connect(path).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).and(stream.set_write_timeout(Some(PATIENCE))).unwrap();
        Self(BufReader::new(stream.into()))
    }

    /// Goes on over TLS, to a server with the [test certificate](crate::Pki::server). It does not wait for
    /// the handshake. From here on a stream that ends without close_notify is an error.
    #[must_use]
    pub fn with_tls(self) -> Self {
        Self(BufReader::new(self.0.into_inner().with_tls()))
    }

    /// Another handle to the connection, for a thread that writes while this one reads.
    pub fn writer(&self) -> Self {
        Self(BufReader::new(self.0.get_ref().another_handle()))
    }

    /// The socket underneath.
    pub fn socket(&self) -> &Socket {
        self.0.get_ref().socket()
    }

    /// Sends all of `bytes`.
    #[track_caller]
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.write_all(bytes.as_ref()).unwrap();
    }

    /// Sends FIN, after close_notify if there is TLS.
    #[track_caller]
    pub fn close_output(&mut self) {
        self.0.get_ref().close_output().unwrap();
    }

    /// Ends the connection with a reset.
    pub fn reset(self) {
        self.socket().set_linger(Some(Duration::ZERO)).unwrap();
    }

    /// The next `len` bytes.
    #[track_caller]
    pub fn receive(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.read_exact(&mut bytes).unwrap();
        bytes
    }

    /// The next line, without its LF.
    #[track_caller]
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        assert_eq!(line.pop(), Some('\n'), "the stream ended after {line:?}");
        line
    }

    /// Sends a line, and returns the next one that arrives.
    #[track_caller]
    pub fn ask(&mut self, line: &str) -> String {
        self.send(format!("{line}\n"));
        self.line()
    }

    /// Everything up to the server's FIN. A reset is a failure.
    #[track_caller]
    pub fn rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.read_to_end(&mut bytes).unwrap();
        bytes
    }

    /// The same, as text.
    #[track_caller]
    pub fn rest_text(&mut self) -> String {
        String::from_utf8(self.rest()).unwrap()
    }
}

impl From<Socket> for Client {
    fn from(socket: Socket) -> Self {
        socket.set_read_timeout(Some(PATIENCE)).and(socket.set_write_timeout(Some(PATIENCE))).unwrap();
        Self(BufReader::new(socket.into()))
    }
}

impl Read for Client {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Client {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
