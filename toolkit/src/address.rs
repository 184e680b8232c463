//! Where a channel's two ends are.

use std::fmt;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

/// The address of a listener or of one end of a channel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Address {
    /// An IPv4 or IPv6 address and a port.
    Inet(SocketAddr),
    /// The path of a Unix socket.
    Unix(Arc<Path>),
    /// An end with no address, such as a Unix socket's client or an embedded channel.
    Unnamed,
}

impl Address {
    /// The IP address and port, if this is one.
    pub fn inet(&self) -> Option<SocketAddr> {
        match self {
            Self::Inet(address) => Some(*address),
            _ => None,
        }
    }

    pub(crate) fn of(address: &socket2::SockAddr) -> Self {
        let path = || address.as_pathname().map(|path| Self::Unix(path.into()));
        address.as_socket().map(Self::from).or_else(path).unwrap_or(Self::Unnamed)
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
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
            Self::Unnamed => f.write_str("(unnamed)"),
        }
    }
}
