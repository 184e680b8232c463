//! Receiving a datagram together with the local address that it was sent to, and sending from that address.
//!
//! On a wildcard socket the kernel would pick a reply's source by its route. A peer that asked another of
//! the machine's addresses would then drop the reply.

use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};

pub(crate) struct Udp {
    socket: UdpSocket,
    tells_local: bool,
}

impl Udp {
    pub(crate) fn new(socket: UdpSocket) -> io::Result<Self> {
        let address = socket.local_addr()?;
        Ok(Self { tells_local: address.ip().is_unspecified() && sys::ask_for_local(&socket, address)?, socket })
    }

    /// The length, the sender, and the address to answer from if that must be said.
    #[inline]
    pub(crate) fn receive(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr, Option<IpAddr>)> {
        match self.tells_local {
            #[cfg(target_os = "linux")]
            true => sys::receive(&self.socket, buffer),
            _ => self.socket.recv_from(buffer).map(|(len, from)| (len, from, None)),
        }
    }

    #[inline]
    pub(crate) fn send(&self, bytes: &[u8], to: SocketAddr, from: Option<IpAddr>) -> io::Result<usize> {
        match from.filter(|_| self.tells_local) {
            #[cfg(target_os = "linux")]
            Some(from) => sys::send(&self.socket, bytes, to, from),
            _ => self.socket.send_to(bytes, to),
        }
    }
}

impl AsFd for Udp {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

#[cfg(target_os = "linux")]
mod sys {
    use std::io::{IoSlice, IoSliceMut};
    use std::mem::offset_of;
    use std::os::fd::AsRawFd;

    use libc::{cmsghdr, in_pktinfo, in6_pktinfo};
    use nix::sys::socket::{ControlMessageOwned, MsgFlags, SockaddrStorage, recvmsg, setsockopt, sockopt};
    use socket2::{MsgHdr, SockAddr, SockRef};

    use super::*;

    /// Room for both kinds of address, and for what a socket's hook may have asked for.
    #[repr(align(8))]
    struct Control([u8; 256]);

    pub(super) fn ask_for_local(socket: &UdpSocket, address: SocketAddr) -> io::Result<bool> {
        // An IPv6 socket may serve IPv4 too.
        setsockopt(socket, sockopt::Ipv4PacketInfo, &true)?;
        if address.is_ipv6() {
            setsockopt(socket, sockopt::Ipv6RecvPacketInfo, &true)?;
        }
        Ok(true)
    }

    pub(super) fn receive(socket: &UdpSocket, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr, Option<IpAddr>)> {
        let (mut control, mut pieces) = (Control([0; _]), [IoSliceMut::new(buffer)]);
        let message =
            recvmsg::<SockaddrStorage>(socket.as_raw_fd(), &mut pieces, Some(&mut control.0), MsgFlags::empty())?;
        let from = message.address.and_then(|from| {
            from.as_sockaddr_in().map(|&v4| v4.into()).or_else(|| from.as_sockaddr_in6().map(|&v6| v6.into()))
        });
        // Nothing can be sent from a broadcast or multicast address. For IPv4 the kernel names one that will do.
        let local = message.cmsgs().into_iter().flatten().find_map(|control| match control {
            ControlMessageOwned::Ipv4PacketInfo(info) => Some(info.ipi_spec_dst.s_addr.to_ne_bytes().into()),
            ControlMessageOwned::Ipv6PacketInfo(info) => Some(IpAddr::from(info.ipi6_addr.s6_addr))
                .filter(|ip| !ip.is_multicast() && ip.to_canonical().is_ipv6()),
            _ => None,
        });
        Ok((message.bytes, from.ok_or(io::ErrorKind::InvalidData)?, local))
    }

    /// The control message is laid out here, since nix would allocate for each.
    pub(super) fn send(socket: &UdpSocket, bytes: &[u8], to: SocketAddr, from: IpAddr) -> io::Result<usize> {
        const HEADER: usize = size_of::<cmsghdr>();
        let mut control = Control([0; _]);
        let mut put = |at: usize, field: &[u8]| control.0[at..at + field.len()].copy_from_slice(field);
        let (level, kind, len) = match from {
            IpAddr::V4(ip) => {
                put(HEADER + offset_of!(in_pktinfo, ipi_spec_dst), &ip.octets());
                (libc::IPPROTO_IP, libc::IP_PKTINFO, HEADER + size_of::<in_pktinfo>())
            }
            IpAddr::V6(ip) => {
                put(HEADER + offset_of!(in6_pktinfo, ipi6_addr), &ip.octets());
                (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO, HEADER + size_of::<in6_pktinfo>())
            }
        };
        put(0, &len.to_ne_bytes());
        put(offset_of!(cmsghdr, cmsg_level), &level.to_ne_bytes());
        put(offset_of!(cmsghdr, cmsg_type), &kind.to_ne_bytes());
        let (to, pieces) = (SockAddr::from(to), [IoSlice::new(bytes)]);
        SockRef::from(socket)
            .sendmsg(&MsgHdr::new().with_addr(&to).with_buffers(&pieces).with_control(&control.0[..len]), 0)
    }
}

#[cfg(not(target_os = "linux"))]
mod sys {
    use super::*;

    pub(super) fn ask_for_local(_: &UdpSocket, _: SocketAddr) -> io::Result<bool> {
        Ok(false)
    }
}
