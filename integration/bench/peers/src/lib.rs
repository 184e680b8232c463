//! What the Rust peers share: how they start, and the chat protocol.

pub mod chat;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use socket2::{Domain, Socket, Type};

/// Deep enough that thousands of connections in a row never wait for a SYN to be resent.
const BACKLOG: i32 = 4096;

/// Listens on a free loopback port, non-blocking, and announces it as the apps do.
///
/// Linux hands `TCP_NODELAY` down from the listener to every accepted connection.
pub fn listen() -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    socket.listen(BACKLOG)?;
    let listener = TcpListener::from(socket);
    println!("listening on {}", listener.local_addr()?);
    Ok(listener)
}
