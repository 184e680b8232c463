//! The other end of a datagram.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

/// Who sent a datagram, and to which of this machine's addresses. A reply to it leaves from that address,
/// however much later it is sent. Any `SocketAddr` converts into one, and is sent to by the usual route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DatagramPeer {
    pub(super) address: SocketAddr,
    /// `None` leaves it to the socket.
    pub(super) asked: Option<IpAddr>,
}

impl DatagramPeer {
    /// The peer's address.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl From<SocketAddr> for DatagramPeer {
    fn from(address: SocketAddr) -> Self {
        Self { address, asked: None }
    }
}

impl fmt::Display for DatagramPeer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
