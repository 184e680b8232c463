//! Turning connections away by their address, before they cost a channel.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ipnet::{IpNet, Ipv4Net};
use socket2::Socket;

use super::ServerBootstrap;
use crate::channel::{Lease, PerAddress};
use crate::{Address, Error, Result};

/// The length of the prefix that marks an IPv4 address in IPv6 form.
const MAPPED_PREFIX: u8 = 96;

/// Decides which peers a server talks to. The others are reset as soon as they are accepted.
///
/// It judges the socket's own peer, which behind a proxy is the proxy. A peer without an IP address
/// always passes. Clones share their counts.
///
/// ```
/// use eddyline::{AcceptFilter, ServerBootstrap};
///
/// let filter = AcceptFilter::new().allow("10.0.0.0/8")?.deny("10.9.0.0/16")?.max_per_address(100);
/// assert!(filter.permits("10.1.2.3".parse().unwrap()));
/// assert!(!filter.permits("10.9.2.3".parse().unwrap()));
/// let bootstrap = ServerBootstrap::new().accept_filter(filter);
/// # eddyline::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct AcceptFilter {
    allowed: Vec<IpNet>,
    denied: Vec<IpNet>,
    per_address: Option<Arc<PerAddress>>,
}

impl AcceptFilter {
    /// A filter that lets everyone in.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows a network, such as `10.0.0.0/8`, or one address. Once any is allowed, all others are denied.
    pub fn allow(mut self, network: &str) -> Result<Self> {
        self.allowed.push(parse(network)?);
        Ok(self)
    }

    /// Denies a network or one address, even if it is also allowed.
    pub fn deny(mut self, network: &str) -> Result<Self> {
        self.denied.push(parse(network)?);
        Ok(self)
    }

    /// The most channels at once from one IPv4 address or one IPv6 /64, at least 1. There is no cap by default.
    pub fn max_per_address(self, count: usize) -> Self {
        Self { per_address: Some(PerAddress::new(count)), ..self }
    }

    /// Whether the rules let `address` in, the cap aside. A handler behind a proxy can ask this itself.
    pub fn permits(&self, address: IpAddr) -> bool {
        let is_in = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address.to_canonical()));
        !is_in(&self.denied) && (self.allowed.is_empty() || is_in(&self.allowed))
    }

    /// Hands `lease` back if the connection may go on.
    pub(super) fn admit(&self, socket: &Socket, peer: &Address, mut lease: Lease) -> Option<Lease> {
        let Some(address) = peer.inet().map(|peer| peer.ip()) else { return Some(lease) };
        if self.permits(address) {
            let Some(per_address) = &self.per_address else { return Some(lease) };
            lease.place = per_address.admit(address);
            if lease.place.is_some() {
                return Some(lease);
            }
        }
        log::debug!("the accept filter refused {peer}");
        // A reset leaves nothing in TIME_WAIT. Failing that, a plain close refuses as well.
        let _ = socket.set_linger(Some(Duration::ZERO));
        None
    }
}

impl ServerBootstrap {
    /// Has all of the server's listeners turn away the peers that `filter` refuses.
    pub fn accept_filter(mut self, filter: AcceptFilter) -> Self {
        self.accept_filter = filter;
        self
    }
}

fn parse(text: &str) -> Result<IpNet> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let network = network.map_err(|_| Error::misuse(format!("{text:?} is not a network such as 10.0.0.0/8")))?;
    // Peers are compared in IPv4 form, so a rule in the mapped form would never match.
    Ok(match (network.addr().to_canonical(), network.prefix_len().checked_sub(MAPPED_PREFIX)) {
        (IpAddr::V4(address), Some(prefix)) => Ipv4Net::new_assert(address, prefix).into(),
        _ => network,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ipv4_rules_and_peers_match_in_either_form() {
        for rule in ["192.0.2.0/24", "192.0.2.7", "::ffff:192.0.2.0/120"] {
            let filter = AcceptFilter::new().deny(rule).unwrap();
            let peers = ["192.0.2.7", "::ffff:192.0.2.7", "192.0.3.7", "2001:db8::1"];
            assert_eq!(peers.map(|peer| filter.permits(peer.parse().unwrap())), [false, false, true, true]);
        }
    }

    #[test]
    fn a_bad_rule_is_named() {
        assert!(AcceptFilter::new().allow("10.0.0.0/33").unwrap_err().to_string().contains("10.0.0.0/33"));
    }
}
