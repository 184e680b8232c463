//! Listening sockets.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, OnceLock};

use rustix::net::sockopt::socket_acceptconn;
use socket2::{Domain, Socket, Type};

use super::socket_options::SocketHook;
use super::unix::SocketFile;
use super::{SocketOptions, activation};
use crate::Address;
use crate::event_loop::{EventLoop, Promise, Signals, SourceId};
use crate::selector::INHERITS_OPTIONS;
use crate::support::opaque_debug;

/// The options of a listening socket. On TCP, `SO_REUSEADDR` is always on.
#[derive(Clone)]
#[must_use]
pub struct ListenerOptions {
    backlog: u16,
    only_v6: bool,
    reuse_port: bool,
    hook: Option<SocketHook>,
}

opaque_debug!(ListenerOptions);

impl Default for ListenerOptions {
    fn default() -> Self {
        Self { backlog: u16::MAX, only_v6: false, reuse_port: false, hook: None }
    }
}

impl ListenerOptions {
    /// How many connections may wait to be accepted. The default is as many as the system allows.
    pub fn backlog(self, backlog: u16) -> Self {
        Self { backlog, ..self }
    }

    /// Whether a listener on `[::]` turns IPv4 clients away. By default it serves both.
    pub fn only_v6(self, only_v6: bool) -> Self {
        Self { only_v6, ..self }
    }

    /// `SO_REUSEPORT`: lets other processes of the same user listen on the port too, so that a new server
    /// can start before the old one stops.
    pub fn reuse_port(self, reuse_port: bool) -> Self {
        Self { reuse_port, ..self }
    }

    /// Calls `hook` on the socket before it is bound, for any other option.
    pub fn with(self, hook: impl Fn(&Socket) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { hook: Some(Arc::new(hook)), ..self }
    }

    /// A non-blocking socket for `address`. For a name it is the first of its addresses that this machine has.
    pub(super) fn open(&self, address: &str, kind: Type, connections: &SocketOptions) -> io::Result<Listening> {
        if let Some(socket) = activation::take(address, kind == Type::DGRAM) {
            return Listening::adopt(socket?, kind, connections);
        }
        if let Some(path) = address.strip_prefix("unix:").filter(|_| kind == Type::STREAM) {
            let socket = self.socket(Domain::UNIX, kind, connections)?;
            let file = Some(SocketFile::bind(&socket, path.as_ref())?);
            return socket.listen(self.backlog.into()).map(|()| Listening {
                socket,
                _file: file,
                passes_on_options: false,
            });
        }
        let mut outcome = Err(io::Error::other("the name has no address"));
        for address in address.to_socket_addrs()? {
            outcome = self.open_inet(address, kind, connections);
            // Moving on from a port in use would start a second server under the same name.
            if !matches!(&outcome, Err(error) if error.kind() != io::ErrorKind::AddrInUse) {
                break;
            }
        }
        outcome.map(|socket| Listening { socket, _file: None, passes_on_options: INHERITS_OPTIONS })
    }

    fn open_inet(&self, address: SocketAddr, kind: Type, connections: &SocketOptions) -> io::Result<Socket> {
        let socket = self.socket(Domain::for_address(address), kind, connections)?;
        socket.bind(&address.into())?;
        if kind == Type::STREAM {
            socket.listen(self.backlog.into())?;
        }
        Ok(socket)
    }

    fn socket(&self, domain: Domain, kind: Type, connections: &SocketOptions) -> io::Result<Socket> {
        let (socket, is_tcp) = (Socket::new(domain, kind, None)?, domain != Domain::UNIX && kind == Type::STREAM);
        socket.set_nonblocking(true)?;
        // On UDP it would let a second server take the port unnoticed.
        socket.set_reuse_address(is_tcp)?;
        if self.reuse_port && domain != Domain::UNIX {
            socket.set_reuse_port(true)?;
        }
        if domain == Domain::IPV6 {
            socket.set_only_v6(self.only_v6)?;
        }
        // Buffer sizes must be known before the handshake, and a bad option should fail the start.
        connections.apply(&socket, is_tcp)?;
        self.hook.as_ref().map_or(Ok(()), |hook| hook(&socket)).map(|()| socket)
    }
}

/// A socket that is ready to accept or receive.
pub(super) struct Listening {
    /// First, so that the file goes while the socket is live, and no other server can have replaced it.
    _file: Option<SocketFile>,
    pub(super) socket: Socket,
    /// Whether its connections need no options set.
    pub(super) passes_on_options: bool,
}

impl Listening {
    /// Connections may have queued before it was ours, so each gets its options when it is accepted.
    pub(super) fn adopt(socket: Socket, kind: Type, connections: &SocketOptions) -> io::Result<Self> {
        // Every `accept` would fail, and the server would seem to run. Not every system can tell.
        if socket.r#type()? != kind || kind == Type::STREAM && socket_acceptconn(&socket) == Ok(false) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a listening stream socket"));
        }
        socket.set_nonblocking(true)?;
        connections.apply(&socket, false)?;
        Ok(Self { socket, _file: None, passes_on_options: false })
    }
}

/// One address that a [`Server`](super::Server) listens on.
#[derive(Clone, Debug)]
pub struct Listener {
    pub(super) address: Address,
    pub(super) event_loop: EventLoop,
    pub(super) source: Arc<OnceLock<SourceId>>,
}

impl Listener {
    /// The address, with the real port if port 0 was asked for.
    pub fn local_addr(&self) -> &Address {
        &self.address
    }

    /// Accepts the connections that are already waiting, then stops listening. Channels stay open.
    pub fn close(&self) -> Promise<()> {
        let source = self.source.clone();
        self.event_loop.submit(move |cx| {
            if let Some(&source) = source.get() {
                cx.wake(source, Signals::DRAIN);
                cx.run_source(source);
            }
        })
    }
}
