//! What the Rust peers share: how they start, and what they say.

pub mod chat;
pub mod tasks;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener};

use socket2::{Domain, Socket, Type};

pub const ANY_PORT: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0);

/// The body of `/plaintext`.
pub const GREETING: &str = "Hello, World!";

/// Deep enough that thousands of connections in a row never wait for a SYN to be resent.
const BACKLOG: i32 = 4096;

/// Listens on a free loopback port, non-blocking, and announces it.
///
/// Linux hands `TCP_NODELAY` down from the listener to every accepted connection.
pub fn listen() -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    socket.bind(&ANY_PORT.into())?;
    socket.listen(BACKLOG)?;
    let listener = TcpListener::from(socket);
    announce(listener.local_addr()?);
    Ok(listener)
}

/// Tells the runner where to connect, as the apps do.
pub fn announce(address: SocketAddr) {
    println!("listening on {address}");
}
