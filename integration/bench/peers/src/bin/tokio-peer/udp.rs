//! Datagrams come back unchanged.

use std::io;

use tokio::net::UdpSocket;

/// Holds any datagram.
const BUFFER: usize = 64 * 1024;

pub async fn echo() -> io::Result<()> {
    let socket = UdpSocket::bind(bench_peers::ANY_PORT).await?;
    bench_peers::announce(socket.local_addr()?);
    let mut buffer = vec![0; BUFFER];
    loop {
        let (length, sender) = socket.recv_from(&mut buffer).await?;
        socket.send_to(&buffer[..length], sender).await?;
    }
}
