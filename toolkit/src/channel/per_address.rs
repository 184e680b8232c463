//! Counting the open channels of each peer.

use std::collections::hash_map::{Entry, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use crate::support::lock;

/// One IPv6 host commonly has a whole /64, and could take a new address for each connection.
const IPV6_HOST_MASK: u128 = u128::MAX << 64;

#[derive(Debug)]
pub(crate) struct PerAddress {
    cap: usize,
    /// Only the addresses that have a channel open, so the connection cap bounds it.
    open: Mutex<HashMap<IpAddr, usize>>,
}

/// One channel's place under the cap, given back when it is dropped.
pub(crate) struct Place {
    counts: Arc<PerAddress>,
    host: IpAddr,
}

impl PerAddress {
    pub(crate) fn new(cap: usize) -> Arc<Self> {
        Arc::new(Self { cap: cap.max(1), open: Mutex::default() })
    }

    pub(crate) fn admit(self: &Arc<Self>, address: IpAddr) -> Option<Box<Place>> {
        let host = match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & IPV6_HOST_MASK).into(),
        };
        let mut open = lock(&self.open);
        let count = Some(open.entry(host).or_default()).filter(|count| **count < self.cap)?;
        *count += 1;
        Some(Box::new(Place { counts: self.clone(), host }))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if let Entry::Occupied(mut count) = lock(&self.counts.open).entry(self.host) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv6_network_counts_as_one_host_and_is_forgotten_when_it_leaves() {
        let counts = PerAddress::new(1);
        let places = ["2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"].map(|ip| counts.admit(ip.parse().unwrap()));
        assert_eq!(places.map(|place| place.is_some()), [true, false, true]);
        assert!(lock(&counts.open).is_empty());
    }
}
