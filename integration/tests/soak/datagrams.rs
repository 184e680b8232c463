//! The clients of the UDP server. All wait for replies, so that the kernel has room for what is sent to a
//! stopped server, and a lost datagram is the server's fault.

use std::net::UdpSocket;

use eddyline::testing::PATIENCE;
use integration::KIB;

use crate::clients::{assert_same, next};
use crate::run::{Player, Role};

/// Rude clients have an address of their own, so that their replies cannot reach a later owner of the port.
const POLITE: &str = "127.0.0.1:0";
const RUDE: &str = "127.0.0.2:0";

fn connect(player: &Player, from: &str) -> UdpSocket {
    let socket = UdpSocket::bind(from).unwrap();
    socket.connect(player.run.target.socket_addr()).and(socket.set_read_timeout(Some(PATIENCE))).unwrap();
    socket
}

fn ask(socket: &UdpSocket, datagram: &[u8]) {
    let mut reply = vec![0; 64 * KIB];
    socket.send(datagram).unwrap();
    let len = socket.recv(&mut reply).expect("a reply comes");
    assert_same(&reply[..len], datagram);
}

fn datagram(player: &mut Player) -> Vec<u8> {
    let dialect = player.dialect();
    next(player, dialect).request
}

pub(crate) const STEADY: Role = Role {
    counts: "checked datagrams",
    rest_ms: 2,
    play: |player| {
        let socket = connect(player, POLITE);
        while player.goes_on() {
            ask(&socket, &datagram(player));
        }
    },
};

pub(crate) const CHURN: Role = Role {
    counts: "checked peers",
    rest_ms: 4,
    play: |player| {
        while player.goes_on() {
            ask(&connect(player, POLITE), &datagram(player));
        }
    },
};

/// One peer never reads, and others have left when their replies come, which the kernel answers with ICMP.
pub(crate) const RUDE_PEERS: Role = Role {
    counts: "unread bursts",
    rest_ms: 10,
    play: |player| {
        let (deaf, polite) = (connect(player, RUDE), connect(player, POLITE));
        while player.goes_on() {
            for len in [0, 1, KIB] {
                deaf.send(&vec![0; len]).and(connect(player, RUDE).send(&vec![0; len])).unwrap();
            }
            ask(&polite, b"");
        }
    },
};
