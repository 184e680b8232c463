//! The socket calls that differ between platforms.

use std::fs::File;
use std::io;

use socket2::{Domain, SockAddr, Socket, Type};

/// Whether an accepted socket is known to start with its listener's options, which saves setting them.
pub(crate) const INHERITS_OPTIONS: bool = cfg!(target_os = "linux");

pub(crate) const HAS_SENDFILE: bool = cfg!(target_os = "linux");

#[cfg(target_os = "linux")]
pub(crate) fn sendfile(socket: &Socket, file: &File, mut offset: u64, len: usize) -> io::Result<usize> {
    Ok(rustix::fs::sendfile(socket, file, Some(&mut offset), len)?)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn sendfile(_: &Socket, _: &File, _: u64, _: usize) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

/// How many descriptors the process has, or 0 if the system does not say.
pub(crate) fn open_descriptors() -> usize {
    std::fs::read_dir("/dev/fd").map_or(0, Iterator::count)
}

/// A non-blocking stream socket.
pub(crate) fn stream_socket(domain: Domain) -> io::Result<Socket> {
    #[cfg(target_os = "linux")]
    return Socket::new(domain, Type::STREAM.nonblocking(), None);
    #[cfg(not(target_os = "linux"))]
    Socket::new(domain, Type::STREAM, None).and_then(|socket| socket.set_nonblocking(true).map(|()| socket))
}

/// Accepts a connection as a non-blocking socket.
#[cfg(target_os = "linux")]
pub(crate) fn accept(listener: &Socket) -> io::Result<(Socket, SockAddr)> {
    listener.accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK)
}

#[cfg(not(target_os = "linux"))]
pub(crate) use portable_accept as accept;

#[cfg(any(test, not(target_os = "linux")))]
pub(crate) fn portable_accept(listener: &Socket) -> io::Result<(Socket, SockAddr)> {
    let (socket, peer) = listener.accept()?;
    socket.set_nonblocking(true)?;
    Ok((socket, peer))
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn both_forms_of_accept_give_a_non_blocking_socket_and_its_peer() {
        for accept in [accept, portable_accept] {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let (mut socket, peer) = accept(&listener.into()).unwrap();
            assert_eq!(peer.as_socket(), client.local_addr().ok());
            assert_eq!(socket.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
        }
    }
}
