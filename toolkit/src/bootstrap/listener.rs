//! Listening sockets.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, OnceLock};

use socket2::{Domain, Socket, Type};

use super::SocketOptions;
use super::socket_options::SocketHook;
use crate::Address;
use crate::event_loop::{EventLoop, Promise, Signals, SourceId};
use crate::support::opaque_debug;

/// The options of a listening socket. `SO_REUSEADDR` is always on.
#[derive(Clone)]
#[must_use]
pub struct ListenerOptions {
    backlog: u16,
    only_v6: bool,
    hook: Option<SocketHook>,
}

opaque_debug!(ListenerOptions);

impl Default for ListenerOptions {
    fn default() -> Self {
        Self { backlog: u16::MAX, only_v6: false, hook: None }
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

    /// Calls `hook` on the socket before it is bound, for any other option.
    pub fn with(self, hook: impl Fn(&Socket) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { hook: Some(Arc::new(hook)), ..self }
    }

    /// Listens on the first of the addresses behind `address` that this machine has.
    pub(super) fn listen(&self, address: &str, connections: &SocketOptions) -> io::Result<Socket> {
        let mut outcome = Err(io::Error::other("the name has no address"));
        for address in address.to_socket_addrs()? {
            outcome = self.listen_on(address, connections);
            // Moving on from a port in use would start a second server under the same name.
            if !matches!(&outcome, Err(error) if error.kind() != io::ErrorKind::AddrInUse) {
                break;
            }
        }
        outcome
    }

    fn listen_on(&self, address: SocketAddr, connections: &SocketOptions) -> io::Result<Socket> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        if address.is_ipv6() {
            socket.set_only_v6(self.only_v6)?;
        }
        // Buffer sizes must be known before the handshake, and a bad option should fail the start.
        connections.apply(&socket)?;
        self.hook.as_ref().map_or(Ok(()), |hook| hook(&socket))?;
        socket.bind(&address.into())?;
        socket.listen(self.backlog.into())?;
        Ok(socket)
    }
}

/// One address that a [`Server`](super::Server) listens on.
#[derive(Clone, Debug)]
pub struct Listener {
    pub(super) address: Address,
    pub(super) event_loop: EventLoop,
    pub(super) acceptor: Arc<OnceLock<SourceId>>,
}

impl Listener {
    /// The address, with the real port if port 0 was asked for.
    pub fn local_addr(&self) -> &Address {
        &self.address
    }

    /// Accepts the connections that are already waiting, then stops listening. Channels stay open.
    pub fn close(&self) -> Promise<()> {
        let acceptor = self.acceptor.clone();
        self.event_loop.submit(move |cx| {
            if let Some(&acceptor) = acceptor.get() {
                cx.wake(acceptor, Signals::DRAIN);
                cx.run_source(acceptor);
            }
        })
    }
}
