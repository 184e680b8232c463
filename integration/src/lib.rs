//! What the socket and binary tests share. Every server here listens on loopback, on a free port.

mod app;
mod client;
mod handlers;
mod setup;
mod stream;
mod tls;

pub use app::{App, Running, binary, binary_with_descriptors, run_to_end};
pub use client::Client;
pub use handlers::{OnRead, echo, on_bytes, on_line};
pub use setup::{Setup, TestServer};
pub use tls::{Identity, Pki, pki};

/// 1,024 bytes.
pub const KIB: usize = 1024;

/// 1,024 KiB.
pub const MIB: usize = 1024 * KIB;

/// The header fields that ask for a WebSocket, as Firefox words them.
pub const UPGRADE: &str = "Connection: keep-alive, Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";

/// A request for `/plaintext`, and the length of the whole response.
pub const PLAINTEXT: (&str, usize) = ("GET /plaintext HTTP/1.1\r\nHost: h\r\n\r\n", 115);

/// Bytes in which a lost, repeated or moved piece shows. They are the same on every run.
pub fn noise(len: usize) -> Vec<u8> {
    // Repeating is much quicker than drawing, and no buffer's size is a multiple of this prime.
    const PERIOD: usize = 250_007;
    let mut period = vec![0; len.min(PERIOD)];
    fastrand::Rng::with_seed(len as u64).fill(&mut period);
    let mut bytes = period.repeat(len.div_ceil(PERIOD));
    bytes.truncate(len);
    bytes
}

/// The manual's samples are doctests. The tutorial's are one program, in `tests/tutorial.rs`.
#[cfg(doctest)]
mod manual {
    #![doc = include_str!("../../README.md")]
    #![doc = include_str!("../../docs/threads.md")]
    #![doc = include_str!("../../docs/pipelines.md")]
    #![doc = include_str!("../../docs/blocking.md")]
    #![doc = include_str!("../../docs/backpressure.md")]
    #![doc = include_str!("../../docs/http.md")]
    #![doc = include_str!("../../docs/layers.md")]
}
