//! A peer's IP address and port, which a loop stores before each callback without a lock.

use std::net::{Ipv6Addr, SocketAddr};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::Address;

/// What makes an IPv4 address an IPv6 one. `to_ipv6_mapped` compiles to far more instructions.
const MAPPED: u128 = 0xffff << 32;

/// The two halves of the address as IPv6, and one more than the port, or 0 for no address. A reader may
/// see parts of two addresses, unless the loop is stuck.
#[derive(Default)]
pub(super) struct ShownPeer([AtomicU64; 3]);

impl ShownPeer {
    #[inline]
    pub(super) fn set(&self, peer: &Address) {
        let [high, low, port] = &self.0;
        let (ip, number) = match peer {
            Address::Inet(SocketAddr::V4(peer)) => (MAPPED | u128::from(peer.ip().to_bits()), peer.port()),
            Address::Inet(SocketAddr::V6(peer)) => (peer.ip().to_bits(), peer.port()),
            _ => return port.store(0, Relaxed),
        };
        high.store((ip >> 64) as u64, Relaxed);
        low.store(ip as u64, Relaxed);
        port.store(u64::from(number) + 1, Relaxed);
    }

    pub(super) fn get(&self) -> Option<Address> {
        let [high, low, port] = self.0.each_ref().map(|word| word.load(Relaxed));
        let ip = Ipv6Addr::from_bits(u128::from(high) << 64 | u128::from(low));
        Some(SocketAddr::from((ip, port.checked_sub(1)? as u16)).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_address_is_shown() {
        let shown = ShownPeer::default();
        for peer in ["192.0.2.1:65535", "[2001:db8::1]:0"].map(|text| Address::Inet(text.parse().unwrap())) {
            shown.set(&peer);
            assert_eq!(shown.get(), Some(peer));
        }
        shown.set(&Address::Unnamed);
        assert_eq!(shown.get(), None);
    }
}
