//! What a [`Client`](crate::Client) reads and writes: a socket, with or without TLS.

use std::io::{self, ErrorKind, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use eddyline::testing::wait_until;
use rustls::ClientConnection;
use socket2::Socket;

/// One record at a time, so that little is held here when the socket is full.
const MOST_PER_WRITE: usize = 16 * 1024;

#[derive(Debug)]
pub(crate) enum Stream {
    Plain(Socket),
    Tls(Arc<Session>),
}

/// No thread waits on the socket while it holds `connection`, so one can read while another writes.
#[derive(Debug)]
pub(crate) struct Session {
    socket: Socket,
    connection: Mutex<ClientConnection>,
    /// Records that the socket has yet to take. Its lock keeps them in order, and is taken first.
    unsent: Mutex<Vec<u8>>,
    handshake: OnceLock<io::Result<()>>,
    wants_close: AtomicBool,
}

impl<S: Into<Socket>> From<S> for Stream {
    fn from(socket: S) -> Self {
        Self::Plain(socket.into())
    }
}

impl Stream {
    /// The handshake runs on a thread of its own. So, as without TLS, a client can connect and send before
    /// the server accepts, and the handler becomes active without the client reading or writing.
    pub(crate) fn with_tls(self) -> Self {
        let Self::Plain(socket) = self else { panic!("it has TLS already") };
        let connection = ClientConnection::new(crate::pki().client_config(), "localhost".try_into().unwrap());
        let (unsent, handshake, wants_close) = Default::default();
        let session =
            Arc::new(Session { socket, connection: connection.unwrap().into(), unsent, handshake, wants_close });
        let shared = session.clone();
        thread::spawn(move || {
            // Readers go on before the last flush, which can wait behind a writer that waits for them.
            let _ = shared.handshake.set(shared.shake_hands());
            shared.flush(&mut shared.unsent.lock().unwrap())
        });
        Self::Tls(session)
    }

    pub(crate) fn another_handle(&self) -> Self {
        match self {
            Self::Plain(socket) => Self::Plain(socket.try_clone().unwrap()),
            Self::Tls(session) => Self::Tls(session.clone()),
        }
    }

    pub(crate) fn socket(&self) -> &Socket {
        match self {
            Self::Plain(socket) => socket,
            Self::Tls(session) => &session.socket,
        }
    }

    pub(crate) fn close_output(&self) -> io::Result<()> {
        let Self::Tls(session) = self else { return self.socket().shutdown(Shutdown::Write) };
        session.wants_close.store(true, Ordering::SeqCst);
        session.flush(&mut session.unsent.lock().unwrap())
    }
}

impl Session {
    fn shake_hands(&self) -> io::Result<()> {
        while self.connection.lock().unwrap().is_handshaking() {
            self.flush(&mut self.unsent.lock().unwrap())?;
            // The test may have made the socket non-blocking, or given it a short timeout.
            let mut received = Ok(0);
            wait_until("the server shakes hands", || {
                received = self.receive();
                !received.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
            });
            if received? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }

    fn wait_for_handshake(&self) -> io::Result<()> {
        self.handshake.wait().as_ref().copied().map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }

    fn receive(&self) -> io::Result<usize> {
        while let Err(error) = self.socket.peek(&mut [MaybeUninit::uninit()]) {
            if error.kind() != ErrorKind::Interrupted {
                return Err(error);
            }
        }
        let mut connection = self.connection.lock().unwrap();
        let len = connection.read_tls(&mut &self.socket)?;
        connection.process_new_packets().map_err(io::Error::other)?;
        Ok(len)
    }

    fn flush(&self, unsent: &mut Vec<u8>) -> io::Result<()> {
        let mut connection = self.connection.lock().unwrap();
        let closes = !connection.is_handshaking() && self.wants_close.swap(false, Ordering::SeqCst);
        if closes {
            connection.send_close_notify();
        }
        while connection.wants_write() {
            connection.write_tls(unsent)?;
        }
        drop(connection);
        while !unsent.is_empty() {
            unsent.drain(..(&self.socket).write(unsent)?);
        }
        if closes { self.socket.shutdown(Shutdown::Write) } else { Ok(()) }
    }

    fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.wait_for_handshake() {
            // A server that closes before the handshake has said nothing, and cannot send close_notify.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(0),
            outcome => outcome?,
        }
        loop {
            match self.connection.lock().unwrap().reader().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            // What a write that timed out has left behind may be what the server is waiting for.
            if let Some(mut unsent) = self.unsent.try_lock().ok().filter(|unsent| !unsent.is_empty()) {
                let sent = rustix::net::send(&self.socket, &unsent, rustix::net::SendFlags::DONTWAIT);
                unsent.drain(..sent.unwrap_or(0));
            }
            self.receive()?;
        }
    }

    fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let mut unsent = self.unsent.lock().unwrap();
        self.flush(&mut unsent)?;
        let len = self.connection.lock().unwrap().writer().write(&bytes[..bytes.len().min(MOST_PER_WRITE)])?;
        if len == 0 && !bytes.is_empty() {
            // rustls keeps only so much for after the handshake.
            drop(unsent);
            return self.wait_for_handshake().and_then(|()| self.write(bytes));
        }
        match self.flush(&mut unsent) {
            Err(error) if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Err(error),
            _ => Ok(len),
        }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.read(buffer),
            Self::Tls(session) => session.read(buffer),
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.write(bytes),
            Self::Tls(session) => session.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
