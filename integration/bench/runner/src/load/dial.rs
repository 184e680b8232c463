//! Opens connections to a loopback port without running short of ports to open them from.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use nix::sys::socket::sockopt::IpBindAddressNoPort;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrIn, bind, connect, setsockopt, socket};

/// A server that owes a reply and sends nothing for this long has lost it.
pub const STALL: Duration = Duration::from_secs(20);

/// Each source address has the ephemeral ports to itself. On a single one, the kernel's search for
/// a port slows down once half of them are open or in TIME_WAIT.
const SOURCES: u32 = 32;

/// Connections from one address before the next has its turn. Redis admits only the first, 127.0.0.1.
const PER_SOURCE: u32 = 4096;

static DIALLED: AtomicU32 = AtomicU32::new(0);

/// A blocking connection, on which silence is an error.
pub fn dial(port: u16) -> io::Result<TcpStream> {
    let turn = DIALLED.fetch_add(1, Ordering::Relaxed) / PER_SOURCE % SOURCES;
    let source = Ipv4Addr::from_bits(Ipv4Addr::LOCALHOST.to_bits() + turn);
    let socket = socket(AddressFamily::Inet, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
    setsockopt(&socket, IpBindAddressNoPort, &true)?;
    bind(socket.as_raw_fd(), &SockaddrIn::from(SocketAddrV4::new(source, 0)))?;
    connect(socket.as_raw_fd(), &SockaddrIn::from(SocketAddrV4::new(Ipv4Addr::LOCALHOST, port)))?;
    let stream = TcpStream::from(socket);
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(STALL))?;
    Ok(stream)
}
