//! Sockets that a service manager opened for this process, by systemd's `LISTEN_FDS` convention.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{LazyLock, Mutex};

use listenfd::ListenFd;
use socket2::Socket;

use crate::support::lock;

static PASSED: LazyLock<Mutex<ListenFd>> = LazyLock::new(|| Mutex::new(ListenFd::from_env()));

/// How many sockets a service manager has passed to this process. Listen on them as `systemd:0`,
/// `systemd:1` and so on.
///
/// The first call clears the variables that describe them, so make it before starting any thread.
pub fn activated_sockets() -> usize {
    lock(&PASSED).len()
}

/// The socket that `address` names, if it has the form `systemd:N`.
pub(super) fn take(address: &str, datagrams: bool) -> Option<io::Result<Socket>> {
    let (index, mut passed) = (address.strip_prefix("systemd:")?.parse().ok()?, lock(&PASSED));
    let socket = match datagrams {
        true => passed.take_udp_socket(index).map(|socket| socket.map(OwnedFd::from)),
        false => (passed.take_tcp_listener(index).map(|socket| socket.map(OwnedFd::from)))
            .or_else(|_| passed.take_unix_listener(index).map(|socket| socket.map(OwnedFd::from))),
    };
    Some(
        socket.and_then(|socket| socket.map(Socket::from).ok_or_else(|| io::Error::other("no such socket was passed"))),
    )
}
