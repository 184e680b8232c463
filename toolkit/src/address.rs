//! Where a channel's two ends are.

use std::fmt;
use std::net::SocketAddr;

/// The address of a listener or of one end of a channel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Address {
    /// An IPv4 or IPv6 address and a port.
    Inet(SocketAddr),
    /// An end with no address, such as that of an embedded channel.
    Unnamed,
}

impl Address {
    /// The IP address and port, if this is one.
    pub fn inet(&self) -> Option<SocketAddr> {
        match self {
            Self::Inet(address) => Some(*address),
            Self::Unnamed => None,
        }
    }

    pub(crate) fn of(address: &socket2::SockAddr) -> Self {
        address.as_socket().map_or(Self::Unnamed, Self::from)
    }
}

impl From<SocketAddr> for Address {
    /// An IPv4 client of a dual-stack listener gets its IPv4 address, not the mapped IPv6 form.
    fn from(mut address: SocketAddr) -> Self {
        address.set_ip(address.ip().to_canonical());
        Self::Inet(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inet(address) => address.fmt(f),
            Self::Unnamed => f.write_str("(unnamed)"),
        }
    }
}
